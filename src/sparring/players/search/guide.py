"""What an agent's searches share: the network's view of imagined matches, and their result."""

from typing import NamedTuple

import numpy as np

from sparring.core.abilities import forward_model
from sparring.core.game import DEFAULT_VIEW, Game, Table
from sparring.networks import sampling
from sparring.players.agent import Agent
from sparring.support.errors import InputError

MOST = 100_000  # Simulations.


class Found(NamedTuple):
    actions: np.ndarray  # int64 [n]
    policies: np.ndarray  # float32 [n, choices]: the prior, improved by the search.
    values: np.ndarray  # [n]: the return that is still to come, in the game's units.
    viable: np.ndarray  # bool [n, choices]: the legal moves that are not proven worse than another.


class Guide:
    """An agent that fits a forward model. A seat that it has no network for moves at random."""

    def __init__(self, agent: Agent, game: Game) -> None:
        self.agent, self.model = agent, forward_model(game)
        modelled = getattr(self.model, "game", game)  # It may be another engine of the game.
        spaces = [modelled.space(seat) for seat in range(game.seats)]
        self.networks = {s: agent.networks[x] for s, x in enumerate(spaces) if x in agent.networks}
        networks = self.networks.values()
        faults = {
            "no network for the forward model's features": not networks,
            "no critic": not all(map(agent.reward_scale, networks)),
            "a network with memory": any(network.memory_size for network in networks),
            "actions of several parts": any(len(space.actions) > 1 for space in spaces),
            "restricted actions": bool(agent.allowed),
        }
        if fault := next(filter(faults.get, faults), None):
            raise InputError(
                f"A search of {game.name} cannot use {agent.name}, which has {fault}. Change "
                f"that, or do without search."
            )

    def scale(self, seat: int) -> float:
        """Return what makes the seat's returns about 1 in size."""
        return self.agent.reward_scale(self.networks[seat]) or 1.0

    def outputs(self, table: Table, seat: int, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the legal mask, and the network's logits followed by its value."""
        network, legal = self.networks[seat], table.legal(seat, DEFAULT_VIEW, slots)
        seen = table.observe(seat, DEFAULT_VIEW, slots)
        outputs = network.infer(seen, seen[:, :0])[0]
        outputs[:, legal.shape[1]] = self.agent.values(network, outputs, legal)
        return legal, outputs

    def play(
        self, table: Table, seat: int, slots: np.ndarray, keys: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the agent's actions, and its values in the game's units."""
        network, legal = self.networks.get(seat), table.legal(seat, DEFAULT_VIEW, slots)
        if network is None:
            sizes = legal.shape[1:]
            drawn = sampling.sample(sampling.uniform_policy(legal, sizes), np.array(sizes), keys)
            return drawn[0], np.zeros(len(slots))
        seen = table.observe(seat, DEFAULT_VIEW, slots)
        probabilities, outputs, _ = self.agent.policy(network, seen, legal, seen[:, :0])
        actions = sampling.sample(probabilities, network.sizes, keys)[0]
        return actions, self.agent.values(network, outputs, legal) / self.scale(seat)


def advance(table: Table) -> None:
    table.advance()
    raise_failures(table)


def raise_failures(table: Table) -> None:
    """If an imagined match has failed, so does the decision that it was to inform."""
    for reason in table.errors.values():
        raise RuntimeError(f"a match that its search imagined failed: {reason}")
