"""`AGENT,search=N`: an agent that chooses by a search of N simulations."""

import numpy as np

from sparring.core.abilities import is_deterministic
from sparring.core.arena import Arena
from sparring.core.game import OVER, Game
from sparring.core.player import Choice, Turn
from sparring.core.results import FixedSchedule, Matches
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.scripted import RandomPlayer
from sparring.players.search.guide import Guide
from sparring.players.search.rollouts import RolloutSearch
from sparring.players.search.tree import TreeSearch

_PROBES, _PROBE_STEPS = 16, 500  # Random matches that show how the seats' returns are related.


class SearchPlayer(AgentPlayer):
    """It grows a tree where the game allows that, and else plays out sampled matches."""

    def __init__(self, agent: Agent, game: Game, simulations: int) -> None:
        super().__init__(agent, game)
        self.simulations, self.guide = simulations, Guide(agent, game)
        whole = is_deterministic(self.guide.model) and len(self.guide.networks) == game.seats
        total = _sum_of_returns(game) if whole else None
        self.search: RolloutSearch | TreeSearch
        if total is None:
            self.search = RolloutSearch(self.guide, simulations)
        else:
            self.search = TreeSearch(self.guide, simulations, total)

    def act(self, turn: Turn) -> Choice:
        return Choice(self.search.run(turn).actions[:, None])

    def probabilities(self, turn: Turn) -> None:  # type: ignore[override]
        return None


def _sum_of_returns(game: Game) -> float | None:
    """Return what the seats' returns add up to, as 0 for +1 and -1, or 1 for 1 and 0.

    It is None unless one seat's gain is the other's loss, which lets one critic judge for both.
    """
    if game.seats == 1:
        return 0.0
    numbers = np.arange(_PROBES)
    schedule = FixedSchedule(
        [RandomPlayer()], Matches(numbers, numbers, np.zeros((_PROBES, 2), int))
    )
    with Arena(game, schedule, seed=0, slots=_PROBES, max_steps=_PROBE_STEPS) as arena:
        results = arena.play()
    if not len(returns := results.returns[results.status == OVER]):
        return 0.0
    sums, margins = returns.sum(axis=1), returns[:, 0] - returns[:, 1]
    return float(sums.mean()) if sums.std() <= margins.std() / 2 + 1e-9 else None
