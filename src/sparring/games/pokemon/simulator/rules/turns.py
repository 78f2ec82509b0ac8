"""The order of a turn, from the sides' choices to their next ones."""

from sparring.games.pokemon.simulator.dex.names import M, S
from sparring.games.pokemon.simulator.dex.tables import species_data, tera_forme
from sparring.games.pokemon.simulator.records.events import E
from sparring.games.pokemon.simulator.records.state import (
    ACTION,
    DRAW_STREAMS,
    NOTHING,
    REPLACEMENT,
    REVIVAL,
    Battle,
    Pokemon,
)
from sparring.games.pokemon.simulator.records.tracker import update_beliefs
from sparring.games.pokemon.simulator.rules import field
from sparring.games.pokemon.simulator.rules.aiming import priority_of
from sparring.games.pokemon.simulator.rules.checks import check_all
from sparring.games.pokemon.simulator.rules.choices import commit, limit_choices, reveals_trap
from sparring.games.pokemon.simulator.rules.entering import enter, start_ability
from sparring.games.pokemon.simulator.rules.formes import (
    break_illusion,
    change_forme,
    has_tera_forme,
)
from sparring.games.pokemon.simulator.rules.health import percent
from sparring.games.pokemon.simulator.rules.leaving import announce_faints, send_out, switch
from sparring.games.pokemon.simulator.rules.queries import (
    MOVE_COIN,
    active,
    can_switch,
    draw,
    faster,
    full_hp,
    rank_speed,
    tell,
)
from sparring.games.pokemon.simulator.rules.residual import residual
from sparring.games.pokemon.simulator.rules.using import take_turn
from sparring.support.records import clear, routine

UNANSWERED = -1  # As a side's choice.


@routine
def is_waiting(b: Battle, seat: int) -> bool:
    return b.sides[seat].asked != NOTHING and b.sides[seat].choice == UNANSWERED


@routine
def play(b: Battle) -> None:
    """Play a battle that was just dealt, or whose sides have chosen, to its next choice or end."""
    if not b.public.sides[0].count:
        b.turn_over = True
        for seat in range(2):
            send_out(b, seat)
            rank_speed(b, active(b, seat))
    elif not _take_choices(b):
        return
    while not (b.winner or b.sides[0].asked or b.sides[1].asked):
        _act(b)
    b.sides[0].choice = b.sides[1].choice = UNANSWERED
    update_beliefs(b.public)


@routine
def _take_choices(b: Battle) -> bool:
    for seat in range(2):
        if reveals_trap(b, seat):
            b.sides[seat].choice = UNANSWERED
    if is_waiting(b, 0) or is_waiting(b, 1):
        return False
    for seat in range(2):
        rank_speed(b, active(b, seat))
    for seat in range(2):
        if b.sides[seat].asked:
            commit(b, seat)
    for seat in range(2):
        side = b.sides[seat]
        if side.asked == REVIVAL:
            _revive(b, seat)
        elif side.asked == REPLACEMENT:
            _switch(b, seat)
        side.asked = NOTHING
    _settle(b)
    return True


@routine
def _act(b: Battle) -> None:
    """Carry out the next thing that the turn holds."""
    first = faster(b)
    one, other = b.sides[first], b.sides[1 - first]
    if one.entering or other.entering:
        enter(b)
    elif one.switch_to or other.switch_to:
        _switch(b, first if one.switch_to else 1 - first)
    elif one.will_tera or other.will_tera:
        _terastallize(b, active(b, first if one.will_tera else 1 - first))
    elif one.move or other.move:
        _next_move(b)
    elif not b.turn_over:
        b.turn_over = True
        residual(b)
    else:
        _next_turn(b)
        return
    _settle(b)


@routine
def _switch(b: Battle, seat: int) -> None:
    side = b.sides[seat]
    switch(b, seat, side.switch_to)
    side.switch_to = 0
    rank_speed(b, active(b, seat))


@routine
def _revive(b: Battle, seat: int) -> None:
    side = b.sides[seat]
    mon = b.pokemon[side.order[side.switch_to]]
    mon.fainted, mon.hp = False, full_hp(mon) // 2
    side.alive, side.reviving, side.switch_to = side.alive + 1, False, 0
    tell(b, E.revive, mon, species_data(mon.own_species).base, percent(mon.hp, full_hp(mon)))


@routine
def _terastallize(b: Battle, mon: Pokemon) -> None:
    side = b.sides[mon.side]
    if mon.now.disguise and has_tera_forme(b.pokemon[mon.now.disguise - 1].species):
        break_illusion(b, mon)
    side.will_tera, side.tera_used, mon.terastallized = False, True, True
    tell(b, E.tera, mon, mon.tera_type)
    if mon.species == S.terapagosterastal:
        change_forme(b, mon, S.terapagosstellar, lasts=True)
        field.set_weather(b, 0)
        field.set_terrain(b, 0)
    elif tera_forme(mon.species):
        change_forme(b, mon, tera_forme(mon.species), lasts=True)
        start_ability(b, mon)
    elif mon.species == S.morpekohangry and not mon.now.transformed:
        mon.own_species = mon.species


@routine
def _next_move(b: Battle) -> None:
    lead = 0
    for seat in range(2):
        side, mon = b.sides[seat], active(b, seat)
        if side.will_prepare:
            mon.now.beak_blast = side.move == M.beakblast
            mon.now.focusing = side.move != M.beakblast
            side.will_prepare = False
        rank_speed(b, mon)
        side.priority = priority_of(b, mon, side.move)
        lead = (4 * side.priority + side.nudge if side.move else -99) - lead
    seat = faster(b, MOVE_COIN) if lead == 0 else 1 if lead > 0 else 0
    side = b.sides[seat]
    move, side.move = side.move, 0
    if not active(b, seat).fainted:
        take_turn(b, active(b, seat), move, side.priority)


@routine
def _drag_out(b: Battle, seat: int) -> None:
    side = b.sides[seat]
    left = draw(b, side.alive - 1)
    for place in range(1, 6):
        left -= not b.pokemon[side.order[place]].fainted
        if left < 0:
            switch(b, seat, place)
            enter(b)
            return


@routine
def _settle(b: Battle) -> None:
    """After each action: drag out, announce faints, and ask for those who must be replaced."""
    for seat in range(2):
        if active(b, seat).now.dragged and active(b, seat).hp and not b.winner:
            _drag_out(b, seat)
    clear(b.use)
    announce_faints(b)
    if b.winner:
        return
    replaces = b.turn_over and not (b.sides[0].entering or b.sides[1].entering)
    check_all(b)
    for seat in range(2):
        side, mon = b.sides[seat], active(b, seat)
        mon.now.leaving &= can_switch(b, seat)
        if side.reviving:
            side.asked = REVIVAL
        elif mon.now.leaving or (replaces and mon.fainted):
            side.asked = REPLACEMENT


@routine
def _next_turn(b: Battle) -> None:
    b.turn, b.turn_over, b.last_success = b.turn + 1, False, 0
    for stream in range(DRAW_STREAMS):
        b.draws[stream] = 0
    for seat in range(2):
        now = active(b, seat).now
        now.failed_before, now.failed, now.hit_by = now.failed, False, 0
        if b.turn > 1:
            now.raised = now.lowered = False
        limit_choices(b, active(b, seat))
        now.turns += 1
        b.sides[seat].asked = ACTION
    tell(b, E.turn, active(b, 0))
