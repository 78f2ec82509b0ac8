"""The built-in losses' gradients with respect to the network's outputs, compiled.

They spare a compiled network the cost of torch. The tests hold each one to autograd's gradient of
its learner's `loss`. Every loss is a mean over rows. `probabilities` and `logs` come from
`sampling.softmax`, so an illegal choice has probability 0 and gets no gradient.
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
    """Return the `weights` that make `policy_gradient` follow PPO's clipped objective.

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
def policy_gradient(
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
    """Return the [n, width] gradient, the mean entropy and the mean KL(policy || magnet).

    The loss sums, over the used parts of each action,
    -weight * log p(action) - entropy_weight * entropy + magnet_weight * KL(policy || magnet).
    """
    f, count = np.float32, len(actions)
    gradient = np.zeros((count, width), f)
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
                entry = probabilities[row, j] * (shared + own)
                # Products of the tiniest entries would be subnormal numbers, which are slow.
                gradient[row, j] = f(0) if abs(entry) < f(1e-15) else entry
            gradient[row, start + np.uint64(actions[row, part])] -= weight
            entropies += float(entropy)
            divergences += float(divergence)
    return gradient, entropies / count, divergences / count


@jit
def add_barrier(
    gradient: np.ndarray,
    probabilities: np.ndarray,
    legal: np.ndarray,
    sizes: np.ndarray,
    used: np.ndarray,
    weight: float,
) -> None:
    """Add the gradient of -weight times each used part's mean log-probability of a legal choice."""
    for row in range(len(used)):
        stop = 0
        for part in range(len(sizes)):
            start, stop, count = stop, stop + sizes[part], 0
            for j in range(start, stop):
                count += legal[row, j]
            for j in range(start, stop if used[row, part] else start):
                entry = probabilities[row, j] - legal[row, j] / count
                gradient[row, j] += entry * weight / len(used)


@jit
def value_gradient(
    outputs: np.ndarray, column: int, targets: np.ndarray, weight: float, gradient: np.ndarray
) -> float:
    """Write the gradient of `weight` times half the squared error, and return that half."""
    loss = 0.0
    for row in range(len(targets)):
        error = outputs[row, column] - targets[row]
        gradient[row, column] = error * weight / len(targets)
        loss += error * error / 2
    return loss / len(targets)


@jit
def action_values(
    outputs: np.ndarray, legal: np.ndarray, sizes: np.ndarray, actions: np.ndarray
) -> np.ndarray:
    """Return Q: the value, plus each part's advantage over the mean of its legal choices.

    Where the legal choices are unknown, as they may be at a time limit, it is the value alone.
    """
    values = outputs[:, legal.shape[1]].copy()
    for row in range(len(actions)):
        start = 0
        for part in range(len(sizes)):
            total, count = 0.0, 0
            for j in range(start, start + sizes[part]):
                total += outputs[row, j] * legal[row, j]
                count += legal[row, j]
            if count:
                values[row] += outputs[row, start + actions[row, part]] - total / count
            start += sizes[part]
    return values


@jit
def huber_gradient(
    errors: np.ndarray, legal: np.ndarray, sizes: np.ndarray, actions: np.ndarray, width: int
) -> np.ndarray:
    """Return the gradient of the Huber loss of `errors`: `action_values` less their targets."""
    gradient = np.zeros((len(errors), width), np.float32)
    for row in range(len(errors)):
        error = errors[row]
        entry = (np.sign(error) if abs(error) > 1 else error) / len(errors)
        gradient[row, legal.shape[1]], start = entry, 0
        for part in range(len(sizes)):
            count = 0
            for j in range(start, start + sizes[part]):
                count += legal[row, j]
            for j in range(start, start + sizes[part]):
                gradient[row, j] = -entry / count * legal[row, j]
            gradient[row, start + actions[row, part]] += entry
            start += sizes[part]
    return gradient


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
    gradient: np.ndarray,
    probabilities: np.ndarray,
    logs: np.ndarray,
    sizes: np.ndarray,
    used: np.ndarray,
    entropy_weight: float,
    teacher: np.ndarray,
    teacher_weights: np.ndarray,
) -> tuple[float, float]:
    """Add the gradient of teacher_weight * KL(teacher || policy) - entropy_weight * entropy.

    Each row has its own teacher_weight. The entropy of each used part is a share of the most that
    its possible choices allow. Returns the mean entropy and the mean KL.
    """
    count, entropies, divergences = len(used), 0.0, 0.0
    for row in range(count):
        stop, teacher_weight = 0, teacher_weights[row]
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
                entry = entropy_weight * share * probabilities[row, j] * (logs[row, j] + entropy)
                entry += teacher_weight * (probabilities[row, j] - teacher[row, j])
                gradient[row, j] += 0.0 if abs(entry) < 1e-12 else entry / count
    return entropies / count, divergences / count
