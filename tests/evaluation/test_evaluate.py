import json

import numpy as np
import pytest
from evaluation.toys import Always, Flaky, Lottery, fixed_agent, moody_agent
from support import cli, cli_json

from sparring import SPRT, InputError, evaluate, rollout
from sparring.reporting.evaluation import format_evaluation

ROCK, PAPER = "random,actions=rock", "random,actions=paper"
TOYS = f"py:{__file__.replace('test_evaluate', 'toys')}"


def test_counts_rates_and_figures_of_a_known_pairing():
    result = evaluate("rps,rounds=3", PAPER, ROCK, matches=5, seat=1)

    assert (result.wins, result.draws, result.losses, result.errors) == (5, 0, 0, 0)
    assert (result.win_rate, result.mean_return, result.outcomes) == (1, 3, [1] * 5)
    assert result.deterministic and result.interval is None
    assert result.stats["rock/paper"] == pytest.approx(1)


def test_both_seats_play_the_same_deals_so_luck_cancels():
    result = evaluate(Lottery(luck=0.8, long=2), "random", matches=400)

    assert result.paired and result.win_rate == 0.5
    assert result.outcomes[::2] == [-outcome for outcome in result.outcomes[1::2]]
    assert [seat.win_rate for seat in result.by_seat] == pytest.approx([0.8, 0.2], abs=0.06)
    assert np.ptp(result.interval) < 0.02  # Independent matches would give 0.1.


def test_an_agent_takes_only_the_seat_that_it_fits():
    agent = fixed_agent("rps-w", [0, 0, 0, 20], seat=1)

    result = evaluate("rps-w", agent, matches=20)

    assert [(seat.seat, seat.wins) for seat in result.by_seat] == [(1, 20)]
    with pytest.raises(InputError, match="does not fit seat 0"):
        evaluate("rps-w", agent, seat=0)


def test_the_seed_fixes_the_result_and_more_matches_extend_it():
    def outcomes(seed, matches):
        return evaluate("rps", "random", seed=seed, matches=matches).outcomes

    assert outcomes(1, 300)[:40] == outcomes(1, 40) != outcomes(2, 40)


@pytest.mark.parametrize("game", ["rps", "evoman:1+2,start=random"])
def test_workers_and_slots_change_no_result(game, tmp_path):
    moody_agent(game).save(tmp_path / "agent.safetensors")
    (tmp_path / "mix.toml").write_text('[players]\n"agent.safetensors" = 2\nrandom = 1\n')
    given = (game, f"mix:{tmp_path / 'mix.toml'}")

    alone = evaluate(*given, matches=61, seed=3)

    for options in ({"workers": 3}, {"slots": 1}, {"slots": 7}):
        other = evaluate(*given, matches=61, seed=3, **options)
        assert other == alone
        np.testing.assert_array_equal(other.results.fingerprints, alone.results.fingerprints)


def test_the_sequential_test_stops_at_the_same_match_for_any_workers():
    given = (Lottery(seats=1, luck=0.65, long=5), "random")

    alone = evaluate(*given, sprt=True)

    assert alone.sprt["verdict"] == "better" and alone.matches < 600
    assert evaluate(*given, sprt=True, workers=2, slots=5) == alone


def test_the_sequential_tests_three_verdicts():
    sweep = evaluate("rps", PAPER, "random,actions=0+1", sprt=True)

    assert sweep.sprt["verdict"] == "better" and sweep.matches <= 40
    assert evaluate("rps", "random", sprt=True).sprt["verdict"] == "not better"
    narrow = SPRT(margin=0.001)
    assert evaluate("rps", "random", sprt=narrow, matches=51).sprt["verdict"] == "undecided"


def test_a_failed_match_is_counted_and_can_be_played_again(caplog):
    result = evaluate("rps", Flaky(), ROCK, matches=60, seed=4)

    assert 0 < result.errors == result.outcomes.count(None) == 60 - result.wins
    assert result.interval[1] == 1 and result.win_rate is result.mean_return is None
    assert "out of paper" in caplog.text
    failure = result.failures[-1]
    again = rollout("rps", Flaky(), ROCK, seed=failure.seed, match=failure.match, paired=True)
    assert again.outcomes == [None, None] and again.error == failure.reason


@pytest.mark.parametrize("paired", [False, True])
def test_rollout_is_the_evaluations_match(paired):
    agent = moody_agent("rps")
    result = evaluate("rps", agent, matches=12, seed=5, seat=None if paired else 0)

    matches = [rollout("rps", agent, seed=5, match=k, paired=paired) for k in range(12)]

    assert [match.returns for match in matches] == result.results.returns.tolist()


def test_rollout_discounts_over_the_seats_own_decisions():
    match = rollout("rps,rounds=3", ROCK, PAPER, discount=0.5)

    assert (match.outcomes, match.returns) == ([-1, 1], [-1.75, 1.75])
    assert match.decisions[1].actions.tolist() == [1, 1, 1]
    assert match.decisions[1].observations[1].tolist() == [0, 1, 0, 1, 0, 0]


@pytest.mark.parametrize(
    "given", [("rps,rounds=1", "random"), ("rps,rounds=2", ROCK), ("rps", ROCK)], ids=str
)
def test_repeats_that_are_in_a_games_nature_are_not_called_copies(given):
    assert not evaluate(*given, matches=2000).warnings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"matches": 0}, "matches is 0"),
        ({"matches": 2.5}, "whole number"),
        ({"seed": -1}, "seed is -1"),
        ({"seat": 2}, "no seat 2"),
        ({"workers": 0}, "workers is 0"),
        ({"slots": 0}, "slots is 0"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        evaluate("rps", "random", **options)


def test_a_game_with_one_seat_takes_no_opponent():
    with pytest.raises(InputError, match="one seat"):
        evaluate(Lottery(seats=1), "random", Always(0))


def test_the_text_has_the_version_and_only_so_many_figures():
    game = Lottery(long=1)
    game.version, game.stats = "2, engine 0.3", tuple(f"figure{k}" for k in range(30))

    text = " ".join(format_evaluation(evaluate(game, "random", matches=2)).split())

    assert text.endswith("figure23 0, and 6 more in --json Game version: 2, engine 0.3")


def test_the_command_prints_the_python_result_whatever_a_player_prints():
    given = ("rps", f"{TOYS}:Flaky", "random")
    done = cli("eval", *given, "--matches", 40, "--seed", 2, "--json", status=1)

    printed, result = json.loads(done.stdout), evaluate(*given, matches=40, seed=2)

    assert printed == result.as_json()
    assert sum(printed[key] for key in ("wins", "draws", "losses", "errors")) == 40
    for field in ("game", "players", "seed", "win_rate", "interval", "mean_return", "stats"):
        assert printed[field] == getattr(result, field)
    assert "seed 2" in done.stderr and "[bold]out of paper" in done.stderr


def test_the_command_runs_the_sequential_test():
    printed = cli_json("eval", "rps", PAPER, ROCK, "--sprt", "--alpha", 0.001)

    assert printed["sprt"] == {"verdict": "better", "margin": 0.05, "alpha": 0.001, "beta": 0.05}
    assert "add --sprt" in cli("eval", "rps", "random", "--alpha", 0.1, status=2).stderr


def test_the_command_fails_when_no_match_is_finished():
    done = cli("eval", "rps", f"{TOYS}:Broken", "--matches", 4, status=1)

    assert "0.0% to 100.0%" in done.stdout and "4 of 4 matches failed" in done.stderr
