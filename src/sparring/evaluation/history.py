"""What a run's log says of its win rate, and why training's figure may differ from a fresh one."""

from dataclasses import dataclass
from typing import Any

from sparring.evaluation.agreement import Rate, chance_of_wins
from sparring.evaluation.findings import Checkpoint
from sparring.evaluation.schedules import seat_option
from sparring.evaluation.summary import is_measured, read_evaluation
from sparring.storage.run import Run
from sparring.support.errors import InputError, describe
from sparring.support.privacy import without_secrets

_WINDOW = 200  # Training's figure counts its latest matches, at least this many if there are.
_NOTEWORTHY = 0.01  # A legitimate difference is explained from this p-value down.
_LASTING, _WIDE = 3, 0.05  # Older weights do not explain so many gaps in a row, each this wide.


@dataclass(frozen=True)
class Logged:
    """An evaluation that training made of its live network."""

    seed: int
    measured: bool
    rate: Rate
    counts: tuple[int, int, int, int]  # Wins, draws, losses and errors.
    by_seat: dict[int, Rate]


@dataclass(frozen=True)
class Stretch:
    """The matches of training that finished between two lines of the log."""

    step: int
    wins: int
    matches: int
    mean_return: float
    exploration: float


class History:
    def __init__(self, run: Run) -> None:
        plan, self.saved = run.plan(), list(run.agents())
        try:
            settings, seats = plan["settings"], [int(seat) for seat in plan["seats"]]
            self.trained_on, self.game_version = str(plan["game"]), plan["game_version"]
            self.game = str(settings.get("evaluate_on") or self.trained_on)  # Of the evaluations.
            self.identity = plan.get("identity")
            self.against, self.teacher = plan["against"], plan["teacher"]
            self.slots, self.restricted = int(settings["slots"]), bool(settings["actions"])
            self.seat = seat_option(seats)
            self.self_play = str(self.against).strip().lower() == "self"
            # The opponent in training's evaluations, and so in an audit's.
            self.opponent = settings["evaluate_against"] or (
                "random" if self.self_play else self.against
            )
            self.evaluations = {int(row["step"]): _logged(row) for row in run.metrics("evaluation")}
            self.stretches = [_stretch(row) for row in run.metrics("train")]
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{run.plan_path} or {run.metrics_path.name} beside it is not as training wrote "
                f"it ({describe(error)}); restore it."
            ) from error

    def training(self, step: int, like: Rate | None) -> Rate | None:
        """Return training's win rate in its last matches before the checkpoint at `step`."""
        window = self._window(step)
        if not (matches := sum(stretch.matches for stretch in window)):
            return None
        total = sum(stretch.mean_return * stretch.matches for stretch in window)
        return Rate.of(sum(stretch.wins for stretch in window), matches, total / matches, like)

    def exploration(self, step: int) -> float:
        """Return the share of random actions in those matches."""
        window = self._window(step)
        total = sum(stretch.exploration * stretch.matches for stretch in window)
        return total / max(sum(stretch.matches for stretch in window), 1)

    def explain(self, checkpoints: list[Checkpoint], level: float) -> None:
        """Note why training's figure differs from the fresh one. A lasting gap is a fault."""
        streak: list[tuple[Checkpoint, float]] = []
        for checkpoint in checkpoints:
            reason, gap = self._reason(checkpoint, level)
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
                    f"the network behaves otherwise in training than in evaluation."
                )

    def _reason(self, checkpoint: Checkpoint, level: float) -> tuple[str | None, float]:
        """Return why training differs, and by how much it lies outside all that could be meant."""
        training, fresh = checkpoint.training, checkpoint.fresh
        if checkpoint.faults or not training or not fresh or not fresh.matches:
            return None, 0
        if teacher := without_secrets(str(self.teacher or "")):
            return f"Another player: training's matches followed the teacher, {teacher}.", 0
        if self.game != self.trained_on:
            then, now = map(without_secrets, (self.trained_on, self.game))
            return f"Another game: training played {then}, and the other figures are from {now}.", 0
        if self.opponent != self.against:
            then, now = (without_secrets(str(name)) for name in (self.against, self.opponent))
            return (
                f"Another opponent: training played against {then}, and the other figures are "
                f"against {now}."
            ), 0
        if chance_of_wins(training, fresh) >= _NOTEWORTHY:
            return None, 0
        if exploring := checkpoint.exploring:
            whole = chance_of_wins(training, exploring) >= _NOTEWORTHY
            return (
                f"Exploration{'' if whole else ' and older weights'}: training took some actions "
                f"at random, which evaluation does not. `exploring` is the saved agent doing so."
            ), 0
        earlier = self._evaluations_during(checkpoint.step)
        if earlier is None:
            return "Older weights: some of training's matches date from the start of learning.", 0
        rates = [fresh, *earlier]
        gaps = [training.share - rate.share for rate in rates]
        if min(gaps) * max(gaps) <= 0 or any(chance_of_wins(training, r) >= level for r in rates):
            return (
                "Older weights: training's matches were played while the agent was changing, "
                "and their win rate fits its earlier evaluations."
            ), 0
        return (
            "Older weights, probably: training's matches were played by weights from between two "
            "checkpoints, which were not saved."
        ), min(gaps, key=abs)

    def _window(self, step: int) -> list[Stretch]:
        since = max((saved for saved in self.saved if saved < step), default=-1)
        window: list[Stretch] = []
        for stretch in reversed(self.stretches):
            if since < stretch.step <= step and sum(s.matches for s in window) < _WINDOW:
                window.append(stretch)
        return window

    def _evaluations_during(self, step: int) -> list[Rate] | None:
        """Return the evaluations from before the window's matches began up to `step`.

        None means that some of the matches may be older than the first evaluation.
        """
        # The window's matches began before they finished: about one finished match a slot before.
        left = sum(stretch.matches for stretch in self._window(step)) + 3 * self.slots
        for stretch in reversed([s for s in self.stretches if s.step <= step]):
            if left <= 0 and (before := [at for at in self.evaluations if at <= stretch.step]):
                return [e.rate for at, e in self.evaluations.items() if max(before) <= at < step]
            left -= stretch.matches
        return None


def _logged(row: dict[str, Any]) -> Logged:
    row = read_evaluation(row)
    by_seat = {int(seat["seat"]): _rate(seat) for seat in row["by_seat"]}
    wins, draws, losses, errors = (int(row[key]) for key in ("wins", "draws", "losses", "errors"))
    return Logged(
        seed=int(row["seed"]),
        measured=is_measured(row),
        rate=_rate(row),
        counts=(wins, draws, losses, errors),
        by_seat=by_seat,
    )


def _rate(row: dict[str, Any]) -> Rate:
    wins, matches = int(row["wins"]), int(row["matches"]) - int(row["errors"])
    if not 0 <= wins <= matches:
        raise ValueError(f"{wins} wins in {matches} matches")
    mean = None if row["mean_return"] is None else float(row["mean_return"])
    interval = row["interval"] and [float(end) for end in row["interval"]]
    return Rate(
        wins, matches, None if row["win_rate"] is None else wins / max(matches, 1), interval, mean
    )


def _stretch(row: dict[str, Any]) -> Stretch:
    counts = [int(row[key]) for key in ("wins", "draws", "losses")]
    if min(counts) < 0:
        raise ValueError(f"the counts {counts}")
    figures = (float(row.get(key) or 0) for key in ("mean_return", "exploration"))
    return Stretch(int(row["step"]), counts[0], sum(counts), *figures)
