import pickle

import numpy as np
import pytest
import safetensors.numpy
from support import cli

import sparring
from sparring.storage import tensors
from sparring.storage.run import Run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return sparring.train("rps-w", seat=1, steps=20_000, out=tmp_path_factory.mktemp("run"))


def repacked(data, change):
    header, arrays = tensors.unpack(data, "agent", "agent")
    change(header, arrays)
    return tensors.pack("agent", header, arrays)


def shift_a_bias(header, arrays):
    arrays["0.weights.layers.2.bias"][0] += 5


DAMAGE = {
    "cut short": lambda data: data[:-20],
    "cut short or": lambda data: b"",
    "checksum": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
    "not a sparring agent": lambda data: pickle.dumps({"weights": [1]}),
    "not a sparring agent file": lambda data: safetensors.numpy.save({"w": np.zeros(3)}),
    "later sparring": lambda data: repacked(data, lambda header, _: header.update(format=2)),
    "no longer gives": lambda data: repacked(data, shift_a_bias),
    "do not fit": lambda data: repacked(data, lambda _, a: a.pop("0.weights.layers.0.bias")),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_or_foreign_file_is_named_as_such(message, run, tmp_path):
    (path := tmp_path / "agent.safetensors").write_bytes(
        DAMAGE[message](Run(run).find_agent().read_bytes())
    )
    with pytest.raises(sparring.InputError, match=message):
        sparring.load(path)


def test_an_agent_that_does_not_fit_is_refused(run):
    assert "does not fit seat 0" in cli("eval", "rps-w", run.run, "--seat", 0, status=2).stderr
    for game in ("rps", "evoman:2"):
        with pytest.raises(sparring.InputError, match="does not fit"):
            sparring.evaluate(game, run)
    with pytest.raises(sparring.InputError, match=r"shape \(7,\)"):
        sparring.load(run).predict(np.zeros(6))


def test_an_agent_plays_under_other_options_with_a_note(run, caplog):
    assert sparring.evaluate("rps-w,rounds=5", run, matches=10).errors == 0
    assert "was trained on rps-w" in caplog.text


def test_a_saved_copy_is_the_same_player(run, tmp_path):
    agent = sparring.load(f"{run.run},greedy=true,actions=0+1")
    agent.save(tmp_path / "copy")
    probabilities = sparring.load(tmp_path / "copy").probabilities(np.zeros(7))
    assert probabilities.tolist() == agent.probabilities(np.zeros(7)).tolist()
    assert sorted(probabilities[:2]) == [0, 1]


def test_predict_draws_from_its_probabilities(run):
    agent, legal = sparring.load(run, seed=0), [True, True, True, False]
    actions, _ = agent.predict(np.zeros((20_000, 7)), legal)
    shares = np.bincount(actions, minlength=4) / len(actions)
    np.testing.assert_allclose(shares, agent.probabilities(np.zeros(7), legal), atol=0.015)
    assert shares[3] == 0


@pytest.mark.parametrize(
    "text",
    [
        '[players]\n"random,actions=0" = 3\n"random,actions=1" = 1\n',
        "\ufeff# Mostly rock.\r\n[Players]\r\n\r\n"
        '"RANDOM,actions=Rock" = 0.75\r\n"random,actions=1" = "0.25"',
        '[[players]]\nname = "random,actions=0"\nWeight = 3\n'
        '[[players]]\nname = "random,actions=1"',
    ],
)
def test_a_mix_is_drawn_once_a_match(text, tmp_path):
    (path := tmp_path / "mix.toml").write_bytes(text.encode())
    result = sparring.evaluate("rps", f"mix:{path}", "random,actions=2", matches=2000)
    assert result.win_rate == pytest.approx(0.75, abs=0.03)
    assert set(np.abs(result.results.returns).ravel()) == {20}
