"""The win rates in a run's log, and why training's may differ from a fresh evaluation's."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

from sparring.evaluation.audit_result import Checkpoint
from sparring.evaluation.identity import roles_of
from sparring.evaluation.schedules import seat_option
from sparring.evaluation.significance import Rate, wins_p_value
from sparring.evaluation.summary import is_measured, read_evaluation
from sparring.learners import imitates
from sparring.storage.run import Run
from sparring.support.errors import InputError, describe
from sparring.support.names import is_self
from sparring.support.privacy import without_secrets

_WINDOW = 200  # Training's win rate is taken over at least this many matches, if there are so many.
_NOTE_BELOW_P = 0.01
# A gap this wide at this many checkpoints in a row is more than the lag of older weights.
_LASTING, _WIDE = 3, 0.05


@dataclass(frozen=True)
class LoggedEvaluation:
    """An evaluation that training made of its live network."""

    seed: int
    measured: bool
    rate: Rate
    counts: tuple[int, int, int, int]  # Wins, draws, losses and errors.
    by_seat: dict[int, Rate]


@dataclass(frozen=True)
class TrainingRow:
    """The matches of training that finished between two lines of the log."""

    step: int
    wins: int
    matches: int
    mean_return: float
    exploration: float


def evaluation_roles(roles: Container[str]) -> tuple[str, str]:
    """Return which of the roles in a run's identity are its evaluations' game and opponent."""
    game = "evaluate_on" if "evaluate_on" in roles else "the game"
    return game, "evaluate_against" if "evaluate_against" in roles else "the opponent"


def meets_others(config: Mapping[str, Any]) -> bool:
    """Return whether a run's training met other players than `against` does in an evaluation."""
    staged = "the stages" in roles_of(config.get("identity"))
    return bool(staged or config.get("matchmaking") or is_self(config.get("against")))


