"""The shipped agents still play as they were measured to."""

import numpy as np
import pytest

import sparring
from sparring.games.microrts.replays import read_replays
from sparring.games.strategy import edit_distance
from sparring.storage.run import Run
from sparring.training.config import Request
from sparring.training.inputs import open_inputs
from sparring.training.resolve import resolve

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize(
    ("agent", "game", "bot"),
    [
        ("microrts", "8x8", "coac"),
        ("microrts", "8x8", "rojo"),
        ("microrts", "FourBasesWorkers8x8", "coac"),
        ("microrts", "NoWhereToRun9x8", "mayari"),
        ("microrts", "basesWorkers16x16A", "mayari"),
        ("microrts-unseen", "8x8", "coac"),
        ("microrts-unseen", "8x8", "mayari"),
        ("microrts-league", "8x8", "rojo"),
        ("microrts-8x8", "8x8", "worker-rush"),
    ],
)
def test_an_agent_wins_from_both_seats(agent, game, bot):
    result = sparring.evaluate(f"microrts:{game}", f"zoo:{agent}", f"bot:{bot}", matches=20)
    assert [seat.wins >= 7 for seat in result.by_seat] == [True, True]


@pytest.mark.parametrize("agent", ["zoo:microrts", "zoo:microrts-clone", "zoo:microrts-league"])
def test_one_agent_builds_to_whichever_order_it_is_given(agent, tmp_path):
    orders = (["worker"] * 3, ["barracks", "light", "light"])
    for own, other in (orders, orders[::-1]):
        folder = tmp_path / own[0]
        game = f"microrts:8x8,ticks=500,build_order={'+'.join(own)},record={folder}"
        sparring.evaluate(game, agent, "bot:passive", matches=8, seat=0, warn=False)
        built = [replay.strategies[0].order[:3] for replay in read_replays(str(folder))]
        near, far = ([edit_distance(order, z) for order in built] for z in (own, other))
        assert np.mean(near) + 1 < np.mean(far)


@pytest.mark.parametrize(
    ("game", "noted"),
    [
        ("NoWhereToRun9x8,ticks=10", True),
        ("NoWhereToRun9x8,fog=true", True),
        ("NoWhereToRun9x8+melee4x4light2", True),
        ("NoWhereToRun9x8", False),
        ("NoWhereToRun9x8+basesWorkers8x8A,build_order=worker,noise=0.1", False),
    ],
)
def test_only_another_map_or_other_rules_bring_a_note(game, noted, caplog):
    sparring.evaluate(f"microrts:{game}", "zoo:microrts", "bot:passive", matches=2)
    assert ("was trained on" in caplog.text) == noted


def test_self_play_at_its_defaults_does_not_make_a_trained_agent_random(tmp_path):
    """PPO's usual entropy bonus for self-play takes this agent from 0.5 to 1.1 in as many steps."""
    settings = {"evaluate_matches": 0, "final_matches": 2, "out": tmp_path / "run"}
    sparring.train(
        "microrts:8x8", against="self", start_from="zoo:microrts-league", steps=100_000, **settings
    )
    assert Run(tmp_path / "run").metrics("train")[-1]["entropy"] < 0.7


@pytest.mark.parametrize(
    ("start", "given", "rate"),
    [
        (None, {}, 3e-3),
        ("zoo:microrts-clone", {}, 3e-3),
        ("zoo:microrts", {}, 3e-4),
        ("zoo:microrts", {"learning_rate": 0.01}, 0.01),
    ],
)
def test_vtrace_takes_small_steps_from_an_agent_that_rl_has_trained(start, given, rate):
    request = Request(game="microrts:8x8", algo="vtrace", start_from=start, settings=given)
    assert resolve(request, open_inputs(request)).settings["learning_rate"] == rate
