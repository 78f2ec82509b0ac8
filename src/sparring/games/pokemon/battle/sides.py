"""What is publicly known of one side of a battle."""

from dataclasses import dataclass, field

from sparring.games.pokemon.showdown.dex import Dex

BOOSTS = ("atk", "def", "spa", "spd", "spe", "accuracy", "evasion")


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
class ActiveState:
    """The active Pokémon's temporary state, which is reset when it switches out."""

    since: int = 0
    boosts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(BOOSTS, 0))
    volatiles: dict[str, int] = field(default_factory=dict)  # The turn on which each began.
    types: tuple[str, ...] = ()  # These three replace the Pokémon's own, where set.
    ability: str | None = None  # Empty if it was replaced by an unknown one.
    forme: str = ""
    copied: Seen | None = None  # By Transform.
    mimicked: str = ""
    borrowed: str = ""  # The move called by Mirror Move or Metronome.
    as_one: bool = False  # This ability announces itself under the names of its two halves.
    last_move: str = ""
    protections: int = 0  # In a row.
    before: Seen | None = None  # As it was before it came in, in case it is an Illusion.

    def interrupt(self) -> None:
        """Forget a move of several turns, as when its user could not move."""
        self.end("charging", "bide")

    def end(self, *effects: str) -> None:
        for name in [name for name in self.volatiles if name.startswith(effects)]:
            del self.volatiles[name]  # By prefix: `protosynthesisatk` ends as `protosynthesis`.


@dataclass(slots=True)
class Side:
    team: list[Seen] = field(default_factory=list)
    active: Seen | None = None
    state: ActiveState = field(default_factory=ActiveState)
    size: int = 6
    fainted: int = 0
    conditions: dict[str, int] = field(default_factory=dict)  # Side conditions, and their layers.
    began: dict[str, int] = field(default_factory=dict)  # The turn of each, and of delayed moves.
    used_gimmick: bool = False  # Its one Terastallization, Dynamax or the like.
    super_effective_taken: int = 0  # Super-effective hits that it has taken.
    acted: int = -1  # The last turn on which it moved or switched.

    def find(self, name: str) -> Seen | None:
        for seen in self.team:
            if seen.name == name:
                return seen
        return None

    def named(self, who: str) -> Seen:
        """Return the Pokémon that `p1a: Name` (in play) or `p1: Name` (anywhere) stands for."""
        seen = self.active if who[2] == "a" else self.find(who[4:])
        return seen or Seen("", "", 100)  # One that has not been revealed leaves no trace.

    @property
    def ability(self) -> str | None:
        """The active Pokémon's ability as it is now, if it is known."""
        if self.state.ability is not None:
            return self.state.ability or None
        return self.active.ability if self.active else None

    @property
    def species(self) -> str:
        """The active Pokémon's species and forme as they are now."""
        model = self.state.copied or self.active
        return self.state.forme or (model.species if model else "")


def types_of(dex: Dex, side: Side) -> tuple[str, ...]:
    """Return the active Pokémon's types as they are now."""
    if side.active is None:
        return ()
    if side.active.tera not in ("", "Stellar"):
        return (side.active.tera,)
    return side.state.types or tuple(dex.species(side.species)["types"])
