"""Why a user's copy of an agent acts differently from the saved one.

Each common mistake is applied to the saved agent in turn. A mistake is named as the cause only if
it reproduces what the copy did at every decision.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparring.core.game import Space
from sparring.evaluation.side_by_side import SideBySide
from sparring.networks import sampling
from sparring.players.agent import Agent

TOLERANCE = 1e-3  # In a probability: far above float32's rounding, far below a real change.
_Guess = tuple[str, np.ndarray]  # A mistake in words, and the outputs that it would lead to.


class Diagnosis:
    """The analysis of a copy's decisions in one seat. `others` are the run's other checkpoints."""

    def __init__(
        self, decisions: SideBySide, space: Space, agent: Agent, others: list[Agent], alpha: float
    ) -> None:
        self.decisions, self.space, self.agent, self.others = decisions, space, agent, others
        self.alpha, self.sizes = alpha, np.array(space.actions)
        self.parts = sampling.parts(space.actions)
        self.names = list(space.action_names)
        if len(self.names) != space.choices:
            self.names = [str(choice) for choice in range(space.choices)]
        valid = (decisions.actions >= 0) & (decisions.actions < self.sizes)
        self.acted = np.asarray(valid.all(axis=1))
        self.chosen = np.zeros(decisions.legal.shape, np.bool_)
        columns = decisions.actions[self.acted] + np.cumsum(self.sizes) - self.sizes
        self.chosen[np.flatnonzero(self.acted)[:, None], columns] = True
        gaps = np.abs(decisions.reported - decisions.saved)
        # The largest error in a probability at each decision, if the copy reports any.
        self.gaps = None if np.isnan(gaps).all() else np.nan_to_num(gaps, nan=1).max(axis=1)

    def fault(self) -> str | None:
        """Return how the copy differs and why, or None if it does not."""
        decisions, count = self.decisions, len(self.acted)
        if self.gaps is not None and (wrong := int((self.gaps > TOLERANCE).sum())):
            return (
                f"gives other action probabilities than the saved agent in {wrong:,} of "
                f"{count:,} decisions, by up to {self.gaps.max():.3f}. {self._cause(stated=True)}"
            )
        if failed := int((~self.acted).sum()):
            return f"gave no valid action in {failed:,} of {count:,} decisions."
        if self._drawn_from(decisions.saved):
            return None
        start = "" if self.gaps is None else "gives the right probabilities, but "
        return f"{start}chooses other actions than the saved agent. {self._cause(stated=False)}"

    def example(self) -> dict[str, Any] | None:
        """Return the decision with the largest gap, if that is more than rounding."""
        if self.gaps is None or self.gaps.max() <= TOLERANCE:
            return None
        decisions, row = self.decisions, int(self.gaps.argmax())
        return {
            "observation": decisions.observations[row].tolist(),
            "actions": self.names,
            "legal": decisions.legal[row].tolist(),
            "saved": decisions.saved[row].tolist(),
            "copy": np.nan_to_num(decisions.reported[row]).tolist(),
        }

    def _cause(self, stated: bool) -> str:
        """Explain the copy's probabilities if `stated`, and otherwise the actions that it chose."""
        decisions = self.decisions
        observed = decisions.reported if stated else self.chosen.astype(np.float32)
        for network_fault, logits in self._networks():
            for choice_fault, guess in self._choices(logits, observed, stated):
                gap = np.abs(guess - observed).max()
                if gap <= TOLERANCE if stated else self._drawn_from(guess):
                    causes = " Also, ".join(filter(None, (network_fault, choice_fault)))
                    return f"{'Cause' if stated else 'Likely cause'}: {causes}"
        if (observed[~decisions.legal] > TOLERANCE).any():
            return "Likely cause: it ignores the legal mask, since it favours illegal actions."
        if stated and (pattern := self._pattern()):
            return f"Likely cause: {pattern}"
        return (
            "No usual mistake reproduces that. Likely cause: other weights, or observations that "
            "are not scaled or ordered as sparring.to_gymnasium gives them."
        )

    def _pattern(self) -> str | None:
        """Return what the decisions in which the probabilities are wrong have in common."""
        assert self.gaps is not None
        decisions, wrong = self.decisions, self.gaps > TOLERANCE
        if np.abs(np.sort(decisions.reported) - np.sort(decisions.saved)).max() <= TOLERANCE:
            return "its actions are in another order."
        if decisions.memory.size and not wrong[~decisions.reused].any():
            return "its memory is not reset as a match begins: only its first matches are right."
        if decisions.memory.size and not wrong[decisions.move == 0].any():
            return "its memory is carried wrongly: only a match's first decision is always right."
        return None

    def _networks(self) -> Iterator[_Guess]:
        """Yield the saved network's logits, then those of each wrong way to run it."""
        seen, memory = self.decisions.observations, self.decisions.memory
        network = self.agent.networks[self.space]
        memory = np.ascontiguousarray(memory[:, : network.memory_size])
        yield "", network.infer(seen, memory)[0]
        if network.architecture.normalise:
            fault = "it leaves out the observation normaliser, which is saved in the agent's file."
            yield fault, network.forward(seen, memory)[0]
        if network.memory_size:
            fault = "its memory is not carried from one decision to the next."
            forgetful = network.infer(seen, np.zeros_like(memory))[0]
            yield f"{fault} Pass on what `predict` returns.", forgetful
            return
        for other in self.others:
            if self.space in other.networks:
                fault = f"it has the weights of step {other.step}, not of step {self.agent.step}."
                yield fault, other.networks[self.space].infer(seen, memory)[0]

    def _choices(self, logits: np.ndarray, observed: np.ndarray, stated: bool) -> Iterator[_Guess]:
        """Yield the right way from logits to probabilities, then the wrong ones."""
        legal = self.agent.restrict(self.space, self.decisions.legal)
        greedy = self.agent.greedy
        flipped = (
            "it samples its actions, where the saved agent takes the likeliest."
            if greedy
            else "it always takes the likeliest action (greedy), where the saved agent samples."
        )
        correct = self._policy(logits, legal, greedy)
        yield "", correct
        yield flipped, self._policy(logits, legal, not greedy)

        masks = [("it ignores the legal mask.", np.ones_like(legal))]
        # Actions that the copy never takes, although the saved agent would have.
        never = legal.any(axis=0) & ~(observed > 0).any(axis=0)
        missed = never & (correct.max(axis=0) > TOLERANCE if stated else correct.sum(axis=0) > 1)
        left = legal & ~never
        if missed.any() and all(left[:, part].any(axis=1).all() for part in self.parts):
            masks.append((self._masked(missed), left))
        for fault, mask in masks:
            yield fault, self._policy(logits, mask, greedy)
            yield f"{fault} Also, {flipped}", self._policy(logits, mask, not greedy)

        # The least-squares fit of epsilon, if the copy mixes in uniformly random actions.
        towards = sampling.uniform_policy(legal, self.space.actions) - correct
        epsilon = float((towards * (observed - correct)).sum() / max((towards**2).sum(), 1e-12))
        if (epsilon := min(epsilon, 1)) > 0:
            fault = f"it takes a random action {epsilon:.0%} of the time: exploration is still on."
            yield fault, correct + epsilon * towards

    def _masked(self, never: np.ndarray) -> str:
        words = [
            f"{choice}" if self.names[choice] == str(choice) else f"{choice} ({self.names[choice]})"
            for choice in np.flatnonzero(never)
        ]
        listed = ", ".join(words[:8]) + (f" and {len(words) - 8} more" if len(words) > 8 else "")
        share = self.decisions.saved[:, never].sum(axis=1).mean() / len(self.sizes)
        return (
            f"it has another action mask. It never takes action {listed}, which the saved agent "
            f"takes in {share:.1%} of its decisions."
        )

    def _policy(self, logits: np.ndarray, legal: np.ndarray, greedy: bool) -> np.ndarray:
        if greedy:
            return sampling.greedy_policy(logits, legal, self.space.actions)
        return sampling.softmax(logits, legal, self.sizes)[0]

    def _drawn_from(self, probabilities: np.ndarray) -> bool:
        """Return whether the copy's actions are plausible as samples from these probabilities.

        Observed counts are compared with expected ones by Chernoff's bound: for each action, for
        the likeliest action, and for the actions whose probability is below each of a few levels.
        """
        chances, chosen = probabilities[self.acted], self.chosen[self.acted]
        counts = list(zip(chosen.sum(axis=0), chances.sum(axis=0, dtype=np.float64), strict=True))
        top = sampling.greedy_policy(chances, np.ones_like(chosen), self.space.actions) > 0
        for cells in (top, ~top, *(chances < edge for edge in (1e-4, 0.01, 0.1, 0.3, 0.7))):
            counts.append((chosen[cells].sum(), chances[cells].sum(dtype=np.float64)))
        limit, draws = math.log(2 * len(counts) / self.alpha), chosen.sum()
        # A greedy copy may break a near tie the other way, so no expected count may be 0.
        slack = 1e-5 * draws
        return all(
            _chernoff_exponent(seen, min(max(mean, slack), draws - slack), draws) <= limit
            for seen, mean in counts
        )


def _chernoff_exponent(count: float, mean: float, draws: float) -> float:
    """Return -log of Chernoff's bound on the probability of a count this far from its mean."""
    sides = ((count, mean), (draws - count, draws - mean))
    return sum(seen * math.log(seen / expected) for seen, expected in sides if seen)
