"""Ordinary torch modules learn, and play as they did in training."""

import numpy as np
import pytest
import torch
from training import own_networks

import sparring
from sparring.networks import Architecture, make_network
from sparring.registry import make_game

SMALL = {"steps": 1500, "slots": 16, "rollout": 8, "evaluate_matches": 0, "final_matches": 20}
EXACT = ["Casts", "MakesTensors", "Lazy", "InDouble", "Recurrent"]


def named(name):
    return f"py:{own_networks.__file__}:{name}"


@pytest.mark.parametrize("name", [*EXACT, "InsistsOnFloat32"])
def test_a_module_learns_and_plays_from_its_file(name, tmp_path):
    game, rock = "rps,rounds=2", "random,actions=0"
    settings = {"network": named(name), "learning_rate": 0.03, "magnet": 0.001, **SMALL}
    run = sparring.train(game, against=rock, out=tmp_path, **settings)
    assert sparring.evaluate(game, f"{run.run},greedy=true", rock, matches=1).mean_return == 2


@pytest.mark.parametrize("name", EXACT)
def test_a_rows_output_is_the_modules_own_in_a_batch_of_any_size(name):
    space = make_game("rps").space(0)
    network = make_network(space, Architecture(network=named(name)), seed=5)
    seen = np.random.default_rng(0).random((33, space.size), np.float32)
    memory = np.zeros((len(seen), network.memory_size), np.float32)
    together = network.infer(seen, memory)[0]
    alone = [network.infer(seen[[row]], memory[[row]])[0][0] for row in range(len(seen))]
    np.testing.assert_array_equal(together, alone)
    np.testing.assert_allclose(network.copy().infer(seen, memory)[0], together, atol=1e-5)
    assert torch.zeros(1).dtype == torch.float32


def test_a_module_that_could_play_but_not_learn_is_refused_at_once(tmp_path):
    with pytest.raises(sparring.InputError, match="OnlyInDouble fails on"):
        sparring.train("rps", network=named("OnlyInDouble"), out=tmp_path / "run", **SMALL)
    assert not (tmp_path / "run").exists()


def test_making_a_network_seeds_none_of_the_users_generators(monkeypatch):
    seeded, before = [], torch.get_rng_state()
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    monkeypatch.setattr(torch.mps, "manual_seed", seeded.append)
    make_network(sparring.Space("test/1", (3,), (2,)), Architecture(network="lstm"), 7)
    assert not seeded and torch.equal(torch.get_rng_state(), before)
    with torch.random.fork_rng([]):
        torch.manual_seed(7)  # This is what would reach them.
    assert seeded == [7, 7]
