"""How abilities and items answer an attack."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, A, M, S, T
from sparring.games.pokemon.simulator.dex.tables import move_data
from sparring.games.pokemon.simulator.records.events import E, V
from sparring.games.pokemon.simulator.records.state import DANCED, Battle, Pokemon
from sparring.games.pokemon.simulator.rules import conditions, field, items
from sparring.games.pokemon.simulator.rules.conditions import ABILITY, afflict
from sparring.games.pokemon.simulator.rules.formes import break_illusion, change_forme, take_shape
from sparring.games.pokemon.simulator.rules.health import heal, hurt
from sparring.games.pokemon.simulator.rules.queries import (
    chance,
    draw,
    full_hp,
    guard_of,
    has_type,
    in_play,
    show_ability,
    slot_of,
    tell,
    will_move,
)
from sparring.games.pokemon.simulator.rules.stages import boost, boost_by_ability, lower, one
from sparring.support.records import routine


@routine
def absorb(b: Battle, mon: Pokemon) -> None:
    """Give a Pokémon what its ability gains by stopping a move."""
    ability = mon.ability
    show_ability(b, mon)
    if ability in (A.waterabsorb, A.dryskin, A.voltabsorb, A.eartheater):
        heal(b, mon, full_hp(mon) // 4)
    elif ability in (A.stormdrain, A.lightningrod):
        boost(b, mon, one(n.SPA, 1))
    elif ability in (A.sapsipper, A.windrider):
        boost(b, mon, one(n.ATK, 1))
    elif ability == A.motordrive:
        boost(b, mon, one(n.SPE, 1))
    elif ability == A.wellbakedbody:
        boost(b, mon, one(n.DEF, 2))
    elif ability == A.flashfire:
        mon.now.flash_fire = True
        tell(b, E.start, mon, V.flashfire)


@routine
def pop_balloon(b: Battle, mon: Pokemon) -> None:
    if mon.item == IT.airballoon:
        tell(b, E.item_lost, mon, items.drop_item(mon))


@routine
def react_to_hit(b: Battle, user: Pokemon, target: Pokemon, damage: int, rolled: bool) -> None:
    use = b.use
    if use.contact and user.hp:
        _hurt_by_contact(b, user, target)
    if target.status == n.FREEZE and use.type == T.fire:
        items.cure(b, target)
    if b.sides[target.side].move == M.mirrorcoat and use.category == n.SPECIAL:
        target.now.mirrored = max(2 * damage, 1)
    if use.contact:
        _react_to_contact(b, user, target)
    _react_by_ability(b, user, target)
    pop_balloon(b, target)
    if target.item == IT.weaknesspolicy and target.hp and rolled and use.effect > 0:
        items.use_up(b, target)
        boost(b, target, one(n.ATK, 2) | one(n.SPA, 2))
    poisons = user.ability == A.toxicchain or (user.ability == A.poisontouch and use.contact)
    if poisons and target.ability != A.shielddust and chance(b, 3, 10):
        afflict(b, target, user, n.TOXIC if user.ability == A.toxicchain else n.POISON, ABILITY)


@routine
def _hurt_by_contact(b: Battle, user: Pokemon, target: Pokemon) -> None:
    if target.ability == A.roughskin:
        hurt(b, user, full_hp(user) // 8)
        show_ability(b, target)
    elif target.ability == A.aftermath and not target.hp and user.ability != A.damp:
        hurt(b, user, full_hp(user) // 4)
        show_ability(b, target)
    if target.item == IT.rockyhelmet and hurt(b, user, full_hp(user) // 6):
        tell(b, E.item, target, target.item)


@routine
def _react_to_contact(b: Battle, user: Pokemon, target: Pokemon) -> None:
    ability = target.ability
    if ability in (A.static, A.flamebody) and chance(b, 3, 10):
        afflict(b, user, target, n.PARALYSIS if ability == A.static else n.BURN, ABILITY)
    elif ability == A.effectspore and not has_type(user, T.grass) and user.ability != A.overcoat:
        roll = draw(b, 100)
        if roll < 30:
            status = n.SLEEP if roll < 11 else n.PARALYSIS if roll < 21 else n.POISON
            afflict(b, user, target, status, ABILITY)
    elif ability in (A.gooey, A.tanglinghair):
        show_ability(b, target)
        lower(b, user, target, one(n.SPE, -1))
    elif ability == A.cutecharm and chance(b, 3, 10) and user.gender * target.gender == 2:
        free = not user.now.loves and user.ability != A.oblivious
        if free and conditions.mind_is_open(b, user):
            user.now.loves = target.number + 1
            show_ability(b, target)
            tell(b, E.start, user, V.attract)


@routine
def _stages_for_hit(b: Battle, ability: int) -> int:
    kind = b.use.type
    if (ability == A.justified and kind == T.dark) or (
        ability == A.thermalexchange and kind == T.fire
    ):
        return one(n.ATK, 1)
    if ability == A.rattled and kind in (T.dark, T.bug, T.ghost):
        return one(n.SPE, 1)
    if ability == A.watercompaction and kind == T.water:
        return one(n.DEF, 2)
    if ability == A.weakarmor and b.use.category == n.PHYSICAL:
        return one(n.DEF, -1) | one(n.SPE, 2)
    return one(n.DEF, 1) if ability == A.stamina else 0


@routine
def _react_by_ability(b: Battle, user: Pokemon, target: Pokemon) -> None:
    ability = guard_of(b, target)
    stages = _stages_for_hit(b, ability)
    if stages:
        boost_by_ability(b, target, stages)
    elif ability == A.illusion:
        break_illusion(b, target)
    elif ability == A.cursedbody:
        _curse_move(b, user, target)
    elif ability == A.electromorphosis and target.hp:
        target.now.charged = True
        show_ability(b, target)
        tell(b, E.start, target, V.charge)
    elif ability == A.seedsower:
        if field.set_terrain(b, n.GRASSY_TERRAIN):
            show_ability(b, target)
    elif ability == A.toxicdebris and b.use.category == n.PHYSICAL:
        if field.add_condition(b, user.side, n.TOXIC_SPIKES):
            show_ability(b, target)
    elif ability == A.gulpmissile and target.species != S.cramorant:
        present = in_play(b, user.number)
        if user.hp and present:
            hurt(b, user, full_hp(user) // 4)
            if target.species == S.cramorantgulping:
                lower(b, user, target, one(n.DEF, -1))
            else:
                afflict(b, user, target, n.PARALYSIS, conditions.ATTACK)
            change_forme(b, target, S.cramorant)


@routine
def _curse_move(b: Battle, user: Pokemon, target: Pokemon) -> None:
    now = user.now
    if now.disable or b.use.move in (M.struggle, M.futuresight) or not chance(b, 3, 10):
        return
    slot = slot_of(user, now.last_move)
    if now.last_move and (slot < 0 or user.pp[slot]) and conditions.mind_is_open(b, user):
        now.disable = 4 + (b.use.how == DANCED and not will_move(b, user))
        now.disabled_move = now.last_move
        show_ability(b, target)
        tell(b, E.start, user, V.disable, now.last_move)


@routine
def react_to_attack(b: Battle, user: Pokemon, target: Pokemon) -> None:
    """Let the target answer once, after all hits. Sheer Force prevents it."""
    use, ability = b.use, target.ability
    if target.status == n.FREEZE and move_data(use.move).thawstarget:
        items.cure(b, target)
    target.now.berry_waits = False
    if 2 * target.hp <= full_hp(target) < 2 * (target.hp + use.total):
        if ability == A.berserk:
            boost_by_ability(b, target, one(n.SPA, 1))
        elif ability == A.angershell:
            raised = one(n.ATK, 1) | one(n.SPA, 1) | one(n.SPE, 1)
            boost_by_ability(b, target, raised | one(n.DEF, -1) | one(n.SPD, -1))
    if ability == A.pickpocket and use.contact and not target.now.dragged:
        items.steal_item(b, target, user)


@routine
def pay_life_orb(b: Battle, user: Pokemon) -> None:
    if user.item == IT.lifeorb and hurt(b, user, full_hp(user) // 10):
        tell(b, E.item, user, user.item)


@routine
def after_success(b: Battle, user: Pokemon, target: Pokemon) -> None:
    """Let the user's forme, item and ability follow a move that worked."""
    use = b.use
    if use.move == M.relicsong and user.fainted and user.species == S.meloetta:
        take_shape(user, S.meloettapirouette)  # It has left the field, so nobody is told.
    elif use.move == M.relicsong and not user.now.transformed and not user.fainted:
        change_forme(b, user, S.meloettapirouette if user.species == S.meloetta else S.meloetta)
    if user.item == IT.throatspray and user.hp and move_data(use.move).sound:
        items.use_up(b, user)
        boost(b, user, one(n.SPA, 1))
    elif use.category != n.STATUS and user.item:
        pay_life_orb(b, user)
    elif use.category != n.STATUS and user.ability == A.magician:
        items.steal_item(b, user, target)
