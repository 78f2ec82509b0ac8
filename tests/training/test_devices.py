"""Acting on a device, with `cpu:0` as the device. tests/gpu has what needs a real one."""

import runpy

import numpy as np
import pytest
from support import ROOT

import sparring
from sparring.learners.torch_optimiser import TorchOptimiser
from sparring.networks import Architecture, make_network
from sparring.networks.base import MODULES
from sparring.networks.torch_network import TorchNetwork, operations
from sparring.training.actor import Actor
from sparring.training.config import TRAIN, Request
from sparring.training.trainee import Trainee
from sparring.workflows.train import prepare

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "device.py"))
LARGE = {"hidden": (512, 512)}


def trainee_of(**options):
    return Trainee(*prepare(Request.of(TRAIN, "rps", {"against": "self", **options}))[:2])


def devices(*agents):
    return {network.device for agent in agents for network in agent.networks.values()}


@pytest.mark.parametrize(
    ("options", "here", "in_actors"),
    [
        (LARGE, "cpu", "cpu"),
        ({"device": "cpu:0"}, "cpu", "cpu"),
        ({"device": "cpu:0", **LARGE}, "cpu:0", "cpu:0"),
        ({"device": "cpu:0", "slots": 2, **LARGE}, "cpu", "cpu"),
        ({"device": "cpu:0", "act_on": "cpu", **LARGE}, "cpu", "cpu"),
        ({"act_on": "CPU:0"}, "cpu:0", "cpu:0"),
        ({"device": "cpu:0", "ray": "auto", **LARGE}, "cpu:0", "cpu"),  # No cluster is contacted.
    ],
)
def test_large_networks_act_on_the_device(options, here, in_actors):
    trainee = trainee_of(**options)
    actor = Actor(trainee.actor_config({}), 0)
    snapshot = actor.players[actor._new_frozen()]
    actor.close()

    assert devices(trainee.agent) == {trainee.learners[0].magnet.device} == {here}
    assert devices(actor.live.agent, snapshot.agent) == {in_actors}


def test_a_run_learns_the_same_wherever_it_acts(tmp_path):
    def weights(device):
        sizes = {"steps": 1000, "slots": 16, "evaluate_matches": 0, "final_matches": 2}
        out = tmp_path / str(len(device))
        run = sparring.train("rps", against="self", normalise=True, act_on=device, out=out, **sizes)
        return sparring.load(run).tensors()[0]

    expected = weights("cpu")
    for name, values in weights("cpu:0").items():
        np.testing.assert_allclose(values, expected[name], atol=1e-4)


def test_operations_count_recurrent_layers_too():
    network = make_network(sparring.Space("a/1", (10,), (2,)), Architecture(network="lstm"))
    assert operations(network) == 2 * (10 * 64 + 128 * 4 * 64 + 128 * 64 + 64 * 3)


def test_an_agent_plays_on_the_device_in_its_name():
    game, name = "evoman:all,edition=classic", "zoo:evoman,device=cpu:0"
    assert devices(sparring.load(name)) == {"cpu:0"}
    compiled, moved = (sparring.rollout(game, x).decisions[0] for x in ("zoo:evoman", name))
    np.testing.assert_allclose(moved.probabilities, compiled.probabilities, atol=1e-5)


def test_a_device_that_is_absent_is_refused_at_once(tmp_path):
    with pytest.raises(sparring.InputError, match="Cannot use the device 'abacus'"):
        sparring.load("zoo:evoman,device=abacus")
    with pytest.raises(sparring.InputError, match="Cannot use the device 'abacus'"):
        sparring.train("rps", act_on="abacus", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_check_of_a_device_covers_every_network_and_passes(capsys):
    assert BENCHMARK["NETWORKS"].keys() == MODULES.keys()
    assert BENCHMARK["main"](["cpu:0", "dqn", "conv", "--small"]) == 0
    assert capsys.readouterr().out.count(" ok\n") == 2


def test_the_check_finds_each_kind_of_fault(monkeypatch, capsys):
    forward, step = TorchNetwork.forward, TorchOptimiser.step

    def varies_with_the_batch(self, inputs, *others):
        outputs, memory = forward(self, inputs, *others)
        return outputs + np.float32(1e-3 * len(inputs)), memory

    def climbs(self, loss, columns, learning_rate, max_norm):
        return step(self, loss, columns, -learning_rate, max_norm)

    monkeypatch.setattr(TorchNetwork, "forward", varies_with_the_batch)
    monkeypatch.setattr(TorchOptimiser, "step", climbs)
    assert BENCHMARK["main"](["cpu:0", "a2c", "--small"]) == 1
    assert "FAILED: learning, outputs, batches, update" in capsys.readouterr().out
