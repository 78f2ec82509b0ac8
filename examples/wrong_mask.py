"""An agent wins 99% in training and 45% in its owner's program. `audit` says why.

In rps-w, the second seat has a fourth action that always wins, and training finds it. Its owner
then wraps the saved agent for a program of their own, with the mask of plain rock-paper-scissors.
The weights load without complaint.

Run: python examples/wrong_mask.py
"""

import tempfile
from pathlib import Path

import numpy as np

import sparring


class MyCopy(sparring.Player):
    name = "my copy"
    mask = np.array([True, True, True, False])  # The mistake.

    def __init__(self, run: Path) -> None:
        self.agent = sparring.load(run)

    def probabilities(self, turn: sparring.Turn) -> np.ndarray:
        return self.agent.probabilities(turn.observations, legal=self.mask)

    def act(self, turn: sparring.Turn) -> np.ndarray:
        edges = self.probabilities(turn).cumsum(axis=1)
        return (turn.uniform()[:, None] < edges).argmax(axis=1)


def by_luck(rounds: int) -> float:
    """Return the chance of leading a random opponent: each round is -1, 0 or +1 alike."""
    totals = np.polynomial.polynomial.polypow([1 / 3] * 3, rounds)
    return totals[rounds + 1 :].sum()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "rps-w")
        trained = sparring.train("rps-w", seat=1, against="random", steps=100_000, out=run)
        print(f"Training says that the agent wins {trained.evaluation.win_rate:.3f}.")

        copy = MyCopy(run)
        by_hand = sparring.evaluate("rps-w", copy, "random", seat=1, matches=100_000)
        print(f"Its owner's copy wins {by_hand.win_rate:.3f} of {by_hand.matches:,} matches.")
        print(f"Any player of rock, paper and scissors expects {by_luck(rounds=20):.3f}.")

        print(f"\n{sparring.audit(run, copy)}")


if __name__ == "__main__":
    main()
