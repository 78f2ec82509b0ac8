"""A sentence for each protocol line, with its cause."""

from collections.abc import Callable
from dataclasses import dataclass

from sparring.games.pokemon.battle.knowledge import Knowledge
from sparring.games.pokemon.showdown.protocol import (
    is_pokemon,
    read_condition,
    read_details,
    read_tags,
    to_id,
)
from sparring.games.pokemon.text import words


@dataclass(frozen=True)
class _Line:
    """A line as one seat reads it. `known` is the battle as it was just before."""

    kind: str
    fields: list[str]  # Without the tags. Missing ones are empty.
    tags: dict[str, str]
    known: Knowledge
    seat: int

    def owner(self, who: str) -> str:
        return "your" if who.startswith(f"p{self.seat + 1}") else "their"

    def name(self, who: str) -> str:
        return f"{self.owner(who)} {who.partition(': ')[2]}" if is_pokemon(who) else who

    def effect(self, field: int) -> str:
        return words.effect(self.known.dex, self.fields[field])

    @property
    def who(self) -> str:
        return self.name(self.fields[0])

    @property
    def cause(self) -> str:
        source, owner = self.tags.get("[from]", ""), self.tags.get("[of]", self.fields[0])
        if source.startswith("pokemon: Mimikyu"):
            return "its broken Disguise"
        name = words.effect(self.known.dex, self.tags.get("[move]") or source)
        # In these lines `[of]` is the other party, and not who has the ability or item.
        others = owner != self.fields[0] and self.kind not in ("-heal", "-item", "-ability")
        if others and is_pokemon(owner) and source.startswith(("ability: ", "item: ")):
            return f"{self.name(owner)}'s {name}"
        return name

    def fill(self, template: str) -> str:
        """`{1}` and `{2}` are the fields after the first, and `{why}` is the cause if any."""
        dex, why = self.known.dex, f" ({self.cause})" if self.cause else ""
        named = (self.name(x) if is_pokemon(x) else words.move(dex, x) for x in self.fields)
        side = f"{self.owner(self.fields[0])} side"
        return template.format(
            *named, who=self.who, why=why, side=side, first=self.effect(0), effect=self.effect(1)
        )


def sentence(parts: list[str], known: Knowledge, seat: int) -> str:
    """Return what a line says, or nothing. Call it before `known` has read the line."""
    if (teller := TELLERS.get(parts[1])) is None:
        return ""
    fields = [part for part in parts[2:] if not part.startswith("[")]
    line = _Line(parts[1], [*fields, "", "", "", ""], read_tags(["", *parts]), known, seat)
    text = line.fill(teller) if isinstance(teller, str) else teller(line)
    return text[:1].upper() + text[1:]


def _entry(line: _Line) -> str:
    name, species = line.fields[0].partition(": ")[2], read_details(line.fields[1])[0]
    who = f"{line.owner(line.fields[0])} {words.pokemon(line.known.dex, name, species)}"
    if line.kind == "replace":
        return f"An Illusion broke: it is {who}."
    hp = words.percent(read_condition(line.fields[2])[0])
    verb = "came in" if line.kind == "switch" else "was dragged in"
    return f"{who} {verb}{f' at {hp}%' * (hp < 100)}{line.fill('{why}')}."


def _move(line: _Line) -> str:
    continued = to_id(line.tags.get("[from]", "")) in ("lockedmove", to_id(line.fields[1]))
    return line.fill("{who} used {1}." if continued else "{who} used {1}{why}.")


def _cant(line: _Line) -> str:
    if "[of]" in line.tags:  # The line is about the ability's owner.
        return line.fill("{who}'s {effect} stopped {2}.")
    if line.fields[1] == line.fields[2]:
        return line.fill("{who}'s {2} failed.")
    return line.fill(f"{{who}} could not {'use {2}' if line.fields[2] else 'move'} ({{effect}}).")


def _health(line: _Line) -> str:
    who = line.fields[0]
    before = words.percent(line.known.sides[who[1] == "2"].named(who).hp)
    after = words.percent(read_condition(line.fields[1])[0])
    if "[silent]" in line.tags and abs(after - before) <= 1:  # Dynamax doubles both numbers.
        return ""
    if after < before or line.kind == "-damage":
        cause = f" to {line.cause}" if line.cause else ""
        return f"{line.who} lost {before - after}%{cause}{f' ({after}% left)' * (after > 0)}."
    cause = line.cause
    if line.kind == "-heal" and "[silent]" in line.tags:  # Only these two go unnamed.
        side = line.known.sides[who[1] == "2"]
        resting = side.state.last_move == "rest" and after == 100
        seeded = "leechseed" in line.known.sides[who[1] == "1"].state.volatiles
        cause = "Rest" if resting else "Leech Seed" * seeded
    return f"{line.who} healed to {after}%{f' ({cause})' * bool(cause)}."


