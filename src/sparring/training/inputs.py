"""Opening what a request names: its game, its learner and its players."""

import contextlib
import inspect
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from sparring.core.abilities import ScoresBattles, ability, forward_model
from sparring.core.game import DEFAULT_VIEW, Game
from sparring.core.player import Player
from sparring.evaluation import identity
from sparring.evaluation.schedules import fitting_seats
from sparring.learners import LEARNERS, Learner, find_learner, learner_name
from sparring.learners.reward_inputs import Facts, Reward
from sparring.learners.shaping import Shaper
from sparring.networks.base import Architecture, load_network_class
from sparring.players.agent import Agent, AgentPlayer, as_teacher
from sparring.players.opponents import Opponents
from sparring.registry import PlayerLike, load_function, make_game, make_opponents, make_player
from sparring.support.errors import InputError
from sparring.support.names import SELF, is_name
from sparring.support.settings import plain_key
from sparring.training.config import Request, TrainConfig
from sparring.training.rule import Rule


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """They stay as they were when the run was begun or resumed, although their files may change."""

    game: Game
    learner: type[Learner]
    opponents: Opponents | None  # None in a game of one seat.
    opponent: Player | None  # What they are outside training; None in pure self-play too.
    rule: Rule | None
    battle_reward: bool  # Whether the reward reads the game's own object, and so runs in actors.
    bots: list[Player]
    teacher: Player | None  # For a learner that imitates.
    guide: Agent | None  # The frozen agent that a guided learner stays near.
    start: Agent | None  # The agent whose weights the run begins with.
    evaluation_game: Game
    evaluation_opponent: Player | None = None  # If it is not the opponent of training.

    @property
    def players(self) -> list[Player]:
        agents = [AgentPlayer(agent) for agent in (self.guide, self.start) if agent]
        opponents = self.opponents.players if self.opponents else []
        return [*opponents, *filter(None, [self.teacher]), *self.bots, *agents]

    @property
    def meets_self(self) -> bool:
        return bool(self.opponents and self.opponents.meets_self)


def open_inputs(request: Request) -> Inputs:
    learner, game = find_learner(request.algo), make_game(request.game)
    game.check()
    network = Architecture.pick({plain_key(k): x for k, x in request.settings.items()}).network
    if network.startswith("py:"):
        load_network_class(network)  # Now that the user has named it, an agent may name it too.
    if game.seats == 1 and request.is_league:
        raise InputError(f"{game.name} has one seat, so a league has nobody to play. Use train.")
    if game.seats == 1 and request.against is not None:
        raise InputError(f"{game.name} has one seat, so it takes no opponent; leave it out.")
    if request.teacher is not None and not (learner.imitates or learner.guided):
        takers = [name for name, kind in LEARNERS.items() if kind.imitates or kind.guided]
        raise InputError(
            f"{learner_name(request.algo)} takes no teacher. Add --algo {' or '.join(takers)}."
        )
    teacher = _teacher(request.teacher, game) if learner.imitates else None
    start = guide = None
    if request.start_from is not None:
        start = _agent(request.start_from, game, "has no weights to start from")
    if learner.guided and request.teacher is not None:
        lack = "has no network whose probabilities a teacher needs"
        guide = _agent(request.teacher, game, lack, samples=True)
    if learner.searches:
        forward_model(game)
        if request.reward is not None:
            raise InputError(
                f"{learner_name(request.algo)} searches by the game's own rewards, and would not "
                f"see a shaped one. Leave --reward out, or choose another learner."
            )
    against = usual_opponent(learner, request) if request.against is None else request.against
    opponents = None if game.seats == 1 else make_opponents(against, game)
    rule = None
    if request.matchmaking is not None:
        function = load_function(request.matchmaking, "matchmaking")
        rule = Rule(function, name_of(request.matchmaking))
    if (battle_reward := reads_battle(request.reward)) and not ability(game, ScoresBattles):
        raise InputError(
            f"The reward {name_of(request.reward)} takes one argument, as for poke-env's battles, "
            f"which {game.name} does not have. Write reward(previous, current)."
        )
    return Inputs(
        game=game,
        learner=learner,
        opponents=opponents,
        opponent=opponents.outside_training() if opponents and opponents.players else None,
        rule=rule,
        battle_reward=battle_reward,
        bots=[make_player(bot, game) for bot in request.bots or ()],
        teacher=teacher,
        guide=guide or (start if learner.guided else None),
        start=start,
        evaluation_game=game,
    )


def usual_opponent(learner: type[Learner], request: Request) -> str:
    return SELF if learner.searches and not request.is_league else "random"


