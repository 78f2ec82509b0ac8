import shutil
from collections import Counter

import numpy as np
import pytest
from support import cli
from training.test_runs import Crash, crash_at, history

import sparring
from sparring.storage import tensors
from sparring.storage.run import Run
from sparring.training.config import Request
from sparring.training.league import League
from sparring.training.payoffs import BOT, LEAGUE_EXPLOITER, MAIN, MAIN_EXPLOITER, Payoffs, pfsp
from sparring.training.trainee import Trainee
from sparring.workflows.train import prepare

GAME = "rps,rounds=1"
SMALL = {"slots": 128, "rollout": 4, "table_players": 6, "table_matches": 20, "final_matches": 10}


def table_with(member, rates):
    """Columns: the three members, two snapshots of the main, one of its exploiter, and a bot."""
    payoffs = Payoffs.new([MAIN, MAIN_EXPLOITER, LEAGUE_EXPLOITER], 0.99)
    for parent in (0, 0, 1, BOT):
        payoffs.add(parent)
    payoffs.counts[member] = np.column_stack([rates, np.ones(7)])
    return payoffs


def spread(*weights):
    return np.array([0, 0, 0, *weights]) / sum(weights)


LIVE_MAIN = np.eye(7)[0]


@pytest.mark.parametrize(
    ("member", "rates", "expected"),
    [
        # A main agent: an exploiter's snapshot beats it; it has forgotten a snapshot; neither.
        (
            0,
            [0.5, 0, 0, 0.9, 0.6, 0.2, 1],
            0.5 * spread(1, 16, 64, 0) + 0.15 * spread(0, 0, 1, 0) + 0.35 * LIVE_MAIN,
        ),
        (
            0,
            [0.5, 0, 0, 0.6, 0.9, 0.4, 1],
            0.5 * spread(16, 1, 36, 0) + 0.15 * spread(16, 1, 0, 0) + 0.35 * LIVE_MAIN,
        ),
        # Its newest snapshot is still near it, which is no forgetting.
        (0, [0.5, 0, 0, 0.9, 0.6, 0.4, 1], 0.5 * spread(1, 16, 36, 0) + 0.5 * LIVE_MAIN),
        (0, [0.5, 0, 0, 0.9, 0.8, 0.4, 1], 0.5 * spread(1, 4, 36, 0) + 0.5 * LIVE_MAIN),
        (0, [0.5, 0, 0, 1, 1, 1, 1], 0.5 * spread(1, 1, 1, 1) + 0.5 * LIVE_MAIN),
        (1, [0.11, 0, 0, 0.9, 0.5, 0, 0], LIVE_MAIN),
        (1, [0.09, 0, 0, 0.9, 0.5, 0, 0], spread(9, 25, 0, 0)),
        (2, [0.5, 0, 0, 0.9, 0.6, 0.2, 0], spread(1, 4, 5, 5)),
    ],
)
def test_the_odds_are_alphastars(member, rates, expected):
    np.testing.assert_allclose(table_with(member, rates).odds(member), expected)


def test_only_the_falling_tail_of_snapshots_is_left_out_of_the_forgotten():
    payoffs, rates = Payoffs.new([MAIN], 0.99), np.array([0.5, 0.9, 0.6, 0.8, 0.7, 0.5])
    for _ in rates[1:]:
        payoffs.add(0)
    payoffs.counts[0] = np.column_stack([rates, np.ones(6)])
    hard, forgotten = np.array([0, 1, 16, 4, 9, 25]) / 55, np.array([0, 1, 16, 4, 0, 0]) / 21
    np.testing.assert_allclose(payoffs.odds(0), 0.5 * hard + 0.15 * forgotten + 0.35 * np.eye(6)[0])


def test_pfsp_is_uniform_when_every_weight_is_zero():
    assert pfsp(np.ones(3), np.array([True, False, True]), "hard").tolist() == [0.5, 0, 0.5]


