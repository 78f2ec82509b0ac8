"""Reward searches, with a scripted author and real training."""

import json
from pathlib import Path

import pytest
from llm_rewards import EVOMAN, EVOMAN_GAME, HEAD, fenced, in_turn
from llm_servers import Raw, completion
from support import cli, cli_json

import sparring
from sparring import Failure, InputError
from sparring.reporting.rewards import format_search
from sparring.storage.run import Run
from sparring.workflows.rewards import trials
from sparring.workflows.rewards.confirmation import compare
from sparring.workflows.rewards.search import resume_search, search_rewards

# Row `key` wins by a hair and row `bait` loses by one, but pays more. So the game's own reward
# misleads, and only a shaped one wins.
TABLE = ",left,right\nkey,0.1/0,0.1/0\nbait,1/1.1,1/1.1\nidle,0/0.2,0/0.2\n"
GAME = "matrix:trap.csv,rounds=2"
GOOD = HEAD + '{"key": 3 * (current.own_action == 0)}\n'
FLIPPED = HEAD + '{"key": -3 * (current.own_action == 0)}\n'
USELESS = HEAD + '{"round": 0.01 * current.round}\n'
GREEDY = HEAD + '{"idle": 50 * (current.own_action == 2)}\n'
BROKEN = HEAD + '{"key": current.keys}\n'
SMALL = {"slots": 32, "rollout": 8, "matches": 100, "recorded": 20, "confirmations": 0}
SMALL |= {"learning_rate": 0.01, "log_every": 256}


@pytest.fixture(autouse=True)
def trap(alone):
    Path("trap.csv").write_text(TABLE)


def search(server, method="sequential", out="s", workers=1, **settings):
    options = {"seat": 0, "steps": 8_000, "out": out, "workers": workers}
    player = server.player(retries=0, concurrency=1)
    return search_rewards(GAME, player, method, **options, settings=SMALL | settings)


def prompt(name, out="s"):
    return json.loads(Path(out, "candidates", name, "prompt.json").read_text())


def column(result, key):
    return {candidate["name"]: candidate[key] for candidate in result["candidates"]}


@pytest.mark.parametrize(
    ("method", "counts"),
    [
        ("sequential", {"rounds": 4}),
        ("tree", {"rounds": 2, "candidates": 2}),
        ("live", {"every": 700}),
    ],
)
def test_each_method_ends_on_the_good_reward_and_confirms_it(scripted, method, counts):
    server = scripted(in_turn([USELESS, GREEDY, BROKEN, GOOD, FLIPPED]))
    result = search(server, method, confirmations=2, **counts)

    check = result["confirmation"]
    assert Path(result["best"]["file"]).read_text() == GOOD
    assert result["baseline"]["win_rate"] < 0.2 and result["best"]["win_rate"] > 0.8
    assert check["verdict"] == "better" and check["interval"][0] > 0.3
    runs = [Run(folder).config() for folder in Path("s/confirmation").glob("*/run")]
    assert sorted(run["seed"] for run in runs) == sorted(check["seeds"] * 2)
    assert 0 not in check["seeds"]
    assert json.loads(Path("s/result.json").read_text()) == result
    assert "The reward helps." in format_search(result)


def test_a_sequential_author_is_told_how_the_last_reward_fared_and_its_errors(scripted):
    result = search(scripted(in_turn([GOOD, BROKEN, FLIPPED, USELESS])), rounds=3)

    assert column(result, "parent") == {
        "1-1": None,
        "2-1": "1-1",
        "2-1-fix1": "1-1",
        "3-1": "2-1-fix1",
    }
    assert "- own_action (-1 to 2): This seat's last action" in prompt("1-1")[0]["content"]
    _, said, told = prompt("2-1-fix1")
    assert BROKEN in said["content"]
    assert "line 2: AttributeError" in told["content"]
    assert not Path("s/candidates/2-1/run").exists()
    last = prompt("3-1")[0]["content"]
    assert f"Your last reward, 2-1-fix1:\n```python\n{FLIPPED}" in last
    assert f"Your best reward so far, 1-1:\n```python\n{GOOD}" in last
    assert "Errors of your last round:\n- line 2: AttributeError" in last
    curve = prompt("2-1")[0]["content"].partition("component key, per step: ")[2].split("\n")[0]
    points = list(map(float, curve.split(",")))
    assert len(points) == 10 and points[0] < 2 < points[-1] <= 3


