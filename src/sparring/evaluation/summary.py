"""What an evaluation returns, computed from the arena's results."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from sparring.core import seeds
from sparring.core.abilities import DrawsTeams, ability
from sparring.core.game import Game
from sparring.core.results import Results, enough_finished
from sparring.evaluation.intervals import mean_interval, win_interval
from sparring.evaluation.repeats import are_mostly_repeats, digests, is_deterministic
from sparring.evaluation.schedules import Pairing
from sparring.support.errors import Failure, InputError
from sparring.support.mirror import as_at_origin

LISTED = 100  # Failed or lost matches in JSON, which a run folder keeps for every evaluation.
MAX_INFO_STATS = 256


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


@dataclass(frozen=True, kw_only=True)
class Evaluation(Tally):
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
    results: Results = field(repr=False, compare=False)  # A row for each match, seats in order.
    seats: np.ndarray = field(repr=False, compare=False)  # The player's seat in each match.

    @cached_property
    def outcomes(self) -> list[int | None]:
        """The player's result in each match: +1, 0, -1, or None for an error."""
        outcomes, failed = own_outcomes(self.results, self.seats)
        outcomes = outcomes.astype(object)
        outcomes[failed] = None
        return outcomes.tolist()

    @cached_property
    def lost(self) -> list[int]:
        """The numbers of the matches that the player lost, as `watch` and `rollout` take them."""
        return self._lost().tolist()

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
            "lost": self._lost()[:LISTED].tolist(),
        }

    def _lost(self) -> np.ndarray:
        outcomes, failed = own_outcomes(self.results, self.seats)
        return self.results.numbers[(outcomes < 0) & ~failed]

    def _failures(self, limit: int) -> list[FailedMatch]:
        results = self.results
        return [
            FailedMatch(
                match=int(results.numbers[row]),
                seed=self.seed,
                deal=int(results.deals[row]),
                seat=int(self.seats[row]),
                reason=results.errors[row] or "the game gave no reason",
            )
            for row in np.flatnonzero(own_outcomes(results, self.seats)[1])[:limit]
        ]


