"""The embedding network's compiled twin against its torch module, and in training."""

import dataclasses
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import ROOT
from training.tokens import SPACE, Tokens, observations, space_of
from training.twins import check_twin, sharp_network

import sparring
from sparring.core.trajectory import Trajectory
from sparring.learners import LEARNERS
from sparring.learners.base import Setup
from sparring.networks import Architecture, make_network, sampling
from sparring.networks.torch_network import TorchNetwork

ROWS = 300  # Two whole blocks and a part of one.
FULL = space_of(field=144, pokemon=40, bag=16, move=24)


def network_of(hidden=(16, 32), seed=1, space=SPACE):
    return sharp_network("embedding", space, hidden, seed)


def torch_outputs(network, inputs):
    reference = TorchNetwork(network.space, network.architecture, 0)
    reference.set_weights(network.weights())
    return reference.infer(inputs, None)[0]


@pytest.mark.parametrize(
    ("space", "hidden", "rows"),
    [
        (SPACE, (5, 7), 1),
        (SPACE, (20, 40, 70, 33), 67),
        (SPACE, (128, 128), 128),
        (space_of(field=7, pokemon=70, bag=9, move=8), (64, 24), 140),
        (FULL, (64, 256, 256), ROWS),
    ],
)
def test_the_twin_has_the_outputs_and_the_gradients_of_the_module(space, hidden, rows):
    check_twin(
        lambda: network_of(hidden, 1, space), lambda random: observations(space, rows, random)
    )


def steps_of(network, count, random):
    """Return random masked steps, played by a policy that is a little off the network's."""
    seen = observations(network.space, count, random)
    actions, legal = random.integers(14, size=(count, 1)), random.random((count, 14)) < 0.7
    np.put_along_axis(legal, actions, True, axis=1)
    outputs, sizes = network.infer(seen, None)[0], network.sizes
    logs = sampling.chosen(sampling.softmax(outputs, legal, sizes)[1], actions, sizes)
    return {
        "observations": seen,
        "legal": legal,
        "actions": actions,
        "log_probs": (logs + random.normal(0, 0.2, logs.shape)).astype(np.float32),
        "values": outputs[:, 14].copy(),
        "memory": np.zeros((count, 0), np.float32),
    }


def updated(kind, device, **settings):
    """Return a learner after one update, and its metrics."""
    network, random = network_of(), np.random.default_rng(0)
    steps, tails = steps_of(network, ROWS, random), steps_of(network, 30, random)
    rewards = random.normal(size=ROWS).astype(np.float32)
    trajectory = Trajectory(SPACE, steps, rewards, tails, np.full(30, 10), np.arange(30) % 2 == 0)
    settings = {"epochs": 1, "minibatch": ROWS, "max_gradient": 1e6, **settings}
    learner = kind(network, kind.Settings.pick(settings), Setup(device=device))
    if getattr(learner, "magnet", None):
        learner.magnet.load(network_of(seed=3).tensors())
    return learner, learner.learn(trajectory, 0.25)


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        ("ppo", {}),
        ("ppo", {"magnet": 0.7, "entropy": 0.3}),
        ("ppo", {"epochs": 2, "minibatch": 150}),
        ("dqn", {"warm_up": 0, "reuse": 1}),
        ("vtrace", {}),
        ("clone", {}),
    ],
)
def test_a_compiled_update_has_the_gradient_and_the_metrics_of_the_loss(algo, settings):
    compiled, metrics = updated(LEARNERS[algo], "cpu", **settings)
    reference, expected = updated(LEARNERS[algo], "cpu:0", **settings)
    assert compiled.compiled and not reference.compiled
    assert metrics == pytest.approx(expected, rel=1e-3, abs=1e-5)
    gradient = compiled.network.named(compiled.optimiser.gradient)
    assert np.abs(gradient["pokemon_table.weight"]).max() > 1e-4
    for name, parameter in reference.module.named_parameters():
        np.testing.assert_allclose(gradient[name], parameter.grad, 1e-3, 2e-6, err_msg=name)


def test_an_overridden_loss_trains_the_network_by_torch():
    class Mine(sparring.PPO):
        def loss(self, outputs, batch):
            return outputs.values.square().mean(), {}

    before, after = network_of().weights(), updated(Mine, "cpu")[0].network.weights()
    assert (after["value.weight"] != before["value.weight"]).any()
    np.testing.assert_array_equal(
        after["move_score.score.weight"], before["move_score.score.weight"]
    )