def test_a_trees_parent_is_the_best_so_far_and_the_same_code_is_trained_once(scripted):
    offers = [GREEDY, GOOD, FLIPPED, f"# Again.\n{GREEDY}", USELESS, GOOD]
    result = search(scripted(in_turn(offers)), "tree", rounds=3, candidates=2)

    assert list(column(result, "parent").values()) == [None, None, *["1-2"] * 4]
    assert list(column(result, "same_as").values()) == [None, None, None, "1-1", None, "1-2"]
    assert len(list(Path("s/candidates").glob("*/run"))) == 4


def test_workers_change_no_result(scripted):
    results = [
        search(scripted(in_turn([USELESS, GOOD])), "tree", out, workers, rounds=1, candidates=2)
        for out, workers in (("one", 1), ("two", 2))
    ]
    assert results[0]["candidates"] == results[1]["candidates"]


def test_a_live_search_has_one_agent_whose_reward_changes_on_time(scripted):
    result = search(scripted(in_turn([GOOD, USELESS])), "live", every=640, rounds=2, finalists=1)

    rows, matches = Run("s/live").metrics("train"), 0
    useless = []
    for row in rows:
        matches += row["matches"]
        useless += [matches] * ("reward.round" in row)
    assert 640 < useless[0] <= 640 + 2 * 128 and 1280 <= useless[-1] <= 1280 + 2 * 128
    assert rows[-1]["step"] == 8_000 and "reward.key" in rows[-1]
    # The second reward inherits a better agent than the first left, and is not credited for it.
    rates = column(result, "live_win_rate")
    assert rates["2-1"] > result["baseline"]["win_rate"]
    assert result["best"]["name"] == "1-1"
    assert "The reward in use, 1-1" in prompt("2-1")[0]["content"]


@pytest.mark.parametrize("method", ["sequential", "live"])
def test_a_reward_that_fails_only_in_training_costs_only_itself(scripted, method):
    # One recorded match cannot show every move.
    traps = [HEAD + f"1 / (current.own_action != {move})\n" for move in range(3)]
    server = scripted(in_turn([*traps, HEAD + "1 + (current.own_action == 0)\n"]))
    result = search(server, method, rounds=4, recorded=1, repairs=0, every=500)

    errors = list(column(result, "error").values())
    assert all("ZeroDivisionError" in error for error in errors[:3])
    assert any(error.startswith("in training, line 2") for error in errors[:3])
    assert result["best"]["name"] == "4-1"


def test_a_search_without_one_usable_reward_finishes_and_says_so(scripted):
    zero, nan = fenced(HEAD + "0\n"), fenced(HEAD + "math.nan\n")
    answers = ["", completion(f"```python\n{GOOD}", "length"), "I cannot.", zero, nan]
    result = search(scripted(lambda request, number: answers[number]), rounds=1, repairs=4)

    errors = column(result, "error").values()
    for error, said in zip(errors, ["empty", "cut off", "not define", "zero", "NaN"], strict=True):
        assert said in error
    assert result["finished"] and result["best"] is None and result["baseline"]
    assert not list(Path("s/candidates").glob("*/run")) and not Path("s/best.py").exists()
    assert "no reward that could be trained on" in format_search(result)


@pytest.mark.parametrize("method", ["tree", "live"])
def test_a_search_whose_model_fails_goes_on_to_the_same_result(scripted, method):
    counts, offers = {"rounds": 3, "candidates": 2, "every": 500}, [USELESS, FLIPPED, GOOD, GREEDY]
    whole = search(scripted(in_turn(offers)), method, "whole", **counts)
    given, mended = [], []

    def script(request, number):
        if len(given) == 2 + (method == "tree") and not mended:
            return Raw(500)
        given.append(request)
        return in_turn(offers)(request, len(given) - 1)

    with pytest.raises(Failure, match=r"answered 500.*sparring resume s$"):
        search(scripted(script), method, **counts)
    assert not json.loads(Path("s/result.json").read_text())["finished"]
    mended.append(True)
    resumed = resume_search("s")

    assert resumed["candidates"] == whole["candidates"] and resumed["live"] == whole["live"]
    assert len(given) == len(whole["candidates"])


