"""Intervals and tests keep the error rates that they state."""

import runpy

import numpy as np
import pytest
from scipy import stats
from support import ROOT

from sparring.evaluation.intervals import WinInterval, rate_interval, score_interval, wilson
from sparring.evaluation.sequential import BETTER, SPRT, UNDECIDED, SequentialTest
from sparring.evaluation.significance import Rate, Sample, returns_p_value, wins_p_value
from sparring.support.errors import InputError

calibration = runpy.run_path(str(ROOT / "benchmarks" / "calibration.py"))


@pytest.mark.parametrize("matches", [50, 100])
@pytest.mark.parametrize("kind", ["one seat", *calibration["SPLITS"]])
def test_intervals_cover_the_truth(kind, matches):
    coverage = calibration["coverage"](matches, calibration["SPLITS"].get(kind))

    assert 0.94 <= coverage.mean() <= 0.97
    assert coverage.min() >= 0.90


@pytest.mark.parametrize(("wins", "matches"), [(0, 10), (10, 10), (81, 263), (1, 1)])
def test_wilson_agrees_with_scipy(wins, matches):
    expected = stats.binomtest(wins, matches).proportion_ci(method="wilson")

    assert wilson(wins, matches) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("matches", [1, 7, 100])
def test_none_and_all_keep_a_width(paired, matches):
    low, high = rate_interval(np.zeros(matches, bool), paired)

    assert low == 0 and 0.03 < high < 1
    assert rate_interval(np.ones(matches, bool), paired) == pytest.approx((1 - high, 1))


def test_pairs_that_always_agree_count_once():
    assert rate_interval(np.arange(100) < 60, paired=True) == pytest.approx(
        wilson(30, 50), abs=0.01
    )


def test_the_interval_allows_for_failed_matches_going_either_way():
    wins, failed = np.arange(100) < 40, np.arange(100) >= 80

    (interval := WinInterval()).add(wins, failed)

    assert interval.ends() == (wilson(40, 100)[0], wilson(60, 100)[1])


@pytest.mark.parametrize("draws", [0, 0.5])
def test_a_tournaments_score_intervals_cover_the_truth(draws):
    random, coverage = np.random.default_rng(0), []
    for share in np.linspace(0.05, 0.95, 10):
        chances = [(1 - share) * (1 - draws), draws, share * (1 - draws)]
        samples = random.choice([0, 0.5, 1], (400, 100), p=chances)
        low, high = np.transpose([score_interval(sample) for sample in samples])
        truth = chances[2] + draws / 2
        coverage.append(((low <= truth) & (truth <= high)).mean())

    assert 0.94 <= np.mean(coverage) <= 0.97
    assert min(coverage) >= 0.90


@pytest.mark.parametrize("kind", calibration["KINDS"])
def test_the_sequential_test_keeps_its_error_rates(kind):
    simulate, settings, tests = calibration["sequential"], calibration["KINDS"][kind], 1500

    falsely_better, _, _ = simulate(0.5, *settings, tests)
    _, falsely_not, length = simulate(0.55, *settings, tests)

    assert falsely_better * tests <= stats.binom.ppf(0.99, tests, SPRT.alpha)
    assert falsely_not * tests <= stats.binom.ppf(0.99, tests, SPRT.beta)
    assert length < 1570  # What a test of fixed length needs for these error rates.


def test_the_verdict_does_not_depend_on_batching():
    outcomes = np.random.default_rng(1).choice([-1, 0, 1], 4000, p=[0.35, 0.15, 0.5])
    ends = set()
    for size in (2, 7, 4000):
        test = SequentialTest(SPRT(), paired=True)
        while test.verdict == UNDECIDED:
            batch = outcomes[test.matches : test.matches + size]
            test.add(batch, np.zeros(len(batch), bool))
        ends.add((test.verdict, test.matches))

    assert len(ends) == 1 and ends.pop()[0] == BETTER


def test_failed_matches_settle_nothing():
    test = SequentialTest(SPRT(), paired=False)
    test.add(np.zeros(10_000), np.ones(10_000, bool))

    assert test.verdict == UNDECIDED


@pytest.mark.parametrize("setting", [{"alpha": 0}, {"beta": 0.5}, {"margin": float("nan")}])
def test_impossible_error_rates_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        SPRT(**setting)


@pytest.mark.parametrize("counts", [(3, 20, 12, 25), (0, 5, 5, 5), (990, 1000, 190, 200)])
def test_the_chance_of_two_win_counts_is_fishers(counts):
    a, m, b, n = counts
    table = [[a, m - a], [b, n - b]]
    tail = min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))

    assert wins_p_value(Rate.of(a, m), Rate.of(b, n)) == pytest.approx(2 * tail)


def test_returns_are_told_apart_by_a_shift_but_not_by_rounding_or_a_stray():
    def chance(first, second):
        return returns_p_value(Sample(0, 200, first), Sample(0, 200, second))

    noise, alpha = np.random.default_rng(0).normal(size=(2, 200)), np.full(200, 0.3)

    assert chance(*noise) > 0.05
    assert chance(noise[0], noise[1] + 1) < 1e-9
    assert chance(alpha, alpha.astype(np.float32)) == 1
    assert chance(alpha, np.append(alpha[3:], [0, 0, 0])) > 0.05
