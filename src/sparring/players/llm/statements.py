"""Finding the places where a reply chooses a move, or goes back on one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from sparring.players.llm import phrases
from sparring.players.llm.markup import OPEN
from sparring.players.llm.naming import Mention, MoveNames, skip

_CONTEXT = 240  # Characters before and after a move that can change what is said of it.
_GAP = re.compile(rf"[ \n{OPEN}]{{0,4}}")
_ADVERB = re.compile(r"(?:(?:\w{2,14}ly|still|just|now|to|going to be|be) ){0,2}")


class Force(IntEnum):
    """How firmly a reply chooses a move, each with an example."""

    HINTED = 1  # Paper seems wise.
    NAMED = 2  # Paper. / Paper is best. / I would play paper.
    STATED = 3  # I choose paper.
    MARKED = 4  # Move: paper


@dataclass(frozen=True)
class MoveChoice:
    start: int
    end: int
    move: int | None  # None if it is not legal, or is not one move.
    force: Force
    concludes: bool = False  # It follows "so" or "but", or is the reply's last line.


@dataclass(frozen=True)
class Revision:
    """The reply retracts its choice, or confirms one that it had retracted."""

    start: int
    move: int | None = None  # The move that it is about, if it names one.
    confirms: bool = False


Statement = MoveChoice | Revision


def statements(text: str, names: MoveNames) -> Iterator[Statement]:
    """Yield the statements in a text from `markup.plain`, in order. A mention is not one."""
    reader, done = _Reader(text, names), 0
    found = [*reader.marked(), *reader.labelled(), *reader.spoken(), *reader.clauses()]
    for statement in sorted([*found, *reader.revisions()], key=lambda s: s.start):
        if statement.start >= done:
            yield statement
            done = statement.end if isinstance(statement, MoveChoice) else done


class _Reader:
    def __init__(self, text: str, names: MoveNames) -> None:
        self.text, self.names = text, names

    def marked(self) -> Iterator[Statement]:
        """Yield the answers in markup: JSON's move, <answer>paper</answer>, \\boxed{paper}."""
        for mark in re.finditer(OPEN, self.text):
            if not self._hypothetical(mark.start()):
                yield from self._answer(mark.start(), mark.end(), Force.MARKED, binding=True)

    def labelled(self) -> Iterator[Statement]:
        """Yield the moves after a label: "Move: paper", "The best move is paper"."""
        for label in phrases.LABEL.finditer(self.text):
            start, kind = label.start(), label["kind"].lower().split()
            own = kind[:1] in (["my"], ["our"]) or label[0].startswith("Final")
            if not (own or self._begins_label(start)) or self._hypothetical(start, "final" in kind):
                continue
            force = Force.MARKED if label["colon"] and label["firm"] else Force.STATED
            weak = {"your", "a", "an", "good", "safe"}.intersection(kind) or kind == ["next"]
            if weak or (label["against"] and not own):
                force = Force.HINTED
            elif not (label["firm"] or own):
                force = Force.NAMED
            if label["colon"] or label["verb"] or self._object(label.end()) or "final" in kind:
                yield from self._answer(start, label.end(), force, binding=force == Force.MARKED)

    def spoken(self) -> Iterator[Statement]:
        """Yield the choices in the first person: "I'll play paper", "I fold"."""
        text = self.text
        for speaker in phrases.SPEAKER.finditer(text):
            start, verb = speaker.start(), phrases.VERB.match(text, speaker.end())
            mention = verb and self._object(verb.end())
            if not mention and (mention := self._object(speaker.end())):
                verb = None
            if verb and not mention and phrases.SOME_NAME.match(text, verb.end()):
                mention = Mention(None, verb.end())
            if not mention or self._hypothetical(start):
                continue
            force = Force.STATED
            if any(speaker.groups()) or (verb and verb["weak"]):
                force = Force.NAMED
                if phrases.BUT.match(text, mention.end) or self._criticised(mention.end):
                    continue
            yield from self._choice(start, mention, force)

    def clauses(self) -> Iterator[Statement]:
        """Yield the clauses that begin with a move or its verb: "Paper", "Going with paper"."""
        text = self.text
        for clause in phrases.CLAUSE.finditer(text):
            start = skip(phrases.FILLER, text, clause.end())
            verb = phrases.VERB.match(text, start)
            if not (mention := verb and self.names.at(text, skip(_GAP, text, verb.end()))):
                verb, mention = None, self.names.at(text, start)
            if not mention:
                continue
            criticised = mention.move is not None and phrases.FAULTED.match(text, mention.end)
            force = self._said_of(mention) or self._alone(clause, verb, mention)
            if not (criticised or force) or self._hypothetical(start):
                continue
            if clause["stop"] == "?" and self._hypothetical(clause.end()):
                continue  # It answers a question about the opponent: "Their move? Rock."
            if criticised:
                yield Revision(start, mention.move)
            elif force:
                last = clause["stop"] == "\n" and len(text[mention.end :][:9].strip(" .!\"'")) < 3
                yield from self._choice(start, mention, force, last)

    def revisions(self) -> Iterator[Statement]:
        for found in phrases.RETRACTS.finditer(self.text):
            yield Revision(found.start())
        for found in phrases.CONFIRMS.finditer(self.text):
            yield Revision(found.start(), confirms=True)
        for found in phrases.REFUSES.finditer(self.text):
            mention = self._object(found.end())
            if not mention or mention.move is None or self._hypothetical(found.start()):
                continue
            if not phrases.CONDITION.match(self.text, mention.end):
                yield Revision(found.start(), mention.move)

    def _begins_label(self, start: int) -> bool:
        """Return whether no word before it makes the label another, as in "Opponent's move"."""
        before = self.text[max(start - 30, 0) : start]
        if phrases.CAPITALISED.match(self.text, start) and not phrases.OTHER_HEADING.search(before):
            return True
        return bool(phrases.BEFORE_LABEL.search(before))

    def _answer(self, start: int, value: int, force: Force, binding: bool) -> Iterator[Statement]:
        """Read what a label introduces. A binding one replaces earlier choices whatever it is."""
        text = self.text
        place = skip(_ADVERB, text, skip(_GAP, text, value))
        mention = self._object(value, binding) or self._object(place)
        if not mention and (verb := phrases.VERB.match(text, place)):
            mention = self._object(verb.end())
        if mention and "\n" in text[value:place] and self._listed(place):
            mention = Mention(None, mention.end)
        if mention:
            yield from self._choice(start, mention, force)
        elif phrases.PLACEHOLDER.match(text, place):
            return
        elif phrases.SOME_NAME.match(text, place) and force >= Force.STATED:
            yield MoveChoice(start, value, None, force)
        elif binding:
            yield Revision(start)

    def _object(self, start: int, binding: bool = False) -> Mention | None:
        """Return the move that a verb or a label is followed by. Thunder Punch is not Thunder."""
        text = self.text
        if not (mention := self.names.at(text, skip(_GAP, text, start))):
            return None
        if self._has_alternative(mention):
            return Mention(None, mention.end)
        whole = phrases.FOLLOWS_NAME.match(text, mention.end)
        return mention if whole or (binding and phrases.BEATS.match(text, mention.end)) else None

    def _has_alternative(self, mention: Mention) -> bool:
        text = self.text
        if not (joint := phrases.ALTERNATIVE.match(text, mention.end)):
            return False
        other = self.names.at(text, joint.end())
        if joint["or"] or not other:
            return bool(joint["or"])
        later = "then" in joint[0] or phrases.RETRACTS.match(text, joint.end())
        listed = phrases.FOLLOWS_NAME.match(text, other.end) or text.startswith(" or ", other.end)
        return other.move != mention.move and bool(listed) and not later

    def _said_of(self, mention: Mention) -> Force | None:
        """Return how firmly a clause that has the move as its subject chooses it."""
        text, end = self.text, mention.end
        if phrases.DECLARED.match(text, end):
            return Force.STATED
        if phrases.BEATS.match(text, end) and phrases.TAKEN_UP.match(text, end):
            return Force.NAMED
        praise = phrases.PRAISED.match(text, end)
        if not praise or mention.by_number or phrases.BUT.match(text, praise.end()):
            return None
        rest = text[praise.end() : praise.end() + 30].lower()
        if re.match(r" (?:for|to) (?:the |my )?(?:them|him|her|opponent|foe|avoid)|\?", rest):
            return None
        return Force.NAMED if praise["best"] and not rest.startswith(" against") else Force.HINTED

    def _alone(
        self, clause: re.Match[str], verb: re.Match[str] | None, mention: Mention
    ) -> Force | None:
        """Return how firmly a clause of just a move, with or without a reason, chooses it."""
        text, end = self.text, mention.end
        if self._has_alternative(mention) or not (force := self._ending(verb, end)):
            return None
        if mention.by_number and not verb:
            item = phrases.ITEM.match(text, skip(_GAP, text, clause.end()))
            whole = phrases.ENDS_LINE.match(text, end) or phrases.GIVES_REASON.match(text, end)
            if item or not whole or clause["comma"] or clause["colon"]:
                return None
        before = self._sentence(clause.start())
        opens = phrases.GROUNDS.match(before) or phrases.FILLER.fullmatch(f"{before}, ")
        if clause["comma"] and not opens and (not verb or phrases.ABOUT_THEM.search(before)):
            return None
        label = clause["colon"] == ":" or (clause["colon"] and len(before.split()) < 4)
        if label and phrases.OTHER_HEADING.search(before.rpartition(",")[2]):
            return None
        if clause["so"] == "but" and not verb and "not " not in before.lower():
            return None  # "Anything but rock" does not choose rock.
        return None if self._listed(end) else Force.HINTED if clause["colon"] else force

    def _ending(self, verb: re.Match[str] | None, end: int) -> Force | None:
        text = self.text
        if phrases.ENDS.match(text, end):
            return Force.NAMED
        imperative = verb and not verb[0].endswith("ing") and phrases.FOLLOWS_NAME.match(text, end)
        if imperative or phrases.GIVES_REASON.match(text, end):
            return None if self._criticised(end) else Force.NAMED
        if phrases.EXPLAINS.match(text, end) and not phrases.BAD.search(self._rest(end)):
            return Force.HINTED
        return None

    def _choice(
        self, start: int, mention: Mention, force: Force, last: bool = False
    ) -> Iterator[MoveChoice]:
        """Yield the choice, weakened or dropped if the words around it hedge or question it."""
        text, end = self.text, mention.end
        condition = phrases.CONDITION.match(text, end)
        if phrases.DISCUSSED.match(text, end) or (condition and condition["never"]):
            if force == Force.MARKED and condition:
                yield MoveChoice(start, end, None, force)
            return
        concludes = bool(phrases.CONCLUDES.search(text, max(start - 60, 0), start))
        if force < Force.MARKED:
            hedged = phrases.HEDGED.search(self._sentence(start))
            tentative = not concludes and (hedged or self._listed(start))
            if tentative or condition or phrases.OUTCOME.match(text, end):
                force = Force.HINTED
        yield MoveChoice(start, end, mention.move, force, concludes or last)

    def _hypothetical(self, start: int, final: bool = False) -> bool:
        """Return whether what begins here is a condition's outcome, a prediction or history."""
        sentence = self._sentence(start)
        if phrases.DISOWNED.search(sentence, len(sentence) - (12 if final else 70)):
            return True
        if final or phrases.SUPPOSED.search(sentence):
            return not final
        if not (heading := phrases.HEADING.match(self.text[max(start - 140, 0) : start])):
            return False
        words = heading[1] or heading[2]
        if phrases.SPEAKER.match(self.text, start):
            return bool(phrases.CASE.search(words))
        return bool(phrases.OTHER_HEADING.search(words) and not phrases.OWN_HEADING.search(words))

    def _criticised(self, end: int) -> bool:
        """Return whether the sentence goes on to criticise the move, other than as a reason."""
        rest = re.split(r"(?i)\b(?:because|since|as|to|so|not|instead)\b", self._rest(end))[0]
        return bool(phrases.BAD.search(rest))

    def _sentence(self, end: int) -> str:
        """Return the sentence up to here, or its part after the last "so" or "but"."""
        start = skip(phrases.SENTENCE, window := self.text[max(end - _CONTEXT, 0) : end], 0)
        return window[start:]

    def _rest(self, start: int) -> str:
        return re.split(r"[.!?;\n]", self.text[start : start + _CONTEXT], maxsplit=1)[0]

    def _listed(self, place: int) -> bool:
        """Return whether this line and one beside it are items of a list, or are both names."""
        *above, left = self.text[max(place - _CONTEXT, 0) : place].rsplit("\n", 2)
        right, *below = self.text[place : place + _CONTEXT].split("\n", 2)
        line, beside = left + right, above[-1:] + below[:1]
        if phrases.ITEM.match(line) and any(map(phrases.ITEM.match, beside)):
            return True
        own = self._only_name(line) if beside else None
        others = map(self._only_name, beside)
        return bool(own and any(other and other.move != own.move for other in others))

    def _only_name(self, line: str) -> Mention | None:
        mention = self.names.at(line, 0)
        return mention if mention and phrases.ENDS_LINE.match(line, mention.end) else None
