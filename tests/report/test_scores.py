"""What a report says of runs whose scores are known."""

import json
import shutil

import numpy as np
import pytest
from reports import table

import sparring
from sparring.storage.run import Run
from sparring.storage.study import StudyFolder

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture
def report(tmp_path):
    def make(*folders, **options):
        folders = folders or [tmp_path / "runs"]
        return sparring.report(folders, out=tmp_path / "r.html", videos=0, **options)

    return make


def win_rates(made, *keys):
    return [[row[key] for key in keys] for row in made.scores if row["metric"] == "win_rate"]


def test_one_run_is_reported_as_it_was_evaluated(run, report):
    made, rows = report(run), Run(run).metrics("evaluation")
    last = rows[-1]
    assert win_rates(made, "iqm", "low", "high") == [[last["win_rate"], *last["interval"]]]
    assert f"{last['win_rate']:.1%} (one seed, 40 matches" in made.findings[0]
    assert "one seed" in made.warnings[0]
    kept = [(int(row["step"]), int(row["wins"])) for row in table(made, "evaluations.csv")]
    assert kept == [(row["step"], row["wins"]) for row in rows]


def test_seeds_are_pooled_and_setups_named_by_what_differs(forge, report):
    for seed, rate in enumerate([0.6, 0.7, 0.8, 0.9, 1.0, 0.75, 0.85, 0.65]):
        forge("fast", seed, rate, learning_rate=0.01, log_every=seed)
        forge("slow", seed, rate - 0.5, learning_rate=0.001)
    forge("other", 0, 0.01, algo="a2c", learning_rate=0.5)
    made = report()
    assert win_rates(made, "setup", "seeds", "iqm") == [
        ["ppo (learning_rate=0.01)", 8, pytest.approx(0.775)],  # 0.7, 0.75, 0.8 and 0.85.
        ["ppo (learning_rate=0.001)", 8, pytest.approx(0.275)],
        ["a2c", 1, 0.01],
    ]
    assert "(learning_rate=0.01) has the highest win rate: 77.5%" in made.findings[0]
    assert "beyond chance" in made.findings[0]
    ends = [row for row in table(made, "curves.csv") if row["step"] == "8000"]
    assert pytest.approx(0.775) in [float(row["iqm"]) for row in ends if row["seeds"] == "8"]


@pytest.mark.parametrize(
    ("ppo", "a2c", "verdict"),
    [
        ([0.9, 0.91, 0.92], [0.1, 0.11, 0.12], "too few seeds"),
        ([0.9, 0.91, 0.92, 0.93], [0.1, 0.11, 0.12, 0.13], "beyond chance (p = 0.029)"),
        ([0.2, 0.4, 0.6, 0.8, 1.0], [0.1, 0.3, 0.5, 0.7, 0.9], "may be luck"),
        ([1.0] * 5, [1.0] * 5, "tie at a win rate of 100.0%"),
    ],
)
def test_a_lead_is_claimed_only_when_the_seeds_show_it(forge, report, ppo, a2c, verdict):
    for seed, (first, second) in enumerate(zip(ppo, a2c, strict=True)):
        forge("ppo", seed, first), forge("a2c", seed, second, algo="a2c")
    made = report()
    assert verdict in made.findings[0]
    assert ("has the higher" in made.findings[0]) == ("beyond chance" in verdict)


def test_the_leader_of_many_needs_a_clearer_lead(forge, report):
    for place, algo in enumerate(["ppo", "a2c", "dqn"]):
        for seed in range(4):
            forge(algo, seed, 0.9 - 0.3 * place + seed / 100, algo=algo)
    assert float(table(report(), "comparisons.csv")[0]["p"]) == pytest.approx(3 * 2 / 70)