def _status(line: _Line) -> str:
    state = words.STATUSES.get(line.fields[1], line.fields[1])
    verb = "is now" if line.kind == "-status" else "is no longer"
    return f"{line.who} {verb} {state}{line.fill('{why}')}."


def _stages(line: _Line) -> str:
    stat, stages = words.stat(line.known.dex, line.fields[1]), line.fields[2]
    if line.kind == "-setboost":
        change = "rose to the most"
    elif stages == "0":
        change = "could change no further"
    else:
        change = f"{'rose' if line.kind == '-boost' else 'fell'} by {stages}"
    return f"{line.who}'s {stat} {change}{line.fill('{why}')}." if stat else ""


def _weather(line: _Line) -> str:
    if "[upkeep]" in line.tags:
        return ""
    if line.fields[0] == "none":
        return f"The {words.effect(line.known.dex, line.known.weather) or 'weather'} ended."
    return line.fill("{first} began{why}.")


def _failure(line: _Line) -> str:
    what = line.fields[1]
    if what in words.STATUSES and not line.cause:
        return f"It failed: {line.who} is already {words.STATUSES[what]}."
    if what == "unboost":
        return line.fill("{who}'s stats were not lowered{why}.")
    if what == "heal" or "[weak]" in line.tags:
        return f"It failed: {line.who} has {'full' if what == 'heal' else 'too little'} HP."
    return line.fill("It failed{why}.")


def _item(line: _Line) -> str:
    if not line.fields[0] or line.cause == "Frisk":
        return line.fill("Frisk found {1} on {who}." if line.fields[0] else "Frisk found {1}.")
    return line.fill("{who} got {1}{why}." if line.cause else "{who} holds {1}.")


def _item_gone(line: _Line) -> str:
    if "[weaken]" in line.tags:
        return line.fill("The {1} weakened the hit.")
    if "[eat]" in line.tags:
        return line.fill("{who} ate its {1}.")
    taken = line.cause and line.tags.get("[from]") != "gem"
    return line.fill("{who} lost its {1}{why}." if taken else "{who}'s {1} was used up.")


def _ability(line: _Line) -> str:
    return line.fill("{who}'s ability became {1}{why}." if line.cause else "{who}'s {1} acted.")


def _forme(line: _Line) -> str:
    if (
        "[silent]" in line.tags
        and not line.known.sides[line.fields[0][1] == "2"].named(line.fields[0]).hp
    ):
        return ""
    species = line.known.dex.species(read_details(line.fields[1])[0])["name"]
    return f"{line.who} became {species}{line.fill('{why}')}."


def _start(line: _Line) -> str:
    if "[upkeep]" in line.tags:
        return ""
    if "[fatigue]" in line.tags:
        return line.fill("{who} became confused as its rampage ended.")
    if to_id(line.fields[1]) == "typechange" and not line.fields[2]:
        return line.fill("{who} copied its target's types{why}.")
    return line.fill(_STARTS.get(to_id(line.fields[1]), "{who} now has {effect}{why}."))


def _end(line: _Line) -> str:
    if "[silent]" in line.tags:  # Most are of a Pokémon that is leaving.
        return ""
    return line.fill(_ENDS.get(to_id(line.fields[1]), "{who}'s {effect} ended{why}."))


def _activation(line: _Line) -> str:
    if not line.fields[0]:
        return line.fill("{effect} acted.")
    if "[broken]" in line.tags:
        return line.fill("{effect} broke through {who}'s protection.")
    if (template := _ACTIVATIONS.get(to_id(line.fields[1]))) is not None:
        return line.fill(template)
    if line.fields[1].startswith(("ability: ", "item: ")):
        return line.fill("{who}'s {effect} acted.")
    move = line.known.dex.moves.get(to_id(line.fields[1]), {})
    bound = move.get("volatileStatus") == "partiallytrapped"
    return line.fill("{who} is trapped by {effect}." if bound else "{effect} acted on {who}.")


def _brief_effect(line: _Line) -> str:
    """Protect and its like have just been named as the move."""
    used = line.known.sides[line.fields[0][1:2] == "2"]
    just_used = used.acted == line.known.turn and used.state.last_move
    return "" if just_used and not line.cause else line.fill("{who} readied {effect}.")


def _blocked(line: _Line) -> str:
    """The line says Protect for Spiky Shield and the like too."""
    move = line.known.sides[line.fields[0][1] == "2"].state.last_move
    shields = "stallingMove" in line.known.dex.moves.get(move, {})
    return f"{line.who}'s {words.move(line.known.dex, move) if shields else 'Protect'} blocked it."


def _preparation(line: _Line) -> str:
    return "" if "[premajor]" in line.tags else line.fill("{who} began charging {1}.")


def _refusal(line: _Line) -> str:
    return f"Your choice was refused. {line.tags.get('[Unavailable choice]', '')}".strip() + "."


