"""Any game as a PettingZoo environment, AEC or parallel."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from sparring.core.game import Game, Space
from sparring.evaluation.schedules import Pairing
from sparring.interop import external
from sparring.registry import GameLike, make_game
from sparring.support.errors import InputError, require

if TYPE_CHECKING:
    import pettingzoo
else:
    pettingzoo = require("pettingzoo", "pettingzoo")


def to_pettingzoo(game: GameLike, *, parallel: bool = False, render_mode: str | None = None) -> Any:
    """Return a game as an AEC environment, or a parallel one. Seat n is `player_n`.

    An observation is a dictionary of an agent's `observation` and `action_mask`; the mask is empty
    for a seat that is not to act. An illegal action raises, and changes nothing. After
    `reset(seed=S)`, the deals are those of an evaluation with that seed and a fixed seat.
    """
    return (ParallelExport if parallel else AECExport)(make_game(game), render_mode)


class _Export:
    def __init__(self, game: Game, render_mode: str | None) -> None:
        self.metadata = {"name": game.name, "render_modes": ["ansi"], "is_parallelizable": False}
        self.render_mode = external.check_render_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(game.seats)]
        self.agents: list[str] = []
        self._seat_of = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        sides = (external.ExternalPlayer(),) * game.seats
        self._matches = external.Matches(Pairing(game, sides, (0,)))
        own = {agent: game.space(seat) for agent, seat in self._seat_of.items()}
        self.observation_spaces: Any = {agent: _with_mask(own[agent]) for agent in own}
        self.action_spaces: Any = {agent: external.action_space(own[agent]) for agent in own}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> dict[str, Any]:
        matches, seat = self._matches, self._seat_of[agent]
        mask = external.as_mask(matches.legal(seat), matches.spaces[seat])
        return {"observation": matches.observation(seat), "action_mask": mask}

    def render(self) -> Any:
        return self._matches.text(min(self._matches.asked, default=0)) if self.render_mode else None

    def close(self) -> None:
        self.agents = []
        self._matches.close()

    def _play(self, actions: Mapping[str, Any]) -> None:
        matches, checked = self._matches, {}
        for agent, action in actions.items():
            seat = self._seat_of[agent]
            checked[seat] = matches.read(seat, action)
            if reason := matches.why_illegal(seat, checked[seat]):
                raise InputError(reason)
        for seat, chosen in checked.items():
            matches.answer(seat, chosen)
        matches.run()

    def _step_results(self) -> tuple[dict[str, Any], ...]:
        """Return the rewards since the last call, and the terminations, truncations and infos."""
        ending, seats = self._matches.ending, self._seat_of.items()
        return (
            {agent: self._matches.reward(seat) for agent, seat in seats},
            dict.fromkeys(self._seat_of, ending is not None and ending.terminated),
            dict.fromkeys(self._seat_of, ending is not None and not ending.terminated),
            {agent: ending.info(seat) if ending else {} for agent, seat in seats},
        )

    def _begin(self, seed: int | None) -> None:
        self.agents = []  # If `begin` raises, no match is under way.
        self._matches.begin(seed)
        self.agents = list(self.possible_agents)

    def _require_match(self) -> None:
        if not self.agents:
            raise ResetNeeded(external.NO_MATCH)


class AECExport(_Export, pettingzoo.AECEnv):
    """Where both seats move at once, seat 0 goes first, and seat 1 is not shown its move."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin(seed)
        self._skip_agent_selection = None
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Any] = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[min(self._matches.asked, default=0)]
        if self._matches.ending:  # Otherwise rewards so far come with the first step's.
            self._update()

    def step(self, action: Any) -> None:
        self._require_match()
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self._play({agent: action})
        self._cumulative_rewards[agent] = 0.0
        self._update()

    def _update(self) -> None:
        self.rewards, self.terminations, self.truncations, self.infos = self._step_results()
        self._accumulate_rewards()
        self.agent_selection = self.agents[min(self._matches.asked, default=0)]


class ParallelExport(_Export, pettingzoo.ParallelEnv):
    """The action of a seat that is not to act is ignored, and may be left out."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        self._begin(seed)
        return self._observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> Any:
        self._require_match()
        if movers := [self.possible_agents[seat] for seat in sorted(self._matches.asked)]:
            self._play({agent: actions.get(agent) for agent in movers})
        if self._matches.ending:
            self.agents = []
        return self._observations(), *self._step_results()

    def _observations(self) -> dict[str, Any]:
        return {agent: self.observe(agent) for agent in self.possible_agents}


def _with_mask(space: Space) -> spaces.Dict:
    parts = [spaces.Box(0, 1, (size,), np.int8) for size in space.actions]
    mask = parts[0] if len(parts) == 1 else spaces.Tuple(parts)
    return spaces.Dict(observation=external.observation_space(space), action_mask=mask)
