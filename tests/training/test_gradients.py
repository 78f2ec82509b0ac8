"""Every hand-written gradient against autograd's."""

import numpy as np
import pytest
import torch

import sparring
from sparring.core.game import Space
from sparring.learners import losses
from sparring.learners.fitting import DenseFitter
from sparring.learners.torch_fitting import TorchFitter
from sparring.networks import Architecture, make_network, sampling

SPACE = Space("test/1", (7,), (3, 5, 2), arguments=((1,), (2,), ()))
SIZES, PARTS, ROWS = np.array(SPACE.actions), sampling.parts(SPACE.actions), 150


class Case:
    """Random outputs, masks and actions, with their log-probabilities in torch."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.outputs = random.normal(0, 2, (ROWS, SPACE.choices + 1)).astype(np.float32)
        self.actions = random.integers(SIZES, size=(ROWS, 3))
        self.legal = random.random((ROWS, SPACE.choices)) < 0.7
        np.put_along_axis(self.legal, self.actions + np.cumsum(SIZES) - SIZES, True, axis=1)
        self.used = SPACE.used(self.actions)
        self.probabilities, self.logs = sampling.softmax(self.outputs, self.legal, SIZES)
        self.leaf = torch.tensor(self.outputs, dtype=torch.float64, requires_grad=True)
        masked = self.leaf[:, :-1].masked_fill(torch.tensor(~self.legal), -1e4)
        self.part_logs = [masked[:, part].log_softmax(1) for part in PARTS]
        rows = np.arange(ROWS)
        self.taken = torch.stack(
            [logs[rows, self.actions[:, i]] for i, logs in enumerate(self.part_logs)], 1
        )

    def other_policy(self):
        logits = self.random.normal(size=self.outputs.shape).astype(np.float32)
        return sampling.softmax(logits, self.legal, SIZES)

    def mean(self, by_part):
        """Return the mean over rows of the sum over used parts."""
        columns = [
            by_part(logs, part).sum(1) for logs, part in zip(self.part_logs, PARTS, strict=True)
        ]
        return (torch.stack(columns, 1) * torch.tensor(self.used)).sum(1).mean()

    def check(self, slopes, loss):
        loss.backward()
        assert self.leaf.grad.abs().max() > 1e-3
        np.testing.assert_allclose(slopes, self.leaf.grad, atol=2e-7, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_ppo_loss(seed):
    case = Case(seed)
    old = (case.taken.detach().numpy() + case.random.normal(0, 0.2, (ROWS, 3))).astype(np.float32)
    advantages, targets = case.random.normal(size=(2, ROWS)).astype(np.float32)
    magnet = case.other_policy()[1]
    taken = (SIZES, case.actions, case.used)
    weights, surrogate, _, clipped = losses.clipped_weights(case.logs, *taken, old, advantages, 0.2)
    slopes, entropy, pull = losses.policy_slopes(
        case.probabilities, case.logs, *taken, weights, 0.3, magnet, 0.7, case.outputs.shape[1]
    )
    value_loss = losses.value_slopes(case.outputs, SPACE.choices, targets, 0.5, slopes)

    ratio = ((case.taken - torch.tensor(old)) * torch.tensor(case.used)).sum(1).exp()
    gain = torch.tensor(advantages)
    terms = [
        -torch.minimum(ratio * gain, ratio.clamp(0.8, 1.2) * gain).mean(),
        case.mean(lambda logs, _: -logs.exp() * logs),
        case.mean(lambda logs, part: logs.exp() * (logs - torch.tensor(magnet[:, part]))),
        ((case.leaf[:, -1] - torch.tensor(targets)) ** 2).mean() / 2,
    ]
    assert 0.05 < clipped < 0.5
    expected = [term.item() for term in terms]
    assert [surrogate, entropy, pull, value_loss] == pytest.approx(expected, rel=1e-4, abs=1e-6)
    case.check(slopes, terms[0] - 0.3 * terms[1] + 0.7 * terms[2] + 0.5 * terms[3])


def test_nothing_is_clipped_near_a_ratio_of_one():
    case = Case(5)
    old = (case.taken.detach().numpy() + case.random.normal(0, 0.01, (ROWS, 3))).astype(np.float32)
    advantages = case.random.normal(size=ROWS).astype(np.float32)
    weights, _, _, clipped = losses.clipped_weights(
        case.logs, SIZES, case.actions, case.used, old, advantages, 0.2
    )
    assert clipped == 0
    np.testing.assert_allclose(weights[:, 0], advantages, rtol=0.1)


def test_vtrace_loss_masks_unused_parts_and_regularises_the_live_policy():
    case = Case(3)
    weights = case.random.normal(size=(ROWS, 3)).astype(np.float32)
    teacher, teacher_logs = case.other_policy()
    policy = (case.probabilities, case.logs, SIZES)
    slopes, _, _ = losses.policy_slopes(
        *policy, case.actions, case.used, weights, 0.0, case.logs, 0.0, case.outputs.shape[1]
    )
    entropy, kl = losses.add_regularisers(slopes, *policy, case.used, 0.3, teacher, 0.7)

    def share_of_entropy(logs, part):
        most = torch.tensor(case.legal[:, part].sum(1, keepdims=True)).log()
        return torch.where(most > 0, -logs.exp() * logs / most.clamp(min=1e-9), 0)

    spread = case.mean(share_of_entropy)
    pull = case.mean(
        lambda logs, p: torch.tensor(teacher[:, p]) * (torch.tensor(teacher_logs[:, p]) - logs)
    )
    assert [entropy, kl] == pytest.approx([spread.item(), pull.item()], rel=1e-4)
    assert not slopes[~case.used[:, 1]][:, PARTS[1]].any()
    gain = (case.taken * torch.tensor(weights * case.used)).sum(1).mean()
    case.check(slopes, -gain - 0.3 * spread + 0.7 * pull)


def test_dqn_loss():
    case = Case(4)
    targets = case.random.normal(0, 2, ROWS).astype(np.float32)
    taken = (case.legal, SIZES, case.actions)
    values = losses.action_values(case.outputs, *taken)
    slopes = losses.action_value_slopes(values - targets, *taken, case.outputs.shape[1])

    expected = case.leaf[:, -1]
    for i, part in enumerate(PARTS):
        scores, legal = case.leaf[:, part], torch.tensor(case.legal[:, part])
        own = scores[np.arange(ROWS), case.actions[:, i]]
        expected = expected + own - (scores * legal).sum(1) / legal.sum(1)
    np.testing.assert_allclose(values, expected.detach(), atol=1e-5)
    case.check(slopes, torch.nn.functional.huber_loss(expected, torch.tensor(targets).double()))


@pytest.mark.parametrize("hidden", [(), (5,), (64, 64), (40, 70, 33)])
@pytest.mark.parametrize("rows", [1, 67, 200])
def test_the_compiled_network_learns_as_torch_does(hidden, rows):
    random, architecture = np.random.default_rng(0), Architecture(hidden=hidden)
    ours, theirs = (make_network(SPACE, architecture, 1) for _ in range(2))
    compiled, reference = DenseFitter(ours), TorchFitter(theirs, "cpu")
    width = SPACE.choices + 1
    for _ in range(3):
        inputs = random.normal(size=(rows, SPACE.size)).astype(np.float32)
        outputs = compiled.forward(inputs)
        np.testing.assert_allclose(outputs[:, :width], reference.forward(inputs), atol=1e-4)
        slopes = np.zeros_like(outputs)
        slopes[:, :width] = random.normal(size=(rows, width))
        norm = compiled.descend(slopes, 1e-3, 2.0)
        assert norm == pytest.approx(reference.descend(slopes[:, :width], 1e-3, 2.0), rel=1e-4)
        gradient = ours.named(compiled.gradient * min(1, 2 / norm))
        for name, parameter in reference.module.named_parameters():
            np.testing.assert_allclose(gradient[name], parameter.grad, atol=1e-5)
        reference.publish()
        for name, values in theirs.weights().items():
            np.testing.assert_allclose(ours.weights()[name], values, atol=1e-4)
        ours.set_weights(theirs.weights())  # Or rounding could put a unit across its kink.


def test_a_row_gets_the_same_output_in_any_batch():
    network = make_network(SPACE, Architecture(), 0)
    inputs = np.random.default_rng(0).normal(size=(77, SPACE.size)).astype(np.float32)
    together = network.infer(inputs, None)[0]
    alone = np.concatenate([network.infer(row[None], None)[0] for row in inputs])
    np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("against", ["random", "self"])  # Self-play has a magnet.
def test_ppos_compiled_epoch_takes_the_steps_that_its_python_loop_does(
    against, monkeypatch, tmp_path
):
    def weights(name):
        sizes = {"steps": 3000, "slots": 33, "minibatch": 200, "evaluate_matches": 0}
        run = sparring.train("rps", against=against, out=tmp_path / name, **sizes)
        return sparring.load(run).tensors()

    compiled = weights("compiled")
    monkeypatch.setattr("sparring.learners.ppo.DenseFitter", TorchFitter)
    np.testing.assert_equal(weights("python"), compiled)
