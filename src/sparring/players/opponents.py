"""Whom an agent trains against: one or more stages, each a player or a mix that may hold `self`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

from sparring.core.player import Player, Turn
from sparring.players.mix import Mix
from sparring.support.errors import InputError
from sparring.support.names import SELF

_ONLY_IN_TRAINING = (
    f"{SELF} is the agent in training, and no player by itself. Write --against {SELF} to train "
    f"by self-play, or name a run folder."
)


class Itself(Player):
    """Holds the learning agent's place in a mix."""

    name = SELF

    def act(self, turn: Turn) -> NoReturn:
        raise InputError(_ONLY_IN_TRAINING)


@dataclass(frozen=True)
class Opponents:
    stages: Sequence[Player]
    promote_at: Sequence[float] = ()  # For each stage but the last.
    matches: int = 0  # Over which that win rate is measured.

    def __post_init__(self) -> None:
        if not all(map(fixed_members, self.stages[:-1])):
            raise InputError(
                f"A stage of {SELF} alone has a win rate of one half for ever. Make it the last, "
                f"or add another opponent to it."
            )

    @cached_property
    def players(self) -> list[Player]:
        """Every stage's fixed members, in order."""
        return [member for stage in self.stages for _, member in fixed_members(stage)]

    @property
    def meets_self(self) -> bool:
        return len(self.players) < sum(len(stage.members()) for stage in self.stages)

    @property
    def is_plain(self) -> bool:
        """Whether training meets just what `outside_training` returns."""
        return len(self.stages) == 1 and not self.meets_self

    def outside_training(self) -> Player:
        """Return the last stage that has fixed players, without `self`."""
        for stage in reversed(self.stages):
            if len(members := fixed_members(stage)) == len(stage.members()):
                return stage
            if len(members) == 1:
                return members[0][1]
            if members:
                return Mix(f"{stage.name} without {SELF}", members)
        raise InputError(_ONLY_IN_TRAINING)


def fixed_members(stage: Player) -> list[tuple[float, Player]]:
    return [pair for pair in stage.members() if not isinstance(pair[1], Itself)]
