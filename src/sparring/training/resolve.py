"""From a request and its opened inputs to a `TrainConfig`. Nothing here changes anything."""

import math
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from types import MappingProxyType
from typing import Any

from sparring.core.game import Game
from sparring.core.player import Player
from sparring.evaluation.intervals import wilson
from sparring.evaluation.schedules import Pairing, fitting_seats
from sparring.learners import LEARNERS, Learner, imitates, learner_name
from sparring.networks import Architecture
from sparring.parallel.pool import MAX_WORKERS
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.mix import Mix
from sparring.registry import make_player
from sparring.storage.inputs import names_within
from sparring.support.errors import InputError, unknown
from sparring.support.files import read_text
from sparring.support.mirror import origin
from sparring.support.names import SELF, check_range, whole_number
from sparring.support.privacy import without_home
from sparring.support.settings import Settings, convert, plain_key
from sparring.training.actor import ActorSettings
from sparring.training.config import LEAGUE, TRAIN, Request, TrainConfig, options, spelling
from sparring.training.evaluator import EvaluationSettings
from sparring.training.inputs import Inputs, is_function, name_of, usual_opponent
from sparring.training.league import LeagueSettings
from sparring.training.loop import LoopSettings
from sparring.training.matchmaking import SelfPlaySettings

STEPS = 1_000_000
FINE_TUNING = "fine_tuning"  # The key of a game's defaults for a start that RL has trained.
MAX_BATCH_BYTES = 2**30
MAX_SCHEDULED = 100_000  # Evaluations, checkpoints or videos in one run.
_COMMON = (Architecture, ActorSettings, LoopSettings, EvaluationSettings)
_BY_MODE = {TRAIN: (), SELF: (SelfPlaySettings,), LEAGUE: (LeagueSettings,)}


def resolve(request: Request, inputs: Inputs) -> TrainConfig:
    """Check a request, and fill in what it leaves out.

    What was given wins, then the architecture of the agent to start from, then `defaults`.
    """
    game, learner, mode = inputs.game, inputs.learner, mode_of(request, inputs)
    algo = learner_name(request.algo)
    if mode == LEAGUE and (learner.greedy or learner.imitates):
        raise InputError(f"A league needs a policy gradient, such as ppo or vtrace, not {algo}.")
    fine_tuning = inputs.start is not None and not imitates(inputs.start.info)
    values = defaults(game, learner, mode, fine_tuning)
    usual_steps = values.pop("steps")
    workers = whole_number("workers", request.workers, 1, MAX_WORKERS)
    threaded = game.compiled and game.seats == 1 and not learner.corrects_lag
    if workers > 1 and threaded and not request.ray:
        # Such a game is played faster than its batches could be sent, so a thread plays it.
        workers, values["queue"] = 1, 1

    given = {plain_key(key): value for key, value in request.settings.items()}
    for key in given:
        if key not in values:
            raise _unknown_setting(key, values, algo, mode)
    values |= _inherited(inputs.start, game, given) | given
    settings = pick_settings(learner, mode, values)
    steps, minutes = budget(request.steps, request.minutes)
    if steps is minutes is None and not settings["max_matches"]:
        steps = whole_number("steps", usual_steps, 1)

    unnamed = inputs.opponents and request.against is None
    resolved: dict[str, Any] = {
        "algo": algo if isinstance(request.algo, str) or algo in LEARNERS else request.algo,
        "against": usual_opponent(learner, request) if unnamed else request.against,
        "seats": _seats(request, inputs),
        "steps": steps,
        "minutes": minutes,
        "seed": whole_number("seed", request.seed, 0),
        "workers": workers,
        "device": str(request.device).strip().lower(),
        "settings": MappingProxyType(settings),
    }
    config = with_reward(TrainConfig(**vars(request) | resolved), request.reward)
    _check_humans(config)
    _check_sizes(config, game)
    _check_steering(config, inputs)
    return config


