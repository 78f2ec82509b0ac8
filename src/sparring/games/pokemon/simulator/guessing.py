"""Builds a whole battle from what one side knows: the likeliest one, or one drawn at random."""

from sparring.core.seeds import uniform
from sparring.games.pokemon.simulator.dealing import give_set, seat_teams, teach
from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.data import USUAL_SPREAD
from sparring.games.pokemon.simulator.dex.names import A, M
from sparring.games.pokemon.simulator.dex.tables import random_set, set_data, species_data, stat_of
from sparring.games.pokemon.simulator.records.beliefs import is_choice, sample_set
from sparring.games.pokemon.simulator.records.events import V
from sparring.games.pokemon.simulator.records.public import UNKNOWN, Public, PublicSide, Seen
from sparring.games.pokemon.simulator.records.state import (
    ACTION,
    FREE,
    OPEN_TRAP,
    REPLACEMENT,
    REVIVAL,
    Battle,
    Pokemon,
)
from sparring.games.pokemon.simulator.records.tracker import place_of
from sparring.games.pokemon.simulator.request import Member, Request
from sparring.games.pokemon.simulator.rules.choices import limit_choices
from sparring.games.pokemon.simulator.rules.entering import imitate, unnerves
from sparring.games.pokemon.simulator.rules.formes import has_tera_forme, take_shape
from sparring.games.pokemon.simulator.rules.queries import active, foe_of, full_hp, rank_speed
from sparring.games.pokemon.simulator.rules.status_moves import turn_count
from sparring.games.pokemon.simulator.rules.turns import UNANSWERED
from sparring.support.records import Key, copy, routine


@routine
def foe_place(side: PublicSide, rank: int) -> int:
    """Return where in `team` the foe of some rank is. The active one is first."""
    return side.active if rank == 0 else rank - 1 if rank <= side.active else rank


@routine
def likeliest(b: Battle, public: Public, request: Request) -> None:
    """Leave the unseen Pokémon blank, and give those on the bench their abilities."""
    seat_teams(b, b.seed)
    _build(b, public, request, False)


@routine
def sample(b: Battle, public: Public, request: Request, key: Key) -> None:
    """Make a battle that can be played on. The other side may have a choice yet to make."""
    seat_teams(b, key)
    _build(b, public, request, True)
    copy(b.public, public)
    for number in range(12):
        b.pokemon[number].ability *= number % 6 == 0 and not b.pokemon[number].fainted
    for seat in range(2):
        rank_speed(b, active(b, seat))
        b.sides[seat].choice = UNANSWERED
    side, other, foe = b.sides[request.seat], b.sides[1 - request.seat], active(b, 1 - request.seat)
    side.asked, side.reviving = request.asked, request.asked == REVIVAL
    if request.asked == ACTION:
        other.asked = ACTION
        limit_choices(b, foe)
        limit_choices(b, active(b, request.seat))
        _follow_request(active(b, request.seat), request)
    elif foe.fainted:
        other.asked = REPLACEMENT if public.turn_over else other.asked
    elif not public.turn_over and not public.sides[foe.side].acted:
        other.move = foe.moves[int(_uniform(b, 0) * 4)] or foe.moves[0]
        other.move = foe.now.choice or other.move


@routine
def _uniform(b: Battle, number: int) -> float:
    return uniform(b.seed, 2**41 + number)


@routine
def _follow_request(mon: Pokemon, request: Request) -> None:
    if request.trapped or mon.now.trap == OPEN_TRAP:
        mon.now.trap = OPEN_TRAP if request.trapped else FREE
    for slot in range(4):
        mon.now.barred[slot] = not request.usable[slot]


@routine
def _build(b: Battle, public: Public, request: Request, drawn: bool) -> None:
    seat = request.seat
    own, foes = public.sides[seat], public.sides[1 - seat]
    b.turn, b.turn_over, b.trick_room = public.turn, public.turn_over, public.trick_room
    b.weather, b.weather_turns = public.weather, public.weather_turns
    b.terrain, b.terrain_turns, b.hazards_laid = public.terrain, public.terrain_turns, 4
    for place in range(6):
        _own_member(b, b.pokemon[6 * seat + place], request.team[place], own, drawn)
    unexplained = foes.fainted  # An Illusion may have fainted under another's name.
    for rank in range(6):
        mon = b.pokemon[6 * (1 - seat) + rank]
        if rank < foes.count:
            _foe_member(b, mon, foes.team[foe_place(foes, rank)], drawn)
        else:
            _unseen_member(b, mon, unexplained > 0, drawn)
        unexplained -= mon.fainted
    for each in range(2):
        _side(b, each, public)
    for each in range(2):
        if not active(b, each).fainted:
            _lead(b, active(b, each), public.sides[each], each == seat)
    _own_lead(active(b, seat), request)


