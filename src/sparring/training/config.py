"""What a run is asked to do: checked, filled in with defaults, and stored as `run.json`."""

import math
import os
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from sparring.core.game import DEFAULT_VIEW, Game
from sparring.core.player import Player
from sparring.evaluation import identity
from sparring.evaluation.schedules import Pairing, Seat, fitting_seats
from sparring.learners import LEARNERS
from sparring.networks import Architecture
from sparring.networks.base import load_network_class
from sparring.parallel.pool import MAX_WORKERS
from sparring.players.agent import Agent, AgentPlayer
from sparring.registry import GameLike, PlayerLike, load, make_game, make_player
from sparring.reporting.live import Boards
from sparring.storage.inputs import names_within
from sparring.storage.run import Run
from sparring.support import trust
from sparring.support.errors import InputError, unknown
from sparring.support.files import read_text
from sparring.support.mirror import origin
from sparring.support.names import check_range, whole_number
from sparring.support.privacy import each_text, without_home, without_secrets
from sparring.support.settings import Settings, convert, plain_key
from sparring.training.actor import LIVE
from sparring.training.settings import LeagueSettings, PoolSettings, Routine

STEPS = 1_000_000
MAX_BATCH_BYTES = 2**30
MAX_MARKS = 100_000  # Evaluations, checkpoints or videos in one run.
# What keeps PPO from circling when it plays itself; docs/self-play.md explains them.
_BRAKES = {"magnet": 0.3, "magnet_rate": 0.02, "entropy": 0.25, "entropy_left": 0.08}
_KEPT = ("start", "guide")


def read_algo(text: str) -> str:
    if (algo := str(text).strip().lower()) not in LEARNERS:
        raise unknown("algo", algo, LEARNERS)
    return algo