@pytest.mark.parametrize("token", [-1, 0.5, 1535.9, 1536, 1e30, np.inf, -np.inf, np.nan])
def test_a_token_out_of_range_is_clamped(token):
    network, inputs = network_of(), observations(SPACE, 9, np.random.default_rng(0))
    names = np.repeat(
        *zip(*((name, math.prod(shape)) for name, shape in SPACE.blocks), strict=True)
    )
    tokens, clamped = np.char.endswith(names, "tokens"), inputs.copy()
    inputs[:, tokens], clamped[:, tokens] = token / 2048, 1535 / 2048 if token > 1 else 0
    outputs = network.infer(inputs, None)[0]
    np.testing.assert_array_equal(outputs, network.infer(clamped, None)[0])
    np.testing.assert_allclose(outputs, torch_outputs(network, inputs), 0, 1e-5, equal_nan=False)


def test_a_row_gets_the_same_output_in_any_batch_and_thread():
    network = network_of((64, 256, 256), space=FULL)
    inputs = observations(FULL, ROWS, np.random.default_rng(0))
    alone = np.concatenate([network.infer(row[None], None)[0] for row in inputs])
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda first: network.infer(inputs[first:], None)[0], range(40))
    for first, outputs in enumerate(found):
        np.testing.assert_array_equal(outputs, alone[first:])


@pytest.mark.parametrize("make", [make_network, TorchNetwork])
def test_the_first_policy_is_close_to_uniform(make):
    network = make(FULL, Architecture(network="embedding", hidden=(64, 256, 256)), 5)
    outputs = network.infer(observations(FULL, 50, np.random.default_rng(0)), None)[0]
    assert 1e-3 < np.abs(outputs[:, :14]).max() < 0.05
    assert 1e-2 < np.abs(outputs[:, 14]).max() < 0.5


def test_a_copy_shares_nothing_and_moves_towards_another():
    network, other = network_of(), network_of(seed=2)
    copy = network.copy()
    copy.move_towards(other, 0.25)
    np.testing.assert_array_equal(network.parameters, network_of().parameters)
    expected = 0.75 * network.parameters + 0.25 * other.parameters
    np.testing.assert_allclose(copy.parameters, expected, 0, 1e-6)


@pytest.mark.parametrize("make", [make_network, TorchNetwork])
@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({}, {"normalise": True}, "Set normalise=false"),
        ({}, {"hidden": (8,)}, "at least two widths"),
        ({"blocks": ()}, {}, "needs the blocks field, pokemon"),
        ({"blocks": SPACE.blocks[::-1]}, {}, "needs the blocks"),
        ({"shape": (SPACE.size - 1,)}, {}, "needs the blocks"),
        ({"actions": (10,)}, {}, "14 actions"),
    ],
)
def test_what_it_cannot_read_is_refused(make, changes, settings, message):
    space = dataclasses.replace(SPACE, **changes)
    with pytest.raises(sparring.InputError, match=message):
        make(space, Architecture(network="embedding", **settings), 0)


def test_it_learns_what_tokens_mean_and_its_saved_agent_is_its_module(tmp_path):
    agent = sparring.load(sparring.train(Tokens(), steps=30_000, out=tmp_path))
    seen, right = Tokens.deal(np.arange(500))
    probabilities = agent.probabilities(seen)
    assert (probabilities.argmax(axis=1) == right).mean() > 0.95
    with torch.no_grad():
        expected, values = agent.module()(torch.tensor(seen))
    np.testing.assert_allclose(probabilities, expected, 0, 1e-5)
    np.testing.assert_allclose(agent.value(seen), values, 0, 1e-4)


def test_a_run_resumes_exactly(tmp_path):
    game, settings = "py:training.tokens:Tokens", {"magnet": 0.3, "decay": False}
    whole = sparring.train(game, steps=6144, out=tmp_path / "whole", **settings)
    half = sparring.train(game, steps=3072, out=tmp_path / "half", **settings)
    sparring.resume(half, steps=6144)
    np.testing.assert_equal(sparring.load(half).tensors(), sparring.load(whole).tensors())


@pytest.mark.parametrize(
    ("game", "module"),
    [("py:training.tokens:Tokens", "torch"), ("rps", "sparring.networks.fast.entities")],
)
def test_training_imports_only_what_its_network_needs(game, module, tmp_path):
    program = (
        f"import sys, sparring; sparring.train({game!r}, steps=2000, out={str(tmp_path)!r}); "
        f"sys.exit({module!r} in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=ROOT / "tests", check=True)
