"""What a battle's protocol lines have made public. It never sees the simulator's own state."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

BOOSTS = ("atk", "def", "spa", "spd", "spe", "accuracy", "evasion")
# In these lines `[of]` names the other party, not the owner of the ability.
_OWN_ABILITY_LINES = frozenset({"-heal", "-ability", "-item"})


@functools.lru_cache(maxsize=8192)
def to_id(name: str) -> str:
    """Return Showdown's id for a name, without any prefix: `move: U-turn` is `uturn`."""
    return re.sub("[^a-z0-9]", "", re.sub("^(move|ability|item): ", "", name).lower())


@functools.lru_cache(maxsize=4096)
def read_details(details: str) -> tuple[str, int]:
    """Return the species and level in `Garchomp, L74, M`."""
    species, *rest = details.split(", ")
    levels = [int(part[1:]) for part in rest if part[0] == "L" and part[1:].isdigit()]
    return to_id(species), levels[0] if levels else 100


@functools.lru_cache(maxsize=4096)
def read_condition(condition: str) -> tuple[float, int, str]:
    """Return the share of HP left, the full HP and the status in `120/240 brn` or `0 fnt`."""
    health, _, status = condition.partition(" ")
    left, _, full = health.partition("/")
    if not full:
        return 0.0, 0, ""
    most = int(full.rstrip("gry"))  # Old generations add the colour of the bar.
    return int(left) / most, most, status


@dataclass(slots=True)
class Seen:
    """A Pokémon as its opponent knows it."""

    name: str  # Empty while it has only been seen in team preview.
    species: str
    level: int
    hp: float = 1.0
    status: str = ""
    status_turns: int = 0  # Turns slept, or turns of bad poison since it came in.
    moves: tuple[str, ...] = ()
    ability: str | None = None  # None is unknown.
    item: str | None = None  # None is unknown; empty is no item.
    tera: str = ""
    hits_taken: int = 0


@dataclass(slots=True)
class Stint:
    """What lasts only while one Pokémon stays in."""

    since: int = 0
    boosts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(BOOSTS, 0))
    volatiles: dict[str, int] = field(default_factory=dict)  # The turn on which each began.
    types: tuple[str, ...] = ()  # These three replace the Pokémon's own, where set.
    ability: str | None = None
    forme: str = ""
    copied: Seen | None = None  # By Transform.
    last_move: str = ""
    protections: int = 0  # In a row.
    before: Seen | None = None  # As it was before it came in, in case it is an Illusion.


@dataclass(slots=True)
class Side:
    team: list[Seen] = field(default_factory=list)
    active: Seen | None = None
    stint: Stint = field(default_factory=Stint)
    size: int = 6
    fainted: int = 0
    hazards: dict[str, int] = field(default_factory=dict)  # Side conditions, and their layers.
    began: dict[str, int] = field(default_factory=dict)  # The turn of each, and of delayed moves.
    used_gimmick: bool = False  # Its one Terastallization, Dynamax or the like.
    weak_spots_hit: int = 0  # Super-effective hits that it has taken.
    acted: int = -1  # The last turn on which it moved or switched.

    def find(self, name: str) -> Seen | None:
        for seen in self.team:
            if seen.name == name:
                return seen
        return None


