"""EvoMan as a `Game`: the player in seat 0 and, when it is controlled, the enemy in seat 1."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sparring.core.game import DEFAULT_VIEW, Deals, Game, Space, Table
from sparring.games.evoman import batch, describe, views
from sparring.games.evoman.options import Options, new_fights
from sparring.games.evoman.rules.state import ENEMIES
from sparring.games.evoman.views import ENEMY, PLAYER, SPACES
from sparring.support.errors import InputError, unknown
from sparring.support.names import Name

if TYPE_CHECKING:
    from sparring.games.evoman.film import FightFilm

_BIT = np.array([0, 1])  # What a part of an action means in the course's view.
# By enemy number, the combinations that use only moves which that enemy has.
_LEGAL_MOVES = np.array(
    [views.MOVE_COMBINATIONS >> len(enemy.moves) == 0 for enemy in ENEMIES.values()]
)
# With less entropy at the start, a policy soon settles for trading hits with the enemy.
_EXPLORING = {"entropy": 0.1, "entropy_left": 0.02}
_GENERALIST = {**_EXPLORING, "hidden": (128, 128), "discount": 0.99}
_GENERALIST |= {"slots": 1024, "minibatch": 1024, "learning_rate": 0.002}


class EvoMan(Game):
    """Fights against one enemy, or against several in turn."""

    compiled = winnable = True
    views = views.VIEWS
    stats = batch.STATS
    facts = describe.FACTS
    rules = describe.RULES

    def __init__(self, enemies: tuple[int, ...], options: Options) -> None:
        self.enemies, self.options = enemies, options
        self.seats = 2 if options.enemy_mode == "controlled" else 1
        variant = "all" if enemies == tuple(ENEMIES) else "+".join(map(str, enemies))
        self.name = str(Name("evoman", variant, options.changed()))
        # The enemy's name, if every fight is against the same scripted one.
        self.only_enemy = ENEMIES[enemies[0]].name if len(enemies) == self.seats == 1 else None

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        if view not in self.views:
            raise unknown("EvoMan view", view, self.views)
        if seat not in range(self.seats):
            raise InputError(
                f"{self.name} has no seat {seat}. Seat 0 is the player; "
                f"with enemy_mode=controlled, seat 1 is the enemy."
            )
        return SPACES[seat, view]

    def open(self, slots: int) -> "EvoManTable":
        return EvoManTable(self, slots)

    def worst_return(self, seat: int) -> float:
        options, sign = self.options, 1 if seat == PLAYER else -1
        parts = (100 * options.enemy_weight, -100 * options.player_weight, options.win_reward)
        return float(sum(min(0, sign * part) for part in parts))

    def defaults(self, algo: str) -> Mapping[str, Any]:
        # Rewards are life points, up to 100 a fight.
        own: dict[str, Any] = {"steps": 3_000_000, "reward_scale": 0.1, "discount": 0.98}
        if algo in ("ppo", "a2c", "vtrace"):
            own |= {"learning_rate": 0.003, "lam": 0.9}
        if algo in ("ppo", "vtrace"):
            own |= {"epochs": 1, "minibatch": 512}
        if algo == "ppo":
            own |= {"slots": 512, "rollout": 16}
        if algo == "a2c":
            own |= {**_EXPLORING, "slots": 256, "learning_rate": 0.006, "steps": 5_000_000}
        if algo == "ppo" and len(set(self.enemies)) > 1:
            own |= {**_GENERALIST, "steps": 4_000_000 * len(set(self.enemies))}
        return {**own, "steps": 1_000_000} if algo == "dqn" else own


class EvoManTable(Table):
    """A batch of fights. The two seats never wait together: each has its half of a frame."""

    def __init__(self, game: EvoMan, slots: int) -> None:
        super().__init__(game, slots)
        self.matches = np.zeros(slots, batch.MATCH)
        self.fights = self.matches["fight"]
        self._films: list[FightFilm] = []
        self._openings = np.zeros(len(game.enemies), batch.MATCH)
        self._openings["fight"] = new_fights(game.enemies, game.options)
        options = game.options
        self._weights = (options.player_weight, options.enemy_weight, options.win_reward)

    def start(self, deals: Deals) -> None:
        batch.start(
            self.matches, self._openings, deals.slots, deals.numbers, deals.seeds, deals.views
        )
        self.advance()

    def observe(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        if view != DEFAULT_VIEW:
            return self.matches["seats"]["sensors"][slots, seat]
        features = np.empty((len(slots), *SPACES[seat, view].shape), np.float32)
        batch.observe(self.matches, seat, slots, features)
        views.scale_features(features, views.SCALES)
        return features

    def legal(self, seat: int, view: str, slots: np.ndarray) -> np.ndarray:
        if seat == ENEMY and view == DEFAULT_VIEW:
            return _LEGAL_MOVES[self.fights["number"][slots] - 1]
        return np.ones((len(slots), SPACES[seat, view].choices), np.bool_)

    def act(self, seat: int, view: str, slots: np.ndarray, actions: np.ndarray) -> None:
        combinations = views.COMBINATIONS if seat == PLAYER else views.MOVE_COMBINATIONS
        meanings = combinations if view == DEFAULT_VIEW else _BIT
        batch.act(self.matches, seat, slots, actions, meanings)

    def advance(self) -> None:
        for film in self._films:
            film.look_ahead()
        results = (self.status, self.waiting, self.returns, self.outcomes, self.stats)
        batch.advance(self.matches, *self._weights, *results)

    def text(self, seat: int, slot: int) -> str:
        return describe.text(self.fights[slot], seat)

    def action_names(self, seat: int, slot: int) -> tuple[str, ...]:
        names = super().action_names(seat, slot)
        if seat == PLAYER:
            return names
        moves = ENEMIES[int(self.fights["number"][slot])].moves
        own = tuple(views.combination_name(bits, moves) for bits in range(2 ** len(moves)))
        return own + names[len(own) :]

    def facts(self, seat: int, slots: np.ndarray) -> np.ndarray:
        return describe.facts(self.fights[slots])

    def picture(self, slot: int) -> np.ndarray:
        from sparring.games.evoman.picture.scene import draw

        return draw(self.fights[slot])

    def film(self, slot: int) -> "FightFilm":
        from sparring.games.evoman.film import FightFilm

        self._films.append(FightFilm(self, slot))
        return self._films[-1]

    def save(self) -> dict[str, np.ndarray]:
        return {"matches": self.matches.view(np.uint8).copy()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        if state["matches"].shape != (self.matches.nbytes,):
            raise InputError(
                f"The saved fights do not fit {len(self.matches)} slots of this version of "
                f"{self.game.name}. Go on with the version and the settings that saved them."
            )
        self.matches.view(np.uint8)[:] = state["matches"]
