"""Replay buffers of bounded size."""

from collections.abc import Mapping

import numpy as np

from sparring.core.game import Space
from sparring.core.trajectory import Columns, Trajectory
from sparring.support.errors import InputError

MAX_BYTES = 2**30  # The buffer is part of the state that a run saves.


class Ring:
    """Named columns that hold the latest rows. `row` gives an example of each column's entry."""

    def __init__(self, space: Space, capacity: int, row: Columns) -> None:
        if capacity * (size := row_bytes(row)) > MAX_BYTES:
            raise InputError(
                f"buffer is {capacity:,}, which for {space} takes over {MAX_BYTES >> 30} GB. "
                f"Choose at most {MAX_BYTES // size:,}."
            )
        self.capacity, self.written = capacity, 0
        self.columns = {name: np.zeros((capacity, *x.shape), x.dtype) for name, x in row.items()}

    def __len__(self) -> int:
        return min(self.written, self.capacity)

    def append(self, rows: Columns) -> None:
        total = len(rows["observations"])
        kept = np.arange(max(0, total - self.capacity), total)
        for name, ring in self.columns.items():
            ring[(self.written + kept) % self.capacity] = rows[name][kept[0] :]
        self.written += total

    def take(self, rows: np.ndarray) -> Columns:
        return {name: ring.take(rows, axis=0) for name, ring in self.columns.items()}

    def save(self) -> Columns:
        """Return views of the columns. Once they are half full, the empty rows come too.

        `restore` can then use the arrays that were read as its columns, and so never needs more
        memory than one full buffer.
        """
        rows = self.capacity if 2 * len(self) > self.capacity else len(self)
        saved = {name: ring[:rows] for name, ring in self.columns.items()}
        return {**saved, "written": np.array([self.written])}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from `save`. A whole column that is no view of another array is taken over."""
        self.written = int(state["written"][0])
        for name, ring in self.columns.items():
            saved = state[name]
            if saved.flags.owndata and (saved.shape, saved.dtype) == (ring.shape, ring.dtype):
                self.columns[name] = saved
            else:
                ring[: len(self)] = saved[: len(self)]


def state_row(space: Space) -> Columns:
    return {
        "observations": np.zeros(space.size, np.float32),
        "legal": np.zeros(space.choices, bool),
    }


def row_bytes(row: Columns) -> int:
    return sum(entry.nbytes for entry in row.values())


class Replay(Ring):
    """Holds n-step transitions. Each sequence is followed by its tail, so none is stored twice.

    A step's `jumps` says how many rows ahead its bootstrap state lies; a tail's is 0. The ring
    forgets the oldest rows first, so the rows ahead of a step outlive it.
    """

    def __init__(self, space: Space, capacity: int) -> None:
        own: Columns = {
            "actions": np.zeros(len(space.actions), np.int64),
            "rewards": np.zeros((), np.float32),
            "discounts": np.zeros((), np.float32),
            "jumps": np.zeros((), np.int32),
        }
        super().__init__(space, capacity, state_row(space) | own)

    def add(self, trajectory: Trajectory, n: int, discount: float) -> None:
        """Store each step with the rewards of up to `n` steps, as far as its sequence goes."""
        count, lengths = len(trajectory), trajectory.lengths
        sequence, steps = np.repeat(np.arange(len(lengths)), lengths), np.arange(count)
        left = trajectory.last[sequence] - steps + 1
        jumps = np.minimum(left, n)
        rewards = np.zeros(count)
        for ahead in range(int(jumps.max())):
            rewards += (
                np.where(ahead < jumps, np.roll(trajectory.rewards, -ahead), 0) * discount**ahead
            )
        ends = (jumps == left) & trajectory.terminal[sequence]
        own = {"rewards": rewards, "discounts": np.where(ends, 0, discount**jumps), "jumps": jumps}

        blocks = {}
        for name, ring in self.columns.items():
            blocks[name] = block = np.zeros((count + len(lengths), *ring.shape[1:]), ring.dtype)
            block[steps + sequence] = own[name] if name in own else trajectory.steps[name]
            if name not in own:
                block[trajectory.last + np.arange(len(lengths)) + 1] = trajectory.tails[name]
        self.append(blocks)

    def sample(self, count: int, random: np.random.Generator) -> Columns:
        """Return uniformly drawn transitions, with `next_observations` and `next_legal`."""
        jumps, rows = self.columns["jumps"], np.zeros(0, np.int64)
        while len(rows) < count:
            drawn = random.integers(len(self), size=2 * count)
            rows = np.append(rows, drawn[jumps[drawn] > 0])[:count]
        batch = self.take(rows)
        ahead = (rows + batch["jumps"]) % self.capacity
        for name in ("observations", "legal"):
            batch[f"next_{name}"] = self.columns[name].take(ahead, axis=0)
        return batch
