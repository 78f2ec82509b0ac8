"""An agent's search where there is chance, hidden information or a simultaneous move.

Each simulation draws the hidden information and the dice, plays one candidate move against the
network's own choice for the opponent, and lets the network play both seats a little further. The
critic judges where that ends. All candidates meet the same draws, and the worse half is dropped
after each round, as in Gumbel AlphaZero's sequential halving (Danihelka et al., 2022). So the
choice is a sample from the prior times exp(value / `TEMPERATURE`).
"""

from dataclasses import dataclass

import numpy as np

from sparring.core import seeds
from sparring.core.game import DEFAULT_VIEW, RUNNING, Table
from sparring.core.player import Turn
from sparring.players.search.guide import Found, Guide, advance

ROUNDS = ((8, 4, 2), (4, 2), (2,), (1,))  # Their candidates: the first that the simulations allow.
DEPTH = 2  # The seat's own decisions in a simulation.
TEMPERATURE = 0.02  # In units of return: a win is worth 2 more than a loss.
_FLOOR = 1e-4  # Of the prior, so that a move which the network overlooks can still be chosen.
_AT_ONCE = 2048  # Simulations.


@dataclass
class _Candidates:
    """The moves that are still in question in one match."""

    key: int
    actions: np.ndarray
    biases: np.ndarray  # The prior's logarithm, plus Gumbel noise.
    totals: np.ndarray  # Of the values in `worlds` draws.
    worlds: int = 0

    @property
    def scores(self) -> np.ndarray:
        return self.biases + self.totals / max(self.worlds, 1) / TEMPERATURE

    def keep(self, most: int) -> None:
        kept = np.argsort(-self.scores)[:most]
        self.actions, self.biases, self.totals = (
            self.actions[kept],
            self.biases[kept],
            self.totals[kept],
        )


class RolloutSearch:
    def __init__(self, guide: Guide, simulations: int) -> None:
        self.guide, self.model, self.simulations = guide, guide.model, simulations
        self.rounds = next(rounds for rounds in ROUNDS if len(rounds) * rounds[0] <= simulations)

    def run(self, turn: Turn) -> Found:
        agent, legal = self.guide.agent, turn.legal
        network = agent.networks[turn.space]
        priors, outputs, _ = agent.policy(network, turn.observations, legal, turn.memory[:, :0])
        known = self.model.knowledge(turn.table, turn.seat, turn.slots)
        actions, values = self.choose(turn.seat, known, priors, legal, turn.keys)
        own = agent.values(network, outputs, legal) / (agent.reward_scale(network) or 1)
        policies = (actions[:, None] == np.arange(legal.shape[1])).astype(np.float32)
        return Found(actions, policies, np.where(np.isnan(values), own, values), legal)

    def choose(
        self, seat: int, known: np.ndarray, priors: np.ndarray, legal: np.ndarray, keys: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return an action for each row of the model's knowledge, and its value: NaN if forced."""
        matches = []
        for prior, mask, key in zip(priors, legal, keys.tolist(), strict=True):
            actions = np.flatnonzero(mask)
            noise = -np.log(-np.log(seeds.uniforms(seeds.keys(key, actions), 0) + 1e-300))
            biases = np.log(prior[actions] + _FLOOR) + noise
            matches.append(_Candidates(key, actions, biases, np.zeros(len(actions))))
        open_ = [row for row, match in enumerate(matches) if len(match.actions) > 1]
        for most in self.rounds if open_ else ():
            worlds = []  # The row and the key of each.
            for row in open_:
                (match := matches[row]).keep(most)
                count = self.simulations // len(self.rounds) // len(match.actions)
                numbers = legal.shape[1] + match.worlds + np.arange(count)
                worlds += [(row, key) for key in seeds.keys(match.key, numbers)]
                match.worlds += count
            for first in range(0, len(worlds), _AT_ONCE // most):
                rows, drawn = map(
                    np.array, zip(*worlds[first : first + _AT_ONCE // most], strict=True)
                )
                tried = [matches[row].actions for row in rows]
                for row, values in zip(
                    rows, self._simulate(seat, known[rows], tried, drawn), strict=True
                ):
                    matches[row].totals += values
        for match in matches:
            match.keep(1)
        means = [match.totals[0] / match.worlds if match.worlds else np.nan for match in matches]
        return np.array([match.actions[0] for match in matches]), np.array(means)

    def _simulate(
        self, seat: int, known: np.ndarray, actions: list[np.ndarray], worlds: np.ndarray
    ) -> list[np.ndarray]:
        """Return for each world the values of its actions."""
        counts = np.array([len(own) for own in actions])
        keys, starts = worlds.repeat(counts), counts.cumsum() - counts
        table = self.model.determinise(seat, known.repeat(counts, axis=0), keys)
        earned, slots = table.returns[:, seat].copy(), np.arange(len(keys))
        for other in {*range(table.game.seats)} - {seat}:
            if (pending := table.legal(other, DEFAULT_VIEW, starts).any(axis=1)).any():
                # Its move is the same whatever the seat's is.
                replies = self._ask(table, other, starts[pending], keys, 0)[0]
                alike = slots[pending.repeat(counts)]
                table.act(other, DEFAULT_VIEW, alike, replies.repeat(counts[pending], axis=0))
        table.waiting[:, seat] = False
        table.act(seat, DEFAULT_VIEW, slots, np.concatenate(actions)[:, None])
        values = self._play_on(table, seat, keys) - earned
        table.close()
        return np.split(values, starts[1:])

    def _play_on(self, table: Table, seat: int, keys: np.ndarray) -> np.ndarray:
        """Play until the seat's decision number `DEPTH`, and return the estimates of its return."""
        decisions, live = np.zeros(len(keys), np.int64), np.ones(len(keys), np.bool_)
        estimates, step = np.zeros(len(keys)), 0
        # The opponent's critic knows what was drawn for it, and a win for it is a loss.
        opposed = bool(table.game.winnable) and table.game.zero_sum is not False
        critics = [
            s == seat or (opposed and s in self.guide.networks) for s in range(table.game.seats)
        ]
        while live.any():
            advance(table)
            step += 1
            live &= table.status == RUNNING
            waiting = table.waiting & live[:, None]
            decisions += waiting[:, seat]
            ends = live & (decisions == DEPTH)
            judges = waiting & critics
            for each in range(table.game.seats):
                if not len(rows := np.flatnonzero(waiting[:, each])):
                    continue
                chosen, values = self._ask(table, each, rows, keys, 2 * step + each)
                shares = ends[rows] * judges[rows, each] / judges[rows].sum(axis=1).clip(1)
                estimates[rows] += (1 if each == seat else -1) * shares * values
                goes_on = ~ends[rows]
                table.waiting[rows[goes_on], each] = False
                table.act(each, DEFAULT_VIEW, rows[goes_on], chosen[goes_on])
            live &= ~ends
        return np.asarray(estimates + table.returns[:, seat])

    def _ask(
        self, table: Table, seat: int, slots: np.ndarray, keys: np.ndarray, draw: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.guide.play(table, seat, slots, keys[slots] ^ np.uint64(seeds.derive(draw)))
