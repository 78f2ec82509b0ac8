"""A run's options, each declared once, and the frozen config that `resolve` makes of them.

A field of `Request` is a flag of the commands, a keyword of the functions, a key of a study and
an entry of `run.json`. What `--set` takes is declared in the module that uses it.
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self, TypeVar

from sparring.support.names import is_self

if TYPE_CHECKING:
    from sparring.evaluation.schedules import Seat
    from sparring.learners import LearnerLike
    from sparring.registry import GameLike, PlayerLike

TRAIN, LEAGUE, STUDY = "train", "league", "study"
F = TypeVar("F", bound=Callable[..., Any])


def option(
    default: Any,
    kind: type,
    metavar: str,
    about: str,
    where: Sequence[str] = (TRAIN, LEAGUE, STUDY),
    flag: str = "",
) -> Any:
    """Declare an option. `kind` is its type in text, and `flag` its name there, if another."""
    details = {"kind": kind, "metavar": metavar, "about": about, "where": where, "flag": flag}
    return field(default=default, metadata=details)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What was asked for. Games, players and learners are names or, from Python, also objects."""

    game: "GameLike"
    algo: "LearnerLike" = option(
        "ppo", str, "NAME", "The learner: a built-in one, or py:MODULE:CLASS for your own."
    )
    against: "PlayerLike | None" = option(
        None, str, "PLAYER|self", "The opponent.  [default: random]", (TRAIN, STUDY)
    )
    seat: "Seat" = option(
        None,
        object,
        "0|1|both",
        "The seat to take.  [default: both; with a team of its own, that team's]",
        (TRAIN, STUDY),
    )
    bots: "Sequence[PlayerLike] | None" = option(  # None in any run but a league.
        None, list, "PLAYER", "A fixed member.", (LEAGUE,), flag="bot"
    )
    matchmaking: str | Callable[..., Any] | None = option(
        None, str, "py:MODULE:FUNCTION", "Your own rule for whom to play next.", (TRAIN, LEAGUE)
    )
    teacher: "PlayerLike | None" = option(
        None, str, "PLAYER", "The player to clone, or for vtrace to stay near."
    )
    start_from: "PlayerLike | None" = option(
        None, str, "PLAYER", "An agent to start from.", flag="from"
    )
    reward: str | os.PathLike[str] | Callable[..., Any] | None = option(
        None,
        str,
        "FILE.py",
        "A shaped reward to add to the game's; or py:MODULE:FUNCTION.",
        (TRAIN, STUDY),
    )
    steps: int | None = option(None, int, "N", "Decisions in all, such as 3e6.")
    minutes: float | None = option(None, float, "M", "Minutes in all.")
    seed: int = option(0, int, "S", "Fixes every random draw.", (TRAIN, LEAGUE))
    workers: int = option(1, int, "N", "Processes that play the matches.", (TRAIN, LEAGUE))
    ray: str | None = option(  # Where the actors are for now, so it is not stored.
        None, str, "ADDRESS", "Work on this Ray cluster: HOST:PORT, or auto.", (TRAIN, LEAGUE)
    )
    device: str = option("cpu", str, "D", "The torch device that learns, and runs large networks.")
    tensorboard: bool = option(
        False, bool, "", "Write live metrics for TensorBoard into the run.", (TRAIN, LEAGUE)
    )
    wandb: str | None = option(
        None, str, "[TEAM/]PROJECT", "Send live metrics to Weights & Biases.", (TRAIN, LEAGUE)
    )
    group: str | None = None  # The study's cell that the run is a seed of.
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, command: str, game: "GameLike", keywords: Mapping[str, Any]) -> Self:
        """Return the request in a call's keywords. Those that are no options are settings."""
        known = options(command)
        settings = {key: value for key, value in keywords.items() if key not in known}
        return cls(
            game=game, settings=settings, **{k: keywords[k] for k in keywords.keys() & known}
        )

    @property
    def self_play(self) -> bool:
        return is_self(self.against)

    @property
    def is_league(self) -> bool:
        return self.bots is not None


@dataclass(frozen=True, kw_only=True)
class TrainConfig(Request):
    """A request that has been checked, with every default filled in."""

    seats: tuple[int, ...]  # In which the agent learns.
    reward_source: str | None = None  # The reward file's text, so that the run does not need it.


def options(command: str) -> dict[str, Field[Any]]:
    return {f.name: f for f in fields(Request) if command in f.metadata.get("where", ())}


def spelling(option: Field[Any]) -> str:
    """Return an option's name on the command line, without the dashes, and in a study."""
    return str(option.metadata["flag"] or option.name)


def takes_options(command: str) -> Callable[[F], F]:
    """Show a function's `**settings` to `help` and to editors with the options that it holds."""

    def decorate(function: F) -> F:
        signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
        game, *others = signature.parameters.values()
        own = [
            inspect.Parameter(name, keyword, default=option.default, annotation=option.type)
            for name, option in options(command).items()
        ]
        function.__signature__ = signature.replace(parameters=[game, *own, *others])  # type: ignore[attr-defined]
        return function

    return decorate
