"""What a spectator knows of a battle. Only events change it, so it holds no secret."""

from typing import Annotated

from sparring.games.pokemon.simulator.records.events import VOLATILE_COUNT
from sparring.support.records import Record

UNKNOWN = -1
LIKELY_MOVES = 6


class Likely(Record):
    """The two likeliest values of something, and their probabilities."""

    values: Annotated[list[int], 2]
    odds: Annotated[list[float], 2]


class Belief(Record):
    """A summary of the sets that fit what a Pokémon has shown."""

    best: int  # The commonest of them.
    moves: Annotated[list[int], LIKELY_MOVES]
    move_odds: Annotated[list[float], LIKELY_MOVES]
    item: Likely
    ability: Likely
    tera: Likely


class Seen(Record):
    """A Pokémon that has been in play, or that an Illusion has shown."""

    base: int
    kind: int
    species: int
    level: int
    gender: int
    hp: int  # In percent.
    status: int
    slept: int  # Turns.
    moves: Annotated[list[int], 4]
    spent: Annotated[list[int], 4]  # PP.
    ability: int
    item: int  # Or `UNKNOWN`.
    dealt_item: int
    eaten: int
    tera: int  # Once it has Terastallized.
    hits_taken: int
    clues: int  # The bits that `beliefs` names.
    rested: bool
    current: bool  # Whether `belief` is up to date.
    belief: Belief


class Stay(Record):
    """What is known of the active Pokémon since it came in."""

    species: int
    types: Annotated[list[int], 2]  # If they were changed.
    stages: Annotated[list[int], 8]
    volatiles: Annotated[list[int], VOLATILE_COUNT]  # Turns left, or a detail, or 1.
    disabled_move: int
    last_move: int
    actions: int
    turns: int
    toxic: int
    protects: int  # In a row.
    traced: int
    copied: int  # The base species that it transformed into.
    settled_hp: int  # Without the indirect damage of this turn, which Leftovers may precede.
    lost_item: bool
    expects_rocks: bool
    dealt_damage: bool  # In this turn.
    loafing: bool
    boosted_by_item: bool


class PublicSide(Record):
    team: Annotated[list[Seen], 6]
    before: Seen  # The active one as it was before it came in, in case it is an Illusion.
    stay: Stay
    last_stay: Stay  # As the active one fainted.
    count: int
    active: int
    fainted: int
    fallen: int  # Revivals do not lower it.
    conditions: Annotated[list[int], 8]
    wish: int  # Turns left.
    future: int
    future_by: int  # A place in the other side's `team`.
    super_effective: int
    healing_wish: bool
    tera_used: bool
    acted: bool  # In this turn.
    move: int  # The one that it chose in this turn.
    speed: int  # Without hidden items and abilities, as this turn's first move began.


class Public(Record):
    sides: Annotated[list[PublicSide], 2]
    turn: int
    turn_over: bool
    mover: int  # The side whose move came last, plus one.
    weather: int
    weather_turns: int
    terrain: int
    terrain_turns: int
    trick_room: int
