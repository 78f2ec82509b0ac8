"""The compiled game, network and learner together, on whatever processor this is."""

import sparring

GAME = "evoman:2,start=random"


def test_a_short_training_learns(tmp_path):
    run = sparring.train(GAME, out=tmp_path / "run")
    rates = [sparring.evaluate(GAME, x, matches=200, seed=1).win_rate for x in ("random", run)]
    print(f"Win rates: {rates[0]:.1%} at random, {rates[1]:.1%} trained.")
    assert rates[0] < 0.5 and rates[1] > 0.9
