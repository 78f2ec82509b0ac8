"""Playing a pairing's matches, here or shared out among worker processes."""

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

from sparring.core.arena import Arena
from sparring.core.results import Results
from sparring.evaluation import identity
from sparring.evaluation.batches import BATCH
from sparring.evaluation.schedules import Pairing, Seat, pair_up
from sparring.parallel.job import Job
from sparring.parallel.pool import run_jobs
from sparring.players.agent import AgentPlayer
from sparring.registry import GameLike, PlayerLike
from sparring.support.errors import ATTEMPTS, Failure

PairUpArgs = tuple[GameLike, PlayerLike, PlayerLike | None, Seat]  # Of `pair_up`, in order.
Stream = Generator[Results, None, None]
_opened: list[Pairing] = []  # In a worker, the pairing of all its jobs.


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


def play_here(pairing: Pairing, matches: int, seed: int, slots: int | None) -> Stream:
    """Yield the results of matches 0 to `matches` - 1, scheduled a batch at a time."""
    for share in _shares(matches, 1):
        yield from play(pairing, np.arange(share.start, share.stop), seed, slots)


def play_in_workers(
    given: PairUpArgs, *, matches: int, seed: int, slots: int | None, workers: int
) -> Stream:
    """Yield the results of matches 0 to `matches` - 1, of which the workers share each batch.

    If a worker dies, a new one plays the matches of its share that have no result yet.
    """
    shares, deaths, agents = list(_shares(matches, workers)), Counter[int](), set[str]()
    finished = np.zeros(matches, np.bool_)

    def job(index: int, error: Failure | None = None) -> Job:
        share = shares[index]
        numbers = np.arange(share.start, share.stop, share.step)
        numbers = numbers[~finished[numbers]]
        if error and len(numbers):
            deaths[first := int(numbers[0])] += 1
            if deaths[first] >= ATTEMPTS:
                raise Failure(f"Match {first} was left unfinished {ATTEMPTS} times. {error}")
        arguments = {"given": given, "numbers": numbers, "seed": seed, "slots": slots}
        return Job(f"{__name__}:play_share", arguments)

    with closing(run_jobs(map(job, range(len(shares))), workers, on_death=job)) as answers:
        for _, answer in answers:
            if isinstance(answer, Results):
                finished[answer.numbers] = True
                yield answer
            elif len(agents := agents | {answer}) > 1:
                raise Failure(
                    "An agent's file changed between the starts of two workers, so their results "
                    "would be mixed. Of a run that is still training, name one step with at=STEP."
                )


def play_share(
    given: PairUpArgs, numbers: np.ndarray, seed: int, slots: int | None
) -> Iterator[Results | str]:
    """The job of playing some matches. A worker's first also yields a digest of its agents."""
    if not _opened:
        _opened.append(pair_up(*given))
        members = (member for side in _opened[0].members for _, member in side)
        yield " ".join(identity.of_player(x).digest for x in members if isinstance(x, AgentPlayer))
    if len(numbers):
        yield from play(_opened[0], numbers, seed, slots)


def _shares(matches: int, workers: int) -> Iterator[range]:
    """Yield each worker's share of each batch.

    A share is every `workers`-th match rather than a stretch, so that the early matches, which a
    sequential test reads first, are spread over all workers.
    """
    for start in range(0, matches, BATCH):
        batch = range(start, min(start + BATCH, matches))
        yield from filter(None, (batch[first::workers] for first in range(workers)))