def test_games_are_pooled_only_where_every_setup_has_finished(forge, report):
    for seed in range(2):
        for game, rate in (("easy", 0.9), ("hard", 0.5), ("extra", 0.0)):
            forge(f"ppo-{game}", seed, rate, game)
        for game, rate in (("easy", 0.7), ("hard", 0.1)):
            forge(f"a2c-{game}", seed, rate, game, algo="a2c")
    made = report()
    assert win_rates(made, "game", "setup", "iqm")[:2] == [
        ["2 shared games", "ppo", pytest.approx(0.7)],
        ["2 shared games", "a2c", pytest.approx(0.4)],
    ]
    assert "lowest on hard" in made.findings[1]


def own_learner(forge, name, seed, rate, code, game="rps", **settings):
    """Forge a run of a user's learner, whose file does not exist and so cannot be imported."""
    roles = {"the game": {"the name": game}, "the learner": {"the module mine (mine.py)": code}}
    identity = {"version": 1, "roles": dict(reversed(roles.items())) if seed % 2 else roles}
    return forge(name, seed, rate, game, algo="py:mine.py:Mine", identity=identity, **settings)


def test_a_user_s_learner_is_shown_with_its_own_settings_and_metrics(forge, report):
    folder = own_learner(forge, "mine", 0, 0.5, "a", temperature=[0.5, "warm"])
    rows = Run(folder).metrics()
    for number, row in enumerate([row for row in rows if row["kind"] == "train"][:-1]):
        row |= {"phase": "warm-up", **{f"size_{k}": number + k for k in range(10)}}
    Run(folder).metrics_path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    made = report()
    assert "py:mine.py:Mine ends with a win rate of 50.0%" in made.findings[0]
    settings = {row["setting"]: row["value"] for row in table(made, "settings.csv")}
    assert settings["temperature"] == '[0.5,"warm"]'
    assert "size_9" in {row["metric"] for row in table(made, "curves.csv")}
    assert any(file.endswith("learner-size-9.png") for file in made.files)


@pytest.mark.parametrize("other_game", ["rps", "kuhn"])
def test_runs_of_a_learner_whose_code_differs_are_not_pooled(forge, report, other_game):
    for seed in range(2):
        own_learner(forge, "before", seed, 0.2, "a")
        own_learner(forge, "after", 2 + seed, 0.8, "b", other_game)
    rows = win_rates(report(), "iqm", "seeds", "setup")
    assert sorted(row[:2] for row in rows) == [[0.2, 2], [0.8, 2]]
    assert len({row[2] for row in rows}) == 2


def test_the_order_of_stored_settings_does_not_hide_a_changed_input(forge, report):
    for seed, (start, rate) in enumerate([("a", 0.2), ("b", 0.8)]):
        identity = {"version": 1, "roles": {"the agent to start from": {"weights": start}}}
        path = forge("ppo", seed, rate, identity=identity) / "run.json"
        path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=bool(seed)))
    assert win_rates(report(), "seeds", "iqm") == [[1, 0.8], [1, 0.2]]


@pytest.mark.parametrize(("algo", "stored"), [("clone", {}), ("py:my.py:Copy", {"imitates": True})])
def test_a_teacher_s_matches_are_told_from_the_agent_s(forge, report, algo, stored):
    path = forge("copy", 0, 0.5, algo=algo) / "run.json"
    config = json.loads(path.read_text())
    config.pop("imitates", None)
    path.write_text(json.dumps(config | stored))
    row = table(report(), "training-against-evaluation.csv")[0]
    assert row["training_differs_in"] == "who plays (the teacher)"


def test_a_seed_is_never_counted_twice(forge, report):
    first, second = forge("before", 0, 0.2), forge("after", 0, 0.8)
    made = report(first, second, first.parent, f"{first}/../{first.name}")
    assert win_rates(made, "seeds", "iqm") == [[1, 0.8], [1, 0.2]]


