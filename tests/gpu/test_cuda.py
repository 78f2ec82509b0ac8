"""Learning on a CUDA device. Run these with `pytest tests/gpu`."""

import numpy as np
import pytest
import torch
from training.puzzles import Puzzle
from training.test_losses import updated

import sparring
from sparring.learners import LEARNERS
from sparring.networks import Architecture, make_network

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("algo", LEARNERS)
def test_the_gradient_is_that_of_the_cpu(algo):
    (cpu, expected), (cuda, metrics) = updated(algo, "cpu:0"), updated(algo, "cuda")
    assert metrics == pytest.approx(expected, rel=1e-3, abs=1e-5)
    for ours, theirs in zip(cuda.module.parameters(), cpu.module.parameters(), strict=True):
        assert ours.is_cuda
        np.testing.assert_allclose(ours.grad.cpu(), theirs.grad, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("algo", ["ppo", "a2c", "dqn", "vtrace"])
def test_each_learner_learns_and_resumes(algo, tmp_path):
    sparring.train("rps-w", seat=1, algo=algo, device="cuda", steps=30_000, out=tmp_path)
    assert sparring.resume(tmp_path, steps=100_000).evaluation.win_rate > 0.95


@pytest.mark.parametrize("algo", ["ppo", "vtrace"])
def test_a_recurrent_network_learns_to_remember(algo, tmp_path):
    settings = {"network": "lstm", "memory": 8, "learning_rate": 0.01, "steps": 60_000}
    run = sparring.train(Puzzle(4, hidden=True), algo=algo, device="cuda", out=tmp_path, **settings)
    assert run.evaluation.win_rate > 0.95


def test_a_users_draws_repeat_and_their_generator_is_left_alone(tmp_path):
    class Noisy(sparring.PPO):
        def loss(self, outputs, batch):
            loss, metrics = super().loss(outputs, batch)
            noise = self.noise = torch.rand_like(outputs.values)
            return loss + (noise * outputs.values).mean(), metrics

    runs = []
    for seed in (1, 2):
        torch.cuda.manual_seed(seed)
        before = torch.cuda.get_rng_state()
        make_network(Puzzle().space(0), Architecture(network="lstm"), 7)
        out = tmp_path / str(seed)
        sparring.train("rps", algo=Noisy, device="cuda", steps=5000, out=out)
        runs.append(sparring.load(sparring.resume(out, steps=9000, algo=Noisy)).tensors())
        assert torch.equal(torch.cuda.get_rng_state(), before)
    np.testing.assert_equal(*runs)
