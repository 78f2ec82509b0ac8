"""Reward functions in their sandbox."""

import socket

import numpy as np
import pytest
from llm_servers import HOST

import sparring
from sparring.learners import sandbox
from sparring.learners.shaping import RewardError, Shaper, screen
from sparring.storage.run import Run

FACTS = dict.fromkeys(["life", "enemy_life", "frame"], "")
PREVIOUS = np.array([[100.0, 100, 0], [100, 90, 1], [100, 100, 2], [80, 90, 3]])
CURRENT = np.array([[100.0, 90, 1], [80, 90, 2], [100, 90, 3], [0, 90, 4]])
HEAD = "def reward(previous, current):\n    "


def shape(source, previous=PREVIOUS, current=CURRENT):
    with Shaper(source, FACTS, "test") as shaper:
        rewards, components = shaper.shape(previous, current)
    return rewards.tolist(), components


def test_components_are_summed_and_their_means_count_every_step():
    source = HEAD + (
        'parts = {"damage": previous.enemy_life - current.enemy_life}\n'
        "    if current.life < previous.life:\n"
        '        parts["hurt"] = -1\n'
        "    return parts"
    )
    assert shape(source) == ([10, -1, 10, -1], {"damage": 5, "hurt": -0.5})


@pytest.mark.parametrize(
    "source",
    [
        HEAD + "return current.life - previous.life",
        HEAD + 'return current["life"] - previous["life"]',
        HEAD + 'return current.get("life", 0) - previous.get("life")',
        HEAD + 'return getattr(current, "li" + "fe", 0) - previous.life',
        HEAD + 'return current.life - previous.life, {"other": 1.0}',
        HEAD + "print(current)\n    return int(current.life - previous.life)",
        HEAD + "return math.floor(current.life - previous.life)",
        "import math\nfrom typing import Any\nK = 1\n"
        + HEAD
        + "return K * current.life - previous.life",
        "def life(s):\n    return s.life\ndef reward(a, b) -> float:\n    return life(b) - life(a)",
        "def reward(*states):\n    return states[1].life - states[0].life",
    ],
)
def test_facts_can_be_read_in_any_usual_way(source):
    assert shape(source)[0] == [0, -20, 0, -80]


def test_a_large_batch_gets_what_plain_python_gives():
    random = np.random.default_rng(0)
    previous, current = random.integers(0, 12, (2, 9_000, 3)).astype(float)
    source = (
        HEAD + 'return {"a": current.life * previous.frame, "b": previous.life - current.frame}'
    )

    rewards, components = shape(source, previous, current)

    a, b = current[:, 0] * previous[:, 2], previous[:, 0] - current[:, 2]
    assert rewards == (a + b).tolist()
    assert components == pytest.approx({"a": a.mean(), "b": b.mean()})


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (HEAD + "return (", "SyntaxError"),
        ("def bonus(previous, current):\n    return 1", "does not define"),
        ("def reward(current):\n    return 1", "TypeError"),
        (HEAD + "x = 1\n    return x / current.life", "line 3: ZeroDivisionError"),
        (HEAD + "return current.hp", "The facts are life, enemy_life, frame"),
        (HEAD + "current.life = 1", "cannot assign"),
        (HEAD + "pass", "not None"),
        (HEAD + 'return {"a": "1"}', "not '1'"),
        (HEAD + "return 1 if current.life else math.nan", "NaN.*life 80 -> 0"),
        (HEAD + 'return {"a": math.inf}', "returned inf"),
        (HEAD + 'return 1, {"a": math.nan}', "components is NaN"),
        (HEAD + "return 1e30", "within 1e"),
        (HEAD + "return {i: 1 for i in range(99)}", "over 32 components"),
        (HEAD + "return current.life * 0", "zero on all of 4"),
        ("seen = []\n" + HEAD + "seen.append(1)\n    return len(seen)", "keeps state"),
        ("def _shape(*arguments):\n    return 1\n" + HEAD + "return 1", "one number for each"),
        ("import os\n" + HEAD + "return 1", "os cannot be imported"),
        (HEAD + "from random import random\n    return random()", "random cannot be imported"),
        (HEAD + 'exec("import os")', "exec is not available"),
        (HEAD + "while True: pass", "time limit"),
        ("while True: pass\n" + HEAD + "return 1", "time limit"),
        (HEAD + "return 9**9**9", "MemoryError"),
        (HEAD + "return len([0] * 10**9)", "MemoryError"),
        (HEAD + "return reward(previous, current)", "RecursionError"),
    ],
)
def test_screening_says_what_is_wrong(source, said, monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 0.3)
    with pytest.raises(RewardError, match=said):
        screen(source, FACTS, "test", PREVIOUS, CURRENT)


def test_the_sandbox_itself_gives_no_files_environment_or_network(tmp_path, monkeypatch):
    """The interpreter refuses these by itself, without the check of imports before it."""
    (secret := tmp_path / "secret.txt").write_text("1")
    monkeypatch.setenv("SECRET", "1")
    with socket.create_server((HOST, 0)) as listener:
        for code in (
            f"open({str(secret)!r}).read()",
            f"open({str(secret)!r}, 'w').write('2')",
            f"import pathlib\npathlib.Path({str(secret)!r}).read_text()",
            "import os\nos.environ['SECRET']",
            f"import socket\nsocket.create_connection({listener.getsockname()!r})",
        ):
            box = sandbox.Sandbox()
            with pytest.raises(sandbox.CodeError):
                box.load(code)
            box.close()
    assert secret.read_text() == "1"


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_an_agent_learns_from_the_sum_of_both_rewards(tmp_path, algo):
    # Paper pays 3 more, which outweighs the 1 that `winner` is sure of. Half a point would not.
    moves = {}
    for bonus in (3, 0.5):
        (file := tmp_path / "r.py").write_text(
            HEAD + f'return {{"paper": {bonus} * (current.own_action == 1)}}'
        )
        run = sparring.train(
            "rps-w,rounds=2", algo=algo, seat=1, steps=40_000, reward=file, slots=32
        )
        stats = run.evaluation.stats
        moves[bonus] = max(stats, key=stats.get).partition("/")[2]
        assert Run(run.run).metrics("train")[0]["reward.paper"] > 0
    assert moves == {3: "paper", 0.5: "winner"}
