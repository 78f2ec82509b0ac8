"""What a move becomes in its user's hands, and what stops it. Only `Battle.use` is changed."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.data import IMMUNE, SELF
from sparring.games.pokemon.simulator.dex.names import A, M, S, T
from sparring.games.pokemon.simulator.dex.tables import (
    item_data,
    move_data,
    species_data,
    type_effect,
)
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.queries import (
    full_hp,
    guard_of,
    has_type,
    is_grounded,
    stat_now,
    types_of,
    weather_of,
)
from sparring.support.records import clear, routine


@routine
def priority_of(b: Battle, user: Pokemon, move: int) -> int:
    data, ability = move_data(move), user.ability
    priority = data.priority + 3 * (ability == A.triage and data.heals)
    priority += ability == A.prankster and data.category == n.STATUS
    priority += ability == A.galewings and data.type == T.flying and user.hp == full_hp(user)
    priority += move == M.grassyglide and b.terrain == n.GRASSY_TERRAIN and is_grounded(b, user)
    return priority


@routine
def aim(b: Battle, user: Pokemon, target: Pokemon, move: int) -> None:
    use, data, ability = b.use, move_data(move), user.ability
    clear(use)
    use.move, use.user, use.hit, use.hits = move, user.number, 1, data.most_hits
    use.category, use.contact, use.target = data.category, data.contact, data.target
    use.type, use.accuracy = _type_of(b, user, move), _accuracy_of(b, move)
    if move == M.curse and not has_type(user, T.ghost):
        use.target = SELF
    elif move == M.photongeyser or (move in (M.terablast, M.terastarstorm) and user.terastallized):
        if stat_now(user, n.ATK) > stat_now(user, n.SPA):
            use.category = n.PHYSICAL
    elif move == M.shellsidearm and side_arm_lead(user, target) > 0:
        use.category, use.contact = n.PHYSICAL, True
    elif move == M.beatup:
        use.hits = 0
        while beat_up_member(b, user, use.hits + 1) >= 0:
            use.hits += 1
    if ability in (A.pixilate, A.galvanize) and use.type == T.normal:
        use.type, use.converted = T.fairy if ability == A.pixilate else T.electric, True
    elif ability == A.liquidvoice and data.sound:
        use.type = T.water
    use.breaks = data.ignoreability or ability in (A.moldbreaker, A.teravolt, A.turboblaze)
    use.breaks |= ability == A.myceliummight and data.category == n.STATUS
    use.infiltrates = ability == A.infiltrator
    use.sheer_force = ability == A.sheerforce and data.secondary_count > 0


@routine
def _type_of(b: Battle, user: Pokemon, move: int) -> int:
    if move == M.terablast and user.terastallized:
        return user.tera_type
    if move == M.terastarstorm and user.species == S.terapagosstellar:
        return T.stellar
    if move in (M.ivycudgel, M.ragingbull):
        types = species_data(user.species).types
        return types[1] or types[0]
    if move == M.revelationdance:
        return types_of(user)[0]
    if move == M.judgment:
        return item_data(user.item).plate or T.normal
    if move == M.aurawheel and user.species == S.morpekohangry:
        return T.dark
    if move == M.weatherball:
        return (T.normal, T.fire, T.water, T.rock, T.ice)[weather_of(b)]
    return T.typeless if move == M.struggle else move_data(move).type


@routine
def _accuracy_of(b: Battle, move: int) -> int:
    if move in (M.thunder, M.hurricane, M.bleakwindstorm) and weather_of(b) == n.RAIN:
        return 0
    if move in (M.thunder, M.hurricane) and weather_of(b) == n.SUN:
        return 50
    return 0 if move == M.blizzard and weather_of(b) == n.SNOW else move_data(move).accuracy


@routine
def side_arm_lead(user: Pokemon, target: Pokemon) -> int:
    """Return by how much Shell Side Arm would do more as a physical move."""
    force = (2 * user.level // 5 + 2) * 90
    physical = force * stat_now(user, n.ATK) // stat_now(target, n.DEF) // 50
    return physical - force * stat_now(user, n.SPA) // stat_now(target, n.SPD) // 50


@routine
def beat_up_member(b: Battle, user: Pokemon, hit: int) -> int:
    """Return who deals a hit of Beat Up, or -1 if it has fewer."""
    for place in range(6):
        mon = b.pokemon[b.sides[user.side].order[place]]
        hit -= mon.number == user.number or not (mon.fainted or mon.status)
        if not hit:
            return mon.number
    return -1


@routine
def ability_stops(b: Battle, target: Pokemon) -> bool:
    """Return whether the target's ability absorbs or wards off the move in use."""
    guard, kind, data = guard_of(b, target), b.use.type, move_data(b.use.move)
    return (
        (kind == T.water and guard in (A.waterabsorb, A.dryskin, A.stormdrain))
        or (kind == T.electric and guard in (A.voltabsorb, A.lightningrod, A.motordrive))
        or (kind == T.fire and guard in (A.flashfire, A.wellbakedbody))
        or (kind == T.grass and guard == A.sapsipper)
        or (kind == T.ground and guard == A.eartheater)
        or (guard == A.windrider and data.wind)
        or (guard == A.soundproof and data.sound)
        or (guard == A.bulletproof and data.bullet)
        or (guard == A.overcoat and data.powder and not has_type(target, T.grass))
        or (guard == A.goodasgold and data.category == n.STATUS)
        or (guard == A.oblivious and b.use.move == M.taunt)
    )


@routine
def type_stops(b: Battle, user: Pokemon, target: Pokemon) -> bool:
    kind = b.use.type
    if b.use.category == n.STATUS and b.use.move != M.thunderwave:
        return False
    if kind == T.ground:
        return not is_grounded(b, target)
    if kind in (T.normal, T.fighting) and user.ability in (A.scrappy, A.mindseye):
        return False
    first, second = types_of(target)
    return IMMUNE in (type_effect(kind, first), type_effect(kind, second))


@routine
def is_unaffected(b: Battle, user: Pokemon, target: Pokemon) -> bool:
    """Return whether the target is immune for a reason other than the type chart."""
    move = b.use.move
    return (
        ((move_data(move).powder or move == M.leechseed) and has_type(target, T.grass))
        or (move == M.endeavor and user.hp >= target.hp)
        or (move in (M.trick, M.switcheroo) and target.ability == A.stickyhold)
        or (b.use.prankster and has_type(target, T.dark))
    )


@routine
def meets_substitute(b: Battle, target: Pokemon) -> bool:
    passes = b.use.infiltrates or move_data(b.use.move).bypasssub
    return target.now.substitute > 0 and not passes and target.number != b.use.user


@routine
def is_masked(b: Battle, target: Pokemon) -> bool:
    """Return whether Disguise or Ice Face will take the move in use."""
    guard = guard_of(b, target)
    if guard == A.iceface:
        return target.species == S.eiscue and b.use.category == n.PHYSICAL
    return guard == A.disguise and target.species == S.mimikyu


@routine
def weigh_types(b: Battle, target: Pokemon) -> None:
    """Set the effect of the move in use."""
    use, effect = b.use, 0
    for kind in types_of(target):
        entry = type_effect(use.type, kind)
        effect += 1 if use.move == M.freezedry and kind == T.water else entry * (entry != IMMUNE)
    if use.type == T.stellar:
        effect = target.terastallized
    elif is_masked(b, target) and not meets_substitute(b, target):
        effect = 0
    if guard_of(b, target) == A.terashell and use.move != M.struggle:
        use.shelled |= effect >= 0 and target.hp == full_hp(target)
    use.effect = -1 if use.shelled else effect
