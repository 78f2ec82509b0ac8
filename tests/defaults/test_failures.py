"""A failure is never play."""

from pathlib import Path

import numpy as np
import pytest
from defaults.common import PAPER, ROCK, SETTINGS, TINY, write
from llm_servers import Raw, completion
from support import cli, cli_json, need_program

import sparring
from sparring import Failure, InputError
from sparring.storage.run import Run
from sparring.workflows.watch import watch, watch_replay

pytestmark = pytest.mark.usefixtures("undrawn")
REFUSAL = "I cannot help with games."
COSTS = """
import gymnasium as gym, numpy as np
CALLS = []
class Env(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (2,)), gym.spaces.Discrete(2)
    def __init__(self, fail=0):
        self.fail = fail
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.integers(2)
        return np.eye(2, dtype="f4")[self.cue], {}
    def step(self, action):
        if len(CALLS) < self.fail:
            CALLS.append(1)
            raise ConnectionError("not ready")
        return np.zeros(2, "f4"), -1.0 if action == self.cue else -3.0, True, False, {}
"""
SORE = """
def loser(observation):  # It has just played rock against paper.
    if observation[0] and observation[4]:
        raise RuntimeError("behind")
    return 0
"""


class Failing(sparring.RowPlayer):
    """Plays rock, after raising at its first few calls."""

    def __init__(self, times, error=RuntimeError):
        self.times, self.error = times, error

    def choose(self, turn, row):
        self.times -= 1
        if self.times >= 0:
            raise self.error("trouble")
        return 0


def test_a_model_that_refuses_forfeits_and_saves_nothing_by_it(scripted):
    model = scripted(REFUSAL).player()
    result = sparring.evaluate("rps-w", model, matches=20)
    assert (result.win_rate, result.losses, result.forfeits, result.errors) == (0, 20, 20, 0)
    assert result.mean_return == -20 and result.reports[0]["random_moves"] == 0
    assert sparring.evaluate("evoman:2", model, matches=4).stats["gain"] is None

    done = cli("eval", "rps-w", model, "--matches", 4)
    assert "forfeits" in done.stdout and REFUSAL in done.stderr


def test_an_opponents_forfeit_is_no_win(scripted):
    model = scripted(REFUSAL).player()
    result = cli_json("eval", "rps", "random", model, "--matches", 10, status=1)
    assert (result["wins"], result["opponent_forfeits"], result["win_rate"]) == (0, 10, None)

    assert watch("rps", "random", model, out="match.json").match.outcomes == [None, -1]
    assert watch_replay("match.json").match.outcomes == [None, -1]
    with sparring.to_gymnasium("rps", opponent=model) as env:
        env.reset(seed=0)
        assert env.step(0)[4]["outcome"] is None
    with pytest.raises(Failure, match="forfeited"):
        sparring.train("rps", against=model, steps=64, **TINY)


def test_a_replay_that_names_the_winner_of_a_forfeit_still_plays(scripted):
    watch("rps", "random", scripted(REFUSAL).player(), out="match.json")
    text = Path("match.json").read_text().replace('"outcomes":[null,-1]', '"outcomes":[1,-1]')
    Path("match.json").write_text(
        text[: text.index('"error"')] + '"error":null,' + text[text.index('"actions"') :]
    )
    assert watch_replay("match.json").match.outcomes == [None, -1]


def test_a_model_that_refuses_has_no_weight_in_a_tournament(scripted):
    model = scripted(REFUSAL).player()
    table = cli_json("tournament", "rps", model, ROCK, PAPER, "--matches", 10, status=1)
    assert (table["unrated"], table["ratings"][0]) == ([0], None)
    assert table["nash_weights"] == pytest.approx([0, 0, 1], abs=1e-4)


def test_atropos_scores_a_refusal_below_a_win(scripted):
    def script(request, number):
        text = REFUSAL if request["seed"] // 8 % 2 else "winner"
        tokens = [{"token": text, "id": 5, "logprob": -1.0}]
        return completion(text, logprobs={"content": tokens}, prompt_token_ids=[1, 2])

    player = scripted(script).player(illegal="forfeit")
    summary = cli_json(
        "atropos", "process", "rps-w,rounds=1", player, "--seat", 1, "--groups", 2, "--out", "a"
    )
    groups = Run("a").metrics("group")
    assert summary["forfeits"] == summary["matches"] - summary["wins"] > 0
    assert [row["scores"].count(0) for row in groups] == [row["forfeits"] for row in groups]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"error": {"message": "overloaded"}, **completion("")}, "overloaded"),
        (completion("", error={"message": "upstream"}), "upstream"),
        (completion("rock", finish="error"), "finish_reason is error"),
        (Raw(200), "Scripted trouble"),
        (completion(None, finish="length"), "raise max_tokens"),
        (completion("<think>Rock, or", finish="length"), "raise max_tokens"),
    ],
)
@pytest.mark.parametrize("illegal", ["retry", "random"])
def test_a_providers_fault_is_an_error(scripted, reply, cause, illegal):
    player = scripted(lambda request, number: reply).player(illegal=illegal, retries=1)
    result = sparring.evaluate("rps-w", player, matches=4)
    assert (result.errors, result.win_rate) == (4, None) and cause in result.failures[0].reason


def test_a_passing_fault_of_the_provider_is_retried(scripted):
    server = scripted(lambda request, number: "winner" if number % 2 else Raw(200))
    result = sparring.evaluate("rps-w,rounds=2", server.player(concurrency=1), matches=3, seat=1)
    assert (result.wins, result.errors) == (3, 0)


