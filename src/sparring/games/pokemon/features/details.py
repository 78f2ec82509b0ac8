"""The battle as one side knows it, in objects that a reward reads: Pokémon, moves and the field."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct, json

from sparring.core.game import ERROR, OVER
from sparring.games.pokemon.battle.sides import BOOSTS, Seen, Side, types_of
from sparring.games.pokemon.battle.viewpoint import FIRST_GIMMICK, FIRST_SWITCH, MOVES, Viewpoint
from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.protocol import read_condition, read_details, to_id

DETAILS = {
    "choice": 'What you chose in the step that led here: "move", "switch", "replacement" (a '
    'switch that was required, as after a faint or U-turn), "revival" or "lead"; None at first.',
    "move": "The Move that you chose in that step, with its result; None if you chose no move. "
    'A Move has .id ("icebeam"), .type ("Ice"), .category ("Physical", "Special" or "Status"), '
    ".power (base power; 0 where it has no fixed one), .accuracy (0 to 1), .priority, .stab "
    "(whether the user has its type), .effectiveness (0 to 4, by types alone, on the foe that the "
    'user faced when choosing; 1 for a status move), .result ("worked", "immune", "missed", '
    '"failed", "blocked", "charging", or "unused" if the user fainted or could not move) and '
    ".damage (the share of its target's full HP that it took).",
    "opponent_move": "The Move that the opponent used in that step, or None.",
    "moves": "A list of your active Pokémon's usable Moves now, whose .result is None. It is empty "
    "when no move can be chosen.",
    "active": 'Your active Pokemon. A Pokemon has .name, .species ("greattusk"), .level, .hp (0 to '
    '1), .fainted, .active, .status ("brn", "par", "psn", "tox", "slp", "frz" or None), .types '
    '(such as ["Ground", "Fighting"]), .boosts (a dict of stages: "atk", "def", "spa", "spd", '
    '"spe", "accuracy", "evasion"), .base_speed, and as far as known .ability, .item (ids, or '
    "None) and .move_ids.",
    "opponent_active": "The opponent's active Pokemon; None in team preview.",
    "team": "A list of your Pokemon, in one order throughout the battle.",
    "opponent_team": "A list of the opponent's Pokemon that you have seen, in order of appearance.",
    "weather": 'Such as "raindance", "sunnyday", "sandstorm" or "snowscape"; or None.',
    "terrain": 'Such as "electricterrain"; or None.',
    "side_conditions": 'A dict of what is on your side, with its layers: {"spikes": 2, '
    '"stealthrock": 1, "reflect": 1}. What is absent has no key.',
    "opponent_side_conditions": "The same for the opponent's side.",
}
_SHIELDS = ("protect", "maxguard", "quickguard", "wideguard", "craftyshield", "psychicterrain")
_RESULTS = {"-immune": "immune", "-miss": "missed", "-prepare": "charging", "-block": "blocked"}
_RESULTS |= {"-fail": "failed", "-notarget": "failed"}
_ENDS_A_MOVE = ("", "move", "switch", "drag", "cant", "upkeep", "turn")


class Move(Struct, tag=True, tag_field="_kind"):
    id: str
    type: str
    category: str
    power: int
    accuracy: float
    priority: int
    stab: bool
    effectiveness: float
    result: str | None = None
    damage: float = 0.0


class Pokemon(Struct, tag=True, tag_field="_kind"):
    name: str
    species: str
    level: int
    hp: float
    fainted: bool
    active: bool
    status: str | None
    types: tuple[str, ...]
    boosts: dict[str, int]
    base_speed: int
    ability: str | None
    item: str | None
    move_ids: tuple[str, ...]


class Before(Struct):
    """What the next details need of the moment at which a side chose."""

    request: dict[str, Any]
    messages: int  # How many batches of lines had come.
    types: list[tuple[str, ...]]  # Of each seat's active Pokémon.
    hp: list[float]


class Details:
    """Has each of `DETAILS` as an attribute. Make one at each decision, and at the end."""

    def __init__(self, viewpoint: Viewpoint, over: bool) -> None:
        self.viewpoint, self.dex, self.seat = viewpoint, viewpoint.dex, viewpoint.seat
        self._over = over
        knowledge = viewpoint.knowledge
        self.own, self.foe = knowledge.sides[self.seat], knowledge.sides[1 - self.seat]
        self.weather = knowledge.weather or None
        self.terrain = next((name for name in knowledge.fields if name.endswith("terrain")), None)
        self.side_conditions = self.own.conditions
        self.opponent_side_conditions = self.foe.conditions
        self._before: Before | None = viewpoint.before
        types = [types_of(self.dex, side) for side in knowledge.sides]
        types[self.seat] = self.active.types
        hp = [side.active.hp if side.active else 1.0 for side in knowledge.sides]
        viewpoint.before = self._now = Before(viewpoint.request, len(viewpoint.messages), types, hp)

    @property
    def choice(self) -> str | None:
        if not self._before:
            return None
        request = self._before.request
        if "teamPreview" in request:
            return "lead"
        if "forceSwitch" in request:
            return "revival" if request["side"]["pokemon"][0].get("reviving") else "replacement"
        return "move" if self.viewpoint.last_action < FIRST_SWITCH else "switch"

    @property
    def move(self) -> Move | None:
        if not self._before or self.choice != "move":
            return None
        options, action = self._before.request["active"][0], self.viewpoint.last_action
        user, target = self._before.types[self.seat], self._before.types[1 - self.seat]
        if action >= FIRST_GIMMICK and (tera := options.get("canTerastallize")):
            user = (*user, tera)
        move = _move(self.dex, options["moves"][action % MOVES]["move"], user, target)
        move.result = "unused"
        if used := self._used[self.seat]:
            move.result, move.damage = used.result, used.damage
        return move

    @property
    def opponent_move(self) -> Move | None:
        return self._used[1 - self.seat]

    @property
    def moves(self) -> list[Move]:
        user, target = self._now.types[self.seat], self._now.types[1 - self.seat]
        offered = self.viewpoint.options.get("moves", ())
        return [_move(self.dex, x["move"], user, target) for x in offered if not x.get("disabled")]

    @cached_property
    def active(self) -> Pokemon:
        return self._own(self._members[0], self.own if self.own.active else None)

    @property
    def opponent_active(self) -> Pokemon | None:
        return _pokemon(self.dex, self.foe.active, self.foe) if self.foe.active else None

    @property
    def team(self) -> list[Pokemon]:
        bench = [self._own(member, None) for member in self._members[1:]]
        return sorted([self.active, *bench], key=lambda pokemon: pokemon.name)

    @property
    def opponent_team(self) -> list[Pokemon]:
        foe = self.foe
        return [_pokemon(self.dex, x, foe if x is foe.active else None) for x in foe.team]

    @cached_property
    def _members(self) -> list[dict[str, Any]]:
        """The request's team, with the active Pokémon first."""
        last = self.own.active.name if self._over and self.own.active else None
        return sorted(self.viewpoint.team, key=lambda member: member["ident"][4:] != last)

    def _own(self, member: dict[str, Any], side: Side | None) -> Pokemon:
        seen = Seen(member["ident"][4:], *read_details(member["details"]), item=member["item"])
        seen.hp, _, seen.status = read_condition(member["condition"])
        seen.moves, seen.tera = tuple(member["moves"]), member.get("terastallized", "")
        seen.ability = member.get("ability", member["baseAbility"])
        if self._over and side and side.active:  # No request follows the last turn.
            seen.hp, seen.status = side.active.hp, side.active.status
        elif self._over and seen.hp and (shown := self.own.find(seen.name)) and not shown.hp:
            seen.hp, seen.status = 0.0, ""
        return _pokemon(self.dex, seen, side)

    @cached_property
    def _used(self) -> list[Move | None]:
        """The first move that each seat used since the last decision, with its result."""
        if not (before := self._before):
            return [None, None]
        lines = "".join(self.viewpoint.messages[before.messages :]).split("\n")
        return _moves_used(
            [line.split("|") for line in lines if line.startswith("|")],
            list(before.hp),
            lambda seat, name: _move(self.dex, name, before.types[seat], before.types[1 - seat]),
        )


