"""Each limit in docs/formats.md: input just past it is refused, naming it, with little work.

Work is counted in calls and in memory, since a clock would also count the machine's other jobs.
"""

import json
import os
import re
import sys
import tracemalloc
from pathlib import Path

import pytest
from support import ROOT

import sparring
from sparring.games.pokemon.showdown.pools import read_team
from sparring.games.starcraft.strategies import winners
from sparring.parallel.pool import count_workers
from sparring.workflows.watch import watch_replay

TABLE = (ROOT / "docs/formats.md").read_text("utf-8").partition("## Limits")[2]
ROWS = re.findall(r"(?m)^\| (.+) \| ([\d,]+)( [MG]B)? \|$", TABLE)
UNITS = {"": 1, " MB": 2**20, " GB": 2**30}
MOST_CALLS, MOST_BYTES = 300_000, 200 * 2**20


def write(name, text):
    Path(name).write_text(text)
    return name


def sparse(name, size, start=b""):
    """Return a file that takes no room, however large it is."""
    Path(name).write_bytes(start)
    os.truncate(name, size)
    return name


def tensor_header(**metadata):
    text = json.dumps({"__metadata__": metadata}).encode()
    return len(text).to_bytes(8, "little") + text


def play(player, game="rps", **options):
    return sparring.evaluate(game, player, **options)


def train(**options):
    return sparring.train("rps", out="run", **options)


def study(text):
    return sparring.study(write("s.toml", f'game = "rps"\n{text}'), out="run")


def crowded(name, files):
    if not Path(name).exists():
        Path(name).mkdir()
        for number in range(files):
            Path(name, str(number)).touch()
    return name


def mix(name, players):
    return "mix:" + write(name, "".join(f'[[players]]\nname = "{x}"\n' for x in players))


def integer_box(choices):
    source = f"""
import gymnasium
class Wide(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Box(1, {choices}, (1,), int)
    def reset(self, *, seed=None, options=None):
        return 0, {{}}
"""
    return f"py:{write('wide.py', source)}:Wide"


AGENT = tensor_header(sparring=json.dumps({"format": 1, "kind": "agent"}))
# For each row, things to try with `n`, which is one more than the limit.
PAST = {
    "An agent file, a run's state": [lambda n: sparring.load(sparse("agent", n, AGENT))],
    "A StarCraft II replay": [lambda n: sparring.strategy(sparse("a.SC2Replay", n))],
    "A replay, a payoff table, a reward, a file of strategies": [
        lambda n: watch_replay(sparse("a.json", n)),
        lambda n: play("random", f"matrix:{sparse('a.csv', n)}"),
        lambda n: train(reward=sparse("a.py", n)),
        lambda n: winners(Path(sparse("a.json", n))),
    ],
    "A study, a mix, a team, a prompt, a course controller": [
        lambda n: sparring.study(sparse("a.toml", n)),
        lambda n: play(f"mix:{sparse('a.toml', n)}"),
        lambda n: read_team(sparse("a.txt", n), None),
        lambda n: play(f"hf:absent,prompt={sparse('a.txt', n)}"),
        lambda n: play(f"course:{sparse('a.txt', n)}", "evoman:2"),
        lambda n: play(f"course:{sparse('a.npy', n)}", "evoman:2"),
    ],
    "Files in a folder of teams": [lambda n: read_team(crowded("teams", n), None)],
    "Characters in the name of a game or a player": [lambda n: play("r" + "," * (n - 1))],
    "Characters in a reward's source": [lambda n: train(reward=write("a.py", "#" * n))],
    "Actions of a seat in a payoff table": [
        lambda n: play("random", f"matrix:{write('a.csv', '1,' * n)}"),
        lambda n: play("random", f"matrix:{write('a.csv', '1,' * 10**6)}"),
        lambda n: play("random", "matrix:" + write("a.csv", "1\n" * 10**6)),
    ],
    "Choices in an environment's integer `Box` of actions": [
        lambda n: play("random", integer_box(n))
    ],
    "Rounds of a matrix game": [lambda n: play("random", f"rps,rounds={n}")],
    "Players in a mix, with those of the mixes in it": [
        lambda n: play(mix("a.toml", range(n))),
        lambda n: play(mix("b.toml", [mix("a.toml", ["random"] * 600)] * 600)),
    ],
    "Players in a tournament": [lambda n: sparring.tournament("rps", [f"p{k}" for k in range(n)])],
    "Matches in an evaluation, or of one pair": [
        lambda n: play("random", matches=n),
        lambda n: sparring.tournament("rps", ["random", "random,actions=0"], matches=n),
    ],
    "Matches that one process plays at once (`slots`)": [lambda n: train(slots=n)],
    "Workers on one machine": [lambda n: play("random", workers=n), lambda n: train(workers=n)],
    "Workers on a cluster": [lambda n: count_workers(n, "unused")],
    "Units in a network's layer": [lambda n: train(hidden=[n])],
    "Layers in a network": [lambda n: train(hidden=[4] * n)],
    "A batch of training, `slots` \N{MULTIPLICATION SIGN} `rollout`": [
        lambda n: train(slots=2**16, rollout=n // 2**16 // 27 + 1, steps=10**9)  # 27 bytes a step.
    ],
    "DQN's buffer": [lambda n: train(algo="dqn", buffer=n // 27, steps=10**9)],
    "Evaluations, checkpoints or videos in a run": [lambda n: train(steps=n, evaluate_every=1)],
    "Cells in a study's grid": [lambda n: study(f"[options]\nrounds = {list(range(1, n + 1))}")],
    "Runs in a study": [lambda n: study(f"seeds = {n}")],
    "Videos in a report": [lambda n: sparring.report("run", videos=n)],
}


def refusal(attempt):
    """Return the message with which `attempt` is refused, once it has been shown to be cheap."""
    with pytest.raises(sparring.InputError):
        attempt()  # This one pays for the imports.
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    tracemalloc.start()
    sys.setprofile(count)
    try:
        with pytest.raises(sparring.InputError) as refused:
            attempt()
    finally:
        sys.setprofile(None)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert calls < 2 * MOST_CALLS and peak < MOST_BYTES  # A call is counted again as it returns.
    assert not Path("run").exists()
    return str(refused.value)


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "ray", None)  # No slip here can reach a cluster.


def test_every_limit_is_stated_and_tried():
    assert [title for title, *_ in ROWS] == list(PAST)


@pytest.mark.parametrize(("title", "number", "unit"), ROWS, ids=[title for title, *_ in ROWS])
def test_input_past_a_limit_is_refused_at_once(title, number, unit):
    limit = int(plain := number.replace(",", "")) * UNITS[unit]
    for attempt in PAST[title]:
        message = refusal(lambda attempt=attempt: attempt(limit + 1))
        assert re.search(rf"\b{plain}{unit}\b", re.sub(r"(?<=\d),(?=\d)", "", message))


def test_a_large_checkpoint_of_somebody_else_is_refused_unread():
    foreign = sparse("model.safetensors", 3 * 2**30, tensor_header(format="pt"))
    assert "not a sparring agent" in refusal(lambda: sparring.load(foreign))
