"""Losses, as their slopes in a network's outputs. The tests hold each one to autograd.

Every loss is a mean over rows. `probabilities` and `logs` come from `sampling.softmax`; a choice
of probability 0, as every illegal one is, gets no gradient unless it is the one taken.
"""

import numpy as np

from sparring.support.compiled import jit


@jit
def clipped_weights(
    logs: np.ndarray,
    sizes: np.ndarray,
    actions: np.ndarray,
    used: np.ndarray,
    old_logs: np.ndarray,
    advantages: np.ndarray,
    clip: float,
) -> tuple[np.ndarray, float, float, float]:
    """Return the `weights` that make `policy_slopes` follow PPO's clipped objective.

    Also returns that loss, an estimate of KL(old || new), and the share of rows clipped.
    """
    weights = np.empty(actions.shape, np.float32)
    loss = divergence = clipped = 0.0
    for row in range(len(actions)):
        change, start = np.float32(0), 0
        for part in range(len(sizes)):
            if used[row, part]:
                change += logs[row, start + actions[row, part]] - old_logs[row, part]
            start += sizes[part]
        ratio, advantage = np.exp(min(change, np.float32(10))), advantages[row]
        held = min(max(ratio, 1 - clip), 1 + clip)
        # Not by comparing the two products: they differ in precision, and so by rounding alone.
        stopped = (held - ratio) * advantage < 0
        for part in range(len(sizes)):
            weights[row, part] = 0 if stopped else ratio * advantage
        loss -= min(held * advantage, ratio * advantage)
        divergence += ratio - 1 - change
        clipped += stopped
    return weights, loss / len(actions), divergence / len(actions), clipped / len(actions)


@jit(fastmath={"reassoc", "contract"})
def policy_slopes(
    probabilities: np.ndarray,
    logs: np.ndarray,
    sizes: np.ndarray,
    actions: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
    entropy_weight: float,
    magnet_logs: np.ndarray,
    magnet_weight: float,
    width: int,
) -> tuple[np.ndarray, float, float]:
    """Return [n, width] slopes, the mean entropy and the mean KL(policy || magnet).

    The loss sums, over the used parts of each action,
    -weight * log p(action) - entropy_weight * entropy + magnet_weight * KL(policy || magnet).
    """
    f, count = np.float32, len(actions)
    slopes = np.zeros((count, width), f)
    spread, pull = f(entropy_weight / count), f(magnet_weight / count)
    entropies = divergences = 0.0
    for row in range(count):
        stop = np.uint64(0)
        for part in range(len(sizes)):
            start, stop = stop, stop + np.uint64(sizes[part])
            if not used[row, part]:
                continue
            entropy = divergence = f(0)
            for j in range(start, stop):
                entropy -= probabilities[row, j] * logs[row, j]
                divergence += probabilities[row, j] * (logs[row, j] - magnet_logs[row, j])
            weight = weights[row, part] / f(count)
            shared = weight + spread * entropy - pull * divergence
            for j in range(start, stop):
                own = (spread + pull) * logs[row, j] - pull * magnet_logs[row, j]
                slope = probabilities[row, j] * (shared + own)
                # Products of the tiniest slopes would be subnormal numbers, which are slow.
                slopes[row, j] = f(0) if abs(slope) < f(1e-15) else slope
            slopes[row, start + np.uint64(actions[row, part])] -= weight
            entropies += float(entropy)
            divergences += float(divergence)
    return slopes, entropies / count, divergences / count


@jit
def value_slopes(
    outputs: np.ndarray, column: int, targets: np.ndarray, weight: float, slopes: np.ndarray
) -> float:
    """Write the slopes of `weight` times half the squared error, and return that half."""
    loss = 0.0
    for row in range(len(targets)):
        error = outputs[row, column] - targets[row]
        slopes[row, column] = error * weight / len(targets)
        loss += error * error / 2
    return loss / len(targets)


@jit
def action_values(
    outputs: np.ndarray, legal: np.ndarray, sizes: np.ndarray, actions: np.ndarray
) -> np.ndarray:
    """Return Q: the value, plus each part's advantage over the mean of its legal choices."""
    values = outputs[:, legal.shape[1]].copy()
    for row in range(len(actions)):
        start = 0
        for part in range(len(sizes)):
            total, count = 0.0, 0
            for j in range(start, start + sizes[part]):
                total += outputs[row, j] * legal[row, j]
                count += legal[row, j]
            values[row] += outputs[row, start + actions[row, part]] - total / count
            start += sizes[part]
    return values


@jit
def action_value_slopes(
    errors: np.ndarray, legal: np.ndarray, sizes: np.ndarray, actions: np.ndarray, width: int
) -> np.ndarray:
    """Return the slopes of the Huber loss of `errors`: `action_values` less their targets."""
    slopes = np.zeros((len(errors), width), np.float32)
    for row in range(len(errors)):
        error = errors[row]
        slope = (np.sign(error) if abs(error) > 1 else error) / len(errors)
        slopes[row, legal.shape[1]], start = slope, 0
        for part in range(len(sizes)):
            count = 0
            for j in range(start, start + sizes[part]):
                count += legal[row, j]
            for j in range(start, start + sizes[part]):
                slopes[row, j] = -slope / count * legal[row, j]
            slopes[row, start + actions[row, part]] += slope
            start += sizes[part]
    return slopes


@jit
def best_actions(outputs: np.ndarray, legal: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the legal choice with the highest output, for each part."""
    actions = np.zeros((len(legal), len(sizes)), np.int64)
    for row in range(len(legal)):
        start = 0
        for part in range(len(sizes)):
            top = np.float32(-np.inf)
            for j in range(sizes[part]):
                if legal[row, start + j] and outputs[row, start + j] > top:
                    top, actions[row, part] = outputs[row, start + j], j
            start += sizes[part]
    return actions


@jit
def add_regularisers(
    slopes: np.ndarray,
    probabilities: np.ndarray,
    logs: np.ndarray,
    sizes: np.ndarray,
    used: np.ndarray,
    entropy_weight: float,
    teacher: np.ndarray,
    teacher_weight: float,
) -> tuple[float, float]:
    """Add the slopes of teacher_weight * KL(teacher || policy) - entropy_weight * entropy.

    The entropy of each used part is a share of the most that its possible choices allow. Returns
    the mean entropy and the mean KL.
    """
    count, entropies, divergences = len(used), 0.0, 0.0
    for row in range(count):
        stop = 0
        for part in range(len(sizes)):
            start, stop = stop, stop + sizes[part]
            if not used[row, part]:
                continue
            entropy, choices = 0.0, 0
            for j in range(start, stop):
                entropy -= probabilities[row, j] * logs[row, j]
                choices += probabilities[row, j] > 0
                if teacher_weight and teacher[row, j] > 0:
                    divergences += teacher[row, j] * (np.log(teacher[row, j]) - logs[row, j])
            share = 1 / np.log(choices) if choices > 1 else 0.0
            entropies += share * entropy
            for j in range(start, stop):
                slope = entropy_weight * share * probabilities[row, j] * (logs[row, j] + entropy)
                slope += teacher_weight * (probabilities[row, j] - teacher[row, j])
                slopes[row, j] += 0.0 if abs(slope) < 1e-12 else slope / count
    return entropies / count, divergences / count
