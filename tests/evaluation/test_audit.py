"""Training, `eval`, `rollout` and `predict` agree, and `audit` notices when they do not."""

import json
import os
import runpy
import shutil

import pytest
from evaluation.toys import Lottery, fixed_agent
from support import ROOT, cli, cli_json

from sparring import InputError, audit, evaluate, load, report, rollout, train
from sparring.reporting.audit import format_audit
from sparring.storage.run import Run


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit") / "run"
    return folder, train("rps-w", seat=1, against="random", steps=100_000, seed=0, out=folder)


@pytest.fixture
def run(trained, tmp_path):
    return Run(shutil.copytree(trained[0], tmp_path / "run"))


def test_training_eval_and_rollout_give_one_figure(trained):
    folder, result = trained
    logged = result.evaluation
    options = ("--seat", 1, "--seed", logged.seed, "--matches", logged.matches)

    printed = cli_json("eval", "rps-w", folder, "random", *options)
    matches = [
        rollout("rps-w", "random", folder, seed=logged.seed, match=number)
        for number in range(logged.matches)
    ]

    assert printed["win_rate"] == logged.win_rate >= 0.99
    assert (printed["mean_return"], printed["stats"]) == (logged.mean_return, logged.stats)
    assert [match.outcomes[1] for match in matches] == logged.outcomes
    assert [match.returns for match in matches] == logged.results.returns.tolist()


def test_rollout_follows_eval_where_outcomes_vary(trained):
    masked = f"{trained[0]},actions=0+1+2"
    result = evaluate("rps-w", masked, "random", seat=1, matches=60, seed=1)

    outcomes = [rollout("rps-w", "random", masked, seed=1, match=k).outcomes[1] for k in range(60)]

    assert outcomes == result.outcomes and set(outcomes) == {-1, 0, 1}


def test_a_sound_run_passes(run):
    printed = cli_json("audit", run.folder, "--matches", 30)

    assert printed["passed"] and not printed["faults"]
    assert [row["step"] for row in printed["checkpoints"]] == list(run.agents())
    assert all(row["logged"] == row["reloaded"] for row in printed["checkpoints"])
    last = printed["checkpoints"][-1]
    assert min(last[key]["win_rate"] for key in ("training", "logged", "fresh", "predict")) > 0.96
    assert (run.folder / "audit" / "audit.png").read_bytes().startswith(b"\x89PNG")


OWN_LEARNER = """
import sparring

class Mine(sparring.PPO):
    def loss(self, outputs, batch):
        loss, metrics = super().loss(outputs, batch)
        return loss, metrics | {"size": outputs.values.square().mean().item()}
"""
SHORT = {"steps": 2_000, "slots": 8, "evaluate_matches": 0, "final_matches": 20}


def test_a_user_s_learner_is_audited_and_reported_without_its_code(tmp_path):
    (code := tmp_path / "mine.py").write_text(OWN_LEARNER)
    train("rps", algo=f"py:{code}:Mine", out=tmp_path / "run", **SHORT)
    code.unlink()

    assert audit(tmp_path / "run", at="last", matches=20).passed
    made = report(tmp_path / "run", out=tmp_path / "r.html", videos=0)
    assert "mine.py:Mine" in made.findings[0]
    assert str(tmp_path / "r_files" / "learner-size.png") in made.files


@pytest.mark.parametrize(("algo", "followed"), [("clone", True), ("vtrace", False)])
def test_only_a_teacher_that_played_explains_training_s_win_rate(algo, followed, tmp_path):
    fixed_agent("rps", [1, 0, 0]).save(teacher := tmp_path / "teacher.safetensors")
    train("rps", algo=algo, teacher=teacher, out=tmp_path / "run", **SHORT)

    notes = audit(tmp_path / "run", at="last", matches=20).notes

    assert any("followed the teacher" in note for note in notes) == followed


def test_the_story_of_the_wrong_mask(capsys):
    runpy.run_path(str(ROOT / "examples" / "wrong_mask.py"), run_name="__main__")

    story = " ".join(capsys.readouterr().out.split())
    figure = float(story.partition("copy wins ")[2][:5])
    assert figure == pytest.approx(0.446, abs=0.005) and "expects 0.446" in story
    assert "another action mask. It never takes action 3 (winner)" in story
    assert story.endswith("Failed.")


def test_the_command_fails_a_masked_copy_and_passes_a_true_one(run):
    options = ("--matches", 30, "--player")

    wrong = cli("audit", run.folder, *options, f"{run.folder},actions=0+1+2", status=1)
    right = audit(run.folder, run.find_agent(), matches=30)

    assert "action mask" in " ".join(wrong.stdout.split())
    assert right.passed and right.copy.largest_gap < 1e-6
    assert right.copy.fresh == right.checkpoints[0].fresh


