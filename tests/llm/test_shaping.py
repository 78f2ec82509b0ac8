"""Reward functions in their sandbox."""

import socket

import numpy as np
import pytest
from llm_servers import HOST

import sparring
from sparring.learners import reward_runtime, sandbox
from sparring.learners.reward_inputs import Facts
from sparring.learners.shaping import RewardError, Shaper, screen
from sparring.storage.run import Run

FACTS = Facts(dict.fromkeys(["life", "enemy_life", "frame"], ""))
PREVIOUS = np.array([[100.0, 100, 0], [100, 90, 1], [100, 100, 2], [80, 90, 3]])
CURRENT = np.array([[100.0, 90, 1], [80, 90, 2], [100, 90, 3], [0, 90, 4]])
HEAD = "def reward(previous, current):\n    "


def shape(source, previous=PREVIOUS, current=CURRENT):
    with Shaper(source, FACTS, "test") as shaper:
        rewards, components = shaper.shape({"facts": previous}, {"facts": current})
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


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize(
    "body",
    [
        "try:\n        return current.enemy_lfie\n    except Exception:\n        return 1",
        'try:\n        return current["enemy_lfie"]\n    except AttributeError:\n        return 1',
        'return getattr(current, "enemy_lfie", 1)',
        'return current.get("enemy_lfie", 1)',
        'return hasattr(current, "enemy_lfie")',
    ],
)
def test_a_misspelt_fact_is_named_although_the_code_hides_it(body, as_function):
    exec(HEAD + body, names := {})
    with pytest.raises(RewardError, match=r"'enemy_lfie' \(did you mean enemy_life"):
        shape(names["reward"] if as_function else HEAD + body)


def test_a_reward_for_several_games_may_ask_for_anothers_fact(caplog):
    assert shape(HEAD + 'return current.get("team_hp", 2)')[0] == [2] * 4
    assert "asks for team_hp" in caplog.text


PARTS = 'a, b = current.life - previous.life, 1\n    c = {"a": a, "b": b}\n    '


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (PARTS + 'c["total"] = sum(c.values())\n    return c', [1, -19, 1, -79]),
        (PARTS + 'c["total"] = max(-5, sum(c.values()))\n    return c', [1, -5, 1, -5]),
        (PARTS + 'return {"a": a, "b": b, "Total reward": a / 2 + b}', [1, -9, 1, -39]),
        (PARTS + "t = a + b\n    return dict(a=a, b=b, reward=2 * t)", [2, -38, 2, -158]),
        ('return {"a": current.frame, "b": 1, "sum": current.frame + 1}', [2, 3, 4, 5]),
        # These are components like any other.
        (PARTS + 'c["total"] = current.frame\n    return c', [2, -17, 4, -75]),
        (PARTS + 'return {"a": a, "again": a}', [0, -40, 0, -160]),
        (PARTS + 'return {"total": a}', [0, -20, 0, -80]),
    ],
)
def test_a_total_among_the_components_is_counted_once(body, expected):
    with Shaper(HEAD + body, FACTS, "test") as shaper:
        for _ in range(2):
            assert shaper.shape({"facts": PREVIOUS}, {"facts": CURRENT})[0].tolist() == expected


def test_numpys_functions_give_what_numpy_gives():
    arguments = dict.fromkeys(["clip"], "x, -1, 2") | {
        "where": "x > 1, x, 2",
        "dot": "[x, 2], [3, x]",
    }
    arguments |= dict.fromkeys(["minimum", "maximum", "power", "hypot", "round"], "x, 2")
    arguments |= {name: "[x, 1, 4]" for name in reward_runtime._OF_LISTS if name != "dot"}
    names = reward_runtime._OF_NUMBERS | reward_runtime._OF_LISTS
    calls = [f"np.{x}({arguments.get(x, 'x')})" for x in names if callable(getattr(np, x))]
    box = sandbox.Sandbox()
    box.run("import math\n" + reward_runtime.NUMPY)
    for x in (0.25, 3.0):
        for call in [*calls, "np.clip(x, None, 1)", "np.sign(-x)", "np.pi"]:
            assert box.run(call, x=x) == pytest.approx(eval(call)), call
    box.close()


def _lives(state):
    return state["life"], state.team


@pytest.mark.parametrize(
    ("reward", "read"),
    [
        (HEAD + 'return {"team": current.life, "action": 1}', ["life"]),
        (HEAD + "return current.team[0].hp + current.action", ["action", "team"]),
        (
            'W = {"team": 1}\ndef f(s): return s.life * W["team"]\n' + HEAD + "return f(current)",
            ["life", "frame"],
        ),
        (
            'def f(s): return s.get("team")\n' + HEAD + "return f(current)",
            ["life", "frame", "team"],
        ),
        (
            'def f(s, x): return s[x + "team"]\n' + HEAD + 'return f(current, "")',
            ["life", "frame", "team", "other_team"],
        ),
        (lambda previous, current: _lives(current), ["life", "frame", "team"]),
    ],
)
def test_only_what_a_reward_may_read_is_recorded(reward, read):
    facts = Facts({"life": "", "frame": ""}, "about", {"team": "", "other_team": ""})
    assert list(facts.read_by(reward).described) == read


@pytest.mark.parametrize("game", ["rps,rounds=7", "evoman:2", "gym:CartPole-v1"])
def test_every_game_gives_the_action_taken_and_the_one_before(game):
    seen = []

    class Spy(sparring.PPO):
        def learn(self, trajectory, progress, bonuses):
            seen.append((trajectory.steps, bonuses["shaping"]))
            return super().learn(trajectory, progress, bonuses)

    def reward(previous, current):
        return current.action + 100 * (-1 if previous.action is None else previous.action)

    options = {"slots": 4, "rollout": 3, "final_matches": 0, "evaluate_matches": 0}
    sparring.train(game, algo=Spy, seat=0, steps=240, reward=reward, **options)

    last = {}
    for steps, paid in seen:
        for match, (action,), amount in zip(steps["matches"], steps["actions"], paid, strict=True):
            assert amount == action + 100 * last.get(match, -1)
            last[match] = action
    assert len(seen) > 10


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
        ("import numpy as np\n" + HEAD + "return np.array([1]).sum()", "no NumPy arrays"),
        (HEAD + "return np.minimum([1, 2], [2, 1])[0]", "TypeError"),
        ("from numpy import *\n" + HEAD + "return 1", "numpy cannot be imported"),
        ("import torch\n" + HEAD + "return torch.tanh(1)", "torch cannot be imported"),
        ("\n\n# Note\n" + HEAD + "try: 1\n    finally: 2\n    1 / 0", "line 7: Zero"),
        (HEAD + 'return 1 + current.get("mana", 0)', "hides the error.*'mana'"),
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
        screen(source, FACTS, "test", [({"facts": PREVIOUS}, {"facts": CURRENT})])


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