class History:
    """What an audit needs of a run's config and log."""

    def __init__(self, run: Run) -> None:
        config, self.saved = run.config(), list(run.agents())
        try:
            settings, seats = config["settings"], [int(seat) for seat in config["seats"]]
            self.trained_on, self.game_version = str(config["game"]), config["game_version"]
            self.game = str(settings.get("evaluate_on") or self.trained_on)  # Of the evaluations.
            self.identity = config.get("identity")
            self.against, self.meets_others = config["against"], meets_others(config)
            # A teacher may also be a mere regulariser, which leaves the matches to the agent.
            self.teacher = config["teacher"] if imitates(config) else None
            self.slots, self.restricted = int(settings["slots"]), bool(settings.get("actions"))
            self.seat = seat_option(seats)
            usual = "random" if is_self(self.against) else self.against
            self.opponent = settings.get("evaluate_against") or usual  # Of the evaluations.
            self.evaluations = {int(row["step"]): _logged(row) for row in run.metrics("evaluation")}
            self.rows = [_training_row(row) for row in run.metrics("train")]
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{run.config_path} or {run.metrics_path.name} beside it is not as training wrote "
                f"it ({describe(error)}); restore it."
            ) from error

    def training(self, step: int, like: Rate | None) -> Rate | None:
        """Return training's win rate in its last matches before the checkpoint at `step`."""
        window = self._window(step)
        if not (matches := sum(row.matches for row in window)):
            return None
        total = sum(row.mean_return * row.matches for row in window)
        return Rate.of(sum(row.wins for row in window), matches, total / matches, like)

    def exploration(self, step: int) -> float:
        """Return the share of random actions in those matches."""
        window = self._window(step)
        total = sum(row.exploration * row.matches for row in window)
        return total / max(sum(row.matches for row in window), 1)

    def explain(self, checkpoints: list[Checkpoint], alpha: float) -> None:
        """Note why training's win rate differs from the fresh one. A lasting gap is a fault."""
        streak: list[tuple[Checkpoint, float]] = []
        for checkpoint in checkpoints:
            reason, gap = self._reason(checkpoint, alpha)
            if reason:
                checkpoint.notes.append(reason)
            same_way = [entry for entry in streak if entry[1] * gap > 0]
            streak = [*same_way, (checkpoint, gap)] if abs(gap) > _WIDE else []
        if len(streak) >= _LASTING:
            for checkpoint, gap in streak:
                checkpoint.notes.pop()
                checkpoint.faults.append(
                    f"Training's win rate stays {'above' if gap > 0 else 'below'} that of every "
                    f"agent that it saved, against the same opponent. Likely cause: the game or "
                    f"the network behaves differently in training and in evaluation."
                )

    def _reason(self, checkpoint: Checkpoint, alpha: float) -> tuple[str | None, float]:
        """Return why training's win rate differs, and its gap to the nearest evaluation.

        The gap is 0 unless all evaluations of the period differ significantly, in one direction.
        """
        training, fresh = checkpoint.training, checkpoint.fresh
        if checkpoint.faults or not training or not fresh or not fresh.matches:
            return None, 0
        if teacher := without_secrets(str(self.teacher or "")):
            return f"Another player: training's matches followed the teacher, {teacher}.", 0
        if self.game != self.trained_on:
            then, now = map(without_secrets, (self.trained_on, self.game))
            return f"Another game: training played {then}, and the evaluations play {now}.", 0
        if self.opponent != self.against:
            then, now = (without_secrets(str(name)) for name in (self.against, self.opponent))
            return (
                f"Another opponent: training played against {then}, and the evaluations play "
                f"against {now}."
            ), 0
        if self.meets_others:
            return (
                "Other opponents: training met others than the evaluations do.",
                0,
            )
        if wins_p_value(training, fresh) >= _NOTE_BELOW_P:
            return None, 0
        if exploring := checkpoint.exploring:
            whole = wins_p_value(training, exploring) >= _NOTE_BELOW_P
            return (
                f"Exploration{'' if whole else ' and older weights'}: training took some actions "
                f"at random, which evaluation does not. `exploring` is the saved agent doing so."
            ), 0
        earlier = self._evaluations_during(checkpoint.step)
        if earlier is None:
            return "Older weights: some of training's matches date from the start of learning.", 0
        rates = [fresh, *earlier]
        gaps = [training.share - rate.share for rate in rates]
        if min(gaps) * max(gaps) <= 0 or any(wins_p_value(training, r) >= alpha for r in rates):
            return (
                "Older weights: training's matches were played while the agent was changing, "
                "and their win rate fits its earlier evaluations."
            ), 0
        return (
            "Older weights, probably: training's matches were played by weights from between two "
            "checkpoints, which were not saved."
        ), min(gaps, key=abs)

    def _window(self, step: int) -> list[TrainingRow]:
        """Return the last rows before `step`, going no further back than the checkpoint before."""
        since = max((saved for saved in self.saved if saved < step), default=-1)
        window: list[TrainingRow] = []
        for row in reversed(self.rows):
            if since < row.step <= step and sum(s.matches for s in window) < _WINDOW:
                window.append(row)
        return window

    def _evaluations_during(self, step: int) -> list[Rate] | None:
        """Return the evaluations from before the window's matches began up to `step`.

        None means that some of the matches may be older than the first evaluation.
        """
        # Rows count matches as they end. When they began, about one match a slot had yet to end,
        # so going back three a slot is safe.
        left = sum(row.matches for row in self._window(step)) + 3 * self.slots
        for row in reversed([s for s in self.rows if s.step <= step]):
            if left <= 0 and (before := [at for at in self.evaluations if at <= row.step]):
                return [e.rate for at, e in self.evaluations.items() if max(before) <= at < step]
            left -= row.matches
        return None


def _logged(row: dict[str, Any]) -> LoggedEvaluation:
    row = read_evaluation(row)
    by_seat = {int(seat["seat"]): _rate(seat) for seat in row["by_seat"]}
    wins, draws, losses, errors = (int(row[key]) for key in ("wins", "draws", "losses", "errors"))
    counts = (wins, draws, losses, errors)
    return LoggedEvaluation(int(row["seed"]), is_measured(row), _rate(row), counts, by_seat)


def _rate(row: dict[str, Any]) -> Rate:
    wins, matches = int(row["wins"]), int(row["matches"]) - int(row["errors"])
    if not 0 <= wins <= matches:
        raise ValueError(f"{wins} wins in {matches} matches")
    mean = None if row["mean_return"] is None else float(row["mean_return"])
    interval = row["interval"] and [float(end) for end in row["interval"]]
    rate = None if row["win_rate"] is None else wins / max(matches, 1)
    return Rate(wins, matches, rate, interval, mean)


def _training_row(row: dict[str, Any]) -> TrainingRow:
    counts = [int(row[key]) for key in ("wins", "draws", "losses")]
    if min(counts) < 0:
        raise ValueError(f"the counts {counts}")
    means = (float(row.get(key) or 0) for key in ("mean_return", "exploration"))
    return TrainingRow(int(row["step"]), counts[0], sum(counts), *means)
