"""Playing every player against every other, and keeping the results."""

import itertools
import json
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Player
from sparring.core.results import Results, enough_finished
from sparring.evaluation import identity, playing
from sparring.evaluation.digests import digest_of
from sparring.evaluation.evaluate import MAX_MATCHES
from sparring.evaluation.intervals import by_deal, effective_trials, score_interval
from sparring.evaluation.labels import player_label
from sparring.evaluation.schedules import BOTH, pair_up, seat_error
from sparring.evaluation.standings import RETURNS, WINS, CrossPlay, Entrant, PairResult
from sparring.evaluation.summary import summarise
from sparring.evaluation.totals import own
from sparring.parallel.job import Job
from sparring.parallel.pool import Pool, count_workers, run_jobs
from sparring.registry import GameLike, PlayerLike, make_game, make_player, warn_of_other_games
from sparring.support import user_code
from sparring.support.documents import json_object
from sparring.support.errors import InputError, unknown
from sparring.support.files import file_digest, write_atomically
from sparring.support.mirror import locate, origin
from sparring.support.names import is_name, whole_number

MATCHES = 200


def cross_play(
    game: GameLike,
    players: Sequence[PlayerLike],
    *,
    matches: int = MATCHES,
    seed: int = 0,
    by: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    keep: Path | None = None,
    fresh: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> CrossPlay:
    """Play `matches` matches between each two of `players`, which are names or objects.

    A pair's result depends on the two players alone, not on who else takes part or in what
    order. Results are kept in the folder `keep`, and are used again while the game, both
    players' content, `matches` and `seed` are the same, unless `fresh`. `on_progress` counts
    pairs. `workers` is 1 by default, and with `ray`, a cluster's address, all of its cores.
    `by` is "wins" or "returns"; by default, returns where the game is not zero-sum.
    """
    matches = whole_number("matches", matches, 1, MAX_MATCHES)
    seed, workers = whole_number("seed", seed, 0), count_workers(workers, ray)
    made = make_game(game)
    if made.seats == 1:
        raise InputError(f"{made.name} has one seat, so players cannot meet; use `sparring eval`.")
    if by not in (None, WINS, RETURNS):
        raise unknown("ranking", str(by), (WINS, RETURNS))
    if by == WINS and made.winnable is False:
        raise InputError(f"{made.name} has no winners to rate; rank it by {RETURNS}.")
    if by is None and (made.zero_sum is False or made.winnable is False):
        by = RETURNS
    elif by is None and (made.zero_sum or made.winnable):
        by = WINS
    opened = [make_player(player, made) for player in players]
    entrants = _entrants(made, opened)
    warn_of_other_games(made, opened)
    labels = [player_label(*both) or both[1].name for both in zip(players, opened, strict=True)]
    rules = identity.of_game(made)
    identities = [
        identity.of_player(player, named=is_name(given))
        for given, player in zip(players, opened, strict=True)
    ]

    in_process, played = workers == 1 and ray is None, 0

    def results_of(wanted: Iterable[tuple[int, int]]) -> dict[tuple[int, int], PairResult]:
        nonlocal played
        pairs: dict[tuple[int, int], PairResult] = {}
        missing: list[tuple[tuple[int, int], Path | None]] = []
        calls: list[dict[str, Any]] = []
        for pair in wanted:
            sides, seat = [entrants[i].player for i in pair], entrants[pair[0]].seat
            parts = [rules, *(identities[i] for i in sides)]
            # Each pair has its own seed, because the ratings' intervals assume independent pairs.
            pair_seed = int(digest_of(seed, [labels[i] for i in sides])[:7], 16)
            path = None
            if keep and all(part.complete for part in parts):
                contents = [identity.VERSION, *(part.digest for part in parts)]
                path = keep / f"{digest_of(contents, seat, matches, pair_seed)}.json"
            result = _read_result(path) if path and not fresh else None
            if result and (result.returns or by == WINS):
                pairs[pair] = result
                continue
            missing.append((pair, path))
            # Workers get the caller's own arguments: a name can be pickled, its object perhaps not.
            arguments: Sequence[Any] = [made, *opened] if in_process else [game, *players]
            given = (
                arguments[0],
                *(arguments[1 + i] for i in sides),
                BOTH if seat is None else seat,
            )
            if pair[0] == pair[1]:  # The user's player may keep state, so each seat gets its own.
                given = (*given[:2], players[sides[1]], given[3])
            code = [file for part in parts for file in part.code]
            calls.append({"given": given, "matches": matches, "seed": pair_seed, "code": code})

        finished: Generator[Any, None, None] | Pool
        if in_process:
            finished = ((index, play_pair(**call)) for index, call in enumerate(calls))
        else:
            jobs = [Job(f"{__name__}:play_pair", call, call["given"]) for call in calls]
            finished = run_jobs(jobs, workers, ray, on_death=lambda index, _: jobs[index])
        with closing(finished):
            for done, (index, (result, read)) in enumerate(finished, 1):
                pair, path = missing[index]
                pairs[pair] = result
                if path and not result.errors:  # A pair with errors is played again next time.
                    names = [entrants[i].name for i in pair]
                    about = {"game": made.name, "players": names, "seat": entrants[pair[0]].seat}
                    write_atomically(path, json.dumps(about | asdict(result) | {"read": read}))
                if on_progress:
                    on_progress(played + done, played + len(calls))
        played += len(calls)
        return dict(sorted(pairs.items()))

    pairs = results_of(_pairs(entrants, labels))
    by = by or (RETURNS if _is_general_sum(pairs.values()) else WINS)
    mirrored = by == RETURNS and not made.zero_sum and entrants[0].seat is None
    mirrors = results_of((i, i) for i in range(len(entrants))) if mirrored else {}
    by_entrant = {pair[0]: result for pair, result in mirrors.items()}
    return CrossPlay(made.name, entrants, pairs, played, made.version, by, by_entrant)


def play_pair(
    given: playing.PairUpArgs, matches: int, seed: int, code: Sequence[Path]
) -> tuple[PairResult, dict[str, str]]:
    """Play one pair. Also return the digests of the files that the user's modules, `code`, read."""
    pairing = pair_up(*given)
    results = Results.join(list(playing.play(pairing, np.arange(matches), seed)))
    evaluation = summarise(pairing, results, seed)
    scores = (1 + own(results.outcomes, evaluation.seats)) / 2
    finished, deals = ~results.failed, results.deals
    worst, best = (by_deal(np.where(finished, scores, guess), deals) for guess in (0, 1))
    errors, warnings = int(results.failed.sum()), list(evaluation.warnings)
    if errors:
        first = results[results.failed]
        warnings.append(
            f"{errors:,} of {matches:,} matches ended in an error or a forfeit, and are not in the "
            f"score. The first was match {first.numbers[0]}, seed {seed}: {first.errors[0]}"
        )
    interval = [score_interval(worst)[0], score_interval(best)[1]]
    scored = enough_finished(matches, errors)
    sides = [own(results.returns, seats)[finished] for seats in pairing.by_side(evaluation.seats)]
    result = PairResult(
        seed=seed,
        matches=matches,
        wins=evaluation.wins,
        draws=evaluation.draws,
        losses=evaluation.losses - evaluation.forfeits,
        errors=errors,
        faults=[int((results.failed_seats == s).sum()) for s in pairing.by_side(evaluation.seats)],
        forfeits=[evaluation.forfeits, evaluation.opponent_forfeits],
        score=float(scores[finished].mean()) if scored else None,
        interval=None if evaluation.deterministic else interval,
        returns=[float(side.mean()) for side in sides] if scored else None,
        return_errors=[_error(by_deal(x, deals[finished])) for x in sides] if scored else None,
        totals=_totals(results[finished]) if scored else None,
        trials=effective_trials(by_deal(scores[finished], deals[finished])),
        warnings=warnings,
    )
    read = user_code.files_read(locate(file) for file in code)
    return result, {str(origin(path)): digest for path, digest in read.items()}


def _error(values: np.ndarray) -> float:
    """Return the standard error of a mean, or 0 if the values do not vary."""
    return float(values.std(ddof=1) / np.sqrt(len(values))) if np.ptp(values) else 0.0


def _totals(results: Results) -> list[float] | None:
    returns, outcomes = results.returns, results.outcomes[:, 0]
    if (outcomes * (returns[:, 0] - returns[:, 1]) <= 0)[outcomes != 0].any():
        return None
    return [float(returns.sum(axis=1).min()), float(returns.sum(axis=1).max())]


def _is_general_sum(results: Iterable[PairResult]) -> bool:
    """Judge a game that does not say: its returns decide who wins, and their sum varies."""
    totals = [result.totals for result in results if result.score is not None]
    if not totals or None in totals:
        return False
    return bool(np.ptp(np.array(totals)) > 1e-6 * max(1, np.abs(np.array(totals)).max()))


def _entrants(game: Game, opened: list[Player]) -> list[Entrant]:
    errors = [[seat_error(game, player, seat) for seat in range(game.seats)] for player in opened]
    for in_first, in_second in errors:
        if in_first and in_second:
            raise in_first
    if game.space(0) == game.space(1) and not any(map(any, errors)):
        if len(opened) < 2:
            raise InputError("A tournament needs two different players; name another.")
        return [Entrant(index, player.name, None) for index, player in enumerate(opened)]
    entrants = []
    for seat in range(game.seats):
        fitting = [index for index in range(len(opened)) if not errors[index][seat]]
        if not fitting:
            raise InputError(
                f"None of the players fits seat {seat} of {game.name}; add one, such as random."
            )
        entrants += [Entrant(index, opened[index].name, seat) for index in fitting]
    return entrants


def _pairs(entrants: list[Entrant], labels: list[str]) -> list[tuple[int, int]]:
    """Return the pairs to play. Who comes first in a pair does not depend on the list's order."""

    def rank(index: int) -> tuple[int, str]:
        return entrants[index].seat or 0, labels[entrants[index].player]

    return [
        (first, second)
        for first, second in itertools.combinations(sorted(range(len(entrants)), key=rank), 2)
        if entrants[first].seat is None or entrants[first].seat != entrants[second].seat
    ]


def _read_result(path: Path) -> PairResult | None:
    """Return a stored result, or None if it is absent, damaged or out of date."""
    try:
        stored = json_object(path.read_bytes())
        if any(file_digest(Path(file)) != then for file, then in dict(stored["read"]).items()):
            return None
        needed = [x.name for x in fields(PairResult) if x.name in stored or x.default is MISSING]
        result = PairResult(**{key: stored[key] for key in needed})
        whole = result.wins + result.draws + result.losses == result.matches
        return result if whole and result.score is not None and 0 <= result.score <= 1 else None
    except (OSError, ValueError, TypeError, KeyError):
        return None