def column(names: Sequence[str], table: Any, seat: int, slots: np.ndarray) -> np.ndarray:
    rows = []
    for slot, status in zip(slots.tolist(), table.status[slots].tolist(), strict=True):
        details = status != ERROR and Details(table.viewpoint(seat, slot), status == OVER)
        rows.append(json.encode({x: getattr(details, x) for x in names}) if details else b"")
    return np.array(rows, np.bytes_)


def _moves_used(
    lines: list[list[str]], hp: list[float], make: Callable[[int, str], Move]
) -> list[Move | None]:
    used: list[Move | None] = [None, None]
    move, user, effects = None, 0, 0
    for parts in lines:
        kind, seat = parts[1], int(parts[2][1:2] == "2") if len(parts) > 2 else 0
        called = kind == "move" and any(part.startswith("[from]") for part in parts[4:])
        if kind in _ENDS_A_MOVE and not (called and move and seat == user):
            move = None
        if kind == "move" and not used[seat] and "Magic " not in parts[-1]:
            used[seat] = move = make(seat, parts[3])
            user, move.result, effects = seat, "worked", 0
        if kind in ("switch", "drag", "-damage", "-heal", "-sethp") and parts[2][2] == "a":
            left = read_condition(parts[4 if kind in ("switch", "drag") else 3])[0]
            if move and kind == "-damage" and seat != user and len(parts) == 4:
                move.damage, move.result = move.damage + hp[seat] - left, "worked"
            hp[seat] = left
        if not move:
            continue
        blocked = kind == "-activate" and len(parts) > 3 and to_id(parts[3]) in _SHIELDS
        # A move that has had an effect has worked, although a later part of it may fail.
        if (result := "blocked" if blocked else _RESULTS.get(kind)) and not move.damage + effects:
            move.result = result
        elif kind == "-anim":  # It needed no turn to charge.
            move.result = "worked"
        elif kind in ("-boost", "-unboost", "-status", "-heal") and "[from]" not in "".join(parts):
            effects += parts[-1] != "0" and move.result == "worked"
    return used