def test_counts_decay_by_the_match_and_a_draw_is_half_a_win():
    payoffs = Payoffs.new([MAIN, MAIN_EXPLOITER], 0.5)
    assert payoffs.rates(1)[0] == 0.5
    payoffs.record(1, 0, np.array([1]))
    payoffs.record(1, 0, np.array([-1, 0]))
    assert payoffs.rates(1)[0] == pytest.approx((1 / 4 + 0 + 1 / 2) / (1 / 4 + 1 / 2 + 1))
    assert payoffs.rates(0)[1] == pytest.approx(1 - payoffs.rates(1)[0])


def test_opponents_are_drawn_at_the_tables_odds(tmp_path):
    request = Request(game=GAME, against="self", bots=["random"], settings={"league_exploiters": 1})
    config, inputs, _ = prepare(request)
    trainees = [Trainee(config, inputs, index) for index in range(3)]
    league = League(config, trainees, Run(tmp_path))
    for member, steps in ((0, 0), (0, 1), (1, 1)):
        trainees[member].steps = steps
        league._snapshot(trainees[member])
    league.payoffs.counts[0] = np.column_stack([[0.5, 0, 0, 0.7, 0.9, 0.6, 0.2], np.ones(7)])
    drawn = Counter()
    for turn in range(1000):
        for opponent in league.opponents(trainees[0], turn):
            drawn[0 if opponent.key == "self" else int(opponent.key[0])] += opponent.share / 1000
    np.testing.assert_allclose([drawn[i] for i in range(7)], league.payoffs.odds(0), atol=0.012)


def test_a_main_agent_keeps_its_share_of_matches_for_the_bots():
    payoffs = table_with(0, [0.5, 0, 0, 0.9, 0.6, 0.4, 1])
    np.testing.assert_allclose(payoffs.odds(0, 0.4), 0.6 * payoffs.odds(0) + 0.4 * np.eye(7)[6])
    np.testing.assert_array_equal(payoffs.odds(2, 0.4), payoffs.odds(2))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [30, 30, 30, 30]),
        ({"main_share": 0.7, "frozen_mains": True}, [30, 30, 30, 30]),
        ({"main_share": 0.7}, [84, 12, 12, 12]),
        ({"main_share": 0.5, "mains": 2, "league_exploiters": 0}, [30, 30, 60]),
        ({"main_share": 0.5, "main_exploiters": 0, "league_exploiters": 0}, [120]),
    ],
)
def test_main_agents_have_their_share_of_the_batches(settings, expected, tmp_path):
    config, inputs, _ = prepare(Request(game=GAME, against="self", bots=[], settings=settings))
    trainees = [Trainee(config, inputs, index) for index in range(len(expected))]
    turns = list(map(League(config, trainees, Run(tmp_path)).turn, range(120)))
    assert turns[0] == 0 and np.bincount(turns).tolist() == expected


def test_a_main_exploiter_finds_a_planted_weakness_and_is_kept_before_its_reset(tmp_path):
    mix = tmp_path / "rocky.toml"
    mix.write_text('[players]\nrandom = 3\n"random,actions=rock" = 7\n')
    start = sparring.train(
        GAME, algo="clone", teacher=f"mix:{mix}", steps=100_000, out=tmp_path / "start"
    )
    settings = {"frozen_mains": True, "league_exploiters": 0, "snapshot_steps": 40_000, **SMALL}
    run = sparring.league(
        GAME, start_from=start, steps=300_000, out=tmp_path / "league", **settings
    )
    opening = np.zeros(6)
    planted = sparring.load(start).probabilities(opening)
    np.testing.assert_array_equal(sparring.load(run).probabilities(opening), planted)
    first = min(
        (tmp_path / "league" / "league").glob("main-exploiter-*"),
        key=lambda p: sparring.load(p).step,
    )
    assert planted[0] > 0.75
    assert sparring.load(first).probabilities(opening)[1] > 0.8
    # After each reset the exploiter scores about a half again.
    scores = [row["mean_return"] for row in Run(run).metrics("member")]
    assert min(scores[int(np.argmax(np.array(scores) > 0.5)) :]) < 0.2


