"""Callbacks, stopping at a win rate, and whom to play."""

import json
import math
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import support

import sparring
from sparring.reporting.page.runs import read_run
from sparring.storage.run import Run

pytestmark = pytest.mark.usefixtures("undrawn")

SMALL = {"slots": 32, "rollout": 16, "hidden": "16", "evaluate_matches": 0, "final_matches": 20}
GAME = "rps,rounds=3"
ROCK, PAPER, SCISSORS = (f"random,actions={move}" for move in ("rock", "paper", "scissors"))
LEAGUE = {"league_exploiters": 0, "table_matches": 2, "table_players": 2}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(out="run", game=GAME, **options):
    return sparring.train(game, out=out, **SMALL | {"steps": 8000} | options)


def weights(run):
    return {k: x.tobytes() for k, x in sparring.load(run).tensors()[0].items()}


def shares(run, since=0):
    rows = [row for row in Run(run).metrics("train") if row["step"] > since]
    counts = {}
    for name, tally in (pair for row in rows for pair in row.get("opponents", {}).items()):
        counts[name] = counts.get(name, 0) + tally["matches"]
    assert sum(counts.values()) == sum(row["matches"] for row in rows)
    return {name: count / sum(counts.values()) for name, count in counts.items()}


@pytest.mark.parametrize("queue", [0, 1])
def test_a_callback_reads_and_logs_and_changes_no_weight(queue):
    seen = []

    def watch(run):
        run.agent.predict(np.zeros(6))
        run.log("mine", run.step)
        seen.append((run.step, run.progress, run.evaluation and run.evaluation.matches))

    options = {"queue": queue, "evaluate_matches": 10}
    assert weights(train(callback=watch, **options)) == weights(train("plain", **options))
    assert seen[0][2] is None and seen[-1] == (8000, 1, 10)
    rows = Run("run").metrics("train")
    assert [row["mine"] for row in rows] == [row["step"] for row in rows]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("entropy", 1, "another metric"), ("step", 1, "another metric"), ("a", "b", "give a number")],
)
def test_a_figure_that_cannot_be_logged_is_refused(name, value, message):
    with pytest.raises(sparring.InputError, match=message):
        train(callback=lambda run: run.log(name, value))


def test_a_stopped_run_is_evaluated_counts_as_finished_and_can_go_on():
    stopped = train(callback=lambda run: run.step > 2000 and run.stop())
    assert 2000 < stopped.steps == sparring.load("run").step < 3000
    assert stopped.evaluation.matches == 20
    assert read_run(Path("run"), "run").status == "finished"
    assert weights(sparring.resume("run")) == weights(train("plain"))


@pytest.mark.parametrize("after", [2000, 7999])
def test_an_exception_in_a_callback_saves_first(after):
    steps = []

    def fail(run):
        steps.append(run.step)
        return run.step > after and 1 / 0

    with pytest.raises(ZeroDivisionError):
        train(callback=fail)
    assert sparring.load("run").step == steps[-1]
    assert weights(sparring.resume("run")) == weights(train("plain"))


def test_a_league_takes_a_callback():
    def watch(run):
        run.log("mine", 2)
        return run.step > 3000 and run.stop()

    league = sparring.league(GAME, out="run", steps=50_000, callback=watch, **SMALL | LEAGUE)
    assert league.steps < 4000 and league.table
    assert {row["mine"] for row in Run("run").metrics("train")} == {2}


@pytest.mark.parametrize("every", [0, 1500])
def test_training_ends_at_a_win_rate_and_is_measured_again_on_new_matches(every):
    options = {"against": ROCK, "learning_rate": 0.01, "evaluate_matches": 100}
    run = train(steps=40_000, stop_at=0.8, evaluate_every=every, **options)
    *earlier, deciding, last = Run("run").metrics("evaluation")
    assert run.steps == deciding["step"] == last["step"] == sparring.load(run).step < 40_000
    assert deciding["interval"][0] > 0.8 >= max([row["interval"][0] for row in earlier], default=0)
    assert last["seed"] == run.evaluation.seed != deciding["seed"]
    assert sparring.resume("run").steps == run.steps
    assert len(Run("run").metrics("evaluation")) == len(earlier) + 2
    assert sparring.resume("run", steps=50_000).steps > run.steps


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stop_at": 0.99, "evaluate_matches": 100}, "cannot lie above"),
        ({"stop_at": 0.5}, "cannot lie above"),
        ({"against": {"random": -1, "self": 2}}, "weights of at least 0"),
        ({"against": {"random": math.nan}}, "finite number"),
        ({"against": {}}, "one above 0"),
        ({"against": {"self": 1, "random": 1}, "seat": 0}, "both seats"),
        ({"against": sparring.Curriculum(["self", "random"])}, "self alone"),
        ({"against": sparring.Curriculum([sparring.Curriculum(["random"])])}, "part of a mix"),
        ({"matchmaking": len}, "no choice of opponents"),
        ({"against": 'mix:{"llm:m,api_key=abcd" = 1}'}, "with its secret"),
        ({"callback": "mine"}, "Give a function"),
        ({"reward": lambda battle: 0}, r"reward\(previous, current\)"),
    ],
)
def test_what_could_never_work_is_refused_before_a_folder_is_made(options, message, tmp_path):
    with pytest.raises(sparring.InputError, match=message):
        train(**options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([],), "list of 1"), ((["a", "b"], 80), "such as 0.8"), ((["a", "b"], [1, 1]), "2 rates")],
)
def test_a_curriculum_checks_itself(arguments, message):
    with pytest.raises(sparring.InputError, match=message):
        sparring.Curriculum(*arguments)


