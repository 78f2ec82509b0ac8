"""Observations and a game for the embedding network. Nothing here imports torch."""

import math

import numpy as np

import sparring


def space_of(field, pokemon, bag, move):
    blocks = (
        ("field", (field,)),
        ("pokemon", (12, pokemon)),
        ("pokemon_tokens", (12, bag)),
        ("pokemon_weights", (12, bag)),
        ("moves", (14, move)),
        ("move_tokens", (14,)),
    )
    return sparring.Space("tokens/1", (sum(math.prod(s) for _, s in blocks),), (14,), blocks)


SPACE = space_of(field=11, pokemon=7, bag=3, move=5)


def observations(space, count, random):
    """Return random observations, where a third of the Pokémon and some tokens have no weight."""
    blocks = {name: random.random((count, *shape)) for name, shape in space.blocks}
    for name in ("pokemon_tokens", "move_tokens"):
        blocks[name] = np.floor(blocks[name] * 1536) / 2048
    weights = blocks["pokemon_weights"]
    weights *= (random.random(weights.shape) < 0.75) & (random.random((count, 12, 1)) < 2 / 3)
    return np.hstack([block.reshape(count, -1) for block in blocks.values()], dtype=np.float32)


class Tokens(sparring.Game):
    """One decision: pick the move or the Pokémon whose token is 7. No other feature tells."""

    name, seats = "tokens", 1

    @staticmethod
    def deal(seeds):
        """Return the observations and the right actions."""
        count, right = len(seeds), (seeds % 14).astype(np.int64)
        tokens = np.where(np.arange(14) == right[:, None], 7, 8) / 2048
        blocks = {name: np.zeros((count, *shape)) for name, shape in SPACE.blocks}
        blocks["move_tokens"][:, :8] = tokens[:, :8]
        blocks["pokemon_tokens"][:, :6, 1] = tokens[:, 8:]
        blocks["pokemon_weights"][:, :6, 1] = 1
        flat = [block.reshape(count, -1) for block in blocks.values()]
        return np.hstack(flat, dtype=np.float32), right

    def space(self, seat, view="default"):
        return SPACE

    def open(self, slots):
        return TokensTable(self, slots)

    def defaults(self, algo):
        network = {"network": "embedding", "hidden": (16, 32), "learning_rate": 0.005}
        return network | {"slots": 64, "rollout": 16, "minibatch": 256, "evaluate_matches": 0}


class TokensTable(sparring.Table):
    def __init__(self, game, slots):
        super().__init__(game, slots)
        self.right, self.said = np.zeros((2, slots), np.int64)

    def start(self, deals):
        self.right[deals.slots] = deals.seeds % 14
        self.waiting[deals.slots] = True

    def observe(self, seat, view, slots):
        return Tokens.deal(self.right[slots])[0]

    def act(self, seat, view, slots, actions):
        self.said[slots] = actions[:, 0]

    def advance(self):
        ended = (self.status == sparring.RUNNING) & ~self.waiting[:, 0]
        self.outcomes[ended, 0] = np.where(self.said[ended] == self.right[ended], 1, -1)
        self.returns[ended] += self.outcomes[ended]
        self.status[ended] = sparring.OVER

    def save(self):
        return {"right": self.right.copy()}

    def restore(self, state):
        self.right[:] = state["right"]
