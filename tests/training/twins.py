"""Compares a compiled network with its torch module."""

import numpy as np
import pytest
import torch

from sparring.learners.fast.optimiser import CompiledOptimiser
from sparring.learners.torch_optimiser import TorchOptimiser
from sparring.networks import Architecture, make_network


def sharp_network(kind, space, hidden, seed):
    """Return a network whose policy is far from uniform, and none of whose biases is zero."""
    network = make_network(space, Architecture(network=kind, hidden=hidden), seed)
    random, weights = np.random.default_rng(seed), network.weights()
    for name, values in weights.items():
        if name.endswith(".bias"):
            values += random.normal(0, 0.1, values.shape)
        values *= 100 if name.endswith(".score.weight") else 1
    network.set_weights(weights)
    return network


def away_from_kinks(module, inputs):
    """Return the rows in which rounding cannot switch a ReLU on or off, and so its gradient."""
    margins = []

    class Margins(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function is torch.Tensor.relu:
                # An absent entity's sums are exactly 0, which no rounding moves.
                margins.append(args[0].abs().where(args[0] != 0, 1).flatten(1).amin(1))
            return function(*args, **kwargs or {})

    with torch.no_grad(), Margins():
        module(torch.tensor(inputs))
    return (torch.stack(margins).amin(0) > 1e-5).numpy()


def check_twin(make, observe):
    """Hold a compiled network's outputs and gradients to its module's, over two steps."""
    random, (ours, theirs) = np.random.default_rng(0), (make() for _ in "ab")
    compiled, reference = CompiledOptimiser(ours), TorchOptimiser(theirs, "cpu")
    assert list(ours.weights()) == list(reference.parameters)  # Adam's saved state goes by order.

    def loss(outputs, batch):
        return (torch.column_stack([outputs.logits, outputs.values]) * batch.weights).sum(), {}

    for _ in range(2):
        inputs = observe(random)
        shape = len(inputs), ours.space.choices + 1
        weights = random.normal(size=shape) * (random.random(shape) < 0.8)
        smooth = away_from_kinks(reference.module, inputs)
        assert smooth.mean() > 0.8
        weights[~smooth] = 0
        batch = {"observations": inputs, "weights": weights.astype(np.float32)}
        np.testing.assert_allclose(compiled.infer(inputs), reference.infer(inputs), 0, 1e-4)
        metrics = compiled.step(lambda _, batch: (batch["weights"], {}), batch, 1e-3, 1e6)
        assert metrics == pytest.approx(reference.step(loss, batch, 1e-3, 1e6), rel=1e-4)
        gradient = ours.named(compiled.gradient)
        for name, parameter in reference.parameters.items():
            largest = float(parameter.grad.abs().max())
            np.testing.assert_allclose(
                gradient[name], parameter.grad, 0, 1e-4 * largest, True, name
            )
        reference.publish()
        ours.set_weights(theirs.weights())
