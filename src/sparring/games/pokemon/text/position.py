"""A battle in words, for people and language models. It says only what a side may know."""

from dataclasses import replace
from typing import Any

from sparring.games.pokemon.battle.sides import Seen, Side, types_of
from sparring.games.pokemon.battle.viewpoint import (
    ACTIONS,
    FIRST_GIMMICK,
    FIRST_SWITCH,
    MOVES,
    Viewpoint,
)
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.protocol import read_condition, read_details, to_id

RECENT_TURNS = 2
_STATUSES = {
    **{"brn": "burned", "par": "paralysed", "psn": "poisoned", "tox": "badly poisoned"},
    **{"slp": "asleep", "frz": "frozen"},
}
# {0} is the Pokémon that a line is about; {1} and {2} are the line's next fields.
_EVENTS = {
    "switch": "{0} came in.",
    "drag": "{0} was dragged in.",
    "replace": "An Illusion broke: it is {0}.",
    "move": "{0} used {1}.",
    "cant": "{0} could not move.",
    "faint": "{0} fainted.",
    "-damage": "{0} fell to {hp}.",
    "-heal": "{0} healed to {hp}.",
    "-status": "{0} is {status}.",
    "-boost": "{0} gained {2} {1}.",
    "-unboost": "{0} lost {2} {1}.",
    "-supereffective": "It was super effective.",
    "-resisted": "It was not very effective.",
    "-immune": "{0} was immune.",
    "-miss": "It missed.",
    "-fail": "It failed.",
    "-terastallize": "{0} terastallized into {1}.",
    "-transform": "{0} transformed.",
}
_NOT_SHOWN = ("itemlost",)


def describe(viewpoint: Viewpoint, detail: str = "normal") -> str:
    knowledge, dex = viewpoint.knowledge, viewpoint.dex
    own, foe = knowledge.sides[viewpoint.seat], knowledge.sides[1 - viewpoint.seat]
    lines = [f"Turn {knowledge.turn}." if knowledge.turn else "Team preview."]
    if events := _recent_events(viewpoint):
        lines += ["Recently:", *events]
    if field := [name for name in (knowledge.weather, *knowledge.fields) if name]:
        lines.append(f"Field: {', '.join(_move_name(dex, name) for name in field)}.")
    lines.append(f"Your team{_conditions(dex, own)}:")
    for place, member in enumerate(viewpoint.team):
        lines.append(_own_line(dex, member, own if place == 0 and own.active else None))
    lines.append(f"The opponent's team, {foe.size - foe.fainted} left{_conditions(dex, foe)}:")
    for seen in sorted(foe.team, key=lambda seen: seen is not foe.active):
        lines.append(_foe_line(dex, seen, foe if seen is foe.active else None))
    if moves := viewpoint.options.get("moves"):
        lines += ["Your moves:", *(_move_line(dex, move, types_of(dex, foe)) for move in moves)]
    return "\n".join([*lines, _question(viewpoint)])


def action_names(viewpoint: Viewpoint) -> tuple[str, ...]:
    """Return a different name for each action, such as `Surf` or `switch to Lapras`."""
    names = [f"unused {action}" for action in range(ACTIONS)]
    for i, move in enumerate(viewpoint.options.get("moves", ())[:MOVES]):
        names[i] = move["move"]
        if viewpoint.gimmick:
            names[FIRST_GIMMICK + i] = f"{viewpoint.gimmick} and {move['move']}"
    verb = "pick" if viewpoint.previewing else "revive" if viewpoint.reviving else "switch to"
    for i, member in enumerate(viewpoint.team):
        names[FIRST_SWITCH + i] = f"{verb} {member['ident'][4:]}"
    return tuple(names)


def events(viewpoint: Viewpoint) -> list[str]:
    """Return a sentence for each event of the battle so far."""
    return _events_in("".join(viewpoint.messages), viewpoint.seat)


def _events_in(text: str, seat: int) -> list[str]:
    lines = (line.split("|") for line in text.split("\n") if line.startswith("|"))
    return [_event(parts, seat) for parts in lines if parts[1] in _EVENTS]


def _question(viewpoint: Viewpoint) -> str:
    if viewpoint.previewing:
        return "Pick the next in order." if viewpoint.picks else "Pick your lead."
    if viewpoint.reviving:
        return "Choose a fainted Pokémon to revive."
    if "forceSwitch" in viewpoint.request:
        return "Choose a Pokémon to switch in."
    if not viewpoint.options:
        return "Wait for the opponent."
    trapped = viewpoint.options.get("trapped")
    return "You cannot switch. Choose a move." if trapped else "Choose a move or a switch."


