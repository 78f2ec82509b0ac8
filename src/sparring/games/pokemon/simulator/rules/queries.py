"""Questions about a battle that every rule asks, and its dice."""

import numpy as np

from sparring.core.seeds import mix
from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, M, S, T
from sparring.games.pokemon.simulator.dex.tables import ability_data, species_data, staged
from sparring.games.pokemon.simulator.records.events import E
from sparring.games.pokemon.simulator.records.state import DRAW_STREAMS, Battle, Pokemon
from sparring.games.pokemon.simulator.records.tracker import note
from sparring.support.records import routine

ONE = 4096  # Multipliers are in 4096ths, as in the games.
HALF, THREE_QUARTERS, ONE_AND_A_HALF, DOUBLE = 2048, 3072, 6144, 8192
PLUS_20, PLUS_30, PLUS_THIRD = 4915, 5325, 5461
# Speed ties are settled by two coins a turn: one for moves, one for all else.
MOVE_COIN, OTHER_COIN = DRAW_STREAMS, DRAW_STREAMS + 1


@routine
def _keyed(b: Battle, stream: int, count: int, size: int) -> int:
    key = mix(b.seed, (b.turn * 64 + stream) * 4096 + count)
    return np.int64(key >> np.uint64(32)) * size >> 32  # type: ignore[return-value]


@routine
def draw(b: Battle, size: int) -> int:
    """Return a number below `size`. Each size has its own stream in each turn."""
    stream = size % DRAW_STREAMS
    b.draws[stream] += 1
    return _keyed(b, stream, b.draws[stream], size)


@routine
def chance(b: Battle, times: int, out_of: int) -> bool:
    return draw(b, out_of) < times


@routine
def faster(b: Battle, coin: int = OTHER_COIN) -> int:
    """Return the side that goes first by speed."""
    lead = active(b, 0).speed - active(b, 1).speed
    return _keyed(b, coin, 0, 2) if lead == 0 else 0 if lead > 0 else 1


@routine
def active(b: Battle, seat: int) -> Pokemon:
    return b.pokemon[b.sides[seat].order[0]]


@routine
def foe_of(b: Battle, mon: Pokemon) -> Pokemon:
    return active(b, 1 - mon.side)


@routine
def in_play(b: Battle, number: int) -> bool:
    mon = b.pokemon[number]
    return b.sides[mon.side].order[0] == number and not mon.fainted


@routine
def can_switch(b: Battle, seat: int) -> bool:
    return b.sides[seat].alive > (not active(b, seat).fainted)


@routine
def will_move(b: Battle, mon: Pokemon) -> bool:
    return b.sides[mon.side].move != 0 and not mon.fainted


@routine
def tell(b: Battle, kind: int, mon: Pokemon, first: int = 0, second: int = 0) -> None:
    note(b.public, kind, mon.side, first, second)


@routine
def show_ability(b: Battle, mon: Pokemon) -> None:
    tell(b, E.ability, mon, mon.ability)


@routine
def shown_species(species: int) -> int:
    return species_data(species).base if species == S.greninjabond else species


@routine
def guard_of(b: Battle, mon: Pokemon) -> int:
    """Return a Pokémon's ability, unless the move in use ignores it."""
    ignored = b.use.breaks and b.use.user != mon.number and ability_data(mon.ability).breakable
    return 0 if ignored and not b.pokemon[b.use.user].fainted else mon.ability


@routine
def ability_beside(b: Battle, user: Pokemon) -> int:
    """Return the ability of the teammate that is in play as a benched user's Future Sight lands."""
    lead = active(b, user.side)
    return lead.ability if b.use.move == M.futuresight and lead.number != user.number else 0


@routine
def weather_of(b: Battle) -> int:
    """Return the weather, if it has any effect."""
    for seat in range(2 if b.weather else 0):
        if active(b, seat).ability in (A.airlock, A.cloudnine):
            return 0
    return b.weather


@routine
def plain_types(mon: Pokemon) -> tuple[int, int]:
    """Return the types that a Pokémon has apart from Terastallization. The second may be none."""
    first, second = mon.types[0], mon.types[1]
    if mon.now.roosting and T.flying in (first, second):
        return (second if first == T.flying else first) or T.normal, 0
    return first, second


@routine
def types_of(mon: Pokemon) -> tuple[int, int]:
    if mon.terastallized and mon.tera_type != T.stellar:
        return mon.tera_type, 0
    return plain_types(mon)


@routine
def has_type(mon: Pokemon, kind: int) -> bool:
    first, second = types_of(mon)
    return kind in (first, second)


@routine
def is_grounded(b: Battle, mon: Pokemon) -> bool:
    lifted = mon.now.magnet_rise > 0 or mon.item == IT.airballoon
    return not (lifted or has_type(mon, T.flying) or guard_of(b, mon) == A.levitate)


@routine
def stat_now(mon: Pokemon, stat: int) -> int:
    """Return a stat with its stage, and nothing else that changes it."""
    return staged(mon.stats[stat], mon.now.stages[stat])


@routine
def full_hp(mon: Pokemon) -> int:
    return mon.stats[n.HP]


@routine
def slot_of(mon: Pokemon, move: int) -> int:
    for slot in range(4 if move else 0):
        if mon.moves[slot] == move:
            return slot
    return -1


@routine
def chain(first: int, second: int) -> int:
    """Return the product of two multipliers."""
    return (first * second + 2048) >> 12


@routine
def scale(value: int, multiplier: int) -> int:
    """Apply a multiplier, rounding halves down."""
    return (value * multiplier + 2047) >> 12


@routine
def speed_of(b: Battle, mon: Pokemon) -> int:
    ability, weather, by = mon.ability, weather_of(b), ONE
    if (
        (ability == A.chlorophyll and weather == n.SUN)
        or (ability == A.swiftswim and weather == n.RAIN)
        or (ability == A.sandrush and weather == n.SAND)
        or (ability == A.slushrush and weather == n.SNOW)
        or (ability == A.surgesurfer and b.terrain == n.ELECTRIC_TERRAIN)
        or (mon.now.unburdened and not mon.item)
    ):
        by = DOUBLE
    elif (ability == A.quickfeet and mon.status) or mon.now.paradox == n.SPE:
        by = ONE_AND_A_HALF
    elif mon.now.slow_start:
        by = HALF
    if mon.item == IT.choicescarf:
        by = chain(by, ONE_AND_A_HALF)
    if b.sides[mon.side].conditions[n.TAILWIND]:
        by *= 2
    speed = scale(stat_now(mon, n.SPE), by)
    return speed // 2 if mon.status == n.PARALYSIS and ability != A.quickfeet else speed


@routine
def rank_speed(b: Battle, mon: Pokemon) -> None:
    if not mon.fainted:
        speed = min(speed_of(b, mon), 10_000)
        mon.speed = (10_000 - speed if b.trick_room else speed) % 8192
