"""What an audit returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

from sparring.evaluation.significance import Rate


@dataclass(kw_only=True)
class Checkpoint:
    """One saved agent's win rate, measured in several ways. None where one was not made."""

    step: int
    training: Rate | None = None  # Training's last matches before the agent was saved.
    logged: Rate | None = None  # Training's own evaluation, of the live network.
    reloaded: Rate | None = None  # The same matches, played by the file.
    fresh: Rate | None = None  # New matches.
    predict: Rate | None = None  # New matches, by a `predict` loop over the Gymnasium export.
    exploring: Rate | None = None  # New matches, with training's share of random actions.
    notes: list[str] = field(default_factory=list)  # Differences that have a harmless explanation.
    faults: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Copy:
    """The user's own copy of an agent, compared with the saved one."""

    player: str
    step: int
    fresh: Rate  # On the same matches as the saved agent's `fresh`.
    decisions: int  # On which the two were compared.
    largest_gap: float | None  # In an action's probability; None if the copy gives none.
    example: dict[str, Any] | None  # The decision with that gap, if it is more than rounding.
    notes: list[str]
    faults: list[str]


@dataclass(frozen=True, kw_only=True)
class Audit:
    run: str
    game: str
    opponent: str | None
    seed: int
    checkpoints: list[Checkpoint]
    copy: Copy | None

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Audit":
        def with_rates(entry: dict[str, Any]) -> dict[str, Any]:
            rates = (key for key, x in entry.items() if isinstance(x, dict) and "win_rate" in x)
            return entry | {key: Rate(**entry[key]) for key in rates}

        return cls(
            **{key: document[key] for key in ("run", "game", "opponent", "seed")},
            checkpoints=[Checkpoint(**with_rates(entry)) for entry in document["checkpoints"]],
            copy=document["copy"] and Copy(**with_rates(document["copy"])),
        )

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def faults(self) -> list[str]:
        """What differs by more than chance and should not, each with its likely cause."""
        return self._gathered("faults")

    @property
    def notes(self) -> list[str]:
        """The harmless differences, explained."""
        return self._gathered("notes")

    def as_json(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self), "notes": self.notes, "faults": self.faults}

    def _gathered(self, kind: str) -> list[str]:
        """Return each note or fault once, preceded by the steps that it applies to."""
        steps: dict[str, list[str]] = {}
        for checkpoint in self.checkpoints:
            for remark in getattr(checkpoint, kind):
                steps.setdefault(remark, []).append(str(checkpoint.step))
        lines = []
        for remark, where in steps.items():
            label = f"Step{'s' * (len(where) > 1)} {', '.join(where)}"
            everywhere = len(where) == len(self.checkpoints) > 1
            lines.append(f"{'All steps' if everywhere else label}: {remark}")
        return lines + (getattr(self.copy, kind) if self.copy else [])