@pytest.mark.parametrize("form", ["dictionary", "file", "objects"])
def test_a_mix_may_hold_self(form, tmp_path):
    (tmp_path / "mix.toml").write_text(f'[players]\nself = 3\n"{ROCK}" = 1\n')

    def rock(observation):
        return 0

    given = {"dictionary": {"self": 0.75, ROCK: 0.25}, "file": "mix:mix.toml"}
    run = train(against=given.get(form, {"self": 3, rock: 1}), live_share=0.8, steps=20_000)
    name = ROCK if form in given else "rock"
    assert shares(run) == pytest.approx({"self": 0.6, "snapshots": 0.15, name: 0.25}, abs=0.03)
    assert run.evaluation.players[1] == name
    assert Run(run).config()["objects"] == ([] if form in given else ["against"])


def test_an_evaluation_takes_a_dictionary_and_gives_results_by_opponent():
    result = sparring.evaluate(GAME, PAPER, {ROCK: 1, SCISSORS: 3}, matches=400)
    assert [(x.opponent, x.win_rate) for x in result.by_opponent] == [(ROCK, 1), (SCISSORS, 0)]
    assert result.win_rate == pytest.approx(0.25, abs=0.06)
    with pytest.raises(sparring.InputError, match="no player by itself"):
        sparring.evaluate(GAME, "self")


STAGES = [ROCK, {PAPER: 1, "self": 1}, SCISSORS]
CLIMB = {"learning_rate": 0.02, "entropy": 0.05, "magnet": 0, "steps": 40_000}