_STARTS = {
    "typechange": "{who}'s type became {2}{why}.",
    "typeadd": "{who} gained the type {2}{why}.",
    "confusion": "{who} became confused{why}.",
    "disable": "{who}'s {2} was disabled{why}.",
    "mimic": "{who} learned {2} (Mimic).",
    "dynamax": "{who} dynamaxed.",
    "substitute": "{who} made a Substitute.",
    **{f"perish{n}": f"{{who}}'s perish count is {n}." for n in range(4)},
    "yawn": "{who} grew drowsy (Yawn).",
    **dict.fromkeys(("futuresight", "doomdesire"), "{effect} will hit in two turns."),
    **dict.fromkeys(("taunt", "encore", "leechseed", "saltcure"), "{who} is under {effect}."),
}
_ENDS = {
    "substitute": "{who}'s Substitute broke.",
    "illusion": "",  # `replace` has said so.
    **dict.fromkeys(("futuresight", "doomdesire"), "{effect} hit {who}."),
}
_ACTIVATIONS = {
    "substitute": "{who}'s Substitute took the hit.",
    "confusion": "{who} is confused.",
    "trapped": "{who} can no longer switch out.",
    "poltergeist": "{who} holds {2}.",
    "struggle": "{who} has no move left that it can use.",
    "endure": "{who} endured the hit.",
    "destinybond": "{who}'s Destiny Bond took its attacker with it.",
    **dict.fromkeys(("healbell", "aromatherapy", "tidyup", "celebrate", "courtchange"), ""),
    "orichalcumpulse": "{who}'s {effect} acted.",
    "trick": "The two swapped items.",
    "skillswap": "The two swapped abilities.",
    "stickyweb": "{who} was caught in Sticky Web.",
    "ficklebeam": "Its power doubled.",
    "spite": "{who}'s {2} lost {3} PP.",
    "forewarn": "{who}'s Forewarn found {2}.",
    **dict.fromkeys(("mimic", "sketch"), "{who} learned {2} ({effect})."),
    **dict.fromkeys(
        ("maxguard", "electricterrain", "mistyterrain", "psychicterrain", "safeguard", "mist"),
        "{effect} protected {who}.",
    ),
}
TELLERS: dict[str, str | Callable[[_Line], str]] = {
    **dict.fromkeys(("switch", "drag", "replace"), _entry),
    **dict.fromkeys(("-damage", "-heal", "-sethp"), _health),
    **dict.fromkeys(("-status", "-curestatus"), _status),
    **dict.fromkeys(("-boost", "-unboost", "-setboost"), _stages),
    **dict.fromkeys(("detailschange", "-formechange"), _forme),
    **dict.fromkeys(("-singleturn", "-singlemove"), _brief_effect),
    **dict.fromkeys(("message", "-message"), lambda line: line.fields[0]),
    "move": _move,
    "cant": _cant,
    "faint": "{who} fainted.",
    "error": _refusal,
    "-hint": lambda line: f"({line.fields[0]})",
    "-crit": "A critical hit.",
    "-supereffective": "It was super effective.",
    "-resisted": "It was not very effective.",
    "-immune": "{who} was immune{why}.",
    "-miss": "It missed.",
    "-notarget": "There was no target.",
    "-nothing": "Nothing happened.",
    "-ohko": "It was a one-hit KO.",
    "-hitcount": lambda line: f"It hit {words.count(int(line.fields[1]), 'time')}.",
    "-fail": _failure,
    "-block": "{effect} protected {who}.",
    "-cureteam": "{who} cured its team{why}.",
    "-clearallboost": "All stat stages were reset.",
    "-clearboost": "{who}'s stat stages were reset{why}.",
    "-clearnegativeboost": "{who}'s lowered stats were restored.",
    "-clearpositiveboost": "{who}'s raised stats were taken.",
    "-invertboost": "{who}'s stat stages were inverted.",
    "-copyboost": "{who} copied {1}'s stat stages.",
    "-swapboost": "{who} swapped stat stages with {1}{why}.",
    "-weather": _weather,
    "-fieldstart": "{first} began{why}.",
    "-fieldend": "{first} ended.",
    "-fieldactivate": "{first} acted.",
    "-sidestart": "{effect} went up on {side}.",
    "-sideend": "{effect} ended on {side}{why}.",
    "-swapsideconditions": "The two sides' hazards and screens changed places.",
    "-item": _item,
    "-enditem": _item_gone,
    "-ability": _ability,
    "-endability": "{who}'s ability was suppressed.",
    "-start": _start,
    "-end": _end,
    "-activate": lambda x: _blocked(x) if to_id(x.fields[1]) == "protect" else _activation(x),
    "-prepare": _preparation,
    "-anim": "It needed no turn to charge.",
    "-mustrecharge": "{who} must recharge.",
    "-transform": "{who} transformed into {1}{why}.",
    "-terastallize": "{who} terastallized into {1}.",
    "-mega": "{who} Mega Evolved.",
    "-primal": "{who} underwent Primal Reversion.",
    "-burst": "{who} used Ultra Burst.",
    "-zpower": "{who} used its Z-Power.",
    "-zbroken": "It broke through {who}'s protection.",
}
