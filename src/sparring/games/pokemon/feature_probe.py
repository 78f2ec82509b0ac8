"""Noticing that the user's feature function has changed since an agent learnt from it.

The agent keeps one side's first decisions of a battle, and what the function made of them.
"""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sparring.core.arena import Arena
from sparring.core.game import Game, Space
from sparring.core.player import Player, Turn
from sparring.core.results import FixedSchedule, Matches
from sparring.games.pokemon.battle.viewpoint import Viewpoint
from sparring.games.pokemon.showdown import dex
from sparring.games.pokemon.table import PokemonTable
from sparring.support.errors import Failure, InputError

if TYPE_CHECKING:
    from sparring.games.pokemon.own_functions import OwnFeatures

DECISIONS = 20
_TOLERANCE = 1e-4  # Allows for another processor's rounding.


class _Scribe(Player):
    """Plays at random, and keeps what seat 0 was sent for each decision."""

    def __init__(self, view: str) -> None:
        self.view, self.sent, self._read = view, list[str](), 0

    def act(self, turn: Turn) -> np.ndarray:
        assert isinstance(turn.table, PokemonTable)
        if turn.seat == 0:
            viewpoint = turn.table.viewpoint(0, 0)
            lines, self._read = "".join(viewpoint.messages[self._read :]), len(viewpoint.messages)
            self.sent.append(f"{lines}\n|request|{json.dumps(viewpoint.request)}")
        sums = turn.legal.cumsum(axis=1)
        return np.asarray((sums <= turn.uniform()[:, None] * sums[:, -1:]).sum(axis=1))


def opening(game: Game, view: str) -> list[str]:
    """Return the lines that seat 0 is sent for its first decisions in a battle of random play."""
    player, zero = _Scribe(view), np.zeros(1, np.int64)
    schedule = FixedSchedule([player], Matches(zero, zero, np.zeros((1, 2), np.int64)))
    with Arena(game, schedule, seed=0, slots=1, max_steps=DECISIONS) as arena:
        error = arena.play().errors[0]
    if error and not player.sent:
        raise InputError(f"{game.name} cannot begin a battle: {error}")
    return player.sent


def replayed(mod: str, format_id: str, sent: Sequence[str]) -> Iterator[Viewpoint]:
    """Yield the side's view at each decision after team preview."""
    viewpoint = Viewpoint(dex.load(mod), format_id)
    for lines in sent:
        viewpoint.receive(lines)
        if not viewpoint.previewing:
            yield viewpoint


def make_probe(
    features: "OwnFeatures", shape: tuple[int, ...], mod: str, format_id: str, sent: Sequence[str]
) -> str:
    """Return a `Space.probe`, which is empty if the function cannot read this battle."""
    first, second = (_rows(features, shape, replayed(mod, format_id, sent)) for _ in range(2))
    if not len(first) or first.shape != second.shape:
        return ""
    # A feature that is random, or that remembers earlier battles, can be no evidence.
    steady = np.flatnonzero((first == second).all(axis=0))
    values = [[float(f"{x:.6g}") for x in row] for row in first[:, steady].tolist()]
    probe = {"mod": mod, "format": format_id, "sent": sent, "columns": steady.tolist()}
    return json.dumps(probe | {"values": values}, separators=(",", ":"))


def check_probe(features: "OwnFeatures", space: Space, agent: str) -> None:
    """Refuse an agent whose feature function no longer gives what it gave in training."""
    if not space.probe:
        return
    probe = json.loads(space.probe)
    then = np.array(probe["values"])
    now = _rows(features, space.shape, replayed(probe["mod"], probe["format"], probe["sent"]))
    if len(now) < len(then):
        change = f"it fails, or gives another shape than {space.shape}"
    else:
        close = np.isclose(now[: len(then), probe["columns"]], then, _TOLERANCE, 1e-6).all(axis=0)
        if close.all():
            return
        change = f"the feature at index {probe['columns'][close.argmin()]} differs"
    raise InputError(
        f"{space.features} has changed since {agent} was trained on it: on a battle that the "
        f"agent keeps, {change}. Restore the function, and give the new one another name."
    )


def _rows(
    features: "OwnFeatures", shape: tuple[int, ...], views: Iterator[Viewpoint]
) -> np.ndarray:
    """Return the features of each decision before the first fault, which play will report."""
    rows = []
    for viewpoint in views:
        try:
            rows.append(features.of([viewpoint], shape)[0])
        except Failure:
            break
    return np.array(rows)
