"""What an attack does besides its damage."""

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.data import CONFUSE, FLINCH
from sparring.games.pokemon.simulator.dex.names import A, M, T
from sparring.games.pokemon.simulator.dex.tables import item_data, move_data
from sparring.games.pokemon.simulator.records.events import INDIRECT, E, V
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules import conditions, field, items
from sparring.games.pokemon.simulator.rules.conditions import ATTACK, afflict, confuse
from sparring.games.pokemon.simulator.rules.health import hurt, lose_hp
from sparring.games.pokemon.simulator.rules.queries import (
    can_switch,
    chance,
    draw,
    full_hp,
    guard_of,
    has_type,
    tell,
    types_of,
)
from sparring.games.pokemon.simulator.rules.stages import SECONDARY, boost, clear_stages, lower
from sparring.support.records import routine


@routine
def on_hit(b: Battle, user: Pokemon, target: Pokemon) -> None:
    """Apply what comes with a hit on the target itself, before any secondary effect."""
    move, now = b.use.move, target.now
    if move in (M.magmastorm, M.whirlpool) and target.hp and not now.bound:
        now.bound, now.bound_by = 5 + draw(b, 2), user.number + 1
        tell(b, E.start, target, V.bound)
    elif move == M.clearsmog:
        clear_stages(b, target)
    elif move == M.bugbite and user.hp and item_data(target.item).berry:
        berry = items.take_item(b, target)
        if berry:
            tell(b, E.item_lost, target, berry)
            items.digest(b, user, berry)
    now.lost_focus = now.focusing
    if now.beak_blast and b.use.contact:
        afflict(b, user, target, n.BURN, conditions.OTHER)


@routine
def on_user(b: Battle, user: Pokemon) -> None:
    """Apply what a hit does to the user, also through a substitute."""
    move, data, now = b.use.move, move_data(b.use.move), user.now
    now.leaving |= data.selfswitch and user.hp > 0
    if data.own_stages and not b.use.sheer_force:
        if chance(b, data.own_chance << (user.ability == A.serenegrace), 100):
            boost(b, user, data.own_stages)
    elif not user.hp:
        return
    elif move in (M.outrage, M.petaldance):
        if not now.rampage:
            now.rampage, now.rampage_left, now.rampage_move = 2, 2 + draw(b, 2), move
        elif now.rampage_left >= 2:
            now.rampage = 2
    elif move == M.gigaimpact:
        now.recharging = True
        tell(b, E.start, user, V.recharging)
    elif move == M.glaiverush:
        now.glaive_rush = True
        tell(b, E.start, user, V.glaiverush)
    elif move == M.doubleshock:
        for place in range(0 if user.terastallized else 2):
            user.types[place] = T.typeless if user.types[place] == T.electric else user.types[place]
        first, second = types_of(user)
        tell(b, E.types, user, first, second)


@routine
def secondaries(b: Battle, user: Pokemon, target: Pokemon, reached: bool) -> None:
    """Roll for each secondary effect. Unless the target was reached, only the user gains."""
    data = move_data(b.use.move)
    for place in range(0 if b.use.sheer_force else data.secondary_count):
        effect = data.secondaries[place]
        if reached and not effect.own_stages and guard_of(b, target) == A.shielddust:
            continue
        if not chance(b, effect.chance << (user.ability == A.serenegrace), 100):
            continue
        boost(b, user, effect.own_stages)
        if not reached:
            continue
        if effect.stages:
            lower(b, target, user, effect.stages, SECONDARY)
        elif effect.status:
            afflict(b, target, user, effect.status, ATTACK)
        elif effect.volatile == FLINCH:
            target.now.flinched |= guard_of(b, target) != A.innerfocus and not target.now.focusing
        elif effect.volatile == CONFUSE:
            confuse(b, target)
        else:
            _special_secondary(b, user, target)
    if reached and data.forceswitch and target.hp and user.hp:
        target.now.dragged = can_switch(b, target.side)


@routine
def _special_secondary(b: Battle, user: Pokemon, target: Pokemon) -> None:
    move, now = b.use.move, target.now
    if move == M.direclaw:
        afflict(b, target, user, (n.POISON, n.PARALYSIS, n.SLEEP)[draw(b, 3)], ATTACK)
    elif move == M.triattack:
        afflict(b, target, user, (n.BURN, n.PARALYSIS, n.FREEZE)[draw(b, 3)], ATTACK)
    elif not target.hp:
        return
    elif move == M.alluringvoice and now.raised:
        confuse(b, target)
    elif move == M.burningjealousy and now.raised:
        afflict(b, target, user, n.BURN, ATTACK)
    elif move == M.sparklingaria:
        b.use.douses = True
    elif move == M.saltcure and not now.salt_cure:
        now.salt_cure = True
        tell(b, E.start, target, V.saltcure)
    elif move == M.throatchop and not now.throat_chop:
        now.throat_chop = 2
        tell(b, E.start, target, V.throatchop)
    elif move == M.psychicnoise and not now.heal_block and conditions.mind_is_open(b, target):
        now.heal_block = 2
        tell(b, E.start, target, V.healblock)
    elif move == M.spiritshackle and not has_type(target, T.ghost):
        now.shackled = True
        tell(b, E.start, target, V.trapped)


@routine
def after_hit(b: Battle, user: Pokemon, target: Pokemon, reached: bool) -> None:
    """Apply what needs a user that survived the target's reactions."""
    move = b.use.move
    if not user.hp or b.use.sheer_force:
        return
    if move == M.knockoff and reached:
        item = items.take_item(b, target)
        if item:
            tell(b, E.item_lost, target, item)
    elif move in (M.rapidspin, M.mortalspin):
        user.now.seeded = False
        tell(b, E.end, user, V.leechseed)
        field.remove_conditions(b, user.side, n.SPIKES, n.WEB)
        conditions.free_from_binding(b, user)
    elif move in (M.stoneaxe, M.ceaselessedge):
        field.add_condition(b, target.side, n.ROCKS if move == M.stoneaxe else n.SPIKES)
    elif move == M.icespinner:
        field.set_terrain(b, 0)


@routine
def recoil(b: Battle, user: Pokemon, dealt: int) -> None:
    share = move_data(b.use.move).recoil
    if dealt and b.use.move == M.struggle:
        lose_hp(b, user, (full_hp(user) + 2) // 4, INDIRECT)
    elif dealt and share and user.ability != A.rockhead:
        hurt(b, user, (dealt * share + 50) // 100)
