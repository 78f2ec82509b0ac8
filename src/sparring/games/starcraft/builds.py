"""What a player has built. Replay files and running matches are counted by the same rules."""

from collections import Counter
from typing import NamedTuple

from sparring.games.strategy import ORDER_LENGTH

WORKERS = {"SCV": "Terran", "Probe": "Protoss", "Drone": "Zerg"}
_SPAWNED = frozenset({"MULE", "Larva", "KD8Charge", "AdeptPhaseShift"})
# Changes of unit type that cost resources. The others are modes: burrowed, lifted, sieged.
_MORPHS = frozenset(
    {
        *("OrbitalCommand", "PlanetaryFortress", "WarpGate", "Mothership"),
        *("Lair", "Hive", "GreaterSpire", "LurkerDenMP", "Overseer", "OverlordTransport"),
        *("Baneling", "Ravager", "LurkerMP", "BroodLord"),
    }
)


class Built(NamedTuple):
    loop: int
    name: str
    kind: str = "units"  # Or "upgrades".
    ordered: bool = False  # Whether it is an item of the build order.


class Builds:
    """Buildings and warp-ins count when they are begun, and trained units when they are done."""

    def __init__(self) -> None:
        self.made: list[Built] = []
        self.order: list[Built] = []
        self.upgrades: list[str] = []
        self._forms: dict[int, set[str]] = {}

    @property
    def units(self) -> dict[str, int]:
        """How many of each were made, workers and morphs too."""
        return dict(sorted(Counter(m.name for m in self.made if m.kind == "units").items()))

    def see(self, loop: int, tag: int, name: str) -> None:
        """Note that the player has the unit `tag`. What it has at loop 0 was not built."""
        forms = self._forms.setdefault(tag, set())
        if name in forms:
            return
        if loop and name not in _SPAWNED and (not forms or name in _MORPHS):
            ordered = not forms and name not in WORKERS and len(self.order) < ORDER_LENGTH
            self.made.append(Built(loop, name, ordered=ordered))
            if ordered:
                self.order.append(self.made[-1])
        forms.add(name)

    def research(self, loop: int, name: str) -> None:
        if name not in self.upgrades:
            self.upgrades.append(name)
            self.made.append(Built(loop, name, "upgrades"))
