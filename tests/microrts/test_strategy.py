"""Strategies and their pseudo-rewards. These need no engine."""

from collections import Counter

import numpy as np
import pytest

from sparring.games import strategy
from sparring.games.strategy import Strategy, Tracker, Vocabulary, edit_distance

WORDS = Vocabulary(("a", "b", "c"), upgrades=("u", "v"), effects=("e",), ahead=2)
TARGET = Strategy(("a", "a", "b"), {"a": 2, "b": 1}, frozenset("u"))


@pytest.fixture
def tracker(monkeypatch):
    monkeypatch.setattr(strategy, "ACTIVE", 1.0)
    tracker = Tracker(WORDS, 2)
    tracker.start(0, TARGET, 0)
    return tracker


def distances(first, second):
    """What the rewards are defined by: edit distance, Hamming distances, and the counts' gap."""
    ours, theirs = +Counter(first.units), +Counter(second.units)
    return {
        "build_order": edit_distance(first.order, second.order),
        "units": len(ours.keys() ^ theirs.keys()),
        "upgrades": len(first.upgrades ^ second.upgrades),
        "effects": len(first.effects ^ second.effects),
        "unit_counts": (ours - theirs).total() + (theirs - ours).total(),
    }


def totals(tracker):
    return dict(zip(WORDS.bonuses, tracker.totals[0].tolist(), strict=True))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("kitten", "sitting", 3),
        ("", "abc", 3),
        ("abc", "abc", 0),
        ("ab", "ba", 2),
        ("xab", "ab", 1),
    ],
)
def test_edit_distance(first, second, expected):
    assert edit_distance(first, second) == edit_distance(second, first) == expected


def test_distances():
    other = Strategy(("a", "c"), {"a": 5, "c": 1, "b": 0}, frozenset("v"), frozenset("e"))
    expected = {"build_order": 2, "units": 2, "upgrades": 2, "effects": 1, "unit_counts": 5}
    assert distances(TARGET, other) == expected


def test_the_order_stops_at_twenty_and_the_counts_go_on(tracker):
    for _ in range(25):
        tracker.add(0, "a")
    assert tracker.played(0) == Strategy.of("a" * 25) == Strategy(("a",) * 20, {"a": 25})
    assert Strategy.from_json(TARGET.as_json()) == TARGET


def test_rewards_add_up_to_the_fall_of_each_distance(tracker):
    random, start = np.random.default_rng(0), distances(Strategy(), TARGET)
    weights = {"build_order": 4 / 20, "units": 6 / 3, "upgrades": 6 / 2, "effects": 6}
    weights["unit_counts"] = 6 / 20
    for _ in range(20):
        tracker.start(0, TARGET, 0)
        for name in random.choice(list("aaabbcuve"), 30).tolist():
            kind = {"u": "upgrades", "v": "upgrades", "e": "effects"}.get(name, "units")
            tracker.add(0, name, kind, ordered=kind == "units")
            now = distances(tracker.played(0), TARGET)
            expected = {key: weights[key] * (start[key] - now[key]) for key in now}
            assert totals(tracker) == pytest.approx(expected)
    assert not tracker.totals[1].any()


def test_z_is_not_the_players_own_build_order(tracker):
    """If it were, every order would be at distance 0, and earn the same."""
    earned = {}
    for built in ("aab", "ccc"):
        tracker.start(0, TARGET, 0)
        wanted = tracker.features[0, -12:-6].copy()
        for name in built:
            tracker.add(0, name)
        np.testing.assert_array_equal(tracker.features[0, -12:-6], wanted)
        earned[built] = totals(tracker)
    assert earned["aab"]["build_order"] == pytest.approx(0.6)
    assert earned["ccc"]["build_order"] == 0
    assert earned["ccc"]["units"] == -2


def test_the_policy_sees_what_comes_next_even_after_a_detour(tracker):
    def coming():
        return tracker.features[0, 2:8].reshape(-1, 6)[0].tolist()

    tracker.add(0, "a")
    assert coming() == [1, 0, 0, 0, 0, 0]
    tracker.add(0, "c")
    assert coming() == [1, 0, 0, 0, 0, 0]
    tracker.add(0, "a")
    assert coming() == [0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(("minutes", "share"), [(7.9, 1), (8, 0.5), (16, 0.25), (24, 0), (99, 0)])
def test_statistics_fade_and_the_order_does_not(tracker, minutes, share):
    tracker.add(0, "a", minutes=minutes)
    assert totals(tracker)["units"] == 2 * share
    assert totals(tracker)["build_order"] == 0.2


def test_a_blank_z_shows_and_pays_nothing(tracker):
    tracker.add(0, "a")
    tracker.start(0, None, 0)
    tracker.add(0, "a")
    assert not tracker.features.any()
    assert not tracker.totals.any()
    assert tracker.played(0).order == ("a",)


def test_each_reward_is_active_in_a_quarter_of_matches_by_itself():
    tracker, active = Tracker(WORDS, 1), []
    for key in range(2000):
        tracker.start(0, TARGET, key)
        tracker.add(0, "a")
        active.append(tracker.totals[0, :2] != 0)
    assert np.mean(active, axis=0) == pytest.approx([0.25, 0.25], abs=0.03)
    assert np.all(active, axis=1).mean() == pytest.approx(1 / 16, abs=0.02)


def test_a_tenth_of_draws_are_blank():
    drawn = [strategy.draw([TARGET, Strategy()], key) for key in range(2000)]
    assert drawn.count(None) / 2000 == pytest.approx(0.1, abs=0.02)
    assert drawn.count(TARGET) / 2000 == pytest.approx(0.45, abs=0.03)
