"""A side's observation, from the public record and its own request alone."""

import math

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.tables import move_data, species_data
from sparring.games.pokemon.simulator.estimates import (
    MEAN_ROLL,
    is_useless,
    knockout_odds,
    most_damage,
)
from sparring.games.pokemon.simulator.guessing import foe_place, likeliest
from sparring.games.pokemon.simulator.matchups import (
    Workings,
    duel,
    foe_move,
    hp_in_play,
    is_usable,
    match_up,
    outspeeds,
)
from sparring.games.pokemon.simulator.observation import (
    TOKEN_UNIT,
    MoveRow,
    Observation,
    PokemonRow,
    SideRow,
)
from sparring.games.pokemon.simulator.records.events import VOLATILE_COUNT, V
from sparring.games.pokemon.simulator.records.public import (
    LIKELY_MOVES,
    UNKNOWN,
    Likely,
    Public,
    PublicSide,
    Seen,
)
from sparring.games.pokemon.simulator.records.state import (
    ACTION,
    REPLACEMENT,
    REVIVAL,
    Battle,
    Pokemon,
)
from sparring.games.pokemon.simulator.records.tracker import place_of
from sparring.games.pokemon.simulator.request import Request
from sparring.games.pokemon.simulator.rules.aiming import priority_of
from sparring.games.pokemon.simulator.rules.hitting import accuracy_of
from sparring.games.pokemon.simulator.rules.queries import (
    active,
    foe_of,
    full_hp,
    slot_of,
    types_of,
)
from sparring.games.pokemon.simulator.rules.stages import change_of
from sparring.support.records import clear, routine

# Where each kind of token begins, with room to grow.
MOVE, ABILITY, ITEM, TYPE, TERA, SPECIES = 0, 420, 680, 780, 810, 840
_FOE_MOVES = 8  # The first of their rows.


