"""Losing and regaining HP."""

from sparring.games.pokemon.simulator.dex.names import A
from sparring.games.pokemon.simulator.records.events import DIRECT, INDIRECT, E
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.queries import faster, full_hp, show_ability, tell
from sparring.support.records import routine


@routine
def percent(hp: int, full: int) -> int:
    """Return HP as the opponent is told it."""
    return min(-(-100 * hp // full), 100 if hp == full else 99)


@routine
def set_hp(b: Battle, mon: Pokemon, hp: int, cause: int) -> None:
    mon.hp = min(hp, full_hp(mon))
    tell(b, E.hp, mon, percent(mon.hp, full_hp(mon)), cause)


@routine
def knock_out(b: Battle, mon: Pokemon, attacker: int = 0) -> None:
    """Take all of a Pokémon's HP. It faints when faints are next announced."""
    for place in range(b.fainting_count):
        if b.fainting[place] == mon.number:
            return
    if not mon.fainted:
        mon.hp, mon.now.leaving = 0, False
        b.fainting[b.fainting_count], b.knocked_out_by[b.fainting_count] = mon.number, attacker
        b.fainting_count += 1


@routine
def lose_hp(b: Battle, mon: Pokemon, amount: int, cause: int = DIRECT, attacker: int = 0) -> int:
    """Take at least 1 HP, whatever the Pokémon's ability, and return how much."""
    lost = min(max(amount, 1), mon.hp)
    if lost:
        set_hp(b, mon, mon.hp - lost, cause)
        if not mon.hp:
            knock_out(b, mon, attacker)
    return lost


@routine
def hurt(b: Battle, mon: Pokemon, amount: int, cause: int = INDIRECT) -> int:
    """Deal damage that is not a move's, and return how much."""
    mon.now.berry_waits = False
    return 0 if mon.ability == A.magicguard else lose_hp(b, mon, amount, cause)


@routine
def heal(b: Battle, mon: Pokemon, amount: int) -> bool:
    if mon.now.heal_block or not 0 < mon.hp < full_hp(mon):
        return False
    set_hp(b, mon, mon.hp + max(amount, 1), INDIRECT)
    return True


@routine
def drain(b: Battle, mon: Pokemon, source: Pokemon, amount: int) -> bool:
    """Heal by what was taken from another Pokémon."""
    if not amount:
        return False
    if source.ability != A.liquidooze or (mon.now.heal_block and faster(b) == mon.side):
        return heal(b, mon, amount)
    if mon.hp:
        hurt(b, mon, amount)
        show_ability(b, source)
    return False
