"""Weather, terrain, hazards and screens: how they begin and end."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, S
from sparring.games.pokemon.simulator.records.events import E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.formes import change_forme
from sparring.games.pokemon.simulator.rules.items import field_powers, start_paradox
from sparring.games.pokemon.simulator.rules.queries import active, guard_of, tell, weather_of
from sparring.games.pokemon.simulator.rules.stages import boost_by_ability, one
from sparring.support.records import routine


@routine
def check_paradox(b: Battle, mon: Pokemon) -> None:
    if field_powers(b, mon):
        start_paradox(b, mon)
    elif mon.now.paradox and mon.hp and not mon.now.boosted_by_item:
        mon.now.paradox = 0
        tell(b, E.end, mon, V.paradox)


@routine
def check_ice_face(b: Battle, mon: Pokemon) -> None:
    thawed = mon.species == S.eiscuenoice and guard_of(b, mon) == A.iceface
    if thawed and mon.hp and weather_of(b) == n.SNOW:
        change_forme(b, mon, S.eiscue, lasts=True)


@routine
def notice_weather(b: Battle) -> None:
    """Let Protosynthesis follow the weather, or its suppression."""
    for seat in range(2):
        if active(b, seat).ability == A.protosynthesis:
            check_paradox(b, active(b, seat))


@routine
def set_weather(b: Battle, weather: int) -> bool:
    if weather == b.weather:
        return False
    b.weather, b.weather_turns = weather, 5 if weather else 0
    tell(b, E.weather, active(b, 0), weather)
    notice_weather(b)
    for seat in range(2):
        check_ice_face(b, active(b, seat))
    return True


@routine
def set_terrain(b: Battle, terrain: int) -> bool:
    if terrain == b.terrain:
        return False
    b.terrain, b.terrain_turns = terrain, 5 if terrain else 0
    tell(b, E.terrain, active(b, 0), terrain)
    for seat in range(2):
        if active(b, seat).ability == A.quarkdrive:
            check_paradox(b, active(b, seat))
    return True


@routine
def has_room(b: Battle, seat: int, condition: int) -> bool:
    most = 3 if condition == n.SPIKES else 2 if condition == n.TOXIC_SPIKES else 1
    return b.sides[seat].conditions[condition] < most


@routine
def add_condition(b: Battle, seat: int, condition: int) -> bool:
    side, mon = b.sides[seat], active(b, seat)
    if not has_room(b, seat, condition):
        return False
    if condition < n.REFLECT:
        if not side.conditions[condition]:
            side.laid[condition] = b.hazards_laid = b.hazards_laid + 1
        side.conditions[condition] += 1
    elif condition == n.TAILWIND:
        side.conditions[condition] = 4
    else:
        side.conditions[condition] = 8 if mon.item == IT.lightclay else 5
    tell(b, E.condition, mon, condition, True)
    if condition == n.TAILWIND and mon.ability == A.windrider:
        boost_by_ability(b, mon, one(n.ATK, 1))
    return True


@routine
def remove_conditions(b: Battle, seat: int, first: int, last: int) -> bool:
    """Remove a side's conditions from `first` to `last`, and return whether it had any."""
    removed = False
    for condition in range(first, last + 1):
        if b.sides[seat].conditions[condition]:
            b.sides[seat].conditions[condition], removed = 0, True
            tell(b, E.condition, active(b, seat), condition, False)
    return removed


@routine
def swap_conditions(b: Battle) -> bool:
    first, second, swapped = b.sides[0], b.sides[1], False
    for place in range(8):
        ours, theirs = first.conditions[place], second.conditions[place]
        first.conditions[place], second.conditions[place] = theirs, ours
        swapped |= ours + theirs > 0
    for place in range(4):
        first.laid[place], second.laid[place] = second.laid[place], first.laid[place]
    tell(b, E.court_change, active(b, 0))
    return swapped
