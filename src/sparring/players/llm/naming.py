"""Recognising the legal move that a text names at a given place."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from sparring.players.moves import numbered

# Pokémon's once-a-battle mechanics, under the word with which their moves' names begin.
_GIMMICKS = {
    "terastallize": r"terr?astal\w*|tera(?! (?:blast|starstorm))",
    "dynamax": r"(?:dyna|giganta)max\w*(?! cannon)",
    "mega": r"mega(?:[ -]?evol\w+)?(?! (?:drain|punch|kick))",
    "ultra": r"ultra(?: burst)?",
    "zmove": r"z[ -]?(?:move|power)|z(?=-)",
}
GIMMICK = rf"\b(?:{'|'.join(_GIMMICKS.values())})\b"
_GIMMICK_BEFORE = re.compile(
    rf"({GIMMICK})(?:(?: [\w()'-]+){{0,5}}?(?:,? (?:and then|and|then|&)|,| ?[+:]))?"
    rf"[ -](?:(?:use|using|click|go for|(?:attack |hit )?with) )?",
    re.IGNORECASE,
)
_GIMMICK_AFTER = re.compile(
    rf",? ?(?:[(\[+&-] ?)?(?:(?:with|and|also|while|after|plus|using|as an?) ){{0,2}}({GIMMICK})"
    rf"(?! ?(?:[:=] ?)?(?:no|false|later|next|is|can|would|type:)\b)(?-i: [A-Z][a-z]+\b)?",
    re.IGNORECASE,
)
_WORD = re.compile(r"([^\w\n]{0,4}?)((?<![\w)])-?\d+(?:\.\d+)?(?!\w)|[^\W_]+)")
_OPENING = re.compile(r"(?:[^\w\n.,;:!?-]|-(?!\d)){0,8}")
_VERB = re.compile(r"(?:switch to|pick|revive|move|go|play|turn) (?=\D)", re.IGNORECASE)
_ARTICLE = re.compile(
    r"(?:the|an?|my|another|good old|move|action|option|choice|number|no\.(?= \d))[ :]+",
    re.IGNORECASE,
)
_AFTER_NUMBER = re.compile(r" ?[:.)\]=,(\u2013—-]{1,2} ?| ")
_FEW_WORDS = re.compile(r"(?:[^\W\d]+[ -]?){1,3}+\)?[.!]?(?![^\n\x03])")
_JOINT = re.compile(r",? and | ?[+&,]? ?", re.IGNORECASE)


class Mention(NamedTuple):
    move: int | None  # None if the name fits several moves, or a variant that is not legal.
    end: int
    by_number: bool = False


class MoveNames:
    """The legal moves, whatever their case, accents, spaces and punctuation."""

    def __init__(self, moves: Mapping[int, str]) -> None:
        self.moves = moves
        self._numbers = {str(number): number for number in moves} if numbered(moves) else {}
        self._keys: dict[str, list[int]] = {}
        short: dict[str, list[int]] = {}  # "Lapras" also names "switch to Lapras".
        for number, name in moves.items():
            self._keys.setdefault(_key(name), []).append(number)
            if verb := _VERB.match(name):
                short.setdefault(_key(name[verb.end() :]), []).append(number)
        self._keys = short | self._keys
        self._symbols = sorted(self._keys.pop("", []), key=lambda number: -len(moves[number]))
        self._combos = {frozenset(map(_key, name.split("+"))): n for n, name in moves.items()}
        self._buttons = {key for combo in self._combos if len(combo) > 1 for key in combo} - {""}
        self._starts = {key[:n] for key in self._keys for n in range(1, len(key) + 1)}

    def exact(self, text: str) -> list[int]:
        return [number for number, name in self.moves.items() if name == text]

    def at(self, text: str, start: int) -> Mention | None:
        """Return the move whose name or number begins at `start`. The longest name counts."""
        for _ in range(4):
            for number in self._symbols:
                if text.startswith(self.moves[number], start):
                    return Mention(number, start + len(self.moves[number]))
            start = skip(_OPENING, text, start)
            if mention := self._variant(text, start) or self._number(text, start):
                return mention
            if not (article := _ARTICLE.match(text, start)):
                break
            start = article.end()
        return None

    def with_gimmick(self, move: int | None, word: str) -> int | None:
        """Return the variant of a move that `word`, such as Tera, asks for, if that is legal."""
        kinds = (k for k, spelt in _GIMMICKS.items() if re.match(spelt, f"{word}-", re.IGNORECASE))
        if move is None or self.moves[move].startswith(prefix := f"{next(kinds)} and "):
            return move
        return next(iter(self.exact(prefix + self.moves[move])), None)

    def _variant(self, text: str, start: int) -> Mention | None:
        mention = self._combo(text, start) or self._name(text, start)
        if not mention and (before := _GIMMICK_BEFORE.match(text, start)):
            mention = self._name(text, skip(_OPENING, text, before.end()))
            return mention and Mention(self.with_gimmick(mention.move, before[1]), mention.end)
        if mention and (after := _GIMMICK_AFTER.match(text, mention.end)):
            return Mention(self.with_gimmick(mention.move, after[1]), after.end())
        return mention

    def _name(self, text: str, start: int) -> Mention | None:
        key, end, longest = "", start, None
        while (word := _WORD.match(text, end)) and (key or not word[1]):
            if (key := _extended(key, word[2])) not in self._starts:
                break
            end = word.end()
            longest = (self._keys[key], end) if key in self._keys else longest
        if not longest:
            return None
        found, end = longest
        if len(found) > 1:  # Names may differ only in case or punctuation, as A and A+ do.
            spelt = [number for number in found if text.startswith(self.moves[number], start)]
            found = sorted(spelt, key=lambda number: len(self.moves[number]))[-1:]
        if found and text.startswith(name := self.moves[found[0]], start):
            end = max(end, start + len(name))
        return Mention(found[0] if found else None, end)

    def _combo(self, text: str, start: int) -> Mention | None:
        """Return the move made of several buttons, named in any order, as in "jump and left"."""
        pressed: set[str] = set()
        end = start
        while self._buttons and (word := _WORD.match(text, start)) and not word[1]:
            if (key := _key(word[2])) not in self._buttons or key in pressed:
                break
            pressed.add(key)
            start = skip(_JOINT, text, end := word.end())
        return Mention(self._combos.get(frozenset(pressed)), end) if len(pressed) > 1 else None

    def _number(self, text: str, start: int) -> Mention | None:
        word = _WORD.match(text, start)
        if not (self._numbers and word and not word[1] and word[2].isdecimal()):
            return None
        if gap := _AFTER_NUMBER.match(text, word.end()):
            if named := self._variant(text, skip(_OPENING, text, gap.end())):
                return named  # Models count from 1 as often as from 0, so the name decides.
            if gap[0].strip(" ,") and _FEW_WORDS.match(text, gap.end()):
                return None  # As in "1: lizard", the number comes with a name that is not legal.
        return Mention(self._numbers.get(word[2]), word.end(), by_number=True)


def skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    """Return the place after what `pattern` matches at `start`, if anything."""
    return found.end() if (found := pattern.match(text, start)) else start


def _key(name: str) -> str:
    key = ""
    for word in _WORD.finditer(unicodedata.normalize("NFKC", name)):
        key = _extended(key, word[2])
    return key


def _extended(key: str, word: str) -> str:
    """Add a word to a key. Only numbers keep a space between them."""
    if not word.isascii():
        word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return key + " " * (key[-1:].isdigit() and word[0].isdigit()) + word.casefold()
