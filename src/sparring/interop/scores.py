"""What a finished match is worth to a language model's trainer."""

import math

import numpy as np

from sparring.core.game import Game
from sparring.evaluation.schedules import Pairing
from sparring.support.errors import InputError, unknown

# What `margin` means, by the facts that a game has, and whether seat 1 sees them reversed.
_MARGINS = {
    ("team_hp", "opponent_team_hp"): False,
    ("own_total", "opponent_total"): False,
    ("player_life", "enemy_life"): True,
}
# The worst margin, by the fact that it is taken of.
_WORST_MARGINS = {"team_hp": -6.0, "player_life": -100.0}


class Score:
    """What a match is worth: `win`, `return`, `margin`, a fact, or one fact minus another."""

    def __init__(self, text: str, game: Game) -> None:
        self.kind, self._flips, facts = text.strip().lower(), False, list(game.facts)
        terms = [term.strip() for term in self.kind.split("-", 1)]
        if self.kind == "margin":
            pair = next((pair for pair in _MARGINS if set(pair) <= set(facts)), None)
            if pair is None:
                raise InputError(f"{game.name} has no margin. Score by return, or by FACT-FACT.")
            terms, self._flips = list(pair), _MARGINS[pair]
        self.graded, self.needs_facts = self.kind != "win", self.kind not in ("win", "return")
        lower = [fact.lower() for fact in facts]
        for term in terms if self.needs_facts else ():
            if term not in lower:
                raise unknown("score", term, ["win", "margin", "return", *facts])
        self._columns = [lower.index(term) for term in terms if self.needs_facts]

    def of(self, outcome: int, earned: float, facts: np.ndarray, seat: int) -> float:
        if not self.needs_facts:
            return earned if self.graded else float(outcome > 0)
        own, *other = facts[self._columns].tolist()
        return (own - sum(other)) * (-1 if self._flips and seat else 1)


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
