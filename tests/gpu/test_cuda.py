"""What must hold on a CUDA device too: seeds, `resume`, workers and the user's own code.

Run these with `pytest tests/gpu`. benchmarks/device.py checks that learning there is right.
"""

import runpy

import numpy as np
import pytest
import torch
from support import ROOT
from training import own_networks
from training.puzzles import Puzzle

import sparring
from sparring.learners import LEARNERS
from sparring.networks import Architecture, make_network

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    pytest.mark.filterwarnings("error:RNN module weights"),
]
CUDA = {"device": "cuda", "act_on": "cuda"}
BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "device.py"))


@pytest.mark.parametrize("network", BENCHMARK["NETWORKS"])
def test_a_seed_fixes_a_run(network):
    case = BENCHMARK["Case"]("ppo", network, small=False)
    np.testing.assert_equal(*(case.train(steps=8000, **CUDA)[0].tensors() for _ in range(2)))


@pytest.mark.parametrize("algo", LEARNERS)
def test_a_resumed_run_ends_as_an_unbroken_one(algo, tmp_path):
    settings = {"algo": algo, "steps": 6000, "slots": 32, "queue": 0, "final_matches": 0, **CUDA}
    settings |= {"teacher": "random"} if LEARNERS[algo].imitates else {}

    def pause(run):
        if run.step > 3000:
            run.stop()

    whole = sparring.train("connect-four", out=tmp_path / "whole", **settings)
    broken = sparring.train("connect-four", out=tmp_path / "broken", callback=pause, **settings)
    assert broken.steps < sparring.resume(broken).steps
    np.testing.assert_equal(sparring.load(broken).tensors(), sparring.load(whole).tensors())


def test_workers_act_there_and_change_no_evaluation(tmp_path):
    settings = {"network": "lstm", "memory": 1024, "against": "self", "workers": 2}
    devices = set()

    def note(run):
        devices.update(network.device for network in run.agent.networks.values())

    run = sparring.train(
        "rps", device="cuda", steps=20_000, out=tmp_path, callback=note, **settings
    )
    assert devices == {"cuda"} and run.evaluation.measured
    ways = [("cpu", {}), ("cuda", {"slots": 1}), ("cuda", {"workers": 2})]
    results = [
        sparring.evaluate("rps", f"{run.run},device={device}", matches=50, **way).results
        for device, way in ways
    ]
    assert len({result.returns.tobytes() for result in results}) == 1


def test_vtrace_remembers_there_beside_a_teacher(tmp_path):
    game = Puzzle(4, hidden=True)
    settings = {"network": "lstm", "memory": 8, "learning_rate": 0.01, **CUDA}
    teacher = sparring.train(game, steps=1000, out=tmp_path / "teacher", **settings)
    settings |= {"algo": "vtrace", "teacher": teacher, "steps": 60_000}
    assert sparring.train(game, out=tmp_path / "run", **settings).evaluation.win_rate > 0.95


@pytest.mark.parametrize("name", ["Lazy", "InDouble", "Recurrent"])
def test_a_users_network_acts_there_as_on_the_cpu(name, tmp_path):
    network = f"py:{own_networks.__file__}:{name}"
    run = sparring.train("rps", network=network, steps=2000, out=tmp_path, **CUDA)
    seen = np.random.default_rng(0).random((9, 7))
    cpu, cuda = (sparring.load(f"{run.run},device={device}") for device in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda.probabilities(seen), cpu.probabilities(seen), atol=1e-6)


def test_a_users_network_that_is_tied_to_the_cpu_is_refused_at_once(tmp_path):
    network = f"py:{own_networks.__file__}:MakesTensors"
    with pytest.raises(sparring.InputError, match="works on the CPU but not on cuda"):
        sparring.train("rps", network=network, device="cuda", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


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
