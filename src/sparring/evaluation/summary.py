"""What an evaluation returns, computed from the arena's results."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.core.abilities import DrawsTeams, ability
from sparring.core.game import Game
from sparring.core.results import Results, enough_finished
from sparring.display import plots
from sparring.display.results import Summarised, Summary, flat_row, frame, with_columns
from sparring.display.tables import number, percent, span
from sparring.evaluation.repeats import Repeats
from sparring.evaluation.schedules import Pairing, seat_in
from sparring.evaluation.totals import InfoMeans, Totals, own, own_outcomes
from sparring.support.errors import Failure, InputError
from sparring.support.mirror import as_at_origin

LISTED = 100  # Failed or lost matches in JSON, which a run folder keeps for every evaluation.


@dataclass(frozen=True, kw_only=True)
class Tally:
    """Matches from the player's side. Failed ones count in `matches` and `errors` only.

    An estimate that would mean nothing is None: any mean if too many matches failed, the win rate
    in a game without winners, and an interval where nothing is random.
    """

    matches: int
    wins: int
    draws: int
    losses: int
    errors: int
    forfeits: int  # The player's own, which are among its losses.
    opponent_forfeits: int  # These are among the errors.
    win_rate: float | None  # Over the matches that did not fail.
    interval: list[float] | None  # 95%, for the win rate, however the failed would have ended.
    mean_return: float | None
    return_interval: list[float] | None
    opponent_return: float | None  # Its mean, in a game for two.
    stats: dict[str, float | None]


@dataclass(frozen=True, kw_only=True)
class SeatTally(Tally):
    seat: int


@dataclass(frozen=True, kw_only=True)
class TeamTally(Tally):
    team: str


@dataclass(frozen=True, kw_only=True)
class OpponentTally(Tally):
    opponent: str


@dataclass(frozen=True, kw_only=True)
class FailedMatch:
    """A match that ended in an error, with all that is needed to play it again."""

    match: int
    seed: int
    deal: int
    seat: int
    reason: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Summarised, Tally):
    """How a player fared."""

    game: str
    game_version: str  # Of the rules, and of anything else that results depend on.
    players: list[str]  # The player, then its opponent.
    seed: int
    paired: bool  # Whether matches 2k and 2k+1 swapped seats on deal k.
    measured: bool  # False if too many matches failed for any estimate.
    deterministic: bool  # Whether nothing was random, so that the same matches kept repeating.
    by_seat: list[SeatTally]
    by_team: list[TeamTally]  # Empty, and not in the JSON, unless the game draws teams.
    by_opponent_team: list[TeamTally]  # Alike, and also from the player's side.
    by_opponent: list[OpponentTally]  # Alike, unless the opponent is a mix.
    distinct: int  # How many of the finished matches differ from one another.
    reports: list[dict[str, float]]  # For each of `players`, the sums of what it reported.
    sprt: dict[str, Any] | None  # The sequential test's verdict and settings.
    warnings: list[str]
    _batches: Iterable[Results] = field(repr=False, compare=False)
    _seat_order: tuple[int, ...] = field(repr=False, compare=False)  # As in `Pairing.seats`.
    _stats: tuple[str, ...] = field(repr=False, compare=False)  # The columns of `results.stats`.

    @cached_property
    def results(self) -> Results:
        """A row for each match, seats in order. They are all read into memory."""
        return Results.join(list(self._batches))

    @cached_property
    def seats(self) -> np.ndarray:
        """The player's seat in each match."""
        return seat_in(self._seat_order, np.arange(self.matches))

    @cached_property
    def outcomes(self) -> list[int | None]:
        """The player's result in each match: +1, 0, -1, or None for an error."""
        found: list[int | None] = []
        for results, seats in self._seated():
            outcomes, failed = own_outcomes(results, seats)
            outcomes = outcomes.astype(object)
            outcomes[failed] = None
            found += outcomes.tolist()
        return found

    @cached_property
    def lost(self) -> list[int]:
        """The numbers of the matches that the player lost, as `watch` and `rollout` take them."""
        return self._lost(self.losses)

    @cached_property
    def failures(self) -> list[FailedMatch]:
        return self._failures(self.errors)

    def require_measured(self) -> None:
        if not self.measured:
            raise Failure(no_estimate(self.as_json()))

    def as_json(self) -> dict[str, Any]:
        """Return plain data, without the rows for each match."""
        plain = {column.name: getattr(self, column.name) for column in fields(self) if column.repr}
        groups = {"by_team": "team", "by_opponent_team": "team", "by_opponent": "opponent"}
        for key, name in groups.items():
            if tallies := plain.pop(key):
                plain[key] = [{name: getattr(x, name), **asdict(x)} for x in tallies]
        return {
            **{key: plain[key] for key in ("game", "players", "seed")},
            **plain,
            "by_seat": [{"seat": tally.seat, **asdict(tally)} for tally in self.by_seat],
            "failures": [asdict(failure) for failure in self._failures(LISTED)],
            "lost": self._lost(LISTED),
        }

    def summary(self) -> Summary:
        header = ("", "matches", "wins", "draws", "losses", "errors", "win rate", "95% interval")
        rows = []
        for name, x in self._parts():
            counts = (f"{getattr(x, key):,}" for key in header[1:6])
            rows.append(
                [name, *counts, percent(x.win_rate), span(x.interval), number(x.mean_return)]
            )
        caption = " ".join([f"{' against '.join(self.players)} on {self.game}.", *self.warnings])
        return Summary(caption, (*header, "mean return"), rows)

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each match, from the player's side."""
        results, seats = self.results, self.seats
        outcomes, failed = own_outcomes(results, seats)
        figures = {"outcome": outcomes, "return": own(results.returns, seats)}
        figures["decisions"] = own(results.decisions, seats)
        figures = with_columns(
            figures, dict(zip(self._stats, results.stats.T, strict=True)), "stats"
        )
        columns = {"match": results.numbers, "deal": results.deals, "seat": seats}
        columns["error"] = results.errors
        known = {key: np.where(failed, np.nan, values) for key, values in figures.items()}
        return frame(with_columns(columns, known, "stats"))

    def plot(self) -> Any:
        """Return a figure of the win rate, or else the mean return, with its 95% interval."""
        self.require_measured()
        keys = ("win_rate", "low", "high")
        keys = ("mean_return", "return_low", "return_high") if self.win_rate is None else keys
        parts = ((name, flat_row(vars(tally))) for name, tally in self._parts())
        rows = [
            plots.IntervalRow(name, plots.Estimate(*(row[k] for k in keys))) for name, row in parts
        ]
        return plots.intervals(" against ".join(self.players), keys[0], rows[:40])

    def _parts(self) -> list[tuple[str, Tally]]:
        parts: list[tuple[str, Tally]] = [("all", self)]
        parts += [(f"seat {x.seat}", x) for x in self.by_seat if len(self.by_seat) > 1]
        parts += [(f"against {x.opponent}", x) for x in self.by_opponent]
        parts += [(f"with {x.team}", x) for x in self.by_team]
        return parts + [(f"against {x.team}", x) for x in self.by_opponent_team]

    def _seated(self) -> Iterator[tuple[Results, np.ndarray]]:
        """Yield each batch of results, with the player's seats."""
        return ((results, seat_in(self._seat_order, results.numbers)) for results in self._batches)

    def _lost(self, limit: int) -> list[int]:
        def numbers() -> Iterator[int]:
            for results, seats in self._seated():
                outcomes, failed = own_outcomes(results, seats)
                yield from results.numbers[(outcomes < 0) & ~failed].tolist()

        return list(islice(numbers(), min(limit, self.losses)))

    def _failures(self, limit: int) -> list[FailedMatch]:
        failures = (
            FailedMatch(
                match=int(results.numbers[row]),
                seed=self.seed,
                deal=int(results.deals[row]),
                seat=int(seats[row]),
                reason=results.errors[row] or "the game gave no reason",
            )
            for results, seats in self._seated()
            for row in np.flatnonzero(own_outcomes(results, seats)[1])
        )
        return list(islice(failures, min(limit, self.errors)))


