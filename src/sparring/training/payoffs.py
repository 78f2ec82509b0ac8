"""A league's payoff table, and the odds that it gives each member of playing each player."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

MAIN, MAIN_EXPLOITER, LEAGUE_EXPLOITER = "main", "main-exploiter", "league-exploiter"
BOT = -1  # The parent of a fixed player.
DECAY = 0.99  # What a pair's counts keep at each match, unless a setting says otherwise.
WEIGHTINGS = {
    "hard": lambda x: (1 - x) ** 2,
    "variance": lambda x: x * (1 - x),
    "capped": lambda x: np.minimum(0.5, 1 - x),
}


def pfsp(rates: np.ndarray, among: np.ndarray, weighting: str) -> np.ndarray:
    """Return the probabilities of prioritised fictitious self-play over the players in a mask."""
    weights = np.where(among, WEIGHTINGS[weighting](rates), 0)
    return weights / weights.sum() if weights.sum() > 1e-10 else among / among.sum()


def decayed(counts: ArrayLike, outcomes: np.ndarray, decay: float) -> np.ndarray:
    """Return the sums of scores and of matches after more outcomes, oldest first."""
    weights = decay ** np.arange(len(outcomes) - 1, -1, -1)
    added = (weights * (outcomes + 1) / 2).sum(), weights.sum()
    return np.asarray(decay ** len(outcomes) * np.asarray(counts) + added)


def rates_of(counts: np.ndarray) -> np.ndarray:
    """Return (wins + draws / 2) / matches for each of [n, 2] counts, and 0.5 if unplayed."""
    scores, matches = counts.T
    return np.divide(scores, matches, out=np.full(len(scores), 0.5), where=matches > 0).clip(0, 1)


@dataclass
class Payoffs:
    """A row for each live member, and a column for each member, then each frozen player."""

    roles: list[str]  # Of the members.
    parents: np.ndarray  # int64 [columns]: the member that a column is, or was taken from.
    counts: np.ndarray  # float64 [members, columns, 2]: decayed sums of scores, and of matches.
    decay: float

    @classmethod
    def new(cls, roles: list[str], decay: float) -> "Payoffs":
        return cls(roles, np.arange(len(roles)), np.zeros((len(roles), len(roles), 2)), decay)

    @property
    def frozen(self) -> np.ndarray:
        return np.arange(len(self.parents)) >= len(self.roles)

    def add(self, parent: int) -> None:
        """Add a column for a snapshot of a member, or for a bot."""
        self.parents = np.append(self.parents, parent)
        self.counts = np.pad(self.counts, ((0, 0), (0, 1), (0, 0)))

    def record(self, member: int, column: int, outcomes: np.ndarray) -> None:
        """Count a member's matches against a player, oldest first: +1, 0 or -1 each."""
        self.counts[member, column] = decayed(self.counts[member, column], outcomes, self.decay)
        if column < len(self.roles):
            mirrored = decayed(self.counts[column, member], -outcomes, self.decay)
            self.counts[column, member] = mirrored

    def forget(self, member: int) -> None:
        """Drop what is known of a member that has been reset."""
        self.counts[member] = self.counts[:, member] = 0

    def rates(self, member: int) -> np.ndarray:
        return rates_of(self.counts[member])

    def odds(self, member: int, bot_share: float = 0) -> np.ndarray:
        """Return the probability that each player is a member's next opponent.

        Bots are drawn like snapshots, whose growing number crowds them out. So a main agent keeps
        `bot_share` of its matches for them.
        """
        rates, role = self.rates(member), self.roles[member]
        if role == LEAGUE_EXPLOITER:
            return pfsp(rates, self.frozen, "capped")
        mains = self._with_role(MAIN)
        if role == MAIN_EXPLOITER:
            return np.mean([self._against_main(rates, main, 0.1) for main in mains], axis=0)
        rest = sum(
            0.15 * self._against_weaknesses(rates, m) + 0.35 * self._against_main(rates, m, 0.3)
            for m in mains
        )
        odds, bots = 0.5 * pfsp(rates, self.frozen, "hard") + rest / len(mains), self.parents == BOT
        if not bots.any():
            return odds
        return (1 - bot_share) * odds + bot_share * pfsp(rates, bots, "capped")

    def beats_targets(self, member: int) -> bool:
        """Return whether a member beats all that it is meant to."""
        exploiter = self.roles[member] == MAIN_EXPLOITER
        return bool(
            self.rates(member)[self._with_role(MAIN) if exploiter else self.frozen].min() > 0.7
        )

    def _with_role(self, role: str) -> list[int]:
        return [member for member, own in enumerate(self.roles) if own == role]

    def _snapshots(self, members: list[int]) -> np.ndarray:
        return self.frozen & np.isin(self.parents, members)

    def _against_main(self, rates: np.ndarray, main: int, least: float) -> np.ndarray:
        """Meet a live main agent, or its snapshots while it is too strong to learn from."""
        if rates[main] > least:
            return np.eye(1, len(rates), main)[0]
        return pfsp(rates, self._snapshots([main]), "variance")

    def _against_weaknesses(self, rates: np.ndarray, main: int) -> np.ndarray:
        """Meet exploiters that have found a weakness, or else what has been forgotten."""
        exploiters = self._snapshots(self._with_role(MAIN_EXPLOITER))
        past = self._snapshots([main])
        # Under steady progress x only falls from the oldest snapshot to the newest. Such a tail is
        # not forgotten, only recent.
        columns = np.flatnonzero(past)
        rises = np.flatnonzero(np.diff(rates[columns]) >= 0)
        past[columns[rises[-1] + 2 if len(rises) else 0 :]] = False
        for among, least in ((exploiters, 0.3), (past, 0.7)):
            if (rates[among] < least).any():
                return pfsp(rates, among, "hard")
        return self._against_main(rates, main, 0.3)