def test_a_curriculum_promotes_at_a_win_rate_and_reads_alike_from_a_file(tmp_path):
    run = train(against=sparring.Curriculum(STAGES, [0.8, 0.6], matches=50), **CLIMB)
    first, second = Run(run).metrics("promotion")
    assert first["against"] == [PAPER, "self"] and first["wins"] >= 0.8 * first["matches"] >= 40
    assert second["stage"] == 2 and second["wins"] >= 0.6 * second["matches"] >= 30
    assert shares(run, second["step"] + 2000) == {SCISSORS: 1}
    assert run.evaluation.players[1] == SCISSORS and run.evaluation.win_rate > 0.8
    stages = f'stages = ["{ROCK}", {{"{PAPER}" = 1, self = 1}}, "{SCISSORS}"]'
    text = f"promote_at = [0.8, 0.6]\nmatches = 50\n{stages}\n"
    (tmp_path / "ladder.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert weights(train("file", against="curriculum:ladder.toml", **CLIMB)) == weights(run)
    [curves] = [file for file in sparring.report(run, videos=0).files if "curves" in str(file)]
    assert f"training against {PAPER}" in Path(curves).read_text("utf-8")
    assert "Training by opponent" in (tmp_path / "report.html").read_text("utf-8")


def test_a_study_keeps_curricula_with_one_last_stage_apart(tmp_path):
    names = [
        ROCK,
        f'curriculum:{{stages = ["random", "{ROCK}"]}}',
        f'mix:{{self = 1, "{ROCK}" = 1}}',
    ]
    settings = {"slots": 32, "evaluate_matches": 0, "final_matches": 10}
    document = {"game": GAME, "against": names, "steps": 1000, "seeds": 1, "settings": settings}
    study = sparring.study(document, out="study", workers=1)
    assert study.finished == len({run.run for run in study.runs}) == 3
    assert len(sparring.report("study", videos=0).scores) >= 3


def hardest(member, payoffs):
    return [(1.01 - score) ** 2 for score in payoffs.values()]


@pytest.mark.parametrize(
    "options", [{}, {"workers": 2, "matchmaking": hardest}], ids=["one", "two"]
)
def test_a_curriculum_killed_at_each_stage_resumes_to_the_same_weights(options, tmp_path):
    """A copy of the folder is what a kill at that moment would leave."""
    since = {}

    def copy(run):
        late = run.step - since.setdefault(run.stage, run.step) > 1100
        if late and not (tmp_path / f"killed-{run.stage}").exists():
            shutil.copytree("run", f"killed-{run.stage}", ignore=shutil.ignore_patterns(".lock"))

    curriculum = sparring.Curriculum(STAGES, [0.8, 0.6], matches=300)
    whole = train(against=curriculum, callback=copy, checkpoint_every=1000, **CLIMB | options)
    rule = {key: options[key] for key in options.keys() & {"matchmaking"}}
    for stage in range(3):
        assert Run(f"killed-{stage}").state()[0]["matchmaker"]["stage"] == stage
        assert weights(sparring.resume(f"killed-{stage}", **rule)) == weights(whole)
        assert len(Run(f"killed-{stage}").metrics("promotion")) == 2


def test_a_rule_chooses_among_fixed_players_and_snapshots():
    seen = []

    def rule(member, payoffs):
        seen.append(payoffs)
        return {ROCK: 3, "snapshot 0": 1}

    against = {"self": 1, ROCK: 1, PAPER: 1}
    run = train(against=against, matchmaking=rule, **CLIMB | {"steps": 12_000})
    assert shares(run) == pytest.approx({ROCK: 0.75, "snapshots": 0.25}, abs=0.04)
    assert seen[0] == dict.fromkeys([ROCK, PAPER, "self", "snapshot 0"], 0.5)
    assert seen[-1][ROCK] > 0.9 and seen[-1][PAPER] == 0.5 and "snapshot 20" in seen[-1]


def test_a_leagues_rule_is_named_on_the_command_line_and_may_leave_a_member_alone(tmp_path):
    rule = "def rule(member, payoffs):\n    return {'random': 1} if member == 'main-1' else None\n"
    (tmp_path / "mine.py").write_text(rule)
    sets = [word for key, x in (SMALL | LEAGUE).items() for word in ("--set", f"{key}={x}")]
    words = ["--bot", "random", "--matchmaking", "py:mine.py:rule", "--steps", "4000", *sets]
    support.cli("league", GAME, *words, "--out", "run", cwd=tmp_path)
    assert shares("run") == {"random": 1}
    assert {name for row in Run("run").metrics("member") for name in row["opponents"]} == {"main-1"}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda payoffs: [-1] * len(payoffs), "the weight -1"),
        (lambda payoffs: [0] * len(payoffs), "the weight 0"),
        (lambda payoffs: [math.nan] * len(payoffs), "the weight nan"),
        (lambda payoffs: [1] * 50, "for 2 opponents"),
        (lambda payoffs: {"nobody": 1}, "'nobody'"),
        (lambda payoffs: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_rule_that_goes_wrong_is_named_and_the_run_is_saved(answer, message):
    calls = []

    def my_rule(member, payoffs):
        calls.append(member)
        return answer(payoffs) if len(calls) > 3 else None

    with pytest.raises(sparring.InputError, match=f"rule my_rule .*{message}"):
        train(against="self", matchmaking=my_rule)
    assert sparring.load("run").step > 1500
    resumed = sparring.resume("run", matchmaking=lambda *_: None, allow_changes=True)
    assert weights(resumed) == weights(train("plain", against="self"))


class Walk(gymnasium.Env):
    """It pays nothing, and tells how far the walker has come."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.distance = self.steps = 0
        return 0, {"distance": 0, "level": np.int64(7), "note": "text", "seen": np.zeros(2)}

    def step(self, action):
        self.distance, self.steps = self.distance + int(action), self.steps + 1
        over = self.steps == 4
        return 0, 0.0, over, False, {"distance": self.distance} | ({"bonus": 2.5} if over else {})


def test_numbers_in_info_are_statistics_and_facts():
    stats = sparring.evaluate(Walk, lambda observation: 1, matches=3).stats
    assert stats == {"bonus": 2.5, "distance": 4, "level": 7}

    def reward(previous, current):
        return {"walked": current.distance - previous.distance, "end": current.bonus}

    run = train(game=Walk, reward=reward, learning_rate=0.01, steps=4000)
    first, *_, last = Run(run).metrics("train")
    assert first["stats"]["distance"] < 2.5 and run.evaluation.stats["distance"] > 3.5
    assert last["reward.end"] == pytest.approx(2.5 / 4, abs=0.1)
    json.dumps(run.as_json(), allow_nan=False)
