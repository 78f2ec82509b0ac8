"""What an agent thought at a decision: each legal move's probability, and the position's value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.core.game import DEFAULT_VIEW
from sparring.core.player import Player, Turn
from sparring.networks import sampling


@dataclass(frozen=True)
class Explanation:
    chosen: list[str]  # A name for each part of the action that had any effect.
    moves: dict[str, float | None]  # The legal ones of those parts; None if the player is no agent.
    probabilities: np.ndarray  # float32 [choices], or NaN.
    value: float  # Or NaN.
    in_units: bool


def explain(player: Player, turn: Turn, actions: np.ndarray) -> Explanation:
    """Describe a turn of one row. Only an agent is asked again, as that changes nothing in it."""
    space, legal = turn.space, turn.legal[0]
    probabilities, value = np.full(space.choices, np.nan, np.float32), np.nan
    if (opinion := player.opinion(turn)) is not None:
        probabilities, value = opinion.probabilities[0], float(opinion.values[0])
    names, used = _names(turn), space.used(actions)[0]
    chosen, moves = [], dict[str, Any]()
    for number, part in enumerate(sampling.parts(space.actions)):
        for column in np.flatnonzero(legal[part]) + part.start if used[number] else ():
            name = names[column] if names[column] not in moves else f"{names[column]} ({column})"
            moves[name] = None if opinion is None else float(probabilities[column])
            chosen += [name] * bool(column == part.start + actions[0, number])
    return Explanation(chosen, moves, probabilities, value, opinion is None or opinion.in_units)


def action_names(turn: Turn) -> Sequence[str] | None:
    """Return what each choice means in slot 0 now, if the game says."""
    names, table = turn.space.action_names, turn.table
    if turn.view == DEFAULT_VIEW or (names and names == table.game.space(turn.seat).action_names):
        names = table.action_names(turn.seat, 0)
    return names if len(names) == turn.space.choices else None


def _names(turn: Turn) -> Sequence[str]:
    names, sizes = action_names(turn), turn.space.actions
    if names and (len(sizes) == 1 or turn.space.action_names):
        return names
    if len(sizes) == 1:
        return [str(choice) for choice in range(sizes[0])]
    return [f"part {part}: {choice}" for part, size in enumerate(sizes) for choice in range(size)]