def _recent_events(viewpoint: Viewpoint) -> list[str]:
    turns = "".join(viewpoint.messages[-4 * RECENT_TURNS :]).split("\n|turn|")
    messages = []
    # The last part is the turn in progress, which may have no events yet.
    for turn in turns[-RECENT_TURNS - 1 :]:
        if sentences := _events_in(turn, viewpoint.seat):
            messages.append(f"- {' '.join(sentences)}")
    return messages[-RECENT_TURNS:]


def _event(parts: list[str], seat: int) -> str:
    owner = "Your" if parts[2].startswith(f"p{seat + 1}") else "Their"
    fields = [*parts[3:], "", ""]
    hp = _percent(read_condition(fields[0])[0]) if parts[1] in ("-damage", "-heal") else ""
    who = f"{owner} {parts[2].partition(': ')[2]}"
    return _EVENTS[parts[1]].format(who, *fields, hp=hp, status=_STATUSES.get(fields[0]))


def _percent(share: float) -> str:
    return f"{max(share, 0.01) if share else 0:.0%} HP"


def _move_name(dex: Dex, move: str) -> str:
    return dex.moves.get(move.rstrip("0123456789"), {}).get("name", move)


def _conditions(dex: Dex, side: Side) -> str:
    names = [_move_name(dex, name) + f" x{n}" * (n > 1) for name, n in side.conditions.items()]
    return f" (on this side: {', '.join(names)})" if names else ""


def _line(dex: Dex, seen: Seen, side: Side | None, more: list[str]) -> str:
    """Describe a Pokémon; `side` is given for the active one."""
    species = dex.species(seen.species)
    named = seen.name in ("", species["name"], dex.species(species["base"])["name"])
    name = species["name"] if named else f"{seen.name} the {species['name']}"
    if seen.hp == 0:
        return f"- {name}: fainted"
    types = (seen.tera,) if seen.tera else types_of(dex, side) if side else species["types"]
    parts = [f"level {seen.level} {'/'.join(types)}", _percent(seen.hp)]
    parts += [_STATUSES[seen.status]] if seen.status in _STATUSES else []
    if side:
        parts += [f"{stages:+} {stat}" for stat, stages in side.state.boosts.items() if stages]
        parts += [_move_name(dex, x) for x in side.state.volatiles if x not in _NOT_SHOWN]
    parts += [dex.abilities.get(seen.ability, seen.ability)] if seen.ability else []
    parts += [f"holds {dex.items.get(seen.item, seen.item)}"] if seen.item else []
    moves = f"; knows {', '.join(_move_name(dex, m) for m in seen.moves)}" if seen.moves else ""
    return f"- {name}{' (active)' if side else ''}: {', '.join(parts + more)}{moves}"


def _own_line(dex: Dex, member: dict[str, Any], side: Side | None) -> str:
    seen = Seen(member["ident"][4:], *read_details(member["details"]), item=member["item"])
    seen.hp, _, seen.status = read_condition(member["condition"])
    seen.moves, seen.ability = tuple(member["moves"]), member.get("ability", member["baseAbility"])
    seen.tera = member.get("terastallized", "")
    more = [f"speed {member['stats']['spe']}"]
    if side and side.active and side.active.name != seen.name:
        more.append(f"disguised as {side.active.name}")
        side = replace(side, active=seen)
    if side and "teraType" in member and not side.used_gimmick:
        more.append(f"Tera type {member['teraType']}")
    return _line(dex, seen, side, more)


def _foe_line(dex: Dex, seen: Seen, side: Side | None) -> str:
    if side:
        seen = replace(seen, ability=side.ability)
    return _line(dex, seen, side, [f"base speed {dex.species(seen.species)['stats'][5]}"])


def _move_line(dex: Dex, option: dict[str, Any], defences: tuple[str, ...]) -> str:
    move = dex.moves.get(to_id(option["move"]).rstrip("0123456789"))
    if move is None:
        return f"- {option['move']}"
    parts = [f"{move['type']} {move['category'].lower()}"]
    parts += [f"power {move['basePower']}"] if "basePower" in move else []
    parts += [] if move["accuracy"] is True else [f"accuracy {move['accuracy']}"]
    parts += [f"priority {move['priority']:+}"] if "priority" in move else []
    if move["category"] != "Status":
        parts.append(f"x{dex.multiplier(move['type'], defences):g} by type")
    parts += [f"{option['pp']} PP"] if "pp" in option else []
    parts += ["disabled"] if option.get("disabled") else []
    return f"- {option['move']}: {', '.join(parts)}"