def test_a_spent_budget_leaves_bounds_alone(scripted):
    player = scripted("winner").player(budget=100, concurrency=1, max_tokens=1)
    result = cli_json("eval", "rps-w,rounds=1", player, "--seat", 1, "--matches", 50, status=1)
    assert result["wins"] > 0 and result["win_rate"] is result["mean_return"] is None
    assert result["interval"][0] < result["wins"] / 50 and result["interval"][1] == 1


@pytest.mark.parametrize(
    ("matches", "failures", "rate"), [(50, 2, 1), (50, 3, None), (1000, 10, 1), (1000, 11, None)]
)
def test_a_few_failures_leave_the_rate_of_the_rest(matches, failures, rate):
    result = sparring.evaluate("rps", PAPER, Failing(failures), matches=matches, seat=0)
    assert (result.errors, result.win_rate, result.measured) == (failures, rate, bool(rate))
    assert result.interval[0] < 1 - failures / matches and result.interval[1] == 1


def test_a_players_transient_fault_costs_no_match():
    assert sparring.evaluate("rps", PAPER, Failing(2, ConnectionError), matches=4).wins == 4


def test_a_games_transient_fault_is_played_again_on_the_same_deal():
    write({"costs.py": COSTS})
    troubled = sparring.evaluate("py:costs.py:Env,fail=7", "random", matches=40)
    calm = sparring.evaluate("py:costs.py:Env", "random", matches=40)
    assert troubled.errors == 0
    np.testing.assert_array_equal(troubled.results.returns, calm.results.returns)


@pytest.mark.parametrize("workers", [1, 2])
def test_only_the_player_that_fails_is_unrated(workers):
    write({"sore.py": SORE})
    others = ["random", PAPER, ROCK]
    table = sparring.tournament("rps", ["py:sore.py:loser", *others], workers=workers, out="t")
    alone = sparring.tournament("rps", others)

    assert table.unrated == [0] and np.isnan(table.ratings[0][0]) and table.nash[0][0] == 0
    np.testing.assert_allclose(table.ratings[0][1:], alone.ratings[0])
    assert "sore" not in Path("t/nash.toml").read_text()
    assert any("loser is unrated" in line for line in sparring.report("t").warnings)


def test_a_failed_evaluation_has_no_score_and_training_goes_on():
    write({"costs.py": COSTS})
    options = {"evaluate_matches": 20, "evaluate_on": "py:costs.py:Env,fail=20"}
    run = sparring.train("py:costs.py:Env", steps=1280, out="run", **TINY | options)

    first, *others = Run(run).metrics("evaluation")
    assert (first["errors"], first["mean_return"]) == (20, None) and run.evaluation.measured
    assert sparring.load("run,at=best").step in [row["step"] for row in others]


def test_a_run_and_a_study_whose_evaluations_all_fail_have_no_result():
    write({"judge.py": "import os\ndef play(observation):\n    return int(os.environ['MOVE'])"})
    failing = ("--set", "evaluate_against=py:judge.py:play", "--set", "slots=8")
    run = cli_json("train", "rps", "--steps", 256, *failing, "--out", "run", status=1)
    assert run["evaluation"]["win_rate"] is None and not Run("run").best_path.exists()
    assert sparring.report("run").scores == []

    write({"s.toml": f'game = "rps"\nsteps = 64\n{SETTINGS}evaluate_against = "py:judge.py:play"'})
    [failed] = cli_json("study", "s.toml", status=1)["runs"]
    assert (failed["status"], failed["evaluation"]) == ("failed", None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOVE", "0")
        [mended] = sparring.study("s.toml").runs
    assert sparring.report("runs/s").scores[0]["iqm"] == mended.evaluation["win_rate"]


@pytest.mark.parametrize("algo", ["a2c", "dqn"])
def test_a_network_that_has_diverged_is_never_saved(algo):
    options = {"learning_rate": 1e19, "warm_up": 64} if algo == "dqn" else {"learning_rate": 1e19}
    with pytest.raises(Failure, match=r"not finite|NaN"):
        sparring.train("rps", algo=algo, steps=40_000, out="run", **options)
    for path in Path("run").glob("agents/*"):
        assert sparring.evaluate("rps", path, matches=4).errors == 0


def test_finite_weights_that_overflow_are_not_saved():
    agent = sparring.load(sparring.train("rps", steps=64, **TINY))
    [weights] = agent.tensors()
    agent.load(
        [{key: np.full_like(x, 3e38) if "weights" in key else x for key, x in weights.items()}]
    )
    with pytest.raises(Failure, match="outputs that are not finite"):
        agent.save("agent.safetensors")


def test_a_bot_with_illegal_orders_alone_wins_nothing():
    need_program("node")
    bot = f"poke-env:{Path(__file__).parent.parent / 'pokemon' / 'visitors.py'}:Stubborn"
    result = sparring.evaluate("pokemon:gen9randombattle", bot, matches=6)
    assert (result.win_rate, result.forfeits, result.mean_return) == (0, 6, -1)


def first_illegal(env):
    _, info = env.reset(seed=0)
    return int(np.argmin(info["action_mask"]))


def test_an_illegal_action_in_an_export_pays_the_worst_return_or_raises():
    with sparring.to_gymnasium("openspiel:leduc_poker", seat=0) as env:
        assert env.step(first_illegal(env))[1:3] == (-13, True)
    with (
        sparring.to_gymnasium("gym:Taxi") as env,
        pytest.raises(InputError, match="illegal_reward="),
    ):
        env.step(first_illegal(env))
    with sparring.to_gymnasium("gym:Taxi", illegal_reward=-2000) as env:
        assert env.step(first_illegal(env))[1] == -2000