def defaults(
    game: Game, learner: type[Learner], mode: str, fine_tuning: bool = False
) -> dict[str, Any]:
    """Return every setting's default, and `steps`. Each layer wins over those before it."""
    values = {"steps": STEPS} | pick_settings(learner, mode, {})
    untuned = dict(learner.untuned_defaults)
    untuned["slots"] = min(untuned.get("slots", game.slots), game.slots)
    tuned = dict(game.defaults(learner.family))
    by_mode = {key: tuned.pop(key, {}) for key in (SELF, LEAGUE)}
    gentler = tuned.pop(FINE_TUNING, {})
    _check_defaults(f"{game.name}'s defaults", tuned, learner, SELF, LEAGUE)
    _check_defaults(f"{game.name}'s defaults for {FINE_TUNING}", gentler, learner, SELF, LEAGUE)
    for key, layer in by_mode.items():
        _check_defaults(f"{game.name}'s defaults for {key}", layer, learner, key)
    _check_defaults(f"{learner.__name__}'s defaults", learner.defaults, learner, SELF, LEAGUE)
    layers = (
        untuned,
        tuned,
        learner.self_play_defaults if mode == SELF else {},
        by_mode.get(mode, {}),
        gentler if fine_tuning else {},
        learner.defaults,
    )
    # A game may also tune settings that only other learners, or other modes, have.
    return values | {k: v for layer in layers for k, v in layer.items() if k in values}


def mode_of(request: Request, inputs: Inputs) -> str:
    return LEAGUE if request.is_league else SELF if inputs.meets_self else TRAIN


def setting_kinds(learner: type[Learner], mode: str) -> tuple[type[Settings], ...]:
    others = (*_COMMON, *_BY_MODE[mode])
    taken = {f.name for kind in (*others, Request) for f in fields(kind)}
    for name in taken & {f.name for f in fields(learner.Settings)}:
        raise InputError(
            f"{learner.__name__} declares the setting {name}, which training has already. Rename "
            f"it, or to change its default, write `defaults = {{{name!r}: ...}}` in the learner."
        )
    return (learner.Settings, *others)


