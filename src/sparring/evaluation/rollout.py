"""One match, with every decision in it. It is the same match that an evaluation plays."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sparring.core.arena import Arena
from sparring.core.game import TIME_LIMIT, Space, Table
from sparring.core.player import Turn
from sparring.core.results import Results
from sparring.evaluation.explanations import Explanation, explain
from sparring.evaluation.schedules import BOTH, Pairing, pair_up
from sparring.games.adapters.spaces import shown
from sparring.registry import GameLike, PlayerLike
from sparring.support.errors import Failure, InputError
from sparring.support.names import check_range, whole_number
from sparring.support.trust import takes_trust

MAX_NUMBER = 2**62
_Step = tuple[np.ndarray, np.ndarray, np.ndarray, float, Explanation]


@dataclass(frozen=True)
class Decisions:
    """One seat's own decisions, a row each."""

    observations: np.ndarray  # float32 [T, *space.shape]
    legal: np.ndarray  # bool [T, space.choices]
    actions: np.ndarray  # int64 [T], or [T, parts] where an action has several parts.
    rewards: np.ndarray  # float64 [T]: all that the seat earned until its next decision.
    chosen: list[list[str]]  # The names of the action's parts that had any effect.
    moves: list[dict[str, float | None]]  # The legal moves by name, with an agent's probabilities.
    probabilities: np.ndarray  # float32 [T, space.choices]; NaN unless the player is an agent.
    values: np.ndarray  # float64 [T]: its critic's, or NaN.
    values_in_units: bool  # False if training scaled its rewards by a factor that was not kept.

    def __len__(self) -> int:
        return len(self.rewards)


@dataclass(frozen=True, kw_only=True)
class Rollout:
    """A finished match. Each list has an entry for each seat."""

    game: str
    players: list[str]  # Of a mix, the member that was drawn.
    seed: int
    match: int
    deal: int
    outcomes: list[int | None]  # +1, 0, -1, or None for an error or the other seat's forfeit.
    returns: list[float]  # Discounted over the seat's own decisions.
    stats: dict[str, float]
    time_limit: bool  # Whether a time limit ended the match, rather than the rules.
    error: str | None
    decisions: list[Decisions] = field(repr=False, compare=False)


class Spectator:
    """Follows one match, in slot 0, and changes nothing in it."""

    def open(self, table: Table) -> None:
        """See the table before the match starts."""

    def note(self, turn: Turn, actions: np.ndarray) -> None:
        """See a decision just before the table takes it."""

    def close(self, table: Table) -> None:
        """See the finished match."""


@takes_trust
def rollout(
    game: GameLike,
    *players: PlayerLike,
    seed: int = 0,
    match: int = 0,
    deal: int | None = None,
    discount: float = 1.0,
    paired: bool = False,
    trust: bool = False,
) -> Rollout:
    """Play one match between `players`, in seat order. An empty second seat is `random`'s.

    It is match `match` of an evaluation with this seed and a fixed seat. With `paired`, it is
    that of an evaluation of the first player in both seats: in odd matches the players change
    places, and the deal is `match // 2`. The result is in seat order either way.
    """
    if len(players) not in (1, 2):
        raise InputError(f"rollout takes a player for each seat, but got {len(players)}.")
    opponent = players[1] if len(players) == 2 else None
    pairing = pair_up(game, players[0], opponent, BOTH if paired else 0, warn=True)
    return play_one(pairing, seed=seed, match=match, deal=deal, discount=discount)


def play_one(
    pairing: Pairing,
    *,
    seed: int,
    match: int,
    deal: int | None = None,
    discount: float = 1.0,
    spectators: Sequence[Spectator] = (),
) -> Rollout:
    """Play one of a pairing's matches in slot 0."""
    game, seed = pairing.game, whole_number("seed", seed, 0)
    numbers = np.array([whole_number("match", match, 0, MAX_NUMBER)])
    deals = None if deal is None else np.array([whole_number("deal", deal, 0, MAX_NUMBER)])
    check_range("discount", discount, 0, 1)
    schedule = pairing.schedule(numbers, seed, deals)
    players = [schedule.players[index] for index in schedule.matches.lineups[0]]
    steps: list[list[_Step]] = [[] for _ in range(game.seats)]

    def note(turn: Turn, actions: np.ndarray) -> None:
        earned = float(turn.table.returns[0, turn.seat])
        explanation = explain(players[turn.seat], turn, actions)
        steps[turn.seat].append((_seen(turn), turn.legal, actions.copy(), earned, explanation))
        for spectator in spectators:
            spectator.note(turn, actions)

    with Arena(game, schedule, seed=seed, slots=1, on_turn=note) as arena:
        for spectator in spectators:
            spectator.open(arena.table)
        results = arena.play()
        for spectator in spectators:
            spectator.close(arena.table)

    decisions = [
        _decisions(steps[seat], game.space(seat, player.view), results.returns[0, seat])
        for seat, player in enumerate(players)
    ]
    failed = bool(results.failed[0])
    stats = dict(zip(game.stats, results.stats[0].tolist(), strict=True))
    return Rollout(
        game=game.name,
        players=[player.name for player in players],
        seed=seed,
        match=int(numbers[0]),
        deal=int(results.deals[0]),
        outcomes=[
            -1 if results.forfeited_by(seat)[0] else None if failed else outcome
            for seat, outcome in enumerate(results.outcomes[0].tolist())
        ],
        returns=_returns(results, decisions, discount),
        stats={} if failed and not results.forfeits[0] else stats,
        time_limit=bool(results.status[0] == TIME_LIMIT),
        error=results.errors[0],
        decisions=decisions,
    )


def _seen(turn: Turn) -> np.ndarray:
    """The user's own features need not work for a seat whose player never reads them."""
    try:
        return turn.observations
    except Failure:
        if not turn.space.features.startswith("py:"):
            raise
        return np.full((1, turn.space.size), np.nan, np.float32)


def _decisions(steps: Sequence[_Step], space: Space, total: float) -> Decisions:
    observations, legal, actions, earned, told = zip(*steps, strict=True) if steps else ((),) * 5
    parts = () if len(space.actions) == 1 else (len(space.actions),)
    return Decisions(
        shown(space, np.array(observations, np.float32).reshape(len(steps), space.size)),
        np.array(legal, np.bool_).reshape(len(steps), space.choices),
        np.array(actions, np.int64).reshape(len(steps), *parts),
        np.diff([*earned, total]),
        [each.chosen for each in told],
        [each.moves for each in told],
        np.array([x.probabilities for x in told], np.float32).reshape(len(steps), space.choices),
        np.array([each.value for each in told], np.float64),
        all(each.in_units for each in told),
    )


def _returns(results: Results, decisions: list[Decisions], discount: float) -> list[float]:
    """Return each seat's discounted return, as its total minus what discounting removes.

    That way a reward from before the seat's first decision counts in full, and with a discount of
    1 the return is exactly the evaluation's.
    """
    return [
        float(total - own.rewards @ (1 - discount ** np.arange(len(own))))
        for total, own in zip(results.returns[0], decisions, strict=True)
    ]
