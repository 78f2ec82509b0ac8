"""What the abilities, items, moves and conditions in a position do, from Showdown's data."""

import re

from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.text import words
from sparring.games.pokemon.text.details import FULL
from sparring.games.pokemon.text.members import Member

# Sentences that tell a player of singles nothing.
_IDLE = re.compile(r"No additional effect\.|Hits (all )?(adjacent|foe)[^.,;]*\.")
_SPELT = {
    **{"psn": "poison", "tox": "bad poison", "par": "paralysis", "brn": "burn", "slp": "sleep"},
    **{"frz": "freeze", "spa": "Sp. Atk", "spd": "Sp. Def", "spe": "Speed"},
}
_CODE = re.compile(rf"\b({'|'.join(_SPELT)})\b", re.IGNORECASE)
_SLEEP_CLAUSE = "Sleep Clause Mod"
# Showdown describes the moves that begin these, and not all that they do.
_WEATHERS = {
    "sunnyday": "Fire moves deal x1.5 and Water moves x0.5.",
    "raindance": "Water moves deal x1.5 and Fire moves x0.5.",
    "sandstorm": "All but Rock, Ground and Steel types lose HP each turn.",
    "hail": "All but Ice types lose 1/16 of their HP each turn.",
    **dict.fromkeys(("snow", "snowscape"), "Ice types have x1.5 Defense."),
}


def description(dex: Dex, kind: str, key: str) -> str:
    """Return Showdown's line on one of the `moves`, `items` or `abilities`, spelt out."""
    line = _IDLE.sub("", dex.descriptions[kind].get(key, "")).strip()
    return _CODE.sub(lambda code: _SPELT[code[0].lower()], line)


def glossary(
    viewpoint: Viewpoint, members: list[Member], clauses: set[str], detail: str
) -> list[str]:
    """The moves of the two active Pokémon are described where they are listed."""
    dex, known, entries = viewpoint.dex, viewpoint.knowledge, dict[str, str]()
    alive = [member for member in members if member.alive]
    facing = sum(bool(member.state) for member in alive) == 2

    def add_move(move: str) -> None:
        entries[words.move(dex, move)] = description(dex, "moves", words.move_id(dex, move))

    if known.weather:
        meaning = _WEATHERS.get(known.weather) or description(dex, "abilities", known.weather)
        entries[words.effect(dex, known.weather).capitalize()] = meaning
    for effect in (*known.fields, *(x for side in known.sides for x in side.conditions)):
        add_move(effect)
    for member in alive:
        if not (member.own or member.state or detail == FULL):
            continue
        for ability, item in member.guess.builds:
            entries[words.ability(dex, ability)] = description(dex, "abilities", ability)
            entries[words.item(dex, item)] = description(dex, "items", item)
        for effect in member.state.volatiles if member.state else ():
            add_move("perishsong" if effect.startswith("perish") else effect)
    for option in viewpoint.options.get("maxMoves", {}).get("maxMoves", ()):
        add_move(option["move"])
    for member in alive:
        listed = facing and member.state and (viewpoint.options or not member.own)
        if not listed and (detail == FULL or member.state):
            for move in (*member.seen.moves, *(member.guess.moves if member.state else ())):
                entries[words.move(dex, move)] = _move_in_full(dex, move)
    asleep = any(member.seen.status == "slp" and not member.past.rested for member in alive)
    if asleep and _SLEEP_CLAUSE in clauses:
        entries["Sleep Clause"] = "A side cannot put a second Pokémon to sleep while one sleeps."
    lines = [f"- {name}: {text}" for name, text in entries.items() if text]
    return ["What these do:", *lines] if lines else []


def _move_in_full(dex: Dex, move: str) -> str:
    if (data := dex.moves.get(move)) is None or move == "hiddenpower":
        return ""
    facts = [f"{data['type']} {data['category'].lower()}"]
    facts += [f"power {data['basePower']}"] if data.get("basePower", 0) > 1 else []
    if data.get("accuracy", True) not in (True, 100):
        facts.append(f"accuracy {data['accuracy']}%")
    facts += [f"priority {data['priority']:+}"] if "priority" in data else []
    return f"{', '.join(facts)}. {description(dex, 'moves', move)}".strip()
