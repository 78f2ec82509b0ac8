"""`tune`, on a game whose best play is known: in seat 1 of `rps-w`, one action always wins."""

import json
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
import support
from study.studies import stamps

import sparring
from sparring.storage.run import Run
from sparring.workflows.tune.ranges import read_ranges
from sparring.workflows.tune.work import MedianStopping

SMALL = {"seat": 1, "steps": 30_000, "slots": 32, "evaluate_matches": 20, "final_matches": 100}
VARY = {"learning_rate": (1e-6, 1e-1)}
LOW = SMALL | {"learning_rate": 1e-5, "vary": VARY, "seeds": 4, "workers": 1}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    return sparring.tune("rps-w", trials=14, out=tmp_path_factory.mktemp("tuned"), **LOW)


def test_it_recovers_from_a_low_learning_rate(tuned, tmp_path):
    usual = sparring.train("rps-w", out=tmp_path, **SMALL).evaluation
    assert tuned.baseline.settings == tuned.trials[0].settings == {"learning_rate": 1e-5}
    assert tuned.better and tuned.baseline.score < usual.mean_return <= tuned.evaluation.score
    assert f"--set learning_rate={tuned.best['learning_rate']}" in repr(tuned)


def test_only_new_seeds_are_reported(tuned, tmp_path, monkeypatch):
    tried = {Run(f"{tuned.out}/{trial.folder}").config()["seed"] for trial in tuned.trials}
    for setup in (tuned.evaluation, tuned.baseline):
        runs = [Run(run) for run in setup.runs]
        assert len({run.config()["seed"] for run in runs} - tried) == 4
        assert all(setup.settings.items() <= run.config()["settings"].items() for run in runs)
        assert setup.scores == [run.metrics("evaluation")[-1]["mean_return"] for run in runs]
    rows = sparring.report(tuned, out=tmp_path / "r.html", metrics="mean_return").scores
    scores = [(row["seeds"], row["iqm"]) for row in rows if row["metric"] == "mean_return"]
    assert scores == [(4, pytest.approx(x.score)) for x in (tuned.evaluation, tuned.baseline)]
    assert list(tuned.to_frame().learning_rate) == [
        x.settings["learning_rate"] for x in tuned.trials
    ]
    assert len(tuned.plot().axes[0].get_yticklabels()) == 2


def test_a_poor_trial_is_cut_short(tuned):
    steps = {x.number: max(Run(f"{tuned.out}/{x.folder}").agents()) for x in tuned.trials}
    pruned = [trial for trial in tuned.trials if trial.status == "pruned"]
    assert pruned and all(steps[x.number] < SMALL["steps"] and x.number >= 4 for x in pruned)
    assert tuned.best not in [trial.settings for trial in pruned]


@pytest.mark.parametrize(
    ("scores", "pruned"), [([0, 1, 2], True), ([0, 9, 2], False), ([3, 3, 3], False)]
)
def test_a_trial_is_pruned_only_if_its_best_is_below_the_median(scores, pruned):
    stopping = MedianStopping("mean_return", [[(0.1, x), (1, x)] for x in (1, 3, 3, 8)])
    for progress, score in zip((0.1, 0.3, 0.4), scores, strict=True):
        evaluation = SimpleNamespace(mean_return=score)
        stopping(SimpleNamespace(progress=progress, evaluation=evaluation, stop=lambda: None))
    assert stopping.pruned == pruned


def test_with_nothing_to_gain_it_claims_nothing(tmp_path):
    """Against `random` at plain `rps`, every policy has the same expected return."""
    vary = ["--vary", "learning_rate=1e-4..1e-1", "--vary", "hidden=8,16+16"]
    sizes = ["--steps", 2000, "--set", "slots=16", "--set", "evaluate_matches=0", "--trials", 8]
    words = ["tune", "rps", *vary, *sizes, "--out", tmp_path, "--workers", 1]
    found = support.cli_json(*words)
    luckiest = max(trial["score"] for trial in found["trials"])
    assert found["best"].keys() == {"learning_rate", "hidden"} and not found["better"]
    assert found["evaluation"]["score"] != luckiest and found["p"] > 0.05
    before = stamps(tmp_path / "trials") | stamps(tmp_path / "confirmation")
    assert "not shown to beat" in support.cli(*words).stdout
    assert stamps(tmp_path / "trials") | stamps(tmp_path / "confirmation") == before


