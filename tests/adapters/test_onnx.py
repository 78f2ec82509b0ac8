"""An exported agent gives in ONNX Runtime, in a process without sparring, what it gives here."""

import json
import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import support
import torch
from core.test_agent import PAIRS, PLAIN, agent_of, inputs
from microrts import test_network as rts
from training import own_networks, tokens

import sparring
from sparring.cli import make_app
from sparring.games.microrts.layout import SPACE as MICRORTS
from sparring.interop.onnx import export
from sparring.networks import Architecture, make_network
from sparring.networks.base import MODULES
from sparring.players.agent import Agent

onnx = pytest.importorskip("onnx")
ZOO = runpy.run_path(str(support.ROOT / "benchmarks" / "onnx_zoo.py"))
in_runtime = ZOO["in_runtime"]
BOARD = sparring.Space("board/1", (2, 3, 3), (4,))
TEAMS = (("field", (2,)), ("sides", (2,)), ("moves", (8, 2)), ("team", (6, 2)), ("foes", (6, 2)))
# By network: its space, and the agent's other options.
AGENTS = {
    "mlp": (PAIRS, {"greedy": True, "allowed": [1, 0, 1, 1, 1, 1], "normalise": True}),
    "lstm": (PLAIN, {"memory": 4, "normalise": True}),
    "conv": (BOARD, {"channels": (2,)}),
    "scorer": (sparring.Space("teams/1", (44,), (14,), TEAMS), {}),
    "embedding": (tokens.SPACE, {}),
    "pointer": (MICRORTS, {}),
    "rts": (rts.SPACE, {"memory": 4, "channels": (2,), "entity_width": 4}),
    f"py:{own_networks.__file__}:MakesTensors": (PLAIN, {}),
}


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARRING_CACHE", str(tmp_path / "cache"))


def exported(agent, out="agent.onnx", **options):
    agent.save("agent.safetensors")
    export("agent.safetensors", Path(out), trust=True, **options)
    return Path(out)


def test_every_network_is_tried():
    assert MODULES.keys() <= AGENTS.keys()


@pytest.mark.parametrize("network", AGENTS, ids=lambda name: name.rpartition(":")[2])
def test_the_file_gives_what_the_agent_gives_in_a_batch_of_any_size(network):
    space, options = AGENTS[network]
    agent, (seen, legal) = agent_of(space, network=network, hidden=(8, 8), **options), inputs(space)
    agent.info |= {"reward_scales": [0.5], "duelling": agent.greedy, "game": f"py:{__file__}:Game"}
    if options.get("normalise"):
        agent.networks[space].moments = np.tile([[9], [100_000.123], [0.01]], space.size)
        seen += 100_000
    if network == "embedding":
        seen = tokens.observations(space, len(seen), np.random.default_rng(0))
    if network == "pointer":  # Each part needs a legal choice.
        legal[:, np.cumsum(space.actions) - 1] = True
    if network == "rts":  # Some rows have no units, and some have all.
        seen = rts.flat(rts.scenes(len(seen), np.arange(len(seen))[:, None] % 6))
        legal[:] = True
    given, memory = {"observations": seen.reshape(-1, *space.shape), "legal": legal}, None
    if agent.networks[space].memory_size:
        given["memory"] = memory = agent.predict(seen, legal)[1]
    if agent.networks[space].autoregressive:
        given["choices"] = np.full((len(seen), len(space.actions)), -1)
    expected = {
        "probabilities": agent.probabilities(seen, legal, memory),
        "values": agent.value(seen, legal, memory),
        **({} if memory is None else {"next_memory": agent.predict(seen, legal, memory)[1]}),
    }

    file = exported(agent)

    for found in in_runtime(file, given, sizes=(1, len(seen))):
        assert found.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, rtol=1e-5, atol=1e-5)
    onnx.checker.check_model(file, full_check=True)
    for private in (support.ROOT, sys.prefix, Path.cwd(), ".py"):
        assert os.fsencode(private) not in file.read_bytes()
    assert {path.name for path in Path().iterdir()} == {"agent.safetensors", file.name, "cache"}


def test_the_file_takes_the_choices_for_earlier_parts():
    file = exported(agent_of(PAIRS, network="py:training.puzzles:Chained"))
    given = {"observations": np.zeros((3, 3), "f4"), "legal": np.ones((3, 6), bool)}
    [found] = in_runtime(file, given | {"choices": np.array([[0, -1], [1, -1], [2, -1]])})
    assert (found["probabilities"][:, 3:] == 0).tolist() == np.eye(3, dtype=bool).tolist()
    assert {x.key: x.value for x in onnx.load(file).metadata_props} == {"parts": "3,3"}


def test_a_shipped_agent_plays_a_real_match_as_it_does_here():
    assert ZOO["difference"]("evoman", "evoman:all,edition=classic", least=1)[1] < 1e-5


def test_every_shipped_agent_is_in_the_benchmark():
    shipped = Path(sparring.__file__).parent.glob("zoo/*.safetensors")
    assert {file.stem for file in shipped} == {name for name, _ in ZOO["GAMES"]}


def test_the_command_writes_the_seats_network(capsys):
    networks = [make_network(space, Architecture()) for space in (PLAIN, BOARD)]
    Agent(networks, info={"seats": {"0": 0, "1": 1}}).save("two.safetensors")

    words = ["export", "two.safetensors", "--seat", "1", "--out", "new/a.onnx", "--json"]
    make_app(["export"])(words, standalone_mode=False)

    assert json.loads(capsys.readouterr().out) == {
        "file": str(Path("new/a.onnx")),
        "features": "board/1",
        "inputs": {"observations": ["batch", 2, 3, 3], "legal": ["batch", 4]},
        "outputs": {"probabilities": ["batch", 4], "values": ["batch"]},
    }


def test_only_its_own_file_is_replaced():
    file = exported(agent_of(PLAIN, hidden=()))
    first = file.read_bytes()
    assert exported(agent_of(BOARD, hidden=())).read_bytes() != first
    file.write_bytes(b"edited")
    with pytest.raises(sparring.InputError, match="is not as export left it"):
        exported(agent_of(PLAIN))
    assert file.read_bytes() == b"edited"


@pytest.mark.parametrize(
    ("source", "out", "options", "reason"),
    [
        ("zoo:leduc", "agent.pt", {}, "ends in .onnx"),
        ("zoo:leduc", "agent.onnx", {"seat": 2}, "does not play seat 2; give 0 or 1"),
        ("zoo:leduc", "agent.onnx", {"features": "chess/1"}, "Choose from: openspiel:leduc"),
        ("zoo:leduc,search=8", "agent.onnx", {}, "search"),
        ("random", "agent.onnx", {}, "no run folder or agent file"),
    ],
)
def test_a_wrong_request_is_refused(source, out, options, reason):
    with pytest.raises(sparring.InputError, match=reason):
        export(source, Path(out), **options)
    assert not Path(out).exists()


class Branches(own_networks.Plain):
    def features(self, x):
        return self.body(x if x.sum() > 0 else -x)


class FixesTheBatch(own_networks.Plain):
    def features(self, x):
        return torch.stack([self.body(x[row]) for row in range(len(x))])


@pytest.mark.parametrize("name", ["Branches", "FixesTheBatch"])
def test_a_network_that_is_no_single_graph_is_refused(name, capfd):
    with pytest.raises(sparring.InputError, match="torch cannot export the network"):
        exported(agent_of(PLAIN, network=f"py:{__name__}:{name}"))
    assert not Path("agent.onnx").exists() and capfd.readouterr() == ("", "")
