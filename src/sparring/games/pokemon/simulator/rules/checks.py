"""What acts as soon as its condition holds. It is checked after each hit and each action."""

from sparring.games.pokemon.simulator.dex.names import A, S
from sparring.games.pokemon.simulator.records.events import E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.conditions import cures
from sparring.games.pokemon.simulator.rules.entering import trace
from sparring.games.pokemon.simulator.rules.formes import change_forme
from sparring.games.pokemon.simulator.rules.health import hurt
from sparring.games.pokemon.simulator.rules.items import check_item, cure, end_confusion
from sparring.games.pokemon.simulator.rules.queries import (
    active,
    faster,
    full_hp,
    guard_of,
    in_play,
    show_ability,
    tell,
)
from sparring.support.records import routine


@routine
def check_all(b: Battle) -> None:
    first = faster(b)
    for seat in (first, 1 - first):
        if active(b, seat).hp:
            _check(b, active(b, seat))


@routine
def _check(b: Battle, mon: Pokemon) -> None:
    now, guard = mon.now, guard_of(b, mon)
    if now.loves and (guard == A.oblivious or not in_play(b, now.loves - 1)):
        now.loves = 0
        tell(b, E.end, mon, V.attract)
    if now.busted:
        now.busted = False
        change_forme(b, mon, S.mimikyubusted if guard == A.disguise else S.eiscuenoice, lasts=True)
        if guard == A.disguise:
            hurt(b, mon, full_hp(mon) // 8)
    elif mon.status and cures(guard, mon.status):
        show_ability(b, mon)
        cure(b, mon)
    elif now.confusion and guard == A.owntempo:
        show_ability(b, mon)
        end_confusion(b, mon)
    elif now.taunt and guard == A.oblivious:
        show_ability(b, mon)
        now.taunt = 0
        tell(b, E.end, mon, V.taunt)
    elif now.tracing:
        trace(b, mon)
    check_item(b, mon)