@pytest.mark.parametrize("budget", [{"steps": 131_072}, {"max_matches": 65_536}])
def test_snapshots_are_spread_over_the_run_whatever_its_budget_counts(budget, tmp_path):
    settings = {"league_exploiters": 0, "frozen_mains": True, **SMALL, "table_players": 2}
    run = sparring.league("rps,rounds=2", out=tmp_path, **budget, **settings)
    assert 12 <= len(list(Run(run).folder.glob("league/main-exploiter-*"))) <= 33


@pytest.mark.parametrize("start", [sparring.train, sparring.league])
def test_a_budget_of_matches_allows_batches_in_which_none_ends(start, tmp_path):
    settings = {"slots": 4, "rollout": 2, "evaluate_matches": 0, "final_matches": 2}
    settings |= {"table_players": 2, "table_matches": 2} if start is sparring.league else {}
    run = start("rps,rounds=20", out=tmp_path, max_matches=4, **settings)
    assert sum(row["matches"] for row in Run(run).metrics("train")) >= 4


@pytest.mark.parametrize("branch", [False, True])
def test_a_main_exploiter_begins_again_from_its_first_weights_or_a_mains(branch, tmp_path):
    settings = {"branch": branch, "snapshot_steps": 10}
    config, inputs, _ = prepare(Request(game=GAME, against="self", bots=[], settings=settings))
    main, exploiter, *others = trainees = [Trainee(config, inputs, index) for index in range(4)]
    league, first = League(config, trainees, Run(tmp_path)), exploiter.agent.tensors()
    for trainee, other in zip((main, exploiter), others, strict=True):  # As if both had learnt.
        trainee.agent.load(other.agent.tensors())
    exploiter.steps = 20
    league.record(exploiter, [], 1000)
    np.testing.assert_equal(exploiter.agent.tensors(), main.agent.tensors() if branch else first)


@pytest.mark.parametrize("algo", ["ppo", "vtrace"])
def test_a_broken_league_ends_as_an_unbroken_one(algo, tmp_path):
    settings = {"algo": algo, "bots": ["random,actions=0"], "steps": 60_000, "snapshot_steps": 1500}
    whole = sparring.league("rps,rounds=7", out=tmp_path / "whole", **settings, **SMALL)
    with pytest.raises(Crash):
        sparring.league(
            "rps,rounds=7", out=tmp_path / "broken", on_progress=crash_at(0.08), **settings, **SMALL
        )
    with pytest.raises(Crash):
        sparring.resume(tmp_path / "broken", on_progress=crash_at(0.58))
    resumed = sparring.resume(tmp_path / "broken")

    def contents(run):
        files = {path.name: path.read_bytes() for path in Run(run).folder.glob("league/*")}
        _, arrays = tensors.unpack(Run(run).state_path.read_bytes(), "state", "state")
        return files, arrays["matchmaker.counts"].tolist(), history(run)

    assert len(contents(whole)[0]) > 15
    assert contents(resumed) == contents(whole)


def test_the_command_shows_the_pairings_and_writes_a_mix_for_each_seat(tmp_path):
    sets = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]
    arguments = ("rps-w,rounds=1", "--bot", "random", "--steps", 200_000, "--out", tmp_path / "a")
    done = cli("league", *arguments, *sets)
    assert "main-exploiter-1    main-1" in done.stderr
    assert "Nash weight" in done.stdout
    shutil.move(tmp_path / "a", tmp_path / "moved")
    mix = f"mix:{tmp_path / 'moved' / 'nash-seat-1.toml'}"
    assert sparring.evaluate("rps-w,rounds=1", mix, seat=1).win_rate > 0.9


@pytest.mark.parametrize(
    ("game", "arguments", "message"),
    [
        ("evoman:2", {}, "one seat"),
        ("rps", {"algo": "dqn"}, "ppo or vtrace"),
        ("rps", {"bots": ["nobody"]}, "Unknown player"),
        ("rps", {"mains": 0}, "mains is 0"),
    ],
)
def test_a_bad_league_is_refused(game, arguments, message, tmp_path):
    with pytest.raises(sparring.InputError, match=message):
        sparring.league(game, out=tmp_path / "league", **arguments)
    assert not (tmp_path / "league").exists()
