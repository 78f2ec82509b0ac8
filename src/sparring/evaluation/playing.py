"""Playing a pairing's matches, here or shared out among worker processes."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from sparring.core.arena import Arena
from sparring.core.results import Results
from sparring.evaluation.schedules import Pairing, Seat, pair_up
from sparring.parallel.job import Job
from sparring.parallel.pool import run_jobs
from sparring.registry import GameLike, PlayerLike
from sparring.support.errors import ATTEMPTS

PairUpArgs = tuple[GameLike, PlayerLike, PlayerLike | None, Seat]  # Of `pair_up`, in order.
Stream = Generator[Results, None, None]


def play(pairing: Pairing, numbers: np.ndarray, seed: int, slots: int | None = None) -> Stream:
    """Yield the results of the matches `numbers`, as they finish.

    Those in which the game had a transient fault are played again, with the same deal and draws.
    If all of several matches fail at the first attempt, the fault is taken to be permanent.
    """
    for attempts_left in reversed(range(ATTEMPTS)):
        retries = []
        with closing(_play_once(pairing, numbers, seed, slots)) as stream:
            for results in stream:
                if attempts_left and results.transient.any():
                    retries.append(results[results.transient])
                    results = results[~results.transient]
                yield results
        if not retries:
            return
        again = Results.join(retries)
        if attempts_left == ATTEMPTS - 1 and len(again) == len(numbers) > 1:
            yield again
            return
        numbers = again.numbers


def _play_once(pairing: Pairing, numbers: np.ndarray, seed: int, slots: int | None) -> Stream:
    slots = min(pairing.game.slots if slots is None else slots, len(numbers))
    with Arena(pairing.game, pairing.schedule(numbers, seed), seed=seed, slots=slots) as arena:
        while (results := arena.step()) is not None or arena.busy:
            if results is not None:
                yield results


def play_in_workers(
    given: PairUpArgs, *, matches: int, seed: int, slots: int | None, workers: int
) -> Stream:
    """Yield the results of matches 0 to `matches` - 1, of which each worker plays one block.

    A block is every `workers`-th match rather than a range, so that the early matches, which a
    sequential test reads first, are spread over all workers, and each starts its game only once.
    """
    common = {"given": given, "seed": seed, "slots": slots}
    jobs = [
        Job(f"{__name__}:play_block", {**common, "block": (first, matches, workers)})
        for first in range(workers)
    ]
    with closing(run_jobs(jobs, workers)) as answers:
        for _, results in answers:
            yield results


def play_block(
    given: PairUpArgs, block: tuple[int, int, int], seed: int, slots: int | None
) -> Stream:
    """The job of playing the matches in `range(*block)`."""
    return play(pair_up(*given), np.arange(*block), seed, slots)
