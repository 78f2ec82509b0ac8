"""An agent's decisions in one match, in words and as a section of a page."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.display.tables import first_few, percent, printable
from sparring.evaluation.rollout import Decisions

DROPS = 3  # That are marked.
MOVES_SHOWN, _UNLIKELY = 16, 0.001  # Further moves, and less likely ones, are only named.
_WIDTH, _HEIGHT = 640, 200  # Of the plot, within its axes.


@dataclass(frozen=True)
class Story:
    """One seat's match. `moments` and `events` have an entry for each of its decisions."""

    seat: int
    player: str
    decisions: Decisions
    total: float  # Its return.
    moments: Sequence[str]  # Such as "Turn 3".
    events: Sequence[str]  # What followed the decision, or else the position before it.
    narrated: bool  # Which of those.

    @functools.cached_property
    def expected(self) -> np.ndarray:
        """The return that the agent expected at each decision, and then the real one.

        Values of an unknown scale cannot be added to rewards, and stand alone.
        """
        if not self.decisions.values_in_units:
            return self.decisions.values
        to_come = self.decisions.rewards[::-1].cumsum()[::-1]
        return np.append(self.total - to_come + self.decisions.values, self.total)

    @functools.cached_property
    def drops(self) -> list[int]:
        """The decisions after which that fell most, worst first."""
        changes = np.nan_to_num(np.diff(self.expected))
        return [int(at) for at in np.argsort(changes, kind="stable")[:DROPS] if changes[at] < 0]


def opinion_line(decisions: Decisions, at: int) -> str:
    """Return the value and the likeliest moves of one decision."""
    likely, others = _likeliest(decisions, at)
    moves = ", ".join(f"{name} {_share(share)}" for name, share in likely)
    value = "" if np.isnan(decisions.values[at]) else f"Value {decisions.values[at]:+.3g}. "
    return printable(f"{value}{moves}. {others}".rstrip())


def drops_in_words(story: Story) -> list[str]:
    expected = story.expected
    return [
        printable(
            f"{story.moments[at]}, after {', '.join(story.decisions.chosen[at])}: "
            f"from {expected[at]:+.3g} to {expected[at + 1]:+.3g}"
        )
        for at in story.drops
    ]


def as_html(stories: Sequence[Story]) -> str:
    """Return a fragment with no script, for any page to end with."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=_share)
    environment.globals.update(width=_WIDTH, height=_HEIGHT)
    seats = [
        {"story": story, "plot": _plot(story), "drops": drops_in_words(story)}
        | {"moves": [_likeliest(story.decisions, at) for at in range(len(story.decisions))]}
        for story in stories
    ]
    return environment.get_template("decisions.html").render(seats=seats)


def _likeliest(decisions: Decisions, at: int) -> tuple[list[tuple[str, float]], str]:
    """Return those moves, with the one that was played, and a sentence that names the others."""
    moves = {name: share or 0.0 for name, share in decisions.moves[at].items()}
    ranked = sorted(moves, key=lambda name: -moves[name])
    kept = {*decisions.chosen[at], *(x for x in ranked[:MOVES_SHOWN] if moves[x] >= _UNLIKELY)}
    others = [name for name in ranked if name not in kept]
    rest = f"Less likely: {first_few(others, MOVES_SHOWN)}." if others else ""
    return [(name, moves[name]) for name in ranked if name in kept], rest


def _share(share: float) -> str:
    return percent(share) if share >= _UNLIKELY else f"<{percent(_UNLIKELY)}"


def _plot(story: Story) -> dict[str, Any] | None:
    from matplotlib.ticker import MaxNLocator

    expected = story.expected
    if not np.isfinite(expected).all():
        return None
    levels = np.array(MaxNLocator(5).tick_values(min(expected.min(), 0), max(expected.max(), 0)))
    xs = np.linspace(0, _WIDTH, len(expected)).round(1)

    def height(values: np.ndarray) -> np.ndarray:
        return np.asarray((_HEIGHT * (levels[-1] - values) / np.ptp(levels)).round(1))

    marks = np.unique(np.linspace(0, len(expected) - 1, 5).round().astype(int))
    moments = [*story.moments, "End"]
    return {
        "points": list(zip(xs.tolist(), height(expected).tolist(), strict=True)),
        "levels": [(y, f"{level:.4g}") for y, level in zip(height(levels), levels, strict=True)],
        "marks": [(xs[at], moments[at]) for at in marks],
    }