@routine
def _history(b: Battle, mon: Pokemon, seen: Seen, drawn: bool) -> None:
    mon.hits_taken, mon.used_item, mon.rested = seen.hits_taken, seen.eaten, seen.rested
    mon.used_sword = mon.used_shield = True
    if mon.status == n.SLEEP:
        least = max(2 - seen.slept, 1)
        spread = int(_uniform(b, 1 + mon.number) * (5 - seen.slept - least)) if drawn else 0
        mon.sleep = max(3 - seen.slept, 1) if seen.rested else least + max(spread, 0)


@routine
def _own_member(b: Battle, mon: Pokemon, member: Member, side: PublicSide, drawn: bool) -> None:
    species, data = member.species, species_data(member.species)
    mon.species = mon.own_species = mon.dealt_species = species
    mon.ability = mon.own_ability = mon.dealt_ability = member.ability
    mon.level, mon.gender, mon.item = member.level, member.gender, member.item
    mon.hp, mon.fainted, mon.status = member.hp, member.hp == 0, member.status
    mon.tera_type, mon.terastallized = member.tera_type, member.terastallized != 0
    mon.types[0], mon.types[1] = data.types[0], data.types[1]
    for stat in range(6):
        mon.stats[stat] = member.stats[stat] or stat_of(species, stat, mon.level, USUAL_SPREAD)
        mon.spread[stat] = USUAL_SPREAD
        for spread in range(USUAL_SPREAD if drawn else 0):
            if stat_of(species, stat, mon.level, spread) == mon.stats[stat]:
                mon.spread[stat] = spread
    place = place_of(side, data.base)
    for slot in range(4):
        spent = 0
        for shown in range(4 if place >= 0 else 0):
            if side.team[place].moves[shown] == member.moves[slot]:
                spent = side.team[place].spent[shown]
        teach(mon, member.moves[slot], spent)
    if place >= 0:
        _history(b, mon, side.team[place], drawn)