def test_files_that_are_not_what_training_evaluated(run):
    run.best_path.unlink()
    *others, cut, masked, replaced = run.agents().values()
    load(f"{masked},actions=0+1+2").save(masked)
    fixed_agent("rps-w", [0, 0, 0, 0], seat=1).save(replaced)
    cut.write_bytes(cut.read_bytes()[:200])

    result = audit(run.folder, matches=10)

    faults = [" ".join(row.faults) for row in result.checkpoints]
    assert not result.passed and not any(faults[: len(others)])
    assert "cannot be played" in faults[-3]
    assert "another action mask" in faults[-2] and "has been replaced" in faults[-1]


def test_a_best_agent_that_is_not_its_checkpoint(run):
    first, *others = run.agents().items()
    for _, path in others:
        path.unlink()
    load(f"{first[1]},greedy=true").save(run.best_path)

    (fault,) = audit(run.folder, matches=10).faults

    assert fault.startswith(f"Step {first[0]}: best.safetensors should hold this agent")


def test_an_opponent_that_has_changed_is_named_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fixed_agent("rps", [9, 0, 0]).save("rival.safetensors")
    train("rps", against="rival.safetensors", steps=50_000, out="run")
    fixed_agent("rps", [0, 0, 9]).save("rival.safetensors")
    os.utime("rival.safetensors", (2**32, 2**32))
    monkeypatch.chdir("run")

    (fault,) = audit(".", at="last", matches=10).faults

    assert "changed since training: the weights of rival.safetensors" in fault


class Crowded(Lottery):
    """Its matches affect one another: a table of one slot always loses."""

    def open(self, slots):
        return Lottery(seats=1, luck=float(slots > 1), long=2).open(slots)


def test_a_predict_loop_that_scores_otherwise_is_a_fault(tmp_path):
    game = Crowded(seats=1)
    train(game, steps=5_000, out=tmp_path)

    (fault,) = audit(tmp_path, at="last", matches=30, game=game).faults

    assert "`predict` loop have win rates of 100.0% and 0.0%" in fault
    with pytest.raises(InputError, match="game= and opponent="):
        audit(tmp_path)


def test_exploration_is_explained_and_is_off_in_evaluation(tmp_path):
    exploring = {"epsilon_start": 1.0, "epsilon_end": 1.0}
    train("rps-w", algo="dqn", seat=1, steps=50_000, out=tmp_path, **exploring)

    result = audit(tmp_path, at="last", matches=100)

    (row,) = result.checkpoints
    assert row.fresh.win_rate == row.predict.win_rate == 1
    assert row.training.win_rate < 0.95 and row.exploring.win_rate < 0.97
    assert result.passed and "Exploration:" in result.notes[0]


def test_another_opponent_is_explained(tmp_path):
    rivals = {"against": "random,actions=winner", "evaluate_against": "random,actions=0+1+2"}
    train("rps-w", seat=0, steps=20_000, out=tmp_path, **rivals)

    result = audit(tmp_path, at="last", matches=30)

    assert result.passed and result.checkpoints[0].training.win_rate == 0
    assert "Another opponent: training played against random,actions=winner" in result.notes[0]


def test_a_lasting_gap_between_training_and_evaluation_is_a_fault(run):
    rows = run.metrics()
    for row in rows:
        if row["kind"] == "train":
            row |= {"wins": 500, "draws": 0, "losses": 500}
    run.metrics_path.write_text("".join(json.dumps(row) + "\n" for row in rows))

    (fault,) = audit(run.folder, matches=20).faults

    assert "Training's win rate stays below" in fault


def test_what_cannot_be_audited_is_refused(run, tmp_path):
    with pytest.raises(InputError, match="not a run folder"):
        audit(tmp_path)
    with pytest.raises(InputError, match="no agent at step 7"):
        audit(run.folder, at=7)
    with pytest.raises(InputError, match="one checkpoint"):
        audit(run.folder, "random", at="all")
    with pytest.raises(InputError, match="does not fit seat 1"):
        audit(run.folder, fixed_agent("rps", [0, 0, 0]))
    run.log({"kind": "evaluation", "step": 1})
    with pytest.raises(InputError, match="not as training wrote it"):
        audit(run.folder)


def test_a_game_that_nobody_wins_is_shown_by_its_returns(tmp_path):
    train(game := Lottery(seats=1, luck=0), steps=2_000, out=tmp_path)

    lines = format_audit(audit(tmp_path, at="last", game=game, out=tmp_path / "out")).splitlines()

    assert lines[1].startswith("Mean returns") and lines[4].split() == ["2000", *["-1"] * 5, "ok"]