def _move(dex: Dex, name: str, user: tuple[str, ...], target: tuple[str, ...]) -> Move:
    data = dex.moves.get(move := to_id(name).rstrip("0123456789"), {})
    kind, category = data.get("type", "???"), data.get("category", "Status")
    accuracy = data.get("accuracy", True)
    return Move(
        *(move, kind, category, data.get("basePower", 0)),
        accuracy=1.0 if accuracy is True else accuracy / 100,
        priority=data.get("priority", 0),
        stab=kind in user,
        effectiveness=1.0 if category == "Status" else float(dex.multiplier(kind, target)),
    )


def _pokemon(dex: Dex, seen: Seen, side: Side | None) -> Pokemon:
    """`side` is given for the active one."""
    species = dex.species(seen.species)
    types = (seen.tera,) if seen.tera not in ("", "Stellar") else tuple(species["types"])
    if side and side.active and side.active.name == seen.name:  # Otherwise it is in disguise.
        types = types_of(dex, side)
    return Pokemon(
        *(seen.name or species["name"], seen.species, seen.level, seen.hp),
        fainted=seen.hp == 0,
        active=side is not None,
        status=seen.status or None,
        types=types,
        boosts=side.state.boosts if side else dict.fromkeys(BOOSTS, 0),
        base_speed=species["stats"][5],
        ability=seen.ability or None,
        item=seen.item or None,
        move_ids=seen.moves,
    )