def test_an_interrupted_search_ends_as_an_unbroken_one(tuned, tmp_path):
    code = f"import sparring; sparring.tune('rps-w', trials=9, out={str(tmp_path)!r}, **{LOW!r})"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as first:
        while not (tmp_path / "trials/2/metrics.jsonl").exists() and first.poll() is None:
            time.sleep(0.01)
        first.send_signal(signal.SIGTERM)
        assert "The same command" in first.stderr.read()
    again = sparring.tune("rps-w", trials=8, out=tmp_path, **LOW)
    assert [(x.settings, x.score) for x in again.trials] == [
        (x.settings, x.score) for x in tuned.trials[:8]
    ]


def test_a_trial_that_fails_does_not_end_the_search(tmp_path):
    tiny = SMALL | {"learning_rate": 1e-3, "steps": 4000, "seeds": 4, "workers": 2}
    found = sparring.tune(
        "rps-w", vary={"learning_rate": [1e-3, 1e30]}, trials=2, out=tmp_path, **tiny
    )
    assert [trial.status for trial in found.trials] == ["complete", "failed"]
    assert not found.better and "No trial beat the baseline" in repr(found)
    with pytest.raises(sparring.Failure, match=r"No trial has a score.*learning_rate"):
        vary = {"learning_rate": (1e29, 1e30)}
        sparring.tune("rps-w", vary=vary, trials=2, out=tmp_path / "none", **tiny)


@pytest.mark.parametrize("change", [{"steps": 20_000}, {"vary": {"clip": [0.1, 0.2]}}, {"seed": 1}])
def test_another_search_is_not_mixed_in(tuned, change):
    before = stamps(tuned)
    with pytest.raises(sparring.InputError, match=f"another {next(iter(change))}"):
        sparring.tune("rps-w", out=tuned, **LOW | change)
    assert stamps(tuned) == before


@pytest.mark.parametrize(
    "trials",
    [3, [{"number": 0, "settings": {"learning_rate": 1e-3, "network": "py:theirs:Network"}}]],
)
def test_a_damaged_record_is_refused(tuned, trials, tmp_path):
    record = json.loads(Run(tuned).folder.joinpath("tune.json").read_text())
    (tmp_path / "tune.json").write_text(json.dumps(record | {"trials": trials}))
    with pytest.raises(sparring.InputError, match=r"tune\.json is damaged"):
        sparring.tune("rps-w", out=tmp_path, **LOW)


def test_ranges_and_choices_take_the_settings_types():
    usual = {"clip": 0.2, "epochs": 2, "hidden": (64, 64), "decay": True, "lam": 0.9}
    given = {"Clip": "0.1 .. 1", "epochs": "1..1e1", "hidden": [(8, 8), "16"], "decay": "true, no"}
    found = read_ranges(given | {"lam": "0.5,1"}, usual)
    assert {key: (own.values, own.is_choice) for key, own in found.items()} == {
        "clip": ([0.1, 1.0], False),
        "epochs": ([1, 10], False),
        "hidden": (["8+8", "16"], True),
        "decay": ([True, False], True),
        "lam": ([0.5, 1.0], True),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {}}, "a setting to search"),
        ({"vary": {"learning_rat": (1, 2)}}, "Did you mean learning_rate"),
        ({"vary": {"clip": "0.3..0.1"}}, "lower end first"),
        ({"vary": {"clip": 0.2}}, "nothing to choose"),
        ({"vary": {"hidden": "8..64"}}, "no range between two numbers"),
        ({"vary": {"epochs": "1..2.5"}}, "whole number"),
        ({"vary": {"discount": (0.5, 2)}}, "discount is 2"),
        ({"vary": {"final_matches": [1, 5]}}, "cannot be varied"),
        ({"seeds": 3}, "seeds is 3"),
        ({"metric": "gain"}, "Unknown metric"),
        ({"final_matches": 0}, "final_matches is 0"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(sparring.InputError, match=message):
        sparring.tune("rps", out=tmp_path / "new", **{"vary": VARY} | options)
    assert not (tmp_path / "new").exists()
