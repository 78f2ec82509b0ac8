"""Changes of stat stages, and the abilities that answer them."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import A, T
from sparring.games.pokemon.simulator.records.events import E
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.queries import guard_of, has_type, show_ability, tell
from sparring.support.records import routine

# What lowers a foe's stats. An ability that stops a secondary effect is not announced.
PLAIN, SECONDARY, INTIMIDATION = range(3)


@routine
def one(stat: int, by: int) -> int:
    """Return a change of one stat, packed as `data.stages` does."""
    return (by & 255) << 8 * (stat - 1)


@routine
def change_of(stages: int, stat: int) -> int:
    return ((stages >> 8 * (stat - 1) & 255) ^ 128) - 128


@routine
def _possible(b: Battle, mon: Pokemon, stages: int, stat: int) -> int:
    by = change_of(stages, stat)
    by = -by if guard_of(b, mon) == A.contrary else by
    return min(max(mon.now.stages[stat] + by, -6), 6) - mon.now.stages[stat]


@routine
def _shift(b: Battle, mon: Pokemon, stat: int, by: int) -> None:
    mon.now.stages[stat] += by
    mon.now.raised |= by > 0
    mon.now.lowered |= by < 0
    tell(b, E.stage, mon, stat, by)


@routine
def boost(b: Battle, mon: Pokemon, stages: int) -> bool:
    """Change a Pokémon's stages by its own doing, and return whether any changed."""
    changed = False
    for stat in range(1, 8 if mon.hp and stages else 0):
        by = _possible(b, mon, stages, stat)
        if by:
            _shift(b, mon, stat, by)
            changed = True
    return changed


@routine
def boost_by_ability(b: Battle, mon: Pokemon, stages: int) -> None:
    if boost(b, mon, stages):
        show_ability(b, mon)


@routine
def _keeps(guard: int, stat: int, cause: int) -> bool:
    if cause == INTIMIDATION and guard in (A.innerfocus, A.oblivious, A.owntempo, A.scrappy):
        return True
    return (
        guard in (A.clearbody, A.fullmetalbody)
        or (guard == A.bigpecks and stat == n.DEF)
        or (guard in (A.keeneye, A.mindseye) and stat == n.ACCURACY)
    )


@routine
def _lower_unreflected(b: Battle, mon: Pokemon, stages: int, cause: int) -> bool:
    guard, changed, allowed = guard_of(b, mon), False, 0
    for stat in range(1, 8 if mon.hp else 0):
        allowed |= one(stat, _possible(b, mon, stages, stat))
    for stat in range(1, 8):
        by = change_of(allowed, stat)
        if not by or (by < 0 and guard == A.flowerveil and has_type(mon, T.grass)):
            continue
        if by < 0 and _keeps(guard, stat, cause):
            if cause != SECONDARY:
                show_ability(b, mon)
            continue
        _shift(b, mon, stat, by)
        changed = True
        if by < 0 and mon.ability in (A.defiant, A.competitive):
            boost_by_ability(b, mon, one(n.ATK if mon.ability == A.defiant else n.SPA, 2))
        elif cause == INTIMIDATION and mon.ability == A.rattled:
            boost_by_ability(b, mon, one(n.SPE, 1))
    return changed


@routine
def lower(b: Battle, mon: Pokemon, source: Pokemon, stages: int, cause: int = PLAIN) -> bool:
    """Change a Pokémon's stages by its foe's doing, and return whether any changed."""
    if guard_of(b, mon) != A.mirrorarmor:
        return _lower_unreflected(b, mon, stages, cause)
    for stat in range(1, 8 if mon.hp and source.hp else 0):
        by = _possible(b, mon, stages, stat)
        if by:
            show_ability(b, mon)
            _lower_unreflected(b, source, one(stat, by), PLAIN)
    return False


@routine
def clear_stages(b: Battle, mon: Pokemon, only_lowered: bool = False) -> None:
    for stat in range(8):
        mon.now.stages[stat] = max(mon.now.stages[stat], 0) if only_lowered else 0
    tell(b, E.clear_stages, mon, only_lowered)
