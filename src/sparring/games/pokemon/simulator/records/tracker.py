"""Keeps the public record of a battle, one event at a time."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.data import FIELD, FOE, USUAL_SPREAD
from sparring.games.pokemon.simulator.dex.names import IT, A, M
from sparring.games.pokemon.simulator.dex.tables import (
    item_data,
    move_data,
    species_data,
    staged,
    stat_of,
)
from sparring.games.pokemon.simulator.records import beliefs as clue
from sparring.games.pokemon.simulator.records.beliefs import may_differ_by, update_belief
from sparring.games.pokemon.simulator.records.events import DIRECT, HAZARD, INDIRECT, E, V
from sparring.games.pokemon.simulator.records.public import UNKNOWN, Public, PublicSide, Seen
from sparring.games.pokemon.simulator.records.state import CALLED, CHOSEN, LOCKED
from sparring.support.records import clear, copy, routine

FRESH_SUBSTITUTE, WORN_SUBSTITUTE = 2, 1


@routine
def note(public: Public, kind: int, seat: int, first: int, second: int) -> None:
    side, other = public.sides[seat], public.sides[1 - seat]
    seen, stay = side.team[side.active], side.stay
    if kind == E.hp:
        _note_hp(public, seat, first, second)
    elif kind == E.move:
        _note_move(public, seat, first, second)
    elif kind == E.turn:
        public.turn, public.turn_over, public.mover = public.turn + 1, False, 0
        _begin_turn(side)
        _begin_turn(other)
    elif kind == E.upkeep:
        _upkeep(public)
    elif kind == E.switch:
        _note_switch(side, other, first, second)
    elif kind == E.enters_with:
        if 0 < seen.hp < first:
            _note_ability(side, A.regenerator)
        seen.hp, stay.settled_hp, seen.status = first, first, second
    elif kind == E.unmask:
        _unmask(side, first, second)
    elif kind == E.faint:
        side.fainted, side.fallen = side.fainted + 1, side.fallen + 1
        side.healing_wish |= side.move == M.healingwish and seen.hp > 0
        seen.hp = seen.status = 0
        copy(side.last_stay, stay)
        _end_stay(side, other)
    elif kind in (E.revive, E.cure_bench):
        side.fainted -= kind == E.revive
        place = place_of(side, first)
        if place >= 0:
            side.team[place].status = 0
            side.team[place].hp = second or side.team[place].hp
    elif kind == E.status:
        seen.status, seen.rested, seen.slept, stay.toxic = first, second != 0, 0, 0
    elif kind == E.cant:
        seen.slept += first
        _begin_action(side)
        stay.loafing = False
    elif kind == E.super_effective:
        other.super_effective += 1
    elif kind == E.stage:
        stay.stages[first] = min(max(stay.stages[first] + second, -6), 6)
    elif kind == E.clear_stages:
        for stat in range(8):
            stay.stages[stat] = max(stay.stages[stat], 0) if first else 0
    elif kind == E.start:
        _note_volatile(side, first, second)
    elif kind == E.end:
        stay.volatiles[first] = 0
        other.stay.dealt_damage |= first == V.substitute and public.mover == 2 - seat
    elif kind == E.substitute_hit:
        stay.volatiles[V.substitute], other.stay.dealt_damage = WORN_SUBSTITUTE, True
    elif kind == E.types:
        stay.types[0], stay.types[1] = first, second
    elif kind == E.forme:
        stay.species = first
        seen.species = first if second else seen.species
    elif kind == E.transform:
        stay.species, stay.copied = other.stay.species, other.team[other.active].base
        stay.types[0], stay.types[1], stay.last_move = other.stay.types[0], other.stay.types[1], 0
        for stat in range(8):
            stay.stages[stat] = other.stay.stages[stat]
    elif kind == E.tera:
        seen.tera, seen.current, side.tera_used = first, False, True
    elif kind == E.ability:
        _note_ability(side, first)
    elif kind == E.trace:
        _note_ability(side, A.trace)
        _note_ability(other, first)
        stay.traced = first
    elif kind in (E.item, E.item_lost, E.item_taken, E.leppa):
        _note_item(side, other, kind, first, second)
    else:
        _note_field(public, seat, kind, first, second)


@routine
def update_beliefs(public: Public) -> None:
    for seat in range(2):
        for place in range(public.sides[seat].count):
            update_belief(public.sides[seat].team[place])


@routine
def place_of(side: PublicSide, base: int) -> int:
    """Return where a species is in `team`, or -1."""
    for place in range(side.count):
        if side.team[place].base == base:
            return place
    return -1


@routine
def _add_clue(seen: Seen, bit: int) -> None:
    if not seen.clues & bit:
        seen.clues, seen.current = seen.clues | bit, False


@routine
def _bring_in(side: PublicSide, species: int, details: int) -> Seen:
    data = species_data(species)
    place = place_of(side, data.base)
    if place < 0:
        place = min(side.count, 5)
        side.count = place + 1
        new = side.team[place]
        clear(new)
        new.base, new.kind, new.hp, new.item = data.base, data.kind, 100, UNKNOWN
    seen = side.team[place]
    side.active = place
    seen.species = side.stay.species = species
    seen.level, seen.gender = details % 128, details // 128
    return seen


@routine
def _end_stay(side: PublicSide, other: PublicSide) -> None:
    clear(side.stay)
    side.stay.species = side.team[side.active].species
    other.stay.volatiles[V.trapped] = 0


@routine
def _note_switch(side: PublicSide, other: PublicSide, species: int, details: int) -> None:
    _end_stay(side, other)
    copy(side.before, _bring_in(side, species, details))
    side.acted, side.move = True, 0
    side.stay.expects_rocks = side.conditions[n.ROCKS] > 0


@routine
def _unmask(side: PublicSide, species: int, details: int) -> None:
    """Give back to the Pokémon that was imitated all that seemed to happen to it."""
    shown = side.team[side.active]
    real = _bring_in(side, species, details)
    real.hp, real.status, real.slept, real.current = shown.hp, shown.status, shown.slept, False
    for place in range(4):
        if shown.spent[place] > side.before.spent[place]:
            _spend(real, shown.moves[place], shown.spent[place] - side.before.spent[place])
    if shown.item != side.before.item:
        real.item, real.dealt_item = shown.item, real.dealt_item or shown.dealt_item
    real.tera = real.tera or shown.tera
    copy(shown, side.before)


@routine
def _note_hp(public: Public, seat: int, hp: int, cause: int) -> None:
    side, other = public.sides[seat], public.sides[1 - seat]
    seen, stay = side.team[side.active], side.stay
    if cause == HAZARD:
        stay.expects_rocks = False
        _add_clue(seen, clue.NO_BOOTS)
    elif cause == DIRECT and hp < seen.hp and public.mover == 2 - seat:
        seen.hits_taken += 1
        other.stay.dealt_damage = True
        if hp > 0:  # Otherwise the battle may pause before Life Orb is seen.
            _add_clue(other.team[other.active], clue.NO_LIFE_ORB)
    seen.hp = hp
    stay.settled_hp = max(stay.settled_hp, hp) if cause == INDIRECT else hp


@routine
def _spend(seen: Seen, move: int, pp: int) -> None:
    for place in range(4):
        if seen.moves[place] == 0:
            seen.moves[place], seen.current = move, False
        if seen.moves[place] == move:
            seen.spent[place] = max(seen.spent[place] + pp, 0)
            return


@routine
def _begin_action(side: PublicSide) -> None:
    volatiles = side.stay.volatiles
    volatiles[V.recharging] = volatiles[V.charging] = 0
    volatiles[V.destinybond] = volatiles[V.glaiverush] = 0
    volatiles[V.confusion] -= volatiles[V.confusion] > 1
    side.stay.actions += 1
    side.acted = True


@routine
def _note_move(public: Public, seat: int, move: int, how: int) -> None:
    side, other = public.sides[seat], public.sides[1 - seat]
    seen, stay, data = side.team[side.active], side.stay, move_data(move)
    public.mover = seat + 1
    if how > CALLED:
        return
    if move != M.struggle and not stay.copied:
        foe = other.team[other.active]
        update_belief(foe)
        pressed = data.target in (FOE, FIELD) or data.mustpressure
        pressed &= foe.hp > 0 and foe.belief.ability.values[0] == A.pressure
        _spend(seen, move, 1 + pressed if how == CHOSEN else 0)
    if move == M.wish and not side.wish:
        side.wish = 2
    if how == CALLED:
        return
    if stay.last_move not in (0, move) and move != M.struggle and seen.item == UNKNOWN:
        _add_clue(seen, clue.NO_CHOICE)
    if move in (M.outrage, M.petaldance):
        stay.volatiles[V.rampage] = 1 + (stay.volatiles[V.rampage] if how == LOCKED else 0)
    if not other.acted:
        side.speed, other.speed = _plain_speed(side), _plain_speed(other)
    elif other.move and not side.acted and not public.trick_room:
        _compare_speeds(other, side, move)
    _begin_action(side)
    stay.last_move = side.move = move
    stay.loafing = True


@routine
def _plain_speed(side: PublicSide) -> int:
    seen, stay = side.team[side.active], side.stay
    speed = staged(stat_of(stay.species, n.SPE, seen.level, USUAL_SPREAD), stay.stages[n.SPE])
    speed = speed * 3 // 2 if stay.volatiles[V.paradox] == n.SPE else speed
    speed *= 2 if side.conditions[n.TAILWIND] else 1
    return 0 if stay.copied else speed // 2 if seen.status == n.PARALYSIS else speed


@routine
def _compare_speeds(first: PublicSide, second: PublicSide, move: int) -> None:
    if move_data(first.move).priority != move_data(move).priority or not first.speed * second.speed:
        return
    if first.speed < second.speed:
        _add_clue(first.team[first.active], clue.SCARF)
    elif 2 * first.speed < 3 * second.speed:
        _add_clue(second.team[second.active], clue.NO_SCARF)


@routine
def _note_volatile(side: PublicSide, volatile: int, detail: int) -> None:
    stay, value = side.stay, 1
    if volatile in (V.charging, V.fallen):
        value = detail
    elif volatile == V.paradox:
        value, stay.boosted_by_item = detail, stay.lost_item
    elif volatile in (V.taunt, V.encore):
        value = 3 + side.acted
    elif volatile in (V.yawn, V.healblock, V.throatchop):
        value = 2
    elif volatile in (V.magnetrise, V.slowstart, V.bound):
        value = 5
    elif volatile == V.disable:
        value, stay.disabled_move = 4, detail
    elif volatile == V.substitute:
        value = FRESH_SUBSTITUTE
    elif volatile == V.confusion:
        value = 4
        stay.volatiles[V.rampage] *= not detail  # It is fatigued.
    stay.volatiles[volatile] = value


@routine
def _note_ability(side: PublicSide, ability: int) -> None:
    seen = side.team[side.active]
    own = not side.stay.copied and not side.stay.traced
    if own and not seen.ability and may_differ_by(seen, ability):
        seen.ability, seen.current = ability, False


@routine
def _note_item(side: PublicSide, other: PublicSide, kind: int, item: int, stolen: int) -> None:
    seen = owner = side.team[side.active]
    if kind == E.leppa:
        _spend(seen, item, -10)
        return
    seen.item = 0 if kind == E.item_lost else item
    if kind == E.item_lost:
        side.stay.lost_item = True
        seen.eaten = item if item_data(item).berry else 0
    elif kind == E.item_taken:
        owner = other.team[other.active]
        owner.item = 0 if stolen else owner.item
    if not owner.dealt_item:
        owner.dealt_item, owner.current = item, False


@routine
def _note_field(public: Public, seat: int, kind: int, first: int, second: int) -> None:
    side, other = public.sides[seat], public.sides[1 - seat]
    if kind == E.weather:
        public.weather, public.weather_turns = first, 5 if first else 0
    elif kind == E.terrain:
        public.terrain, public.terrain_turns = first, 5 if first else 0
    elif kind == E.trick_room:
        public.trick_room = 5 * first
    elif kind == E.future_sight:
        other.future, other.future_by = 3, side.active
    elif kind == E.healing_wish:
        side.healing_wish, side.team[side.active].status = False, 0
    elif kind == E.court_change:
        for place in range(8):
            ours = side.conditions[place]
            side.conditions[place], other.conditions[place] = other.conditions[place], ours
    elif kind != E.condition:
        return
    elif not second or first < n.REFLECT:
        side.conditions[first] = side.conditions[first] + 1 if second else 0
    else:
        seen = side.team[side.active]
        update_belief(seen)
        clay = seen.belief.item.values[0] == IT.lightclay
        side.conditions[first] = 4 if first == n.TAILWIND else 8 if clay else 5


@routine
def _upkeep(public: Public) -> None:
    """Count down all that lasts some turns. Only an announcement ends it."""
    public.turn_over, public.mover = True, 0
    public.weather_turns -= public.weather_turns > 1
    public.terrain_turns -= public.terrain_turns > 1
    public.trick_room -= public.trick_room > 1
    for seat in range(2):
        side = public.sides[seat]
        seen, stay = side.team[side.active], side.stay
        side.wish, side.future = max(side.wish - 1, 0), max(side.future - 1, 0)
        for place in range(n.REFLECT, 8):
            side.conditions[place] -= side.conditions[place] > 1
        for timed in (V.taunt, V.encore, V.disable, V.yawn, V.healblock, V.throatchop):
            stay.volatiles[timed] -= stay.volatiles[timed] > 1
        for timed in (V.magnetrise, V.slowstart, V.bound):
            stay.volatiles[timed] -= stay.volatiles[timed] > 1
        stay.toxic += seen.status == n.TOXIC
        if seen.hp > 0 and seen.item == UNKNOWN:
            if stay.settled_hp < 100 and not stay.volatiles[V.healblock]:
                _add_clue(seen, clue.NO_LEFTOVERS)
            if not seen.status:
                _add_clue(seen, clue.NO_ORB)


@routine
def _begin_turn(side: PublicSide) -> None:
    seen, stay = side.team[side.active], side.stay
    if stay.expects_rocks:
        _add_clue(seen, clue.BOOTS)
    if not stay.turns and not stay.volatiles[V.paradox]:
        _add_clue(seen, clue.SILENT_ENTRY)
    stay.protects = stay.protects + 1 if stay.volatiles[V.protect] else 0
    if not stay.dealt_damage or stay.volatiles[V.rampage] == 3:
        stay.volatiles[V.rampage] = 0
    stay.volatiles[V.protect] = side.move = 0
    stay.expects_rocks = stay.dealt_damage = side.acted = False
    stay.turns, stay.settled_hp = stay.turns + 1, seen.hp