def own(column: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """Return from an [n, seats] column the entry of one seat in each match."""
    return column[np.arange(len(seats)), seats]


def own_outcomes(results: Results, seats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the outcomes of the player in `seats`, and which of the matches have none for it."""
    forfeited = results.forfeited_by(seats)
    outcomes = np.where(forfeited, np.int8(-1), own(results.outcomes, seats))
    return outcomes, results.failed & ~forfeited


def info_means(infos: np.ndarray) -> dict[str, float | None]:
    """Return the mean of each number in matches' infos, over the matches that have it."""
    columns = defaultdict(list)
    for info in filter(None, infos):
        for name, value in info.items():
            columns[name].append(value)
    return {name: _mean(np.array(columns[name])) for name in sorted(columns)[:MAX_INFO_STATS]}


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
    pairing: Pairing, results: Results, seed: int, sprt: dict[str, Any] | None = None
) -> Evaluation:
    """Return the evaluation whose matches 0, 1, 2, ... are `results`."""
    game, seats = pairing.game, pairing.seat_in(results.numbers)
    finished = results[~results.failed]
    digest = digests(finished, seats[~results.failed])
    distinct = len(np.unique(digest))
    deterministic = len(finished) == len(results) and is_deterministic(finished, digest)
    failed = int(own_outcomes(results, seats)[1].sum())
    varied = len(finished) > 0 and bool(np.ptp(finished.returns, axis=0).any())
    tallier = _Tallier(
        game=game,
        measured=enough_finished(len(results), failed),
        played_out=enough_finished(len(results), len(results) - len(finished)),
        winners=has_winners(game, bool(finished.outcomes.any()), varied),
        deterministic=deterministic,
    )
    names = [side.name for side in pairing.sides]
    reports = [_sum_reports(own(results.reports, side)) for side in pairing.by_side(seats)]
    teams = _team_names(game, results, seed)
    by_team = [tallier.by_team(results, seats, teams, side) for side in pairing.by_side(seats)]
    return Evaluation(
        **tallier.tally(results, seats, pairing.paired),
        game=game.name,
        game_version=game.version,
        players=names,
        seed=seed,
        paired=pairing.paired,
        measured=tallier.measured,
        deterministic=deterministic,
        by_seat=[
            SeatTally(seat=seat, **tallier.tally(results[rows], seats[rows], paired=False))
            for seat in pairing.seats
            if (rows := seats == seat).any()
        ],
        by_team=by_team[0],
        by_opponent_team=by_team[1] if game.seats == 2 else [],
        by_opponent=tallier.by_opponent(pairing, results, seats),
        distinct=distinct,
        reports=reports,
        sprt=sprt if tallier.winners else None,
        warnings=[*_repeats(finished, distinct, deterministic), *_random_moves(names, reports)],
        results=results,
        seats=seats,
    )


@dataclass(frozen=True)
class _Tallier:
    """Tallies an evaluation, or one seat's part of it, with the estimates that the whole allows."""

    game: Game
    measured: bool
    played_out: bool  # Whether enough matches reached their end, which a forfeited one does not.
    winners: bool
    deterministic: bool

    def tally(self, results: Results, seats: np.ndarray, paired: bool) -> dict[str, Any]:
        outcomes, failed = own_outcomes(results, seats)
        won, forfeited = ~failed & (outcomes > 0), results.forfeited_by(seats)
        has_rate = self.winners and self.measured and not failed.all()
        has_interval = self.winners and not self.deterministic
        returns = self._returns(results, seats, forfeited)
        mean = _mean(returns)
        ends = None if mean is None or self.deterministic else mean_interval(returns, results.deals)
        counted = ~results.failed & self.played_out
        stats = dict(zip(self.game.stats, map(_mean, results.stats[counted].T), strict=True))
        stats |= info_means(own(results.infos, seats)[counted]) if results.infos.size else {}
        theirs = None
        if self.game.seats == 2:
            theirs = _mean(own(results.returns, self.game.opponent_seat(seats))[counted])
        return {
            "matches": len(results),
            "wins": int(won.sum()),
            "draws": int((~failed & (outcomes == 0)).sum()),
            "losses": int((~failed & (outcomes < 0)).sum()),
            "errors": int(failed.sum()),
            "forfeits": int(forfeited.sum()),
            "opponent_forfeits": int((results.forfeits & failed).sum()),
            "win_rate": float(won[~failed].mean()) if has_rate else None,
            "interval": list(win_interval(won, failed, paired)) if has_interval else None,
            "mean_return": mean,
            "return_interval": ends and list(ends),
            "opponent_return": theirs,
            "stats": stats,
        }

    def by_team(
        self, results: Results, seats: np.ndarray, teams: np.ndarray | None, side: np.ndarray
    ) -> list[TeamTally]:
        """Tally the player's matches by the name of the team that the seats `side` had."""
        if teams is None:
            return []
        names, groups, counts = np.unique(own(teams, side), return_inverse=True, return_counts=True)
        parts = np.split(np.argsort(groups, kind="stable"), np.cumsum(counts)[:-1])
        return [
            TeamTally(team=str(name), **self.tally(results[rows], seats[rows], paired=False))
            for name, rows in zip(names, parts, strict=True)
        ]

    def by_opponent(
        self, pairing: Pairing, results: Results, seats: np.ndarray
    ) -> list[OpponentTally]:
        """Tally the player's matches against each member of a mix."""
        if len(members := pairing.members[1] if self.game.seats == 2 else ()) < 2:
            return []
        drawn = own(results.lineups, self.game.opponent_seat(seats)) - len(pairing.members[0])
        return [
            OpponentTally(opponent=name, **self.tally(results[rows], seats[rows], paired=False))
            for number, name in enumerate(as_at_origin(member.name) for _, member in members)
            if (rows := drawn == number).any()
        ]

    def _returns(self, results: Results, seats: np.ndarray, forfeited: np.ndarray) -> np.ndarray:
        """Return the player's returns, with NaN for those that count in no mean.

        A forfeit earns the game's worst return, so that leaving early never saves a cost.
        """
        returns = np.where(results.failed, np.nan, own(results.returns, seats))
        usable = self.played_out
        if forfeited.any():
            worst = np.array(list(map(self.game.worst_return, range(self.game.seats))), float)
            returns[forfeited] = worst[seats[forfeited]]
            usable = self.played_out if np.isnan(worst).any() else self.measured
        return returns if usable else np.full(len(returns), np.nan)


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


def _repeats(finished: Results, distinct: int, deterministic: bool) -> list[str]:
    kinds = "1 distinct match" if distinct == 1 else f"{distinct:,} distinct matches"
    copies = f"{len(finished):,} matches are copies of {kinds}"
    hint = "Matches vary with chance in the game, such as a random start, or a player that samples."
    if deterministic:
        return [f"Nothing is random here: the {copies}, so there is no interval. {hint}"]
    return [f"Little is random here: the {copies}. {hint}"] * are_mostly_repeats(finished, distinct)


def _random_moves(names: list[str], reports: list[dict[str, float]]) -> list[str]:
    return [
        f"{report['random_moves']:,} of the {report['decisions']:,} moves of {name} were random "
        f"ones, made for it as its illegal= option asks. The result is partly that of random."
        for name, report in zip(names, reports, strict=True)
        if report.get("random_moves") and "decisions" in report
    ]


def _mean(values: np.ndarray) -> float | None:
    """Return the mean of the finite values: a game marks a statistic that does not apply as NaN."""
    finite = values[np.isfinite(values)]
    return float(finite.mean()) if len(finite) else None


def _sum_reports(reports: np.ndarray) -> dict[str, float]:
    sums: dict[str, float] = {}
    for report in reports[reports.astype(bool)]:
        for key, value in report.items():
            number = value.item() if isinstance(value, np.generic) else value
            if isinstance(number, int | float) and math.isfinite(number):
                sums[str(key)] = sums.get(str(key), 0) + number
    return sums