@routine
def observe(public: Public, request: Request, w: Workings, out: Observation) -> None:
    b, seat = w.battle, request.seat
    own, foes = public.sides[seat], public.sides[1 - seat]
    clear(out)
    likeliest(b, public, request)
    for number in range(12):
        match_up(w, b.pokemon[number], foes, number // 6 == seat)
    _field(out, b, public, request)
    for place in range(6):
        mon, foe = b.pokemon[6 * seat + place], b.pokemon[6 * (1 - seat) + place]
        _pokemon(out.pokemon[place], w, mon, request.asked == REVIVAL)
        shown = place_of(own, species_data(mon.own_species).base)
        out.pokemon[place].unseen = shown < 0
        if mon.hp or request.asked == REVIVAL:
            _own_tokens(out, place, mon)
            if shown >= 0:
                _shown(out.pokemon[place], own.team[shown])
        _pokemon(out.pokemon[6 + place], w, foe, False)
        if place < foes.count and foe.hp:
            _foe_tokens(out, 6 + place, foe, foes.team[foe_place(foes, place)])
            _shown(out.pokemon[6 + place], foes.team[foe_place(foes, place)])
    _own_moves(out, w, request, own.team[own.active])
    if active(b, 1 - seat).hp:
        _foe_moves(out, w, active(b, 1 - seat), foes.team[foes.active])
    if request.can_tera:
        _tera_moves(out, w, request)


@routine
def _field(out: Observation, b: Battle, public: Public, request: Request) -> None:
    row = out.field
    if b.weather:
        row.weather[b.weather - 1] = 0.5 + b.weather_turns / 10
    if b.terrain:
        row.terrain[b.terrain - 1] = 0.5 + b.terrain_turns / 10
    row.trick_room, row.turn = b.trick_room / 4, min(b.turn, 100) / 50
    row.replacing, row.reviving = request.asked == REPLACEMENT, request.asked == REVIVAL
    row.turn_over, row.trapped = b.turn_over, request.trapped
    for place in range(2):
        seat = request.seat ^ place
        _side(row.sides[place], b, seat, public.sides[seat])
        if request.asked != ACTION and not b.turn_over:
            row.sides[place].yet_to_move = not public.sides[seat].acted


@routine
def _side(row: SideRow, b: Battle, seat: int, known: PublicSide) -> None:
    stay, now = known.stay, active(b, seat).now
    for condition in range(8):
        count = known.conditions[condition]
        row.conditions[condition] = count / (
            2 if condition < n.ROCKS else 5 if condition > n.WEB else 1
        )
    for stat in range(1, 8):
        row.stages[stat - 1] = stay.stages[stat] / 2
    for volatile in range(VOLATILE_COUNT):
        row.volatiles[volatile] = stay.volatiles[volatile] != 0
    row.volatiles[V.substitute] = stay.volatiles[V.substitute] / 2
    row.volatiles[V.slowstart] = stay.volatiles[V.slowstart] / 5
    for number in range(6 * seat, 6 * seat + 6):
        mon = b.pokemon[number]
        row.team_hp += (mon.hp / full_hp(mon) if mon.level else not mon.fainted) / 3
    row.wish, row.future_sight, row.healing_wish = known.wish, known.future / 2, known.healing_wish
    row.can_tera, row.unseen = not known.tera_used, (6 - known.count) / 3
    row.alive, row.last_one = b.sides[seat].alive / 3, b.sides[seat].alive == 1
    row.protects, row.toxic, row.fresh = min(stay.protects, 2), now.toxic / 4, not stay.actions
    row.choice_locked, row.transformed = now.choice != 0, now.transformed
    row.taunt_turns, row.encore_turns = now.taunt / 3, now.encore / 3


@routine
def _pokemon(row: PokemonRow, w: Workings, mon: Pokemon, reviving: bool) -> None:
    b, rival, full = w.battle, foe_of(w.battle, mon), full_hp(mon)
    row.alive = not mon.fainted
    row.fainted = mon.fainted
    row.unseen = not mon.level and not mon.fainted
    for stat in range(6 if mon.hp or reviving else 0):
        row.stats[stat] = mon.stats[stat] / 100 - 2
    if not mon.hp:
        return
    hp = hp_in_play(b, mon)
    row.hp, row.unhurt, row.hazard_damage = mon.hp / full, mon.hp == full, 4 * (mon.hp - hp) / full
    row.terastallized, row.hits_taken = mon.terastallized, min(mon.hits_taken, 6) / 6
    if mon.status:
        row.status[mon.status - 1] = 1
    if rival.hp:
        _against_rival(row, w, mon, rival, hp)
    count = 0
    for number in range(6 * rival.side, 6 * rival.side + 6):
        other = b.pokemon[number]
        if other.hp:
            count += 1
            row.deals_to_team += min(w.best[mon.number, number % 6] / other.hp, 1.2)
            row.takes_from_team += min(w.best[number, mon.number % 6] / mon.hp, 1.2)
            row.outspeeds_team += outspeeds(w, mon, other)
            row.wins_duels += duel(w, mon, other, hp)
    share = 1 / max(count, 1)
    row.deals_to_team, row.takes_from_team = row.deals_to_team * share, row.takes_from_team * share
    row.outspeeds_team, row.wins_duels = row.outspeeds_team * share, row.wins_duels * share


@routine
def _against_rival(row: PokemonRow, w: Workings, mon: Pokemon, rival: Pokemon, hp: int) -> None:
    number, place, left = mon.number, mon.number % 6, max(hp, 1)
    deals, takes = w.best[number, 0], w.best[rival.number, place]
    ratio = w.speeds[number] / w.speeds[rival.number]
    row.faster, row.speed_ratio = outspeeds(w, mon, rival), min(max(math.log2(ratio), -1.5), 1.5)
    odds = w.scarf_odds[number] + w.scarf_odds[rival.number]
    row.may_be_scarfed = min(odds, 1 - odds) * 2 * (1 / 1.5 < ratio < 1.5)
    row.deals, row.deals_of_rest = min(deals / full_hp(rival), 1.5), min(deals / rival.hp, 1.5)
    row.takes, row.takes_of_rest = min(takes / full_hp(mon), 1.5), min(takes / left, 1.5)
    row.knocks_out, row.is_knocked_out = knockout_odds(deals, rival.hp), knockout_odds(takes, left)
    quick = knockout_odds(w.quickest[number, 0], rival.hp)
    row.knocks_out_first = max(row.knocks_out * row.faster, quick)
    quick = knockout_odds(w.quickest[rival.number, place], left)
    row.is_knocked_out_first = max(row.is_knocked_out * (1 - row.faster), quick)
    row.wins_duel = duel(w, mon, rival, hp)
    row.wins_after_a_hit = duel(w, mon, rival, hp - MEAN_ROLL * takes)


@routine
def _shown(row: PokemonRow, seen: Seen) -> None:
    for slot in range(4):
        row.moves_shown += (seen.moves[slot] != 0) / 4
    row.item_shown = seen.item != UNKNOWN
    if seen.status == n.SLEEP:
        row.slept, row.rested = seen.slept / 2, seen.rested


@routine
def _token(out: Observation, row: int, place: int, token: int, weight: float) -> None:
    out.pokemon_tokens[row, place], out.pokemon_weights[row, place] = token * TOKEN_UNIT, weight


@routine
def _plain_tokens(out: Observation, row: int, mon: Pokemon) -> None:
    first, second = types_of(mon)
    _token(out, row, 0, SPECIES + mon.species, 1)
    _token(out, row, 1, TYPE + first, 1)
    _token(out, row, 2, TYPE + second, second != 0)
    _token(out, row, 3, TERA + mon.tera_type, 1)
    _token(out, row, 5, ABILITY + mon.ability, 1)
    _token(out, row, 7, ITEM + mon.item, 1)


@routine
def _own_tokens(out: Observation, row: int, mon: Pokemon) -> None:
    _plain_tokens(out, row, mon)
    out.pokemon_weights[row, 3] = out.field.sides[0].can_tera
    for slot in range(4):
        _token(out, row, 9 + slot, MOVE + mon.moves[slot], mon.pp[slot] > 0)


@routine
def _likely_tokens(out: Observation, row: int, place: int, first: int, likely: Likely) -> None:
    for rank in range(2):
        _token(out, row, place + rank, first + likely.values[rank], likely.odds[rank])


@routine
def _foe_tokens(out: Observation, row: int, mon: Pokemon, seen: Seen) -> None:
    _plain_tokens(out, row, mon)
    out.pokemon_weights[row, 3] = 0
    if out.field.sides[1].can_tera:
        _likely_tokens(out, row, 3, TERA, seen.belief.tera)
    if mon.ability == seen.belief.ability.values[0]:  # It has not been changed.
        _likely_tokens(out, row, 5, ABILITY, seen.belief.ability)
    if seen.item == UNKNOWN:
        _likely_tokens(out, row, 7, ITEM, seen.belief.item)
    for slot in range(LIKELY_MOVES):
        move, odds = foe_move(mon, seen, slot)
        _token(out, row, 9 + slot, MOVE + move, odds)


@routine
def _move(out: Observation, at: int, w: Workings, user: Pokemon, move: int, slot: int) -> MoveRow:
    b, row, data, target = w.battle, out.moves[at], move_data(move), foe_of(w.battle, user)
    out.move_tokens[at], row.odds = (MOVE + move) * TOKEN_UNIT, 1
    row.last_used, row.switches = move == user.now.last_move, data.selfswitch
    own_slot = slot_of(user, move)
    if own_slot >= 0:
        row.pp, row.last_pp = min(user.pp[own_slot], 16) / 16, user.pp[own_slot] <= 2
    for stat in range(n.ATK, n.SPE + 1):
        stages = data.stages | data.own_stages | data.final_stages
        row.boosts += change_of(stages, stat) * (6 - user.now.stages[stat]) / 12
    if data.heals and data.category == n.STATUS:
        row.heals = 2 * min(1 - user.hp / full_hp(user), 0.5)
    if not target.hp:
        return row
    damage = most_damage(b, user, target, move)
    b.use.priority = priority = priority_of(b, user, move)
    b.use.prankster = priority > data.priority and data.category == n.STATUS
    row.category[b.use.category], row.priority = 1, min(max(priority, -1), 2) / 2
    row.goes_first = priority > 0 if priority else outspeeds(w, user, target)
    row.accuracy = 5 * (min(accuracy_of(b, user, target) or 100, 100) / 100 - 1)
    row.effect, row.useless = b.use.effect / 2, is_useless(b, user, target)
    row.damage = min(damage / full_hp(target), 1.5)
    row.damage_of_rest = min(damage / target.hp, 1.5)
    row.knocks_out = knockout_odds(damage, target.hp)
    row.two_hits = knockout_odds(2 * damage, target.hp)
    count, least = 0, 1.0
    for place in range(1, 6 if slot >= 0 else 0):
        other = b.pokemon[target.number + place]
        if other.hp:
            share = min(w.damage[user.number, place, slot] / other.hp, 1.0)
            count, least, row.bench_damage = count + 1, min(least, share), row.bench_damage + share
    if count:
        row.bench_damage, row.least_bench_damage = row.bench_damage / count, least
    return row


@routine
def _has_shown(seen: Seen, move: int) -> bool:
    return move in (seen.moves[0], seen.moves[1], seen.moves[2], seen.moves[3])


@routine
def _own_moves(out: Observation, w: Workings, request: Request, seen: Seen) -> None:
    user = active(w.battle, request.seat)
    if request.only_move:
        _move(out, 0, w, user, request.only_move, -1).usable = 1
    for slot in range(4 if request.asked == ACTION and not request.only_move else 0):
        move = user.moves[slot]
        if move:
            row = _move(out, slot, w, user, move, slot)
            row.usable, row.shown = request.usable[slot], _has_shown(seen, move)


@routine
def _foe_moves(out: Observation, w: Workings, foe: Pokemon, seen: Seen) -> None:
    for slot in range(LIKELY_MOVES):
        move, odds = foe_move(foe, seen, slot)
        if move:
            row = _move(out, _FOE_MOVES + slot, w, foe, move, slot)
            row.odds, row.usable, row.shown = odds, is_usable(foe, move), _has_shown(seen, move)


@routine
def _tera_moves(out: Observation, w: Workings, request: Request) -> None:
    b = w.battle
    user, foe, most = active(b, request.seat), active(b, 1 - request.seat), 0.0
    user.terastallized = True
    for at in range(_FOE_MOVES, _FOE_MOVES + LIKELY_MOVES):
        row = out.moves[at]
        damage = most_damage(b, foe, user, int(out.move_tokens[at] / TOKEN_UNIT) - MOVE)
        row.tera_takes = min(damage / full_hp(user), 1.5)
        row.tera_survives = row.knocks_out - knockout_odds(damage, user.hp)
        most = max(most, damage * row.usable * (0.5 + row.odds / 2))
    for slot in range(4):
        move = user.moves[slot]
        if move:
            row = _move(out, 4 + slot, w, user, move, slot)
            row.usable, row.shown, row.tera = request.usable[slot], out.moves[slot].shown, 1
            row.tera_takes = min(most / full_hp(user), 1.5) - out.pokemon[0].takes
            row.tera_survives = out.pokemon[0].is_knocked_out - knockout_odds(most, user.hp)
