"""Statuses and confusion: what prevents them, and what answers them."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, S, T
from sparring.games.pokemon.simulator.records.events import E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.formes import change_forme
from sparring.games.pokemon.simulator.rules.items import eat
from sparring.games.pokemon.simulator.rules.queries import (
    draw,
    guard_of,
    has_type,
    is_grounded,
    show_ability,
    tell,
    weather_of,
)
from sparring.support.records import routine

# What inflicts a status.
STATUS_MOVE, ATTACK, ABILITY, SYNCHRONIZE, HAZARD, YAWN, REST, OTHER = range(8)


@routine
def cures(ability: int, status: int) -> bool:
    """Return whether an ability keeps off one status, and ends it if it comes all the same."""
    return (
        (status == n.SLEEP and ability in (A.insomnia, A.vitalspirit))
        or (status == n.PARALYSIS and ability == A.limber)
        or (status == n.BURN and ability in (A.thermalexchange, A.waterbubble, A.waterveil))
    )


@routine
def type_prevents(b: Battle, mon: Pokemon, source: Pokemon, status: int) -> bool:
    if status >= n.POISON:
        return source.ability != A.corrosion and (has_type(mon, T.poison) or has_type(mon, T.steel))
    return (
        (status == n.BURN and has_type(mon, T.fire))
        or (status == n.PARALYSIS and has_type(mon, T.electric))
        or (status == n.FREEZE and (has_type(mon, T.ice) or weather_of(b) == n.SUN))
    )


@routine
def ability_prevents(b: Battle, mon: Pokemon, status: int) -> bool:
    guard = guard_of(b, mon)
    return (
        guard in (A.comatose, A.purifyingsalt)
        or cures(guard, status)
        or (guard == A.leafguard and weather_of(b) == n.SUN)
        or (guard == A.shieldsdown and mon.species == S.miniormeteor and not mon.now.transformed)
    )


@routine
def is_veiled(b: Battle, mon: Pokemon) -> bool:
    return guard_of(b, mon) == A.flowerveil and has_type(mon, T.grass)


@routine
def kept_awake(b: Battle, mon: Pokemon) -> bool:
    return b.terrain == n.ELECTRIC_TERRAIN and is_grounded(b, mon)


@routine
def sleep_clause(b: Battle, seat: int) -> bool:
    """Return whether a side already has a Pokémon that its foe put to sleep."""
    for number in range(6 * seat, 6 * seat + 6):
        mon = b.pokemon[number]
        if mon.hp and mon.status == n.SLEEP and not mon.rested:
            return True
    return False


@routine
def _set_status(b: Battle, mon: Pokemon, source: Pokemon, status: int, cause: int) -> bool:
    if not mon.hp or (mon.status and cause != REST) or type_prevents(b, mon, source, status):
        return False
    if ability_prevents(b, mon, status):
        if cause in (STATUS_MOVE, SYNCHRONIZE):
            show_ability(b, mon)
        return False
    if source.number != mon.number and cause != YAWN and is_veiled(b, mon):
        return False
    if status == n.SLEEP:
        if kept_awake(b, mon) or (cause != REST and sleep_clause(b, mon.side)):
            return False
        mon.sleep, mon.rested = 2 + draw(b, 3), cause == REST
    mon.status, mon.now.toxic = status, 0
    tell(b, E.status, mon, status, cause == REST)
    if cause == ABILITY:
        show_ability(b, source)
    if status == n.FREEZE and mon.own_species == S.shayminsky:
        change_forme(b, mon, S.shaymin, lasts=True)
    return True


@routine
def _synchronizes(mon: Pokemon, status: int) -> bool:
    return mon.ability == A.synchronize and status not in (n.SLEEP, n.FREEZE)


@routine
def afflict(b: Battle, mon: Pokemon, source: Pokemon, status: int, cause: int) -> bool:
    """Give a Pokémon a status, and return whether it took."""
    if not _set_status(b, mon, source, status, cause):
        return False
    if source.number != mon.number and cause != HAZARD and _synchronizes(mon, status):
        show_ability(b, mon)
        if _set_status(b, source, mon, status, SYNCHRONIZE):
            if _synchronizes(source, status):
                show_ability(b, source)
            if source.item == IT.lumberry:
                eat(b, source)
    puppeteer = source.ability == A.poisonpuppeteer and not source.now.transformed
    if puppeteer and source.hp and status >= n.POISON and cause <= ATTACK:
        confuse(b, mon)
    if mon.item == IT.lumberry:
        eat(b, mon)
    return True


@routine
def confuse(b: Battle, mon: Pokemon, by_fatigue: bool = False) -> None:
    if mon.hp and not mon.now.confusion and guard_of(b, mon) != A.owntempo:
        mon.now.confusion = 2 + draw(b, 4)
        tell(b, E.start, mon, V.confusion, by_fatigue)


@routine
def end_rampage(b: Battle, mon: Pokemon) -> None:
    mon.now.rampage = 0
    if mon.now.rampage_left <= 1:
        confuse(b, mon, by_fatigue=True)


@routine
def mind_is_open(b: Battle, mon: Pokemon) -> bool:
    """Return whether Taunt, Encore, Disable, Heal Block and infatuation can take hold."""
    return mon.hp > 0 and guard_of(b, mon) != A.aromaveil


@routine
def free_from_binding(b: Battle, mon: Pokemon) -> None:
    mon.now.bound = 0
    tell(b, E.end, mon, V.bound)
