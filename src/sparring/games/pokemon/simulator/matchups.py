"""How each known Pokémon would fare against each of the other side's."""

import math
from typing import Annotated

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.names import IT, M
from sparring.games.pokemon.simulator.dex.tables import move_data
from sparring.games.pokemon.simulator.estimates import (
    MEAN_ROLL,
    most_damage,
)
from sparring.games.pokemon.simulator.guessing import foe_place
from sparring.games.pokemon.simulator.records.public import (
    LIKELY_MOVES,
    UNKNOWN,
    PublicSide,
    Seen,
)
from sparring.games.pokemon.simulator.records.state import Battle, Pokemon
from sparring.games.pokemon.simulator.rules.aiming import priority_of
from sparring.games.pokemon.simulator.rules.entering import hazard_damage
from sparring.games.pokemon.simulator.rules.queries import (
    slot_of,
    speed_of,
)
from sparring.games.pokemon.simulator.rules.using import is_forbidden
from sparring.support.records import Grid, Record, routine


class Workings(Record):
    """The space in which an observation is worked out."""

    battle: Battle
    speeds: Annotated[list[float], 12]
    scarf_odds: Annotated[list[float], 12]
    # By user, the target's place on its side, and move: the highest roll.
    damage: Annotated[Grid, 12, 6, LIKELY_MOVES]
    best: Annotated[Grid, 12, 6]  # Over the moves,
    quickest: Annotated[Grid, 12, 6]  # and over those with priority.


@routine
def foe_move(mon: Pokemon, seen: Seen, slot: int) -> tuple[int, float]:
    """Return one of the moves that a foe may have, and how likely that is."""
    if mon.now.transformed:
        return (mon.moves[slot], 1.0) if slot < 4 else (0, 0.0)
    return seen.belief.moves[slot], float(seen.belief.move_odds[slot])


@routine
def is_usable(mon: Pokemon, move: int) -> bool:
    now, slot = mon.now, slot_of(mon, move)
    held = now.encored_move if now.encore else now.rampage_move if now.rampage else now.choice
    repeated = move == now.last_move and move_data(move).cantusetwice
    spent = slot >= 0 and not mon.pp[slot]
    return (not held or held == move) and not (repeated or spent or is_forbidden(mon, move))


@routine
def match_up(w: Workings, mon: Pokemon, foes: PublicSide, own: bool) -> None:
    """Work out a Pokémon's speed, and its damage to each that it may meet."""
    b, number = w.battle, mon.number
    seen = foes.team[0 if own else foe_place(foes, number % 6)]
    w.speeds[number], w.scarf_odds[number] = max(speed_of(b, mon), 1), 0
    for place in range(2 if not own and seen.item == UNKNOWN else 0):
        if seen.belief.item.values[place] == IT.choicescarf:
            w.scarf_odds[number] = seen.belief.item.odds[place]
    for place in range(6):
        w.best[number, place] = w.quickest[number, place] = 0
    for slot in range((4 if own else LIKELY_MOVES) if mon.hp else 0):
        move, odds = (mon.moves[slot], 1.0) if own else foe_move(mon, seen, slot)
        attacks = move != 0 and move_data(move).category != n.STATUS
        weight = (0.5 + odds / 2) * is_usable(mon, move) * (move != M.futuresight)
        quick = attacks and priority_of(b, mon, move) > 0
        if move in (M.fakeout, M.firstimpression) and mon.now.actions:
            weight = 0.0
        for place in range(6):
            target = b.pokemon[6 * (1 - mon.side) + place]
            damage = most_damage(b, mon, target, move) if attacks and target.hp else 0.0
            w.damage[number, place, slot] = damage
            w.best[number, place] = max(w.best[number, place], weight * damage)
            if quick:
                w.quickest[number, place] = max(w.quickest[number, place], weight * damage)


@routine
def outspeeds(w: Workings, mon: Pokemon, other: Pokemon) -> float:
    lead = w.speeds[mon.number] - w.speeds[other.number]
    return 0.5 if lead == 0 else 1.0 * ((lead > 0) != (w.battle.trick_room > 0))


@routine
def hp_in_play(b: Battle, mon: Pokemon) -> int:
    """Return the HP that a Pokémon has, or would have once it had come in."""
    if mon.number % 6 == 0:
        return mon.hp
    return mon.hp - hazard_damage(b, mon, n.ROCKS) - hazard_damage(b, mon, n.SPIKES)


@routine
def duel(w: Workings, mon: Pokemon, other: Pokemon, hp: float) -> float:
    """Return 1 if `mon` would win an exchange of best attacks from `hp`, -1 if it would lose."""
    deals = MEAN_ROLL * w.best[mon.number, other.number % 6]
    takes = MEAN_ROLL * w.best[other.number, mon.number % 6]
    needed = min(math.ceil(other.hp / max(deals, 1.0)), 8)
    survived = min(math.ceil(hp / max(takes, 1.0)), 8)
    if needed == survived:
        return 0.0 if needed == 8 else 2 * outspeeds(w, mon, other) - 1
    return 1.0 if needed < survived else -1.0