@dataclass(kw_only=True)
class Plan:
    """Games and players are as they were given: names, or from Python also objects."""

    game: GameLike
    algo: str = "ppo"
    against: PlayerLike | None = None
    seat: Seat = None
    teacher: PlayerLike | None = None
    start_from: PlayerLike | None = None
    reward: str | os.PathLike[str] | None = None
    reward_source: str | None = None  # That file's text, so that the run does not depend on it.
    bots: list[str | os.PathLike[str]] | None = (
        None  # A league's fixed members; None for any other run.
    )
    steps: int | None = None
    minutes: float | None = None
    seed: int = 0
    workers: int = 1
    device: str = "cpu"
    settings: dict[str, Any] = field(default_factory=dict)
    tensorboard: bool = False
    wandb: str | None = None
    group: str | None = None  # The study's cell that the run is a seed of.
    ray: str | None = None  # Where its actors are for now. It is not stored.

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **changes: Any) -> "Plan":
        """Return the plan among a command's or a function's `arguments`, which may hold more."""
        names = {column.name for column in fields(cls)}
        return cls(**{key: value for key, value in arguments.items() if key in names} | changes)

    @property
    def boards(self) -> Boards:
        return Boards(self.tensorboard, self.wandb, self.group)

    @property
    def self_play(self) -> bool:
        return isinstance(self.against, str) and self.against.strip().lower() == LIVE

    @property
    def has_human(self) -> bool:
        judge = self.routine.evaluate_against
        return _has_human(self.against, self.teacher, judge, *(self.bots or ()))

    @property
    def kinds(self) -> list[type[Settings]]:
        kinds = [LEARNERS[self.algo].kind, Architecture, Routine]
        if self.bots is not None:
            return [*kinds, LeagueSettings]
        return [*kinds, PoolSettings] if self.self_play else kinds

    @cached_property
    def rules(self) -> Game:
        return make_game(self.game)

    @cached_property
    def evaluation_rules(self) -> Game:
        return make_game(self.routine.evaluate_on) if self.routine.evaluate_on else self.rules

    @cached_property
    def routine(self) -> Routine:
        return Routine.pick(self.settings)

    @cached_property
    def start(self) -> Agent | None:
        """The agent whose weights the run begins with."""
        if self.start_from is None:
            return None
        player = make_player(self.start_from, self.rules)
        if not isinstance(player, AgentPlayer):
            raise InputError(
                f"{player.name} has no weights to start from. Clone it first: "
                f"--algo clone --teacher {player.name}"
            )
        return player.agent

    @cached_property
    def guide(self) -> Agent | None:
        """The frozen agent that vtrace stays near."""
        if self.algo != "vtrace" or self.teacher is None:
            return self.start if self.algo == "vtrace" else None
        player = make_player(self.teacher, self.rules)
        if not isinstance(player, AgentPlayer) or player.agent.greedy:
            raise InputError(
                f"vtrace needs a teacher with a network's probabilities, which {player.name} "
                f"lacks. Clone it first: --algo clone --teacher {player.name}"
            )
        return player.agent

    @cached_property
    def shaper(self) -> Any:
        if self.reward_source is None:
            return None
        if not self.rules.facts:
            raise InputError(f"{self.rules.name} has no named facts for a reward to read.")
        from sparring.learners.shaping import Shaper

        return Shaper(self.reward_source, self.rules.facts, str(self.reward))

    @cached_property
    def players(self) -> dict[str, Player]:
        """The fixed players, by their role, as they were when the run was begun or resumed."""
        given = {
            "the opponent": None if self.self_play else self.against,
            "the teacher": self.teacher if self.algo == "clone" else None,
            **{f"bot {number}": bot for number, bot in enumerate(self.bots or (), 1)},
        }
        made = {k: make_player(x, self.rules) for k, x in given.items() if x is not None}
        if judge := self.routine.evaluate_against:
            made["evaluate_against"] = make_player(judge, self.evaluation_rules)
        return made

    @cached_property
    def identity(self) -> identity.Stored:
        """What the run's results depend on, besides its settings. This opens all that it names."""
        objects = {"the opponent": self.against, "the teacher": self.teacher}
        roles = {"the game": identity.of_game(self.rules)}
        if self.routine.evaluate_on:
            roles["evaluate_on"] = identity.of_game(self.evaluation_rules)
        for role, player in self.players.items():
            named = isinstance(objects.get(role, ""), str | os.PathLike)
            roles[role] = identity.of_player(player, named)
        for role, agent in (("the agent to start from", self.start), ("the teacher", self.guide)):
            if agent:
                roles[role] = identity.of_player(agent)
        if (network := self.settings["network"]).startswith("py:"):
            load_network_class(network)
            roles["the network"] = identity.of_network(network)
        return identity.stored(roles)

    def set_reward(self, path: str | os.PathLike[str]) -> None:
        self.reward, self.reward_source = str(origin(path)), read_text(path, "reward")

    def complete(self) -> None:
        """Check what was asked for, and fill in what was not."""
        self.algo = read_algo(self.algo)
        self.seed = whole_number("seed", self.seed, 0)
        self.workers = whole_number("workers", self.workers, 1, MAX_WORKERS)
        self.device = str(self.device).strip().lower()
        self.boards.check()
        self.rules.check()
        given = {plain_key(k): v for k, v in self.settings.items()}
        if (network := Architecture.pick(given).network).startswith("py:"):
            load_network_class(network)  # Now that it is named, an agent may name it too.
        self._check_players()
        if self.reward is not None:
            self.set_reward(self.reward)
        self.shaper, self.guide  # noqa: B018  Making them checks them.
        defaults = self.defaults()
        if (
            self.workers > 1
            and self.rules.compiled
            and self.against is None
            and self.algo != "vtrace"
        ):
            # Such a game is played faster than its batches could be sent; a thread takes it.
            self.workers, defaults["queue"] = 1, 1
        steps = defaults.pop("steps")
        unlimited = self.steps is self.minutes is None
        if unlimited and convert("max_matches", given.get("max_matches", 0), 0) <= 0:
            self.steps = steps
        self.set_budget(self.steps, self.minutes)
        for key in given:
            if key not in defaults:
                raise self._unknown_setting(key, defaults)
        values = defaults | self._inherited(given) | given
        self.settings = {k: v for kind in self.kinds for k, v in asdict(kind.pick(values)).items()}
        self._check_humans()
        self._check_sizes()
        self._check_evaluations()
        if self.bots is not None and not self.settings["snapshot_steps"]:
            members = LeagueSettings.pick(self.settings).members
            self.settings["snapshot_steps"] = max(1, (self.steps or steps) // members // 32)

    def defaults(self) -> dict[str, Any]:
        """Return every setting's default, and `steps`. Later layers win."""
        own = self.rules.defaults(self.algo)
        values = {key: value for kind in self.kinds for key, value in asdict(kind()).items()}
        values |= {"steps": STEPS}
        usual = dict(LEARNERS[self.algo].defaults)
        usual["slots"] = min(usual.get("slots", self.rules.slots), self.rules.slots)
        layers = [usual, own]
        if self.bots is not None:
            layers.append(own.get("league", {}))
        elif self.self_play:
            layers += [_BRAKES if "magnet" in values else {}, own.get(LIVE, {})]
        return values | {k: v for layer in layers for k, v in layer.items() if k in values}

    def set_budget(self, steps: Any, minutes: Any) -> None:
        self.steps = None if steps is None else whole_number("steps", steps, 1)
        self.minutes = None if minutes is None else convert("minutes", minutes, 1.0)
        if self.minutes is not None and not self.minutes > 0:
            raise InputError(f"minutes is {self.minutes:g}; choose a value above 0.")

    @cached_property
    def seats(self) -> tuple[int, ...]:
        """The seats in which the agent learns."""
        game = self.rules
        own = [make_player(self.teacher, game)] if self.teacher is not None else []
        own += [AgentPlayer(self.start)] if self.start else []
        if self.self_play:
            for player in own:
                fitting_seats(game, player, (0, 1))
            return (0, 1)
        other = [] if self.against is None else [make_player(self.against, game)]
        sides = [[player, *other] for player in own or [make_player("random", game)]]
        fitting = [Pairing.of(game, pair, self.seat).seats for pair in sides]
        if not (seats := tuple(seat for seat in fitting[0] if seat in fitting[-1])):
            raise InputError("The teacher and the agent to start from fit different seats.")
        return seats

    def document(self) -> dict[str, Any]:
        """Return the plan as plain data, with objects by their names."""
        plain = {name: getattr(self, name) for name in _stored()}
        objects = []
        if self.bots is not None:
            plain["bots"] = [os.fspath(bot) for bot in self.bots]
        for key in ("game", "against", "teacher", "start_from"):
            if isinstance(plain[key], os.PathLike):
                plain[key] = os.fspath(plain[key])
            elif not isinstance(plain[key], str | None):
                plain[key] = getattr(plain[key], "name", type(plain[key]).__name__)
                objects.append(key)
        source = plain["reward_source"]
        plain = each_text(without_secrets, plain) | {"reward_source": source}
        plain |= {"seats": self.seats, "game_version": self.rules.version}
        return {**plain, "objects": objects, "working_folder": str(origin(Path.cwd()))}

    def store(self, run: Run) -> None:
        """Write the plan, with copies of the agents that it rests on, which may move or change."""
        run.write_plan(self.document() | {"id": secrets.token_hex(8), "identity": self.identity})
        for name in _KEPT:
            if agent := getattr(self, name):
                agent.save(run.folder / f"{name}.safetensors")

    @classmethod
    def read(cls, run: Run, source: Path) -> "Plan":
        document = run.plan()
        if objects := [key for key in document.get("objects", ()) if key != "start_from"]:
            raise InputError(
                f"{source} was given its {' and '.join(objects)} as a Python object, which is not "
                f"stored. Train a new run with start_from={str(source)!r}; to make a run that "
                f"resumes, name your code as py:MODULE:ATTR."
            )
        try:
            plan = cls(**{name: document[name] for name in _stored()})
            plan.seats = tuple(document["seats"])
        except KeyError as error:
            raise InputError(f"run.json in {source} lacks {error}; restore it.") from error
        plan.algo = read_algo(plan.algo)
        with trust.stored_in(source):
            if plan.rules.version != document.get("game_version"):
                raise InputError(
                    f"{source} began under version {document.get('game_version')} of {plan.game}, "
                    f"and this is {plan.rules.version}. Go on in a new run, with --from {source}."
                )
            for name in _KEPT:
                if (path := run.folder / f"{name}.safetensors").exists():
                    setattr(plan, name, load(path))
            plan.identity  # noqa: B018  It opens every stored name, and so checks it.
        return plan

    def _check_players(self) -> None:
        game = self.rules
        if game.seats == 1 and self.against is not None:
            raise InputError(f"{game.name} has one seat, so it takes no opponent; leave it out.")
        if game.seats == 2 and self.against is None:
            self.against = "random"
        if self.self_play and self.seat is not None:
            raise InputError("Self-play trains both seats; leave --seat out.")
        if self.algo != "clone":
            if self.teacher is not None and self.algo != "vtrace":
                raise InputError(f"{self.algo} takes no teacher. Add --algo clone or vtrace.")
        elif self.teacher is None:
            raise InputError("Cloning needs a teacher. Name one, as in --teacher bot:heuristics.")
        else:
            teacher = make_player(self.teacher, game)
            if any(p.view != DEFAULT_VIEW and not p.copyable for _, p in teacher.members()):
                raise InputError(
                    f"{teacher.name} plays through other features and actions than an agent "
                    f"does, so its choices cannot be copied. Choose another teacher."
                )

    def _check_humans(self) -> None:
        """A person plays one match at a time, and only this process has the terminal."""
        training = _has_human(self.against, self.teacher, *(self.bots or ()))
        if training and self.routine.slots > 1:
            raise InputError(
                f"human plays one match at a time, and training plays {self.routine.slots:,} at "
                f"once. Add --set slots=1, or play the trained agent with `sparring watch`."
            )
        if (self.workers > 1 or self.ray) and self.has_human:
            raise InputError("human needs the terminal, which workers lack; use one, and no --ray.")

    def _inherited(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the architecture and the restriction of the agent to start from."""
        if self.start is None:
            return {}
        own = asdict(next(iter(self.start.networks.values())).architecture)
        for key, value in asdict(Architecture.pick(own | dict(given))).items():
            if without_home(str(value)) != without_home(str(own[key])):
                raise InputError(
                    f"{key} is {value}, but {self.start.name} has {own[key]}, and its weights "
                    f"fit nothing else. Leave {key} out, or clone it into the new network."
                )
        for mask in self.start.allowed.values():
            own["actions"] = "+".join(map(str, mask.nonzero()[0]))
        return own

    def _check_sizes(self) -> None:
        routine, game = self.routine, self.rules
        check_range("workers", self.workers, 1, routine.slots)
        row = max(4 * game.space(seat).size + game.space(seat).choices for seat in self.seats)
        steps = min(routine.slots * routine.rollout, self.steps or math.inf)
        if steps * row > MAX_BATCH_BYTES:
            raise InputError(
                f"A batch of {routine.slots:,} slots x {routine.rollout:,} decisions would take "
                f"over {MAX_BATCH_BYTES >> 30} GB. Lower slots or rollout."
            )

    def _check_evaluations(self) -> None:
        routine, game = self.routine, self.evaluation_rules
        steps = self.steps or 0
        for key in ("evaluate_every", "checkpoint_every", "video_every"):
            if (every := self.settings[key]) and steps // every > MAX_MARKS:
                raise InputError(
                    f"{key} is {every:,}, which comes round over {MAX_MARKS:,} times in "
                    f"{steps:,} steps. Choose at least {-(-steps // MAX_MARKS):,}."
                )
        if game is not self.rules:
            game.check()
            if game.seats != self.rules.seats or any(
                game.space(seat) != self.rules.space(seat) for seat in self.seats
            ):
                raise InputError(
                    f"evaluate_on is {game.name}, which has other seats, features or actions "
                    f"than {self.rules.name}. Choose a game that the agent can play."
                )
        if routine.evaluate_against and game.seats == 1:
            raise InputError(f"{game.name} has one seat; leave evaluate_against out.")
        if routine.evaluate_against:
            judge = make_player(routine.evaluate_against, game)
        elif game is not self.rules and self.against is not None and not self.self_play:
            judge = make_player(self.against, game)
        else:
            return
        fitting_seats(game, judge, [1 - seat for seat in self.seats])

    def _unknown_setting(self, key: str, known: Mapping[str, Any]) -> InputError:
        if key in _stored():
            return InputError(f"{key} is not a setting; give it as --{key}.")
        if key in (column.name for column in fields(PoolSettings)):
            return InputError(f"{key} applies only to `sparring train --against self`.")
        return InputError(
            f"{unknown(f'{self.algo} setting', key, known)} "
            f"`sparring games GAME --algo {self.algo}` explains them."
        )


def _has_human(*players: PlayerLike | None) -> bool:
    return any(name.kind == "human" for name in names_within(players))


def _stored() -> list[str]:
    return [column.name for column in fields(Plan) if column.name != "ray"]