def pick_settings(learner: type[Learner], mode: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return every setting, checked: as `values` has it, or else its declared default."""
    kinds = setting_kinds(learner, mode)
    return {key: value for kind in kinds for key, value in asdict(kind.pick(values)).items()}


def budget(steps: Any, minutes: Any) -> tuple[int | None, float | None]:
    minutes = None if minutes is None else convert("minutes", minutes, 1.0)
    if minutes is not None and not minutes > 0:
        raise InputError(f"minutes is {minutes:g}; choose a value above 0.")
    return None if steps is None else whole_number("steps", steps, 1), minutes


def with_reward(config: TrainConfig, reward: Any) -> TrainConfig:
    if reward is None or is_function(reward):
        return replace(config, reward=reward, reward_source=None)
    path = name_of(reward)
    return replace(config, reward=str(origin(path)), reward_source=read_text(path, "reward"))


def has_human(config: TrainConfig) -> bool:
    judge = config.settings["evaluate_against"]
    return _any_human(config.against, config.teacher, judge, *(config.bots or ()))


def _seats(request: Request, inputs: Inputs) -> tuple[int, ...]:
    game = inputs.game
    own: list[Player] = [AgentPlayer(agent) for agent in (inputs.guide, inputs.start) if agent]
    own = [inputs.teacher, *own] if inputs.teacher else own
    fixed = inputs.opponents.players if inputs.opponents else []
    if inputs.meets_self:
        if request.seat is not None:
            raise InputError("Self-play trains both seats; leave --seat out.")
        for player in (*own, *inputs.bots, *fixed):
            fitting_seats(game, player, range(game.seats))
        return tuple(range(game.seats))
    other = [Mix("the opponents", [(1.0, player) for player in fixed])] if fixed else []
    sides = [[player, *other] for player in own or [make_player("random", game)]]
    fitting = [Pairing.of(game, pair, request.seat).seats for pair in sides]
    if not (seats := tuple(seat for seat in fitting[0] if seat in fitting[-1])):
        raise InputError("The teacher and the agent to start from fit different seats.")
    return seats


def _inherited(start: Agent | None, game: Game, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the architecture and the restriction of the agent to start from."""
    if start is None:
        return {}
    spaces = [game.space(seat) for seat in range(game.seats)]
    own = asdict(min(start.networks.values(), key=lambda n: n.space not in spaces).architecture)
    for key, value in asdict(Architecture.pick(own | dict(given))).items():
        if without_home(str(value)) != without_home(str(own[key])):
            raise InputError(
                f"{key} is {value}, but {start.name} has {own[key]}, and its weights "
                f"fit nothing else. Leave {key} out, or clone it into the new network."
            )
    for mask in start.allowed.values():
        own["actions"] = "+".join(map(str, mask.nonzero()[0]))
    return own


def _check_defaults(
    whose: str, layer: Mapping[str, Any], learner: type[Learner], *modes: str
) -> None:
    """Refuse a default that could never apply, rather than drop it unseen."""
    kinds: list[Any] = [kind.Settings for kind in (*LEARNERS.values(), learner)]
    kinds += [*_COMMON, *(kind for mode in modes for kind in _BY_MODE[mode])]
    known = ["steps", *(f.name for kind in kinds for f in fields(kind))]
    for key in layer:
        if key not in known:
            raise InputError(f"In {whose}: {unknown('setting', str(key), known)} Correct it there.")


def _unknown_setting(key: str, known: Mapping[str, Any], algo: str, mode: str) -> InputError:
    command = LEAGUE if mode == LEAGUE else TRAIN
    for name, option in options(command).items():
        if key in (name, spelling(option)):
            return InputError(
                f"{key} is not a setting; give it as --{spelling(option)} (in Python, {name}=)."
            )
    if key in (f.name for f in fields(SelfPlaySettings)):
        return InputError(f"{key} applies only to `sparring train --against self`.")
    if key in (*(f.name for f in fields(LeagueSettings)), *options(LEAGUE)):
        return InputError(f"{key} applies only to `sparring league`.")
    return InputError(
        f"{unknown(f'{algo} setting', key, known)} "
        f"`sparring games GAME --algo {algo}` explains them."
    )


def _check_steering(config: TrainConfig, inputs: Inputs) -> None:
    """Refuse a rule, a curriculum or a target that could never act."""
    opponents, game = inputs.opponents, inputs.game
    if inputs.rule and not (opponents and (opponents.meets_self or opponents.players[1:])):
        raise InputError(
            f"The matchmaking rule {inputs.rule.name} has no choice of opponents. Train against "
            f"{SELF} or a mix, or in a league."
        )
    target, matches = config.settings["stop_at"], config.settings["evaluate_matches"]
    if game.winnable is False and (target or (opponents and opponents.promote_at)):
        raise InputError(
            f"{game.name} has no winners, and {'stop_at' if target else 'a curriculum'} goes by "
            f"the win rate. Leave it out; a callback can stop at a return."
        )
    if target and (not matches or wilson(matches, matches)[0] <= target):
        raise InputError(
            f"stop_at is {target:g}, but the interval of {matches:,} matches cannot lie above "
            f"that, even if all are won. Raise evaluate_matches, or lower stop_at."
        )


def _check_humans(config: TrainConfig) -> None:
    """A person plays one match at a time, and only this process has the terminal."""
    slots = config.settings["slots"]
    if slots > 1 and _any_human(config.against, config.teacher, *(config.bots or ())):
        raise InputError(
            f"human plays one match at a time, and training plays {slots:,} at "
            f"once. Add --set slots=1, or play the trained agent with `sparring watch`."
        )
    if (config.workers > 1 or config.ray) and has_human(config):
        raise InputError("human needs the terminal, which workers lack; use one local worker.")


def _any_human(*players: Any) -> bool:
    return any(name.kind == "human" for name in names_within(players))


def _check_sizes(config: TrainConfig, game: Game) -> None:
    slots, rollout, steps = config.settings["slots"], config.settings["rollout"], config.steps or 0
    check_range("workers", config.workers, 1, slots)
    row = max(4 * game.space(seat).size + game.space(seat).choices for seat in config.seats)
    if min(slots * rollout, steps or math.inf) * row > MAX_BATCH_BYTES:
        raise InputError(
            f"A batch of {slots:,} slots x {rollout:,} decisions would take "
            f"over {MAX_BATCH_BYTES >> 30} GB. Lower slots or rollout."
        )
    for key in ("evaluate_every", "checkpoint_every", "video_every"):
        if (every := config.settings[key]) and steps // every > MAX_SCHEDULED:
            raise InputError(
                f"{key} is {every:,}, which comes round over {MAX_SCHEDULED:,} times in "
                f"{steps:,} steps. Choose at least {-(-steps // MAX_SCHEDULED):,}."
            )