def test_an_interrupted_training_is_carried_on_and_finished_ones_are_kept(scripted, monkeypatch):
    server, begin = scripted(in_turn([USELESS, GOOD])), trials.start_run
    begun = []

    def interrupting(plan, folder, **options):
        begun.append(folder.parent.name)
        if begun[-1] != "2-1":
            return begin(plan, folder, **options)
        begin(plan, folder, pause=500)
        raise KeyboardInterrupt

    monkeypatch.setattr(trials, "start_run", interrupting)
    with pytest.raises(KeyboardInterrupt):
        search(server, rounds=2)
    result = search(server, rounds=2)

    assert begun == ["baseline", "1-1", "2-1"] and len(server.requests) == 2
    assert result["best"]["name"] == "2-1"
    assert Run("s/candidates/2-1/run").metrics("train")[-1]["step"] == 8_000
    assert search(server, rounds=3)["candidates"][:2] == result["candidates"]
    with pytest.raises(InputError, match="whose matches is 100, not 7"):
        search(server, rounds=2, matches=7)


def test_the_command_finds_a_reward_for_evoman_that_train_takes(scripted):
    server = scripted(in_turn([EVOMAN["broken"], EVOMAN["sign-flipped"], EVOMAN["good"]]))
    options = ["--steps", "2e5", "--rounds", 2, "--set", "confirmations=0", "--out", "s"]
    result = cli_json("rewards", EVOMAN_GAME, "--llm", server.player(), *options)

    assert "ZeroDivisionError" in result["candidates"][0]["error"]
    assert Path("s/best.py").read_text() == EVOMAN["good"]
    assert result["best"]["interval"][0] > result["baseline"]["interval"][1]
    server.die()
    assert "its lead may be luck" in cli("resume", "s").stdout
    run = sparring.train(EVOMAN_GAME, steps=1_000, reward="s/best.py", final_matches=1)
    assert "reward.damage" in Run(run.run).metrics("train")[0]


def scores(*rates):
    return [trials.Score(win_rate=rate, matches=500) for rate in rates]


@pytest.mark.parametrize(
    ("baseline", "winner", "verdict"),
    [
        ((0.10, 0.12, 0.08), (0.70, 0.60, 0.80), "better"),
        ((0.70, 0.60, 0.80), (0.10, 0.12, 0.08), "worse"),
        # Pooling the matches would call this certain, but it is one lucky agent.
        ((0.10, 0.12, 0.08), (0.10, 0.12, 0.95), "unclear"),
        ((0.50, 0.50, 0.50), (0.51, 0.51, 0.51), "unclear"),
        ((0.0,), (1.0,), "unclear"),
    ],
)
def test_luck_is_not_reported_as_gain(baseline, winner, verdict):
    assert compare(scores(*baseline), scores(*winner))["verdict"] == verdict


def test_the_interval_is_welchs():
    from scipy import stats

    baseline, winner = (0.1, 0.3, 0.2), (0.9, 0.5, 0.6)
    expected = stats.ttest_ind(winner, baseline, equal_var=False).confidence_interval()
    assert compare(scores(*baseline), scores(*winner))["interval"] == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"method": "three"}, "Did you mean tree"),
        ({"llm": "random"}, "name a model"),
        ({"game": "openspiel:kuhn_poker"}, "no named facts"),
        ({"algo": "clone"}, "learns from no reward"),
        ({"settings": {"rounds": 0}}, "at least 1"),
        ({"settings": {"repair": 1}}, "Did you mean repairs"),
        ({"out": "."}, "not an empty folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_asked_or_written(scripted, changes, said):
    server = scripted("")
    with pytest.raises(InputError, match=said):
        search_rewards(**{"game": GAME, "llm": server.player(), "out": "s"} | changes)
    assert not server.requests and not Path("s").exists()