class Knowledge:
    """The public state of a singles battle. `base_of` gives a forme's base species."""

    def __init__(self, base_of: Callable[[str], str]) -> None:
        self.base_of = base_of
        self.sides = (Side(), Side())
        self.turn = 0
        self.weather, self.weather_began = "", 0
        self.fields: dict[str, int] = {}  # Terrains and rooms, and the turn each began.

    def read(self, lines: str) -> None:
        for line in lines.split("\n"):
            parts = line.split("|")
            if len(parts) < 2 or parts[0]:
                continue
            if (handler := _HANDLERS.get(parts[1])) is not None:
                handler(self, parts)
            if "[from] " in line and parts[1][:1] == "-":
                self._credit(parts)

    def _side(self, who: str) -> Side:
        return self.sides[who[1] == "2"]

    def _seen(self, who: str) -> Seen:
        """Return the Pokémon that `p1a: Name` (in play) or `p1: Name` (anywhere) stands for."""
        side = self.sides[who[1] == "2"]
        seen = side.active if who[2] == "a" else side.find(who[4:])
        return seen or Seen("", "", 100)  # One that has not been revealed leaves no trace.

    def _credit(self, parts: list[str]) -> None:
        """Learn the ability or item that a line gives as its cause."""
        tags = dict(part.split(" ", 1) for part in parts[3:] if part[:1] == "[" and " " in part)
        cause, owner = tags.get("[from]", ""), tags.get("[of]", parts[2])
        if cause.startswith("ability: "):
            if parts[1] in _OWN_ABILITY_LINES and "Frisk" not in cause:
                owner = parts[2]
            if _is_pokemon(owner):
                self._reveal_ability(owner, to_id(cause))
        elif cause.startswith("item: ") and _is_pokemon(owner):
            seen = self._seen(owner)
            if seen.item is None:  # A berry's effect is announced after it has been eaten.
                seen.item = to_id(cause)

    def _reveal_ability(self, who: str, ability: str) -> None:
        seen, stint = self._seen(who), self._side(who).stint
        if seen.ability is None and (stint.ability is None or ability in ("trace", "imposter")):
            seen.ability = ability

    def _member(self, side: Side, name: str, details: str) -> Seen:
        species, level = read_details(details)
        seen = side.find(name)
        if seen is None:
            base = self.base_of(species)
            previewed = (x for x in side.team if not x.name and self.base_of(x.species) == base)
            seen = next(previewed, None)
        if seen is None:
            side.team.append(seen := Seen(name, species, level))
        seen.name, seen.species, seen.level = name, species, level
        return seen

    def _switch(self, parts: list[str]) -> None:
        side, stint = self._side(parts[2]), Stint(since=self.turn)
        if "Baton Pass" in parts[-1]:
            stint.boosts = side.stint.boosts
        if "substitute" in side.stint.volatiles and parts[-1].endswith(("Baton Pass", "Shed Tail")):
            stint.volatiles["substitute"] = self.turn
        if side.active and side.active.status == "tox":
            side.active.status_turns = 0
        side.active = seen = self._member(side, parts[2][5:], parts[3])
        stint.before = replace(seen)
        seen.hp, _, seen.status = read_condition(parts[4])
        side.stint, side.acted = stint, self.turn

    def _replace(self, parts: list[str]) -> None:
        """An Illusion has broken: what happened to the disguise happened to its wearer."""
        side = self._side(parts[2])
        disguise, before = side.active, side.stint.before
        side.active = real = self._member(side, parts[2][5:], parts[3])
        if disguise is None or before is None or disguise is real:
            return
        real.hp, real.status, real.ability = disguise.hp, disguise.status, "illusion"
        real.moves += tuple(m for m in disguise.moves if m not in before.moves + real.moves)
        real.item = disguise.item if disguise.item != before.item else real.item
        real.tera = disguise.tera if disguise.tera != before.tera else real.tera
        side.team[[seen is disguise for seen in side.team].index(True)] = before

    def _move(self, parts: list[str]) -> None:
        side, seen, move = self._side(parts[2]), self._seen(parts[2]), to_id(parts[3])
        stint, side.acted = side.stint, self.turn
        stint.volatiles.pop("mustrecharge", None)
        stint.volatiles.pop("charging", None)
        if any(part.startswith("[from]") and "Sleep Talk" not in part for part in parts[4:]):
            return  # Borrowed, reflected or continued: it was not chosen.
        if move != stint.last_move:
            stint.protections = 0
        stint.last_move = move
        if move == "wish":
            side.began[move] = self.turn
        own = move != "struggle" and not stint.copied and "dynamax" not in stint.volatiles
        if own and move not in seen.moves:
            seen.moves = (*seen.moves[-3:], move)

    def _cant(self, parts: list[str]) -> None:
        side = self._side(parts[2])
        side.acted = self.turn
        side.stint.volatiles.pop("mustrecharge", None)
        if parts[3] == "slp":
            self._seen(parts[2]).status_turns += 1

    def _health(self, parts: list[str]) -> None:
        seen = self._seen(parts[2])
        if parts[1] == "-damage" and len(parts) == 4:
            seen.hits_taken += 1
        elif parts[-1].endswith("Revival Blessing"):
            self._side(parts[2]).fainted -= 1
        seen.hp, _, seen.status = read_condition(parts[3])

    def _weak_spot(self, parts: list[str]) -> None:
        self._side(parts[2]).weak_spots_hit += 1

    def _faint(self, parts: list[str]) -> None:
        side, seen = self._side(parts[2]), self._seen(parts[2])
        seen.hp, seen.status, seen.tera = 0.0, "", ""
        side.fainted += 1

    def _status(self, parts: list[str]) -> None:
        seen = self._seen(parts[2])
        seen.status, seen.status_turns = parts[3] if parts[1] == "-status" else "", 0

    def _cure_team(self, parts: list[str]) -> None:
        for seen in self._side(parts[2]).team:
            seen.status = ""

    def _boost(self, parts: list[str]) -> None:
        boosts, stages = self._side(parts[2]).stint.boosts, int(parts[4])
        if parts[1] != "-setboost":
            stages = boosts.get(parts[3], 0) + (stages if parts[1] == "-boost" else -stages)
        if parts[3] in boosts:
            boosts[parts[3]] = max(-6, min(6, stages))

    def _change_boosts(self, parts: list[str]) -> None:
        change = _BOOST_CHANGES[parts[1]]
        for side in self.sides if parts[1] == "-clearallboost" else [self._side(parts[2])]:
            side.stint.boosts = {stat: change(n) for stat, n in side.stint.boosts.items()}

    def _share_boosts(self, parts: list[str]) -> None:
        user, target = self._side(parts[2]).stint.boosts, self._side(parts[3]).stint.boosts
        named = parts[4].split(", ") if len(parts) > 4 else []
        for stat in [stat for stat in named if stat in BOOSTS] or BOOSTS:
            user[stat], held = target[stat], user[stat]
            if parts[1] == "-swapboost":
                target[stat] = held

    def _start(self, parts: list[str]) -> None:
        side, effect = self._side(parts[2]), to_id(parts[3])
        if effect == "typechange":
            foe = self.sides[side is self.sides[0]].stint
            side.stint.types = foe.types if parts[4][:1] == "[" else tuple(parts[4].split("/"))
        elif effect in ("futuresight", "doomdesire"):
            side.began["futuresight"] = self.turn
        else:
            side.stint.volatiles[effect] = self.turn
            side.used_gimmick |= effect == "dynamax"

    def _end(self, parts: list[str]) -> None:
        volatiles, effect = self._side(parts[2]).stint.volatiles, to_id(parts[3])
        if "[partiallytrapped]" in parts:
            effect = "partiallytrapped"
        for name in [name for name in volatiles if name.startswith(effect)]:
            del volatiles[name]  # Protosynthesis starts with its stat's name and ends without.

    def _activate(self, parts: list[str]) -> None:
        if not _is_pokemon(parts[2]):
            return
        effect = to_id(parts[3])
        if parts[3].startswith("ability: "):
            self._reveal_ability(parts[2], effect)
        elif effect == "poltergeist":
            self._seen(parts[2]).item = to_id(parts[4])
        elif effect in ("magmastorm", "whirlpool", "firespin", "infestation", "sandtomb"):
            self._side(parts[2]).stint.volatiles["partiallytrapped"] = self.turn

    def _pause(self, parts: list[str]) -> None:
        effect = "charging" if parts[1] == "-prepare" else "mustrecharge"
        self._side(parts[2]).stint.volatiles[effect] = self.turn

    def _single_turn(self, parts: list[str]) -> None:
        if to_id(parts[3]) in ("protect", "endure", "maxguard"):
            self._side(parts[2]).stint.protections += 1

    def _ability(self, parts: list[str]) -> None:
        if len(parts) > 4 and any(part.startswith("[from]") for part in parts[4:]):
            self._side(parts[2]).stint.ability = to_id(parts[3])
        elif parts[3] != "As One":
            self._reveal_ability(parts[2], to_id(parts[3]))

    def _item(self, parts: list[str]) -> None:
        if _is_pokemon(parts[2]):
            self._seen(parts[2]).item = to_id(parts[3]) if parts[1] == "-item" else ""
            if parts[1] == "-enditem":
                self._side(parts[2]).stint.volatiles.update(itemlost=self.turn)
                if parts[3] == "Power Herb":
                    self._side(parts[2]).stint.volatiles.pop("charging", None)

    def _forme(self, parts: list[str]) -> None:
        if parts[1] == "detailschange":
            self._seen(parts[2]).species = read_details(parts[3])[0]
        else:
            self._side(parts[2]).stint.forme = read_details(parts[3])[0]

    def _transform(self, parts: list[str]) -> None:
        stint, model = self._side(parts[2]).stint, self._side(parts[3]).stint
        stint.copied = copied = replace(self._seen(parts[3]))
        stint.boosts, stint.types = dict(model.boosts), model.types
        stint.ability = model.ability or copied.ability or ""

    def _gimmick(self, parts: list[str]) -> None:
        self._side(parts[2]).used_gimmick = True
        if parts[1] == "-terastallize":
            self._seen(parts[2]).tera = parts[3]

    def _side_condition(self, parts: list[str]) -> None:
        side, effect = self._side(parts[2]), to_id(parts[3])
        if parts[1] == "-sidestart":
            side.hazards[effect], side.began[effect] = side.hazards.get(effect, 0) + 1, self.turn
        else:
            side.hazards.pop(effect, None)

    def _swap_sides(self, parts: list[str]) -> None:
        first, second = self.sides
        first.hazards, second.hazards = second.hazards, first.hazards
        first.began, second.began = second.began, first.began

    def _weather(self, parts: list[str]) -> None:
        if parts[-1] != "[upkeep]":
            self.weather, self.weather_began = to_id(parts[2]).removeprefix("none"), self.turn

    def _field(self, parts: list[str]) -> None:
        effect = to_id(parts[2])
        self.fields.pop(effect, None)
        if parts[1] == "-fieldstart":
            if effect.endswith("terrain"):
                self.fields = {k: v for k, v in self.fields.items() if not k.endswith("terrain")}
            self.fields[effect] = self.turn

    def _turn(self, parts: list[str]) -> None:
        self.turn = int(parts[2])
        for side in self.sides:
            if side.active and side.active.status == "tox":
                side.active.status_turns += 1

    def _preview(self, parts: list[str]) -> None:
        self._side(parts[2]).team.append(Seen("", *read_details(parts[3])))

    def _team_size(self, parts: list[str]) -> None:
        self._side(parts[2]).size = int(parts[3])


