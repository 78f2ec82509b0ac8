"""How long weather, terrain, screens and their like have left."""

from collections.abc import Callable
from dataclasses import dataclass

from sparring.games.pokemon.battle.knowledge import Knowledge
from sparring.games.pokemon.showdown.protocol import is_pokemon, read_tags, to_id
from sparring.games.pokemon.text import words

FIELD = -1  # In place of a seat.
_EXTRA = 3  # Turns that an item adds.
_TERRAINS = ("electricterrain", "grassyterrain", "mistyterrain", "psychicterrain")
# The item that prolongs each, and the generation from which it does.
_PROLONGED = {
    **{"raindance": ("damprock", 4), "sunnyday": ("heatrock", 4), "sandstorm": ("smoothrock", 4)},
    **dict.fromkeys(("hail", "snow", "snowscape"), ("icyrock", 4)),
    **dict.fromkeys(("reflect", "lightscreen", "auroraveil"), ("lightclay", 4)),
    **dict.fromkeys(_TERRAINS, ("terrainextender", 7)),
}
_TURNS = {
    **dict.fromkeys(_PROLONGED, 5),
    **dict.fromkeys(("trickroom", "magicroom", "wonderroom", "gravity"), 5),
    **dict.fromkeys(("safeguard", "mist", "luckychant", "mudsport", "watersport"), 5),
    **dict.fromkeys(("gmaxwildfire", "gmaxvolcalith", "gmaxvinelash", "gmaxcannonade"), 4),
    **{"tailwind": 4, "dynamax": 3},
}
_PRIMAL = ("desolateland", "primordialsea", "deltastream")


@dataclass(frozen=True)
class Start:
    turns_ended: int
    seat: int  # Of the Pokémon that began it.
    name: str
    by_ability: bool


class Durations:
    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self._turns_ended = 0
        self._mover = "p1a: "
        self._starts: dict[tuple[int, str], Start] = {}
        self._due: dict[tuple[int, str], int] = {}  # The turn at whose end each lands on a side.

    def read(self, parts: list[str]) -> None:
        match parts[1:]:
            case ["upkeep"]:
                self._turns_ended += 1
                self._due = {key: t for key, t in self._due.items() if t > self._known.turn}
            case ["move", who, move, *tags]:
                self._mover = who
                if move == "Wish" and "[still]" not in tags:
                    self._due.setdefault((int(who[1] == "2"), move), self._known.turn + 1)
            case ["-start", who, move] if to_id(move) in ("futuresight", "doomdesire"):
                self._due[int(who[1] == "1"), move.removeprefix("move: ")] = self._known.turn + 2
            case ["-weather" | "-fieldstart", effect, *tags] if "[upkeep]" not in tags:
                self._begin(FIELD, effect, read_tags(parts))
            case ["-sidestart", side, effect, *_] | ["-start", side, "Dynamax" as effect, *_]:
                self._begin(int(side[1] == "2"), effect, {})
            case ["-swapsideconditions"]:
                self._starts = {
                    (place if place == FIELD else 1 - place, effect): start
                    for (place, effect), start in self._starts.items()
                }

    def _begin(self, place: int, effect: str, tags: dict[str, str]) -> None:
        who = tags["[of]"] if is_pokemon(tags.get("[of]", "")) else self._mover
        by_ability = tags.get("[from]", "").startswith("ability: ")
        start = Start(self._turns_ended, int(who[1] == "2"), who.partition(": ")[2], by_ability)
        self._starts[place, to_id(effect)] = start

    def pending(self, seat: int) -> list[str]:
        """Name the delayed moves that are on their way to a side."""
        return [
            f"{move} {'heals' if move == 'Wish' else 'hits'} at the end of turn {turn}"
            for (place, move), turn in self._due.items()
            if place == seat
        ]

    def left(self, place: int, effect: str, held: Callable[[Start], str | None]) -> str:
        """Say how long an effect lasts. `held` gives the item of whoever began it, if known."""
        dex, start = self._known.dex, self._starts.get((place, effect))
        if effect in _PRIMAL:
            return "while its user stays in"
        if start is None or effect not in _TURNS:
            return ""
        if start.by_ability and dex.gen <= 5:
            return "until other weather replaces it"
        turns = _TURNS[effect] - (effect == "tailwind" and dex.gen == 4)
        left = turns - (self._turns_ended - start.turns_ended)
        item, since = _PROLONGED.get(effect, ("", 0))
        if item and dex.gen >= since:
            if left <= 0 or held(start) == item:
                left += _EXTRA
            elif held(start) is None:
                longer = f"{left + _EXTRA} with {words.item(dex, item)}"
                return f"{words.count(left, 'turn')} left, or {longer}"
        return f"{words.count(left, 'turn')} left"
