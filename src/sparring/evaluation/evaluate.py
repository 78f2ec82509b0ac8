"""Measuring a player: a number of matches fixed in advance, every one of them counted."""

import logging
from collections.abc import Callable
from contextlib import closing

import numpy as np

from sparring.evaluation import playing
from sparring.evaluation.batches import Batches
from sparring.evaluation.schedules import Pairing, Seat, pair_up
from sparring.evaluation.sequential import SPRT, UNDECIDED, SequentialTest
from sparring.evaluation.summary import Evaluation, describe_failures, summarise
from sparring.evaluation.totals import own_outcomes
from sparring.parallel.pool import MAX_WORKERS
from sparring.registry import GameLike, PlayerLike
from sparring.support.names import whole_number
from sparring.support.trust import takes_trust

MATCHES, SEQUENTIAL_MATCHES, MAX_MATCHES = 1_000, 100_000, 10_000_000

log = logging.getLogger(__name__)


@takes_trust
def evaluate(
    game: GameLike,
    player: PlayerLike,
    opponent: PlayerLike | None = None,
    *,
    matches: int | None = None,
    seed: int = 0,
    seat: Seat = None,
    workers: int = 1,
    sprt: SPRT | bool = False,
    slots: int | None = None,
    warn: bool = True,
    trust: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Play `matches` matches (1,000 by default) and return how `player` fared.

    The game and the players are names or objects; the default opponent is `random`. Without
    `seat`, the player takes in turn each seat that suits it and its opponent. With `sprt`,
    `matches` is a limit (100,000 by default), and play stops once it is settled whether the
    player is the better one. Neither `workers` nor `slots`, the number of matches that each plays
    at once, changes a result. `warn` logs failed and repeated matches, and agents from other games.
    `on_progress` is told how many matches are finished, and of how many.
    """
    if matches is None:
        matches = SEQUENTIAL_MATCHES if sprt else MATCHES
    matches = whole_number("matches", matches, 1, MAX_MATCHES)
    seed = whole_number("seed", seed, 0)
    workers = min(whole_number("workers", workers, 1, MAX_WORKERS), matches)

    pairing = pair_up(game, player, opponent, seat, warn)
    test = SequentialTest(SPRT() if sprt is True else sprt, pairing.paired) if sprt else None

    if workers == 1:
        stream = playing.play_here(pairing, matches, seed, slots)
    else:
        stream = playing.play_in_workers(
            (game, player, opponent, seat), matches=matches, seed=seed, slots=slots, workers=workers
        )
    with closing(stream):
        results = _gather(stream, pairing, matches, test, on_progress)
    evaluation = summarise(pairing, results, seed, test.as_json() if test else None)
    if warn:
        for warning in (*evaluation.warnings, *describe_failures(evaluation)):
            log.warning("%s", warning)
    return evaluation


def _gather(
    stream: playing.Stream,
    pairing: Pairing,
    matches: int,
    test: SequentialTest | None,
    on_progress: Callable[[int, int], None] | None,
) -> Batches:
    """Return all results, or those up to the match that settles `test`."""
    batches, count = Batches(), 0
    outcomes = np.zeros(matches, np.int8)
    failed, known = np.zeros(matches, np.bool_), np.zeros(matches + 1, np.bool_)
    for part in stream:
        batches.add(part)
        count += len(part)
        if on_progress:
            on_progress(count, matches)
        if test is None:
            continue
        seats, known[part.numbers] = pairing.seat_in(part.numbers), True
        outcomes[part.numbers], failed[part.numbers] = own_outcomes(part, seats)
        # The test reads no further than the first unfinished match. Reading matches as they
        # arrive would favour the short ones, and make the verdict depend on the workers.
        ready = slice(test.matches, test.matches + int(known[test.matches : count + 1].argmin()))
        test.add(outcomes[ready], failed[ready])
        if test.verdict != UNDECIDED:
            count = test.matches
            break
    batches.finish(count)
    return batches