def _is_pokemon(text: str) -> bool:
    return text.startswith(("p1a: ", "p2a: ", "p1: ", "p2: "))


_BOOST_CHANGES: dict[str, Callable[[int], int]] = {
    "-clearallboost": lambda stages: 0,
    "-clearboost": lambda stages: 0,
    "-clearnegativeboost": lambda stages: max(stages, 0),
    "-clearpositiveboost": lambda stages: min(stages, 0),
    "-invertboost": lambda stages: -stages,
}
_HANDLERS: dict[str, Callable[[Knowledge, list[str]], None]] = {
    kind: handler
    for kinds, handler in {
        "switch drag": Knowledge._switch,
        "replace": Knowledge._replace,
        "move": Knowledge._move,
        "cant": Knowledge._cant,
        "-damage -heal -sethp": Knowledge._health,
        "-supereffective": Knowledge._weak_spot,
        "faint": Knowledge._faint,
        "-status -curestatus": Knowledge._status,
        "-cureteam": Knowledge._cure_team,
        "-boost -unboost -setboost": Knowledge._boost,
        " ".join(_BOOST_CHANGES): Knowledge._change_boosts,
        "-copyboost -swapboost": Knowledge._share_boosts,
        "-start": Knowledge._start,
        "-end": Knowledge._end,
        "-activate": Knowledge._activate,
        "-prepare -mustrecharge": Knowledge._pause,
        "-singleturn": Knowledge._single_turn,
        "-ability": Knowledge._ability,
        "-item -enditem": Knowledge._item,
        "detailschange -formechange": Knowledge._forme,
        "-transform": Knowledge._transform,
        "-terastallize -mega -zpower": Knowledge._gimmick,
        "-sidestart -sideend": Knowledge._side_condition,
        "-swapsideconditions": Knowledge._swap_sides,
        "-weather": Knowledge._weather,
        "-fieldstart -fieldend": Knowledge._field,
        "turn": Knowledge._turn,
        "poke": Knowledge._preview,
        "teamsize": Knowledge._team_size,
    }.items()
    for kind in kinds.split()
}
