"""Playing every player against every other, and keeping the results."""

import hashlib
import itertools
import json
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core.game import Game
from sparring.core.player import Player
from sparring.core.results import Results, enough_finished
from sparring.evaluation import blocks, identity
from sparring.evaluation.evaluate import MAX_MATCHES
from sparring.evaluation.intervals import by_deal, effective_trials, score_interval
from sparring.evaluation.labels import player_label
from sparring.evaluation.schedules import BOTH, misfit, pair_up
from sparring.evaluation.standings import CrossPlay, Entrant, Meeting
from sparring.evaluation.summary import own, summarise
from sparring.parallel.job import Job
from sparring.parallel.pool import count_workers, run_jobs
from sparring.registry import GameLike, PlayerLike, make_game, make_player, warn_of_other_games
from sparring.support import user_code
from sparring.support.documents import json_object
from sparring.support.errors import InputError
from sparring.support.files import file_digest, write_atomically
from sparring.support.mirror import locate, origin
from sparring.support.names import whole_number

MATCHES = 200


def cross_play(
    game: GameLike,
    players: Sequence[PlayerLike],
    *,
    matches: int = MATCHES,
    seed: int = 0,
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
    """
    matches = whole_number("matches", matches, 1, MAX_MATCHES)
    seed, workers = whole_number("seed", seed, 0), count_workers(workers, ray)
    made = make_game(game)
    if made.seats == 1:
        raise InputError(f"{made.name} has one seat, so players cannot meet; use `sparring eval`.")
    field = [make_player(player, made) for player in players]
    entrants = _entrants(made, field)
    warn_of_other_games(made, field)
    labels = [player_label(*both) or both[1].name for both in zip(players, field, strict=True)]
    rules = identity.of_game(made)
    identities = [
        identity.of_player(player, named=isinstance(given, str | os.PathLike))
        for given, player in zip(players, field, strict=True)
    ]

    meetings: dict[tuple[int, int], Meeting] = {}
    missing: list[tuple[tuple[int, int], Path | None]] = []
    here = workers == 1 and ray is None
    jobs: list[dict[str, Any]] = []
    for pair in _pairs(entrants, labels):
        sides, seat = [entrants[i].player for i in pair], entrants[pair[0]].seat
        parts = [rules, *(identities[i] for i in sides)]
        # Pairs that shared a seed would share their luck, which the ratings' intervals rule out.
        own_seed = int(_digest(seed, [labels[i] for i in sides])[:7], 16)
        path = None
        if keep and all(part.complete for part in parts):
            contents = [identity.VERSION, *(part.digest for part in parts)]
            path = keep / f"{_digest(contents, seat, matches, own_seed)}.json"
        if path and not fresh and (meeting := _kept(path)):
            meetings[pair] = meeting
            continue
        missing.append((pair, path))
        # Workers are sent what was given, since a name travels where an object may not.
        parties: Sequence[Any] = [made, *field] if here else [game, *players]
        given = (parties[0], *(parties[1 + i] for i in sides), BOTH if seat is None else seat)
        code = [file for part in parts for file in part.code]
        jobs.append({"given": given, "matches": matches, "seed": own_seed, "code": code})

    if here:
        answers = ((index, meet(**call)) for index, call in enumerate(jobs))
    else:
        answers = run_jobs((Job(f"{__name__}:meet", c, c["given"]) for c in jobs), workers, ray)
    with closing(answers):
        for done, (index, (meeting, read)) in enumerate(answers, 1):
            pair, path = missing[index]
            meetings[pair] = meeting
            if path and not meeting.errors:  # An error may not happen again.
                about: dict[str, Any] = {
                    "game": made.name,
                    "players": [entrants[i].name for i in pair],
                }
                about["seat"] = entrants[pair[0]].seat
                write_atomically(path, json.dumps(about | asdict(meeting) | {"read": read}))
            if on_progress:
                on_progress(done, len(jobs))
    return CrossPlay(made.name, entrants, dict(sorted(meetings.items())), len(jobs), made.version)


def meet(
    given: blocks.Given, matches: int, seed: int, code: Sequence[Path]
) -> tuple[Meeting, dict[str, str]]:
    """The job of playing one pair. It also gives the digests of the files that `code` has read."""
    pairing = pair_up(*given)
    results = Results.join(list(blocks.play(pairing, np.arange(matches), seed)))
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
    sides = [results.culprits == evaluation.seats ^ side for side in (0, 1)]
    interval = [score_interval(worst)[0], score_interval(best)[1]]
    meeting = Meeting(
        seed=seed,
        matches=matches,
        wins=evaluation.wins,
        draws=evaluation.draws,
        losses=evaluation.losses - evaluation.forfeits,
        errors=errors,
        faults=[int(side.sum()) for side in sides],
        forfeits=[evaluation.forfeits, evaluation.opponent_forfeits],
        score=float(scores[finished].mean()) if enough_finished(matches, errors) else None,
        interval=None if evaluation.deterministic else interval,
        trials=effective_trials(by_deal(scores[finished], deals[finished])),
        warnings=warnings,
    )
    read = user_code.files_read(locate(file) for file in code)
    return meeting, {str(origin(path)): digest for path, digest in read.items()}


def _entrants(game: Game, field: list[Player]) -> list[Entrant]:
    errors = [[misfit(game, player, seat) for seat in (0, 1)] for player in field]
    for in_first, in_second in errors:
        if in_first and in_second:
            raise in_first
    if game.space(0) == game.space(1) and not any(map(any, errors)):
        if len(field) < 2:
            raise InputError("A tournament needs two different players; name another.")
        return [Entrant(index, player.name, None) for index, player in enumerate(field)]
    entrants = []
    for seat in (0, 1):
        fitting = [index for index in range(len(field)) if not errors[index][seat]]
        if not fitting:
            raise InputError(
                f"None of the players fits seat {seat} of {game.name}; add one, such as random."
            )
        entrants += [Entrant(index, field[index].name, seat) for index in fitting]
    return entrants


def _pairs(entrants: list[Entrant], labels: list[str]) -> list[tuple[int, int]]:
    """Return who can meet, each pair in an order that does not depend on the list's."""

    def rank(index: int) -> tuple[int, str]:
        return entrants[index].seat or 0, labels[entrants[index].player]

    return [
        (first, second)
        for first, second in itertools.combinations(sorted(range(len(entrants)), key=rank), 2)
        if entrants[first].seat is None or entrants[first].seat != entrants[second].seat
    ]


def _kept(path: Path) -> Meeting | None:
    """Return a kept result. One that is absent, damaged or out of date is simply played again."""
    try:
        kept = json_object(path.read_bytes())
        if any(file_digest(Path(file)) != then for file, then in dict(kept["read"]).items()):
            return None
        meeting = Meeting(**{column.name: kept[column.name] for column in fields(Meeting)})
        whole = meeting.wins + meeting.draws + meeting.losses == meeting.matches
        return meeting if whole and meeting.score is not None and 0 <= meeting.score <= 1 else None
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