@routine
def _foe_member(b: Battle, mon: Pokemon, seen: Seen, drawn: bool) -> None:
    number = sample_set(seen, _uniform(b, 20 + mon.number)) if drawn else seen.belief.best
    give_set(mon, number, seen.species)
    if has_tera_forme(seen.species) and seen.species != set_data(number).species:
        mon.own_ability = species_data(seen.species).ability
    mon.ability = mon.own_ability = seen.ability or mon.own_ability
    mon.item = mon.item if seen.item == UNKNOWN else seen.item
    mon.gender, mon.status, mon.fainted = seen.gender, seen.status, seen.hp == 0
    mon.tera_type, mon.terastallized = seen.tera or mon.tera_type, seen.tera != 0 and seen.hp > 0
    if seen.hp < 100:
        mon.hp = max(full_hp(mon) * (2 * seen.hp - 1) // 200, 1) if seen.hp else 0
    if mon.ability == A.regenerator and mon.hp and mon.number % 6:  # It healed unseen as it left.
        mon.hp = min(mon.hp + full_hp(mon) // 3, full_hp(mon))
    for slot in range(4):
        teach(mon, seen.moves[slot], seen.spent[slot])
    for slot in range(4):
        teach(mon, set_data(number).moves[slot])
    _history(b, mon, seen, drawn)


@routine
def _unseen_member(b: Battle, mon: Pokemon, fainted: bool, drawn: bool) -> None:
    for attempt in range(100 if drawn else 0):
        number = random_set(_uniform(b, 40 + 100 * mon.number + attempt))
        species, repeated = set_data(number).enters_as, False
        for other in range(6 * mon.side, mon.number):
            repeated |= (
                species_data(b.pokemon[other].own_species).base == species_data(species).base
            )
        if not repeated:
            give_set(mon, number, species)
            for slot in range(4):
                teach(mon, set_data(number).moves[slot])
            break
    mon.fainted, mon.hp = fainted, 0 if fainted else mon.hp


@routine
def _side(b: Battle, seat: int, public: Public) -> None:
    side, known = b.sides[seat], public.sides[seat]
    side.fallen = known.fallen
    side.healing_wish = known.healing_wish
    side.tera_used = known.tera_used
    for place in range(6):
        side.alive -= b.pokemon[6 * seat + place].fainted
    for condition in range(8):
        side.conditions[condition] = known.conditions[condition]
    for hazard in range(4):
        side.laid[hazard] = 4 - hazard
    ends = turn_count(b) + public.turn_over  # The count at the next end of a turn.
    if known.wish:
        side.wish, side.wish_turn = full_hp(active(b, seat)) // 2, ends + known.wish - 2
    if known.future:
        user = _number_of(b, 1 - seat, public.sides[1 - seat].team[known.future_by].base)
        side.future_by, side.future_turn = user + 1, ends + known.future - 1


@routine
def _number_of(b: Battle, seat: int, base: int) -> int:
    for number in range(6 * seat, 6 * seat + 6):
        if species_data(b.pokemon[number].own_species).base == base:
            return number
    return 6 * seat


@routine
def _lead(b: Battle, mon: Pokemon, side: PublicSide, own: bool) -> None:
    """Give an active Pokémon all that has happened to it since it came in."""
    now, stay, has, foe = mon.now, side.stay, side.stay.volatiles, foe_of(b, mon)
    if stay.copied:
        imitate(mon, b.pokemon[_number_of(b, foe.side, stay.copied)])
        for slot in range(4):
            mon.own_moves[slot], mon.own_pp[slot] = (M.transform, 16) if slot == 0 else (0, 0)
    elif species_data(stay.species).base != species_data(mon.species).base:
        now.disguise = _number_of(b, mon.side, species_data(stay.species).base) + 1
    elif stay.species != mon.species and not own:
        take_shape(mon, stay.species)
    else:
        mon.species = stay.species
        mon.types[0] = species_data(mon.species).types[0]
        mon.types[1] = species_data(mon.species).types[1]
    if stay.types[0]:
        mon.types[0], mon.types[1], now.changed_type = stay.types[0], stay.types[1], True
    mon.ability = stay.traced or mon.ability
    for stat in range(8):
        now.stages[stat] = stay.stages[stat]
    now.substitute = has[V.substitute] * full_hp(mon) // 8
    now.confusion = (has[V.confusion] + 2) // 2 * (has[V.confusion] > 0)
    now.taunt = has[V.taunt]
    now.yawn = has[V.yawn]
    now.encore, now.encored_move = has[V.encore] * (stay.last_move != 0), stay.last_move
    now.disable, now.disabled_move = has[V.disable], stay.disabled_move
    now.heal_block, now.throat_chop = has[V.healblock], has[V.throatchop]
    now.magnet_rise, now.slow_start = has[V.magnetrise], has[V.slowstart]
    now.bound = has[V.bound]
    now.bound_by = foe.number + 1
    now.loves = has[V.attract] * (foe.number + 1)
    now.seeded, now.salt_cure, now.cursed = has[V.leechseed], has[V.saltcure], has[V.curse]
    now.charged, now.flash_fire, now.fallen = has[V.charge], has[V.flashfire], has[V.fallen]
    now.shackled, now.no_retreat = has[V.trapped], has[V.noretreat]
    now.destiny_bond, now.glaive_rush = has[V.destinybond], has[V.glaiverush]
    now.recharging, now.charging = has[V.recharging], has[V.charging]
    now.paradox, now.boosted_by_item = has[V.paradox], stay.boosted_by_item
    now.rampage, now.rampage_left, now.rampage_move = has[V.rampage] > 0, 1, stay.last_move
    now.stall = stay.protects > 0
    now.protect_odds = 3 ** min(stay.protects, 6) * (stay.protects > 0)
    now.last_move = stay.last_move
    now.actions = stay.actions
    now.turns = stay.turns
    now.toxic = min(stay.toxic, 15)
    now.choice = stay.last_move if is_choice(mon.item) else 0
    now.loafing = stay.loafing and mon.ability == A.truant
    now.unburdened = stay.lost_item and mon.ability == A.unburden
    now.unnerving = unnerves(mon.ability)
    now.tracing = mon.ability == A.trace
    now.booster_ready = True


@routine
def _own_lead(mon: Pokemon, request: Request) -> None:
    """Put what the request says before what was inferred."""
    now, forced = mon.now, request.only_move
    mon.ability = mon.ability if mon.fainted else request.ability
    for slot in range(4):
        mon.moves[slot] = request.team[0].moves[slot]
    if request.asked != ACTION:
        return
    for slot in range(0 if forced else 4):
        mon.pp[slot] = request.pp[slot]
    now.recharging = forced == M.recharge
    now.charging = forced if forced in (M.meteorbeam, M.solarbeam) else 0
    now.rampage, now.rampage_move = forced in (M.outrage, M.petaldance), forced
