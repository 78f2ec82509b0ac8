"""What each Pokémon's past says about its set, beyond what it has shown outright."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from sparring.games.pokemon.battle.knowledge import Knowledge
from sparring.games.pokemon.battle.sides import Side
from sparring.games.pokemon.showdown.protocol import read_condition, to_id

CHOICE_ITEMS = ("choiceband", "choicespecs", "choicescarf")
# These announce themselves when their holder comes in, from generation 4.
_ANNOUNCED = ("airballoon", "intimidate", "pressure", "moldbreaker", "unnerve", "download")
_CHANGE_SPEED = ("protosynthesis", "quarkdrive", "slowstart", "itemlost", "dynamax")


@dataclass(slots=True)
class Past:
    ruled_out: set[str] = field(default_factory=set)  # Items and abilities that would have acted.
    no_recoil: bool = False  # It has hit, and no Life Orb hurt it.
    spared_by_rocks: bool = False
    lost_item: str = ""
    traded: bool = False  # Its item may not be the one that it began with.
    rested: bool = False  # Its last sleep came from Rest.
    # For each opponent that it has raced: the most and the least that its Speed may be, as a
    # multiple of that one's.
    at_most: dict[str, float] = field(default_factory=dict)
    at_least: dict[str, float] = field(default_factory=dict)
    uses: Counter[str] = field(default_factory=Counter)  # Of each move.

    def contradictions(self, ability: str, item: str) -> int:
        """Return how many clues speak against a set whose item has not been seen."""
        recoil = item == "lifeorb" and ability not in ("sheerforce", "magicguard")
        spared = item == "heavydutyboots" or ability == "magicguard"
        unlike = (self.no_recoil and recoil) + (self.spared_by_rocks and not spared)
        return unlike + (item in self.ruled_out)


class Clues:
    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self._pasts: defaultdict[tuple[int, str], Past] = defaultdict(Past)
        self._hurt = [False, False]  # Before the damage that ends a turn, when Leftovers acts.
        self._attacker: int | None = None
        self._factors: list[float] = []  # On each Speed this turn, while its order can tell.
        self._first: int | None = None  # The seat that has moved first.
        self._on_rocks: dict[int, Past] = {}  # Has come in, and Stealth Rock has yet to hurt it.

    def of(self, seat: int, name: str) -> Past:
        return self._pasts[seat, name]

    def _past(self, who: str) -> Past:
        return self.of(int(who[1] == "2"), who.partition(": ")[2])

    def read(self, parts: list[str]) -> None:
        """Take a line that the knowledge has yet to read."""
        match parts[1:]:
            case ["switch" | "drag", who, _, condition, *_]:
                seat, self._factors = int(who[1] == "2"), []
                self._hurt[seat], self._attacker = read_condition(condition)[0] < 1, None
                if "stealthrock" in self._known.sides[seat].conditions:
                    self._on_rocks[seat] = self._past(who)
            case ["replace", who, *_]:  # What was noted of the disguise was of another Pokémon.
                seat = int(who[1] == "2")
                if disguise := self._known.sides[seat].active:
                    self._pasts.pop((seat, disguise.name), None)
            case ["move", who, move, *tags]:
                self._attacker = seat = int(who[1] == "2")
                if not any(tag.startswith("[from]") for tag in tags):
                    self._chosen(self._known.sides[seat], self._past(who), to_id(move))
                    self._race(seat, self._known.dex.moves.get(to_id(move), {}))
            case ["-damage", who, _, "[from] Stealth Rock" | "[from] Spikes"]:
                self._past(who).ruled_out |= {"heavydutyboots", "magicguard"}
                self._on_rocks.pop(int(who[1] == "2"), None)
            case ["-damage", who, _]:
                self._hit(int(who[1] == "2"))
            case ["-heal", who, condition, *_]:
                self._hurt[who[1] == "2"] = read_condition(condition)[0] < 1
            case ["-end", _, "move: Future Sight" | "move: Doom Desire"]:
                self._attacker = None
            case ["-status", who, "slp", *tags]:
                self._past(who).rested = "[from] move: Rest" in tags
            case ["-enditem", who, item, *_]:
                self._past(who).lost_item = to_id(item)
            case ["-item", who, _, cause, *_] if who and "Frisk" not in cause:
                self._past(who).traded = True
            case ["cant" | "detailschange", *_] | ["-start", _, "Dynamax", *_]:
                self._factors = []
            case ["upkeep"]:
                self._turn_ended()
            case ["turn", _]:
                self._turn_began()

    def _chosen(self, side: Side, past: Past, move: str) -> None:
        past.uses[move] += 1
        free = side.state.copied or "dynamax" in side.state.volatiles or move == "struggle"
        last = side.state.last_move
        if not free and side.active and last != move and last in side.active.moves:
            past.ruled_out.update(CHOICE_ITEMS)

    def _race(self, seat: int, move: dict[str, Any]) -> None:
        """Learn from two moves of no priority. An ability may hasten a status move."""
        first, second = (self._known.sides[x].active for x in (1 - seat, seat))
        if "priority" in move or (self._first is None and move.get("category") == "Status"):
            self._factors = []
        elif self._first is None:
            self._first = seat
        elif self._factors and self._first != seat and first and second:
            ratio = self._factors[seat] / self._factors[1 - seat]
            self.of(1 - seat, first.name).at_least[second.name] = ratio
            self.of(seat, second.name).at_most[first.name] = 1 / ratio

    def _speed_factors(self) -> list[float]:
        """Return nothing where an ability or the field may be changing the order."""
        known, factors = self._known, []
        for side in known.sides:
            state, stages = side.state, side.state.boosts["spe"]
            unusual = any(name.startswith(_CHANGE_SPEED) for name in state.volatiles)
            if unusual or state.copied or known.weather or known.fields or not side.active:
                return []
            factor = max(2, 2 + stages) / max(2, 2 - stages) * (1 + ("tailwind" in side.conditions))
            paralysis = 0.5 if known.dex.gen >= 7 else 0.25
            factors.append(factor * (paralysis if side.active.status == "par" else 1))
        return factors

    def _hit(self, seat: int) -> None:
        self._hurt[seat] = True
        if self._attacker == 1 - seat and (attacker := self._known.sides[1 - seat].active):
            self.of(1 - seat, attacker.name).no_recoil = True

    def _turn_ended(self) -> None:
        for seat, side in enumerate(self._known.sides):
            if side.active and self._hurt[seat] and "healblock" not in side.state.volatiles:
                self.of(seat, side.active.name).ruled_out |= {"leftovers", "blacksludge"}

    def _turn_began(self) -> None:
        for past in self._on_rocks.values():
            past.spared_by_rocks = True
        self._on_rocks.clear()
        self._factors, self._first = self._speed_factors(), None
        for seat, side in enumerate(self._known.sides):
            if side.active:
                self._hurt[seat] = side.active.hp < 1
                if self._known.dex.gen >= 4:
                    self.of(seat, side.active.name).ruled_out.update(_ANNOUNCED)
