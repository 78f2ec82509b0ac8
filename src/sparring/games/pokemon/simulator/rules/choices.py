"""What a side may choose. Actions are four moves, the same with Terastallization, six places."""

from sparring.games.pokemon.battle.viewpoint import FIRST_GIMMICK, FIRST_SWITCH
from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, M, T
from sparring.games.pokemon.simulator.dex.tables import move_data
from sparring.games.pokemon.simulator.records.beliefs import is_choice
from sparring.games.pokemon.simulator.records.state import (
    ACTION,
    FREE,
    HIDDEN_TRAP,
    OPEN_TRAP,
    Battle,
    Pokemon,
)
from sparring.games.pokemon.simulator.rules.formes import has_tera_forme
from sparring.games.pokemon.simulator.rules.items import eat
from sparring.games.pokemon.simulator.rules.queries import (
    active,
    foe_of,
    full_hp,
    has_type,
    in_play,
    is_grounded,
    slot_of,
)
from sparring.games.pokemon.simulator.rules.using import is_forbidden, locked_move
from sparring.support.records import routine


@routine
def limit_choices(b: Battle, mon: Pokemon) -> None:
    """Settle which moves a Pokémon may choose in this turn, and whether it may switch."""
    now, foe = mon.now, foe_of(b, mon)
    if not is_choice(mon.item) or slot_of(mon, now.choice) < 0:
        now.choice = 0
    encored = now.encored_move if now.encore and slot_of(mon, now.encored_move) >= 0 else 0
    for slot in range(4):
        move = mon.moves[slot]
        now.barred[slot] = (
            not mon.pp[slot]
            or is_forbidden(mon, move)
            or (now.choice != 0 and now.choice != move)
            or (encored != 0 and encored != move)
            or (mon.item == IT.assaultvest and move_data(move).category == n.STATUS)
            or (move == now.last_move and move_data(move).cantusetwice)
        )
    held = now.shackled or now.no_retreat or (now.bound > 0 and in_play(b, now.bound_by - 1))
    watched = (
        (foe.ability == A.shadowtag and mon.ability != A.shadowtag)
        or (foe.ability == A.arenatrap and is_grounded(b, mon))
        or (foe.ability == A.magnetpull and has_type(mon, T.steel))
    )
    now.trap = FREE if has_type(mon, T.ghost) else OPEN_TRAP if held else HIDDEN_TRAP * watched
    if locked_move(mon):
        now.trap = OPEN_TRAP


@routine
def only_move(mon: Pokemon) -> int:
    """Return the move that is offered in place of a Pokémon's four, if any."""
    barred = mon.now.barred
    spent = barred[0] and barred[1] and barred[2] and barred[3]
    return locked_move(mon) or (M.struggle if spent else 0)


@routine
def can_terastallize(b: Battle, mon: Pokemon) -> bool:
    imitates = mon.now.transformed and has_tera_forme(mon.species)
    return not (b.sides[mon.side].tera_used or imitates or only_move(mon) != 0)


@routine
def reveals_trap(b: Battle, seat: int) -> bool:
    """Return whether a side chose to switch from a hidden trap, and must choose again."""
    side, now = b.sides[seat], active(b, seat).now
    if side.asked == ACTION and side.choice >= FIRST_SWITCH and now.trap == HIDDEN_TRAP:
        now.trap = OPEN_TRAP
        return True
    return False


@routine
def commit(b: Battle, seat: int) -> None:
    """Turn a side's choice into what it has yet to do."""
    side, mon = b.sides[seat], active(b, seat)
    if side.choice >= FIRST_SWITCH:
        side.switch_to = side.choice - FIRST_SWITCH
        return
    side.move = only_move(mon) or mon.moves[side.choice % FIRST_GIMMICK]
    side.will_tera = side.choice >= FIRST_GIMMICK
    side.will_prepare = side.move in (M.beakblast, M.focuspunch)
    side.nudge = 0
    if mon.ability == A.myceliummight and move_data(side.move).category == n.STATUS:
        side.nudge = -1
    elif mon.item == IT.custapberry and 4 * mon.hp <= full_hp(mon) and eat(b, mon):
        side.nudge = 1