def describe_failures(evaluation: Evaluation, limit: int = 5) -> list[str]:
    """Return lines that say which matches failed and why: a count, then the first few."""
    lines = []
    if evaluation.forfeits:
        reasons = (rows.errors[rows.forfeited_by(seats)] for rows, seats in evaluation._seated())
        first = next(filter(len, reasons))[0]
        lines.append(f"{evaluation.forfeits:,} of the losses are forfeits. The first: {first}")
    if not evaluation.errors:
        return lines
    others = " or the opponent's forfeit" if evaluation.opponent_forfeits else ""
    lines.append(
        f"{evaluation.errors:,} of {evaluation.matches:,} matches ended in an error{others}. "
        f"They count as neither wins nor losses."
    )
    for failure in evaluation._failures(limit):
        lines.append(f"  match {failure.match}, seed {failure.seed}: {failure.reason}")
    if evaluation.errors > limit:
        lines.append(f"  and {evaluation.errors - limit:,} more")
    return lines


def info_means(infos: np.ndarray) -> dict[str, float | None]:
    """Return the mean of each number in matches' infos, over the matches that have it."""
    (means := InfoMeans()).add(infos)
    return means.values


def has_winners(game: Game, decided: bool, varied: bool) -> bool:
    """Return whether a win rate means anything, given if any match was won and if returns vary.

    If no match was won, a game for two with constant returns is taken for one of wins that was
    always drawn. Varying returns show a game that is played for a score.
    """
    if game.winnable is not None:
        return game.winnable
    return decided or (game.seats == 2 and not varied)


