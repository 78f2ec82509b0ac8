"""The reward for a match that a client has finished."""

import math

from sparring.evaluation.schedules import Pairing
from sparring.interop.atropos.matches import Score
from sparring.support.errors import InputError

# The worst margin, by the fact that it is taken of.
_WORST_MARGINS = {"team_hp": -6.0, "player_life": -100.0}


def forfeit_scores(pairing: Pairing, score: Score, given: float | None) -> dict[int, float]:
    """Return what a forfeit scores in each seat.

    Under a graded score that is less than any finished match, or giving up would limit a loss.
    The trainer makes the groups, so it cannot be taken from the rest of one.
    """
    game = pairing.game
    if given is not None and not math.isfinite(given):
        raise InputError(f"--forfeit-score is {given}; give a number such as -10.")
    if given is not None or not score.graded:
        return dict.fromkeys(pairing.seats, given or 0.0)
    margin = next((least for fact, least in _WORST_MARGINS.items() if fact in game.facts), None)
    scores = {}
    for seat in pairing.seats:
        worst = {"return": game.worst_return(seat), "margin": margin}.get(score.kind)
        if worst is None:
            raise InputError(
                f"{game.name} does not state its worst {score.kind}. Give a --forfeit-score below "
                f"that of any finished match, so that giving up never pays."
            )
        scores[seat] = worst - 1
    return scores
