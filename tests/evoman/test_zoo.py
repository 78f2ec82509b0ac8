import statistics

import pytest

import sparring


@pytest.mark.parametrize("start", ["fixed", "random"])
def test_the_shipped_agent_beats_the_best_published_generalist(start):
    scores = []
    for enemy in range(1, 9):
        game = f"evoman:{enemy},edition=classic,start={start}"
        result = sparring.evaluate(game, "zoo:evoman", matches=100, warn=False)
        assert result.win_rate >= 0.98
        scores.append(100.01 + result.stats["gain"])
    assert statistics.harmonic_mean(scores) > 195  # The published one scored 185.57.
