"""The layout of an observation. Every field is a float32, so the record is also a flat row."""

from typing import Annotated

from sparring.core.game import Space
from sparring.games.pokemon.battle.viewpoint import ACTION_NAMES, ACTIONS
from sparring.games.pokemon.simulator.records.events import VOLATILE_COUNT
from sparring.support.records import Grid, Record

VERSION = "pokemon-tokens/1"
BAG = 15
TOKEN_UNIT = 1 / 2048  # A token is its number times this, so that any network can take it in.


class SideRow(Record):
    conditions: Annotated[list[float], 8]
    stages: Annotated[list[float], 7]
    volatiles: Annotated[list[float], VOLATILE_COUNT]
    wish: float
    future_sight: float
    healing_wish: float
    can_tera: float
    alive: float
    last_one: float
    team_hp: float
    unseen: float
    protects: float
    toxic: float
    fresh: float  # It has not moved since it came in.
    choice_locked: float
    transformed: float
    yet_to_move: float
    taunt_turns: float
    encore_turns: float


class FieldRow(Record):
    weather: Annotated[list[float], 4]  # Each is higher the longer it will last.
    terrain: Annotated[list[float], 3]
    trick_room: float
    turn: float
    replacing: float
    reviving: float
    turn_over: float
    trapped: float
    sides: Annotated[list[SideRow], 2]  # The player's comes first.


class PokemonRow(Record):
    """Damage is a share of the victim's full HP. Its rival is the other side's active Pokémon."""

    alive: float
    fainted: float
    unseen: float  # By the other side.
    hp: float
    unhurt: float
    status: Annotated[list[float], 6]
    slept: float
    rested: float
    stats: Annotated[list[float], 6]
    terastallized: float
    moves_shown: float
    item_shown: float
    hazard_damage: float
    hits_taken: float
    faster: float  # Than its rival.
    speed_ratio: float
    may_be_scarfed: float  # Whether a Choice Scarf on the foe would turn the order around.
    deals: float
    deals_of_rest: float  # As a share of the HP that is left.
    knocks_out: float
    knocks_out_first: float  # By speed or priority.
    takes: float
    takes_of_rest: float
    is_knocked_out: float
    is_knocked_out_first: float
    wins_duel: float
    wins_after_a_hit: float  # If it takes one as it comes in.
    # Means over the other side's known Pokémon.
    deals_to_team: float
    takes_from_team: float
    outspeeds_team: float
    wins_duels: float


class MoveRow(Record):
    odds: float  # That the Pokémon has it.
    usable: float
    shown: float
    last_used: float
    pp: float
    last_pp: float
    category: Annotated[list[float], 3]
    priority: float
    goes_first: float
    accuracy: float
    damage: float
    damage_of_rest: float
    knocks_out: float
    two_hits: float  # Whether two would knock out.
    effect: float
    useless: float
    bench_damage: float  # The mean over the target's bench,
    least_bench_damage: float  # and the least.
    heals: float
    boosts: float
    switches: float
    tera: float
    # What the player's Pokémon would take once Terastallized: from this move, if it is the foe's.
    tera_takes: float
    tera_survives: float


class Observation(Record):
    field: FieldRow
    pokemon: Annotated[list[PokemonRow], 12]
    pokemon_tokens: Annotated[Grid, 12, BAG]
    pokemon_weights: Annotated[Grid, 12, BAG]
    moves: Annotated[list[MoveRow], 14]
    move_tokens: Annotated[list[float], 14]


def _width(record: type[Record]) -> int:
    return record.dtype.itemsize // 4


SPACE = Space(
    VERSION,
    (_width(Observation),),
    (ACTIONS,),
    (
        ("field", (_width(FieldRow),)),
        ("pokemon", (12, _width(PokemonRow))),
        ("pokemon_tokens", (12, BAG)),
        ("pokemon_weights", (12, BAG)),
        ("moves", (14, _width(MoveRow))),
        ("move_tokens", (14,)),
    ),
    ACTION_NAMES,
)
