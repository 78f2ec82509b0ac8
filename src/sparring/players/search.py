"""`AGENT,search=N`: the agent tries its moves in matches drawn from what its seat knows.

Each simulation draws the hidden information and the dice, plays one candidate move against the
network's own choice for the opponent, and lets the network play both seats a little further. The
critic judges where that ends. All candidates meet the same draws, and the worse half is dropped
after each round, as in Gumbel AlphaZero's sequential halving (Danihelka et al., 2022). So the
choice is a sample from the prior times exp(value / `TEMPERATURE`).
"""

import numpy as np

from sparring.core import seeds
from sparring.core.abilities import forward_model
from sparring.core.game import DEFAULT_VIEW, RUNNING, Game, Table
from sparring.core.player import Choice, Turn
from sparring.networks import sampling
from sparring.players.agent import Agent, AgentPlayer
from sparring.support.errors import InputError

FEWEST, MOST = 24, 100_000  # Simulations.
CANDIDATES = (8, 4, 2)  # In each round.
DEPTH = 2  # The seat's own decisions in a simulation.
TEMPERATURE = 0.02  # In units of return: a win is worth 2 more than a loss.
_FLOOR = 1e-4  # Of the prior, so that a move which the network overlooks can still be chosen.
_AT_ONCE = 2048  # Simulations.


class SearchPlayer(AgentPlayer):
    def __init__(self, agent: Agent, game: Game, simulations: int) -> None:
        super().__init__(agent, game)
        self.simulations, self.model = simulations, forward_model(game)
        modelled = getattr(self.model, "game", game)  # It may be another engine of the game.
        spaces = [modelled.space(seat) for seat in range(game.seats)]
        networks = [agent.networks.get(space) for space in spaces]
        scales = [network and agent.reward_scale(network) for network in networks]
        plain = not self.memory_size and all(len(space.actions) == 1 for space in spaces)
        if not (all(scales) and plain and not agent.allowed):
            raise InputError(
                f"{agent.name} cannot search in {game.name}. That takes a critic and the forward "
                f"model's features for each seat, with no memory and no restricted or composite "
                f"actions. Leave search= out."
            )

    def act(self, turn: Turn) -> Choice:
        priors = super().probabilities(turn)
        known = self.model.knowledge(turn.table, turn.seat, turn.slots)
        actions = [
            self.choose(turn.seat, known[row : row + 1], priors[row], turn.legal[row], key)
            for row, key in enumerate(turn.keys.tolist())
        ]
        return Choice(np.array(actions, np.int64)[:, None])

    def probabilities(self, turn: Turn) -> None:  # type: ignore[override]
        return None

    def choose(
        self, seat: int, known: np.ndarray, prior: np.ndarray, legal: np.ndarray, key: int
    ) -> int:
        """Return an action, given one row of the forward model's knowledge."""
        actions = np.flatnonzero(legal)
        noise = -np.log(-np.log(seeds.uniforms(seeds.keys(key, actions), 0) + 1e-300))
        scores = biases = np.log(prior[actions] + _FLOOR) + noise
        totals, worlds = np.zeros(len(actions)), 0
        for most in CANDIDATES if len(actions) > 1 else ():
            kept = np.argsort(-scores)[:most]
            actions, biases, totals = actions[kept], biases[kept], totals[kept]
            count = self.simulations // len(CANDIDATES) // len(actions)
            keys = seeds.keys(key, len(legal) + worlds + np.arange(count))
            for part in np.array_split(keys, -(-count * len(actions) // _AT_ONCE)):
                totals += self._simulate(seat, known, actions, part).sum(axis=0)
            worlds += count
            scores = biases + totals / worlds / TEMPERATURE
        return int(actions[scores.argmax()])

    def _simulate(
        self, seat: int, known: np.ndarray, actions: np.ndarray, worlds: np.ndarray
    ) -> np.ndarray:
        """Return the value of each action in each world, [worlds, actions]."""
        keys = worlds.repeat(len(actions))
        table = self.model.determinise(seat, known.repeat(len(keys), axis=0), keys)
        slots = np.arange(len(keys))
        for other in {*range(table.game.seats)} - {seat}:
            firsts = slots[:: len(actions)]
            firsts = firsts[table.legal(other, DEFAULT_VIEW, firsts).any(axis=1)]
            if len(firsts):  # It has a move pending, which is the same whatever the seat's is.
                replies = self._ask(table, other, firsts, keys, 0)[0]
                alike = (firsts[:, None] + np.arange(len(actions))).ravel()
                table.act(other, DEFAULT_VIEW, alike, replies.repeat(len(actions), axis=0))
        table.waiting[:, seat] = False
        table.act(seat, DEFAULT_VIEW, slots, np.tile(actions, len(worlds))[:, None])
        values = self._play_on(table, seat, keys)
        table.close()
        return values.reshape(len(worlds), len(actions))

    def _play_on(self, table: Table, seat: int, keys: np.ndarray) -> np.ndarray:
        """Play until the seat's decision number `DEPTH`, and return the estimates of its return."""
        decisions, live = np.zeros(len(keys), np.int64), np.ones(len(keys), np.bool_)
        estimates, step = np.zeros(len(keys)), 0
        while live.any():
            table.advance()
            step += 1
            live &= table.status == RUNNING
            waiting = table.waiting & live[:, None]
            decisions += waiting[:, seat]
            ends = live & (decisions == DEPTH)
            # The opponent's critic knows what was drawn for it, and a win for it is a loss.
            judges = waiting & (bool(table.game.winnable) | (np.arange(waiting.shape[1]) == seat))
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
        """Return the network's actions and values."""
        network = self.agent.networks[table.game.space(seat)]
        legal = table.legal(seat, DEFAULT_VIEW, slots)
        seen = table.observe(seat, DEFAULT_VIEW, slots)
        memory = np.zeros((len(slots), 0), np.float32)
        probabilities, outputs, _ = self.agent.policy(network, seen, legal, memory)
        own_keys = keys[slots] ^ np.uint64(seeds.derive(draw))
        actions = sampling.sample(probabilities, network.sizes, own_keys)[0]
        return actions, outputs[:, legal.shape[1]] / self.agent.reward_scale(network)