def test_an_unfinished_run_is_in_the_curve_but_not_in_the_score(forge, report):
    forge("done", 0, 0.2), forge("done", 1, 0.4)
    stopped = forge("stopped", 2, 1.0) / "metrics.jsonl"
    stopped.write_text(stopped.read_text()[: stopped.stat().st_size // 2])
    (forge("begun", 3, 1.0) / "metrics.jsonl").unlink()
    made = report()
    assert win_rates(made, "seeds", "iqm") == [[2, pytest.approx(0.3)]]
    assert "2 of 4 runs finished" in made.warnings[0]
    points = [row for row in table(made, "curves.csv") if row["measured_in"] == "evaluation"]
    assert (points[0]["seeds"], points[-1]["seeds"]) == ("3", "2")
    assert "no final score yet" in report(stopped.parent).findings[0]


def test_training_s_last_tenth_is_weighted_by_matches(run, report):
    rows = [row for row in Run(run).metrics("train") if row["step"] > 7_200]
    rate = sum(row["wins"] for row in rows) / sum(row["matches"] for row in rows)
    row = table(report(run), "training-against-evaluation.csv")[0]
    assert len(rows) > 1 and float(row["training"]) == pytest.approx(rate)


def test_a_study_s_failed_and_damaged_runs_are_told_and_spoil_no_other(study, report, tmp_path):
    copy = StudyFolder(shutil.copytree(study, tmp_path / "study"))
    failed, damaged, waiting, *others = copy.runs()
    shutil.rmtree(failed.folder), shutil.rmtree(waiting.folder)
    copy.write_failures({failed.folder.relative_to(copy.folder).as_posix(): "=Out of memory."})
    Run(damaged.folder).metrics_path.write_text("[]\n")
    made = report(copy.folder, metrics="Gain")
    assert "5 of 8 runs finished (1 failed, 1 damaged, 1 not begun)" in made.warnings[0]
    assert "Out of memory" in made.warnings[1] and "metrics.jsonl is damaged" in made.warnings[2]
    assert "1 of 2" in (tmp_path / "r.html").read_text()
    rows = table(made, "runs.csv")
    assert rows[0]["error"] == "'=Out of memory."
    gains = [run.result()["evaluation"]["stats"]["gain"] for run in others]
    assert [float(row["gain"]) for row in rows[3:]] == gains
    assert "gain" in made.findings[0]


def test_a_misspelt_metric_is_refused(study, report):
    with pytest.raises(sparring.InputError, match="Did you mean gain"):
        report(study, metrics=["gian"])


def test_a_tournament_s_cycle_and_ratings(tournament, report):
    made, kept = report(tournament), json.loads((tournament / "tournament.json").read_text())
    assert "1 cycle" in made.findings[-1] and made.findings[1].count("33%") == 3
    ratings = {row["player"]: float(row["rating"]) for row in table(made, "ratings.csv")}
    np.testing.assert_allclose([ratings[name] for name in kept["players"]], kept["ratings"])


def test_an_unfinished_tournament_shows_its_pairs(tournament, report, tmp_path):
    (shutil.copytree(tournament, tmp_path / "t") / "tournament.json").unlink()
    made = report(tmp_path / "t")
    assert "3 pairs played" in made.warnings[0]
    assert {float(row["score"]) for row in table(made, "pairs.csv")} <= {0, 1}


def test_a_league_has_its_table_and_its_members(league, report, tmp_path):
    made = report(league)
    assert len(table(made, "ratings.csv")) == 5
    assert len({row["member"] for row in table(made, "league-members.csv")}) == 4
    (shutil.copytree(league, tmp_path / "l") / "tournament.json").unlink()
    assert "closing table" in report(tmp_path / "l").warnings[-1]


def test_a_search_is_told_as_far_as_it_has_come(search, report, tmp_path):
    made, result = report(search), json.loads((search / "result.json").read_text())
    assert f"Of 4 rewards, {result['best']['name']} is the best" in made.findings[0]
    parents = [row["parent"] for row in table(made, "rewards.csv")]
    assert parents == ["", "", "", "1-1", "1-1"]
    (shutil.copytree(search, tmp_path / "s") / "result.json").unlink()
    assert "unfinished, with 0 rewards judged" in report(tmp_path / "s").warnings[0]
    assert (tmp_path / "r.html").read_text().count("not judged yet") == 4
