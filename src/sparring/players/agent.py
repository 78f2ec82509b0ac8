"""A trained agent: a network for each observation space, and the policy on their outputs."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparring.core import seeds
from sparring.core.abilities import FindsViews, ability
from sparring.core.game import DEFAULT_VIEW, Game, Space
from sparring.core.player import NOT_FINITE, Choice, Opinion, Player, Turn
from sparring.games.adapters.spaces import Codec, Features, codec_of, lacks_environment
from sparring.networks import Network, on_device, sampling
from sparring.players import env_observations as env_observations
from sparring.support.errors import InputError, unknown
from sparring.support.files import write_atomically
from sparring.support.trust import stored_in

if TYPE_CHECKING:
    from sparring.players.agent_module import AgentModule

Weights = list[dict[str, np.ndarray]]  # For each of an agent's networks.
_WHICH_SEAT = "has a network for each seat; pass seat=0 or seat=1."


class _Inference(NamedTuple):
    network: Network
    probabilities: np.ndarray  # float32 [n, choices]
    values: np.ndarray  # [n], in scaled rewards
    memory: np.ndarray | None
    single: bool  # Whether one observation was given, and not a batch.
    codec: Codec | None  # Set if the observation was in its environment's format.


class Agent:
    """What `sparring.load` returns. `predict` and the arena share `policy`, so they agree.

    Several threads may call it at once.
    """

    def __init__(
        self,
        networks: Sequence[Network],
        *,
        info: dict[str, Any],
        greedy: bool = False,
        allowed: dict[Space, np.ndarray] | None = None,
        name: str = "agent",
    ) -> None:
        self.networks = {network.space: network for network in networks}
        self.info = info  # How it was made: game, algo, step, seats and so on.
        self.greedy = greedy
        self.allowed = allowed or {}  # The actions that it is restricted to, as masks.
        self.name = name
        # Older agent files lack `Space.environment`. This opens the game to get its spaces.
        self.find_spaces: Callable[[], list[Space]] = list
        self._codecs: dict[Space, Codec | None] = {}
        self._random = np.random.default_rng()

    @property
    def step(self) -> int:
        return int(self.info.get("step", 0))

    def seed(self, seed: int | None) -> None:
        """Make the draws of `predict` repeatable."""
        self._random = np.random.default_rng(seed)

    def predict(
        self,
        observation: Any,
        legal: Any = None,
        memory: ArrayLike | None = None,
        *,
        seat: int | None = None,
    ) -> tuple[Any, np.ndarray | None]:
        """Return an action, and the memory to pass with the match's next observation.

        Takes one observation or a batch. Given an environment's own, it returns that environment's
        action. Pass `memory=None` as a match begins. `seat` is needed only where the agent has a
        network for each seat and their observations look alike.
        """
        key = int(self._random.integers(2**63))
        found = self._infer(observation, legal, memory, seat, key)
        network, probabilities, _, after, single, codec = found
        keys = seeds.keys(key, np.arange(len(probabilities)))
        actions = sampling.sample(probabilities, network.sizes, keys)[0]
        after = after[0] if single and after is not None else after
        if codec:
            return env_observations.to_actions(codec, actions, single), after
        if len(network.sizes) == 1:
            return int(actions[0, 0]) if single else actions[:, 0], after
        return actions[0] if single else actions, after

    def probabilities(
        self,
        observation: Any,
        legal: Any = None,
        memory: ArrayLike | None = None,
        *,
        seat: int | None = None,
    ) -> np.ndarray:
        """Return the probability of each action; for composite actions, of each part's choices."""
        found = self._infer(observation, legal, memory, seat)
        exact = found.probabilities.astype(np.float64)  # NumPy's `choice` checks sums in float64.
        for part in sampling.parts(found.network.space.actions):
            exact[:, part] /= exact[:, part].sum(axis=1, keepdims=True)
        return exact[0] if found.single else exact

    def value(
        self,
        observation: Any,
        legal: Any = None,
        memory: ArrayLike | None = None,
        *,
        seat: int | None = None,
    ) -> float | np.ndarray:
        """Return the critic's estimate for one observation, or for each in a batch.

        It is of the discounted return, with any shaped reward, in the game's own units.
        """
        found = self._infer(observation, legal, memory, seat)
        if (scale := self.reward_scale(found.network)) is None:
            raise InputError(f"{self.name}'s learner kept its critics apart, so it has no values.")
        values = found.values / scale
        return float(values[0]) if found.single else values

    def module(self, seat: int | None = None, *, features: str | None = None) -> "AgentModule":
        """Return a copy as a torch module: (observations, legal) -> (probabilities, values).

        An agent may have several networks. By default this is the one that it prefers in its
        first seat. `features` names another by what it reads, as in "pokemon/1".
        """
        from sparring.players.agent_module import AgentModule

        networks = self._networks_of(seat)
        if features is not None:
            known = [network.space.features for network in networks]
            if features not in known:
                raise unknown("features", features, known)
            networks = [network for network in networks if network.space.features == features]
        first = self._networks_of(min(map(int, self.info.get("seats", {})), default=None))
        return AgentModule(self, ([n for n in networks if n in first] or networks)[-1])

    def move_to(self, device: str) -> None:
        """Let its networks compute on a torch device."""
        self.networks = {space: on_device(own, device) for space, own in self.networks.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        from sparring.players.agent_file import to_bytes  # That module imports this one.

        write_atomically(Path(path), to_bytes(self))

    def tensors(self) -> Weights:
        """Return a copy of the weights, for `load`."""
        return [network.tensors() for network in self.networks.values()]

    def load(self, weights: Weights) -> None:
        for network, tensors in zip(self.networks.values(), weights, strict=True):
            network.load(tensors)

    def restrict(self, space: Space, legal: np.ndarray) -> np.ndarray:
        return legal & self.allowed[space] if self.allowed and space in self.allowed else legal

    def policy(
        self,
        network: Network,
        observations: np.ndarray,
        legal: np.ndarray,
        memory: np.ndarray,
        keys: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return float32 action probabilities, the network's outputs and the next memory.

        For an autoregressive network, each part is conditional on the choices for earlier parts:
        the ones that `sampling.sample` will draw with `keys`, or the greedy ones without keys.
        """
        choose = None
        if network.autoregressive:
            choose = sampling.chooser(legal, network.space.actions, None if self.greedy else keys)
        outputs, after = network.infer(observations, memory, choose)
        if self.greedy:
            return sampling.greedy_policy(outputs, legal, network.space.actions), outputs, after
        return sampling.softmax(outputs, legal, network.sizes)[0], outputs, after

    def values(self, network: Network, outputs: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Return the estimates of the scaled return, given the outputs from `policy`."""
        values = outputs[:, network.space.choices].astype(np.float64)
        # A duelling head's value is the mean over the legal actions, and the agent takes the best.
        for part in sampling.parts(network.space.actions) if self.info.get("duelling") else ():
            advantages, mask = outputs[:, part], legal[:, part]
            values += advantages.max(1, initial=-np.inf, where=mask)
            values -= advantages.mean(1, where=mask)
        return values

    def reward_scale(self, network: Network) -> float | None:
        """Return what training multiplied rewards by: None without a critic, and 1 if unknown."""
        scales = self.info.get("reward_scales")
        return scales[list(self.networks).index(network.space)] if scales else 1.0

    def _translated(
        self, networks: list[Network], observation: Any, legal: Any
    ) -> tuple[list[Network], Any, Any, Codec | None]:
        """Convert an environment's observation, and narrow `networks` to the one that it fits.

        Features pass through unchanged, with no codec.
        """
        codecs = [self._codec(network.space, observation) for network in networks]
        if not all(codec and env_observations.is_raw(codec, observation) for codec in codecs):
            return networks, observation, legal, None
        read, reason = [], None
        for network, codec in zip(networks, codecs, strict=True):
            assert codec
            try:
                seen, mask = env_observations.to_features(codec, observation, legal)
                read.append(([network], seen, mask, codec))
            except (ValueError, TypeError, LookupError) as error:
                reason = reason or f"{codec.observations}, and this is neither ({error})"
        if not read:
            raise InputError(
                f"{self.name} takes observations of shape {networks[0].space.shape}, or its "
                f"environment's own in {reason}."
            )
        if len(read) > 1:
            raise InputError(f"{self.name} {_WHICH_SEAT}")
        return read[0]

    def _codec(self, space: Space, observation: Any) -> Codec | None:
        if space in self._codecs:
            return self._codecs[space]
        if lacks_environment(space):
            # Opening the game is slow, so skip it when the input can only be features.
            shape = observation.shape if isinstance(observation, np.ndarray) else None
            shape = (len(observation),) if isinstance(observation, list) else shape
            cube = len(space.shape) == 3 and len(set(space.shape)) == 1
            plain = shape and _shapes(space) & {shape, shape[1:]} and not cube
            if plain or isinstance(observation, Features):
                return None
            space = next((found for found in self.find_spaces() if found == space), space)
        return self._codecs.setdefault(space, codec_of(space))

    def _networks_of(self, seat: int | None) -> list[Network]:
        networks, seats = list(self.networks.values()), self.info.get("seats", {})
        if seat is None:
            return networks
        if str(seat) not in seats:
            raise InputError(f"{self.name} does not play seat {seat}; give {' or '.join(seats)}.")
        # A network that no seat names is for other features, in any seat.
        others = {*seats.values()} - {seats[str(seat)]}
        return [network for number, network in enumerate(networks) if number not in others]

    def _infer(
        self, observation: Any, legal: Any, memory: Any, seat: int | None, key: int | None = None
    ) -> _Inference:
        networks = self._networks_of(seat)
        networks, observation, legal, codec = self._translated(networks, observation, legal)
        seen = _numbers("observation", observation)
        if isinstance(legal, tuple) and legal and np.ndim(legal[0]):  # A mask for each part.
            legal = np.concatenate(legal, axis=-1)
        given = None if legal is None else _numbers("legal", legal) != 0
        network = self._network_for(networks, seen, given)
        space, single = network.space, seen.shape in _shapes(network.space)
        seen = seen.reshape(-1, space.size)
        mask = np.ones((len(seen), space.choices), np.bool_)
        if given is not None:
            mask = _rows("legal", given, mask.shape)
        mask = self.restrict(space, mask)
        if not space.playable(mask).all():
            raise InputError(f"The mask leaves {self.name} no legal action; allow at least one.")
        before = np.zeros((len(seen), network.memory_size), np.float32)
        if memory is not None and network.memory_size:
            before = _rows("memory", _numbers("memory", memory), before.shape)
        keys = None if key is None else seeds.keys(key, np.arange(len(seen)))
        probabilities, outputs, after = self.policy(network, seen, mask, before, keys)
        if not np.isfinite(outputs).all():
            raise InputError(f"{self.name} cannot act: {NOT_FINITE}.")
        values = self.values(network, outputs, mask)
        return _Inference(network, probabilities, values, after, single, codec)

    def _network_for(self, networks: list[Network], seen: np.ndarray, legal: Any) -> Network:
        fitting = [n for n in networks if _shapes(n.space) & {seen.shape, seen.shape[1:]}]
        if not fitting:
            raise InputError(
                f"{self.name} takes observations of shape {networks[0].space.shape}, but this has "
                f"shape {seen.shape}. sparring.to_gymnasium({self.info.get('game')!r}) gives the "
                f"ones that it was trained on."
            )
        if len(fitting) > 1 and legal is not None:
            fitting = [n for n in fitting if legal.shape[-1:] == (n.space.choices,)] or fitting
        if len(fitting) > 1:
            raise InputError(f"{self.name} {_WHICH_SEAT}")
        return fitting[0]


class AgentPlayer(Player):
    """An agent as a player. It picks the game's view whose features it was trained on."""

    def __init__(self, agent: Agent, game: Game | None = None) -> None:
        self.agent, self.name = agent, agent.name
        self.view = _view_for(agent, game) if game else DEFAULT_VIEW
        self.memory_size = max(network.memory_size for network in agent.networks.values())
        self.exploration = 0.0  # Epsilon, as in epsilon-greedy. Only training sets it.

    def check(self, game: Game, seat: int) -> None:
        if (space := game.space(seat, self.view)) not in self.agent.networks:
            own = " and ".join(map(str, self.agent.networks))
            raise InputError(
                f"{self.name} does not fit seat {seat} of {game.name}: it was trained on {own}, "
                f"and this seat has {space}. Play it on {self.agent.info.get('game')} in seat "
                f"{' or '.join(self.agent.info.get('seats', {}))}, or train an agent for this one."
            )

    def act(self, turn: Turn) -> Choice:
        network = self.agent.networks[turn.space]
        turn.legal = self.agent.restrict(turn.space, turn.legal)
        probabilities, outputs, memory = self.agent.policy(
            network, turn.observations, turn.legal, turn.memory, turn.keys
        )
        if self.exploration:
            probabilities *= 1 - self.exploration
            uniform = sampling.uniform_policy(turn.legal, turn.space.actions)
            probabilities += self.exploration * uniform
        actions, log_probs = sampling.sample(probabilities, network.sizes, turn.keys)
        if actions.min() < 0 or self.exploration:  # Exploration would hide a NaN output.
            for row in np.flatnonzero(~np.isfinite(outputs).all(axis=1)).tolist():
                turn.fail(row, NOT_FINITE)
        return Choice(actions, memory, log_probs, outputs[:, turn.legal.shape[1]].copy())

    def restrict_legal(self, space: Space, legal: np.ndarray) -> np.ndarray:
        return self.agent.restrict(space, legal)

    def probabilities(self, turn: Turn) -> np.ndarray:
        network = self.agent.networks[turn.space]
        legal = self.agent.restrict(turn.space, turn.legal)
        return self.agent.policy(network, turn.observations, legal, turn.memory)[0]

    def opinion(self, turn: Turn) -> Opinion:
        network = self.agent.networks[turn.space]
        legal = self.agent.restrict(turn.space, turn.legal)
        shares, outputs, _ = self.agent.policy(
            network, turn.observations, legal, turn.memory, turn.keys
        )
        scale = self.agent.reward_scale(network) or np.nan
        values = self.agent.values(network, outputs, legal) / scale
        return Opinion(shares, values, "reward_scales" in self.agent.info)


def as_teacher(player: Player, game: Game) -> Player:
    """Return a player whose agents use the default view if they can, as their student must."""
    spaces = {game.space(seat) for seat in range(game.seats)}
    for _, member in player.members():
        if isinstance(member, AgentPlayer) and spaces & member.agent.networks.keys():
            member.view = DEFAULT_VIEW
    return player


def _view_for(agent: Agent, game: Game) -> str:
    """Return the view for the last of an agent's networks that fits the game."""
    finder, seats = ability(game, FindsViews), range(game.seats)
    for space in reversed(agent.networks):
        views = dict.fromkeys((DEFAULT_VIEW, *game.views))
        view = next((x for x in views if any(game.space(s, x) == space for s in seats)), None)
        if finder and not view:
            with stored_in(agent.name):
                view = finder.view_of(space)
        if view:
            if finder:
                finder.check_features(space, view, agent.name)
            return view
    return DEFAULT_VIEW


def _shapes(space: Space) -> set[tuple[int, ...]]:
    return {space.shape, (space.size,)}


def _numbers(name: str, given: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(given, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers, not {repr(given)[:60]}.") from error


def _rows(name: str, given: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if given.shape not in (shape, shape[1:]):
        raise InputError(f"{name} has shape {given.shape}; give {shape[1]} values for each row.")
    return np.broadcast_to(given, shape).copy()