def open_evaluation(config: TrainConfig, inputs: Inputs) -> Inputs:
    """Return the inputs with the evaluations' game and opponent, which settings name."""
    game, judge = inputs.game, None
    if (network := config.settings["network"]).startswith("py:"):
        load_network_class(network)  # It may have come from a default or from an agent.
    if name := config.settings.get("evaluate_on"):
        (game := make_game(name)).check()
        if game.seats != inputs.game.seats or any(
            game.space(seat) != inputs.game.space(seat) for seat in config.seats
        ):
            raise InputError(
                f"evaluate_on is {game.name}, which has other seats, features or actions "
                f"than {inputs.game.name}. Choose a game that the agent can play."
            )
    if name := config.settings.get("evaluate_against"):
        if game.seats == 1:
            raise InputError(f"{game.name} has one seat; leave evaluate_against out.")
        judge = make_player(name, game)
    opponent = judge
    if not judge and inputs.opponent and config.against and game is not inputs.game:
        opponent = make_player(config.against, game)
    if opponent:
        fitting_seats(game, opponent, [game.opponent_seat(seat) for seat in config.seats])
    return replace(inputs, evaluation_game=game, evaluation_opponent=judge)


def is_function(reward: Any) -> bool:
    """Return whether a reward is the user's own function, as opposed to a file for the sandbox."""
    return callable(reward) or (isinstance(reward, str) and reward.startswith("py:"))


def reads_battle(reward: Any) -> bool:
    """Return whether a reward takes one argument besides any `self`, as `calc_reward` does."""
    if not is_function(reward):
        return False
    signature = inspect.signature(load_function(reward, "reward"))
    return not _accepts(signature, 2) and _accepts(signature, 1)


def _accepts(signature: inspect.Signature, count: int) -> bool:
    try:
        return bool(signature.bind(*range(count + ("self" in signature.parameters))))
    except TypeError:
        return False


def reward_code(config: TrainConfig) -> Reward:
    if is_function(reward := cast(Any, config.reward)):
        return load_function(reward, "reward")
    return config.reward_source or ""


@contextlib.contextmanager
def open_reward(config: TrainConfig, inputs: Inputs) -> Iterator[Shaper | None]:
    if config.reward is None or inputs.battle_reward:
        yield None
        return
    with Shaper(reward_code(config), Facts.of(inputs.game), name_of(config.reward)) as shaper:
        yield shaper


def identity_of(config: TrainConfig, inputs: Inputs) -> identity.Stored:
    """Return what the run's results depend on, besides its settings."""
    roles = {"the game": identity.of_game(inputs.game)}
    if inputs.evaluation_game is not inputs.game:
        roles["evaluate_on"] = identity.of_game(inputs.evaluation_game)
    bots = enumerate(zip(inputs.bots, config.bots or (), strict=True), 1)
    players: Mapping[str, tuple[Any, Any]] = {
        "the opponent": (inputs.opponent, config.against),
        "the teacher": (inputs.teacher or inputs.guide, config.teacher),
        **{f"bot {number}": pair for number, pair in bots},
        "evaluate_against": (inputs.evaluation_opponent, ""),
        "the agent to start from": (inputs.start, None),
    }
    for role, (player, given) in players.items():
        if player:
            roles[role] = identity.of_player(player, is_name(given))
    if (network := config.settings["network"]).startswith("py:"):
        roles["the network"] = identity.of_code(network)
    if inputs.learner not in LEARNERS.values():
        roles["the learner"] = identity.of_code(config.algo)
    if inputs.opponent and inputs.opponents and not inputs.opponents.is_plain:
        roles["the stages"] = identity.of_stages(inputs.opponents, is_name(config.against))
    functions: Mapping[str, Any] = {"the reward": config.reward, "the rule": config.matchmaking}
    roles |= {role: identity.of_code(x) for role, x in functions.items() if is_function(x)}
    return identity.stored(roles)


def name_of(given: Any) -> str:
    """Return a name or a path as text, and an object by what it is called."""
    if is_name(given):
        return str(os.fspath(given))
    return str(getattr(given, "name", None) or getattr(given, "__name__", type(given).__name__))


def _teacher(given: PlayerLike | None, game: Game) -> Player:
    if given is None:
        raise InputError("Cloning needs a teacher. Name one, as in --teacher bot:heuristics.")
    teacher = as_teacher(make_player(given, game), game)
    if any(p.view != DEFAULT_VIEW and not p.copyable for _, p in teacher.members()):
        raise InputError(
            f"{teacher.name} plays through other features and actions than an agent "
            f"does, so its choices cannot be copied. Choose another teacher."
        )
    return teacher


def _agent(given: PlayerLike, game: Game, lack: str, samples: bool = False) -> Agent:
    player = make_player(given, game)
    if type(player) is not AgentPlayer or (samples and player.agent.greedy):
        raise InputError(
            f"{player.name} {lack}. Clone it first: --algo clone --teacher {player.name}"
        )
    return player.agent