def no_estimate(evaluation: Mapping[str, Any]) -> str:
    """Return why an evaluation, given as its JSON, has no result."""
    first = "".join(f" The first: {failure['reason']}" for failure in evaluation["failures"][:1])
    return (
        f"{evaluation['errors']:,} of {evaluation['matches']:,} matches failed, too many to "
        f"measure anything by the rest. Mend the fault, and try again.{first}"
    )


def is_measured(evaluation: Mapping[str, Any]) -> bool:
    """Return whether an evaluation, given as its JSON, has a result."""
    return enough_finished(int(evaluation["matches"]), int(evaluation["errors"]))


def read_evaluation(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return a stored evaluation without the estimates that its counts do not support.

    Older evaluations lack `measured`, and hold a win rate and an interval even where none applies.
    """
    found, finished = dict(stored), int(stored["matches"]) - int(stored["errors"])
    if not is_measured(found):
        stats = dict.fromkeys(found["stats"])
        return found | {"win_rate": None, "mean_return": None, "stats": stats}
    if found["win_rate"] is not None:
        found["win_rate"] = int(found["wins"]) / finished
    if "measured" in found:
        return found
    # A game for one that nobody wins has no win rate, and a deterministic one has no interval.
    if len(found["players"]) == 1 and found["draws"] == finished:
        return found | {"win_rate": None, "interval": None}
    if found["warnings"] and not found["errors"] and found["distinct"] == len(found["by_seat"]):
        return found | {"interval": None}
    return found


def summarise(
    pairing: Pairing,
    results: Results | Iterable[Results],
    seed: int,
    sprt: dict[str, Any] | None = None,
) -> Evaluation:
    """Return the evaluation whose matches 0, 1, 2, ... are `results`, whole or in batches.

    The evaluation keeps the batches, and goes through them again for what it lists.
    """
    game, sums = pairing.game, _Sums(pairing, seed)
    batches = [results] if isinstance(results, Results) else results
    for batch in batches:
        sums.add(batch)
    matches, repeats = sums.whole.counts["matches"], sums.repeats
    distinct = repeats.count_distinct()
    tallier = _Tallier(
        measured=enough_finished(matches, sums.whole.counts["errors"]),
        played_out=enough_finished(matches, matches - repeats.matches),
        winners=has_winners(game, sums.decided, bool((sums.lowest < sums.highest).any())),
        deterministic=repeats.matches == matches and repeats.are_periodic(),
    )
    names = [side.name for side in pairing.sides]
    by_team, by_opponent_team = (
        [TeamTally(team=str(name), **tallier.tally(teams[name])) for name in sorted(teams)]
        for teams in sums.by_team
    )
    return Evaluation(
        **tallier.tally(sums.whole),
        game=game.name,
        game_version=game.version,
        players=names,
        seed=seed,
        paired=pairing.paired,
        measured=tallier.measured,
        deterministic=tallier.deterministic,
        by_seat=[
            SeatTally(seat=seat, **tallier.tally(sums.by_seat[seat]))
            for seat in pairing.seats
            if seat in sums.by_seat
        ],
        by_team=by_team,
        by_opponent_team=by_opponent_team,
        by_opponent=[
            OpponentTally(
                opponent=as_at_origin(pairing.members[1][number][1].name), **tallier.tally(totals)
            )
            for number, totals in sorted(sums.by_opponent.items())
        ],
        distinct=distinct,
        reports=sums.reports,
        sprt=sprt if tallier.winners else None,
        warnings=[
            *_repeats(repeats, distinct, tallier.deterministic),
            *_random_moves(names, sums.reports),
        ],
        _batches=batches,
        _seat_order=pairing.seats,
        _stats=game.stats,
    )


class _Sums:
    """All that an evaluation adds up over its batches."""

    def __init__(self, pairing: Pairing, seed: int) -> None:
        self.pairing, self.seed, game = pairing, seed, pairing.game
        self.whole, self.repeats = Totals(game, pairing.paired), Repeats()
        groups = (defaultdict[Any, Totals](lambda: Totals(game)) for _ in range(4))
        self.by_seat, self.by_opponent, *self.by_team = groups  # Its own team, then the other's.
        self.reports = [dict[str, float]() for _ in pairing.sides]
        # Of the finished matches: whether any was won, and each seat's range of returns.
        self.decided = False
        self.lowest, self.highest = np.full(game.seats, np.inf), np.full(game.seats, -np.inf)

    def add(self, results: Results) -> None:
        pairing, game = self.pairing, self.pairing.game
        seats = pairing.seat_in(results.numbers)
        sides, finished = pairing.by_side(seats), results[~results.failed]
        self.whole.add(results, seats)
        self.repeats.add(finished, seats[~results.failed])
        self.decided |= bool(finished.outcomes.any())
        self.lowest = np.minimum(self.lowest, finished.returns.min(axis=0, initial=np.inf))
        self.highest = np.maximum(self.highest, finished.returns.max(axis=0, initial=-np.inf))
        for sums, side in zip(self.reports, sides, strict=True):
            _add_reports(sums, own(results.reports, side))

        _add_by_key(self.by_seat, seats, results, seats)
        if (teams := _team_names(game, results, self.seed)) is not None:
            for groups, side in zip(self.by_team, sides, strict=False):
                _add_by_key(groups, own(teams, side), results, seats)
        if game.seats == 2 and len(pairing.members[1]) > 1:
            drawn = own(results.lineups, sides[1]) - len(pairing.members[0])
            _add_by_key(self.by_opponent, drawn, results, seats)


def _add_by_key(
    groups: Mapping[Any, Totals], keys: np.ndarray, results: Results, seats: np.ndarray
) -> None:
    """Add each match to the group that its key names."""
    names, indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    parts = np.split(np.argsort(indices, kind="stable"), np.cumsum(counts)[:-1])
    for name, rows in zip(names.tolist(), parts, strict=True):
        groups[name].add(results[rows], seats[rows])


@dataclass(frozen=True)
class _Tallier:
    """Tallies an evaluation, or a part of it, with the estimates that the whole allows."""

    measured: bool
    played_out: bool  # Whether enough matches reached their end, which a forfeited one does not.
    winners: bool
    deterministic: bool

    def tally(self, totals: Totals) -> dict[str, Any]:
        counts = totals.counts
        scored = counts["matches"] - counts["errors"]
        has_rate = self.winners and self.measured and scored
        has_interval = self.winners and not self.deterministic
        has_return = self.measured if totals.has_scored_forfeits else self.played_out
        mean = totals.own_return.value if has_return else None
        ends = None if mean is None or self.deterministic else totals.return_interval.ends()
        stats = dict(zip(totals.game.stats, (stat.value for stat in totals.stats), strict=True))
        return {
            **counts,
            "win_rate": counts["wins"] / scored if has_rate else None,
            "interval": list(totals.win_interval.ends()) if has_interval else None,
            "mean_return": mean,
            "return_interval": ends and list(ends),
            "opponent_return": totals.opponent_return.value if self.played_out else None,
            "stats": stats | totals.infos.values if self.played_out else dict.fromkeys(stats),
        }


def _team_names(game: Game, results: Results, seed: int) -> np.ndarray | None:
    """Return each seat's team in each match, if the game draws teams."""
    if (drawer := ability(game, DrawsTeams)) is None:
        return None
    names = drawer.team_names(seeds.keys(seeds.derive(seed, seeds.DEAL), results.deals))
    if names is None:
        return None
    if (names := np.asarray(names, object)).shape != (shape := (len(results), game.seats)):
        raise InputError(
            f"{game.name}'s team_names() returned the shape {names.shape}. "
            f"Return a name for each seed and seat, {shape}."
        )
    return names


def _repeats(repeats: Repeats, distinct: int, deterministic: bool) -> list[str]:
    kinds = "1 distinct match" if distinct == 1 else f"{distinct:,} distinct matches"
    copies = f"{repeats.matches:,} matches are copies of {kinds}"
    hint = "Matches vary with chance in the game, such as a random start, or a player that samples."
    if deterministic:
        return [f"Nothing is random here: the {copies}, so there is no interval. {hint}"]
    return [f"Little is random here: the {copies}. {hint}"] * repeats.are_most(distinct)


def _random_moves(names: list[str], reports: list[dict[str, float]]) -> list[str]:
    return [
        f"{report['random_moves']:,} of the {report['decisions']:,} moves of {name} were random "
        f"ones, made for it as its illegal= option asks. The result is partly that of random."
        for name, report in zip(names, reports, strict=True)
        if report.get("random_moves") and "decisions" in report
    ]


def _add_reports(sums: dict[str, float], reports: np.ndarray) -> None:
    for report in reports[reports.astype(bool)]:
        for key, value in report.items():
            number = value.item() if isinstance(value, np.generic) else value
            if isinstance(number, int | float) and math.isfinite(number):
                sums[str(key)] = sums.get(str(key), 0) + number
