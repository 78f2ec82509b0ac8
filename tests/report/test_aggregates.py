import math
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from sparring.evaluation.aggregates import band, compare, estimate, iqm


def test_the_iqm_drops_a_quarter_at_each_end():
    assert iqm(np.array([1000.0, 3, 4, -50, 5, 2, 6, 7])) == 4.5  # The mean of 3, 4, 5 and 6.
    rng = np.random.default_rng(0)
    for count in range(1, 14):
        scores = rng.normal(size=count)
        assert iqm(scores) == pytest.approx(stats.trim_mean(scores, 0.25))


def test_one_seed_has_no_interval():
    found = estimate([np.array([0.3]), np.array([0.5, 0.7])])
    assert found.value == 0.5 and math.isnan(found.low) and math.isnan(found.high)


def test_with_three_seeds_the_interval_is_student_s_within_the_limits():
    scores = np.array([0.1, 0.2, 0.6])
    peer = stats.ttest_1samp(scores, 0).confidence_interval()
    assert astuple(estimate([scores]))[1:] == pytest.approx(peer)
    assert astuple(estimate([scores], (0, 1)))[1:] == pytest.approx((0, peer.high))


def test_seeds_are_resampled_within_their_game():
    easy, hard = np.full(10, 0.9), np.full(10, 0.1)
    assert astuple(estimate([easy, hard])) == pytest.approx((0.5, 0.5, 0.5))
    assert estimate([np.append(easy, hard)]).low < 0.3


def test_with_many_seeds_the_interval_is_scipy_s():
    strata = np.random.default_rng(1).exponential([[1], [3]], (2, 100))
    peer = stats.bootstrap(
        strata,
        lambda *parts, axis: stats.trim_mean(np.concatenate(parts, axis), 0.25, axis),
        method="percentile",
        random_state=0,
    ).confidence_interval
    assert astuple(estimate(list(strata)))[1:] == pytest.approx(peer, abs=0.02)


@pytest.mark.parametrize("seeds", [2, 3, 4, 5, 6, 8])
def test_the_interval_covers_the_truth_from_two_seeds_up(seeds):
    _, low, high = band(np.random.default_rng(2).normal(size=(seeds, 2_000)))
    assert 0.935 < np.mean((low <= 0) & (high >= 0)) < 0.985


def test_a_band_is_the_estimate_of_the_seeds_present_at_each_step():
    curves = np.random.default_rng(3).normal(size=(9, 4))
    curves[:3, 1] = curves[1:, 2] = curves[:, 3] = np.nan
    expected = [astuple(estimate([column[np.isfinite(column)]])) for column in curves.T[:3]]
    np.testing.assert_allclose(band(curves).T, [*expected, [np.nan] * 3])


def test_a_clean_sweep_of_three_seeds_is_one_chance_in_ten():
    found = compare([np.array([7.0, 8, 9])], [np.array([1.0, 2, 3])])
    assert astuple(found) == pytest.approx((1, 2 / 20, 2 / 20))


def test_games_count_alike_whatever_their_scale():
    first, second = [np.array([2.0, 3]), np.array([0.0, 500])], [np.array([0.0, 1])] * 2
    # A sweep, then 2.5 of 4 pairs. Of the 6 x 6 shuffles, 2 x 4 lead by as much.
    assert astuple(compare(first, second)) == pytest.approx(((1 + 2.5 / 4) / 2, 8 / 36, 2 / 36))


@pytest.mark.parametrize(("sizes", "tolerance"), [((5, 7), 1e-9), ((12, 15), 0.01)])
def test_on_one_game_it_is_the_mann_whitney_test(sizes, tolerance):
    rng = np.random.default_rng(4)
    first, second = rng.normal(0.5, size=sizes[0]), rng.normal(size=sizes[1])
    peer, found = stats.mannwhitneyu(first, second, method="exact"), compare([first], [second])
    assert found.improvement == pytest.approx(peer.statistic / math.prod(sizes))
    assert found.p == pytest.approx(peer.pvalue, abs=tolerance)


def test_equal_scores_show_no_lead():
    assert astuple(compare([np.ones(5)], [np.ones(5)]))[:2] == (0.5, 1)
