"""EvoMan's names and options, and the controlled enemy."""

import numpy as np
import pytest

import sparring
from sparring.core.arena import Arena
from sparring.core.results import FixedSchedule, Matches
from sparring.games.evoman.rules import state
from sparring.registry import make_game, make_player

WAIT, SHOOT = "random,actions=wait", "random,actions=shoot"


def fights(game, *players, matches=40):
    """Return each stat's values over some fights."""
    result = sparring.evaluate(game, *players, matches=matches, seat=0, warn=False)
    assert result.errors == 0
    return dict(zip(make_game(game).stats, result.results.stats.T, strict=True))


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("EvoMan:AirMan,Edition=MODERN", "evoman:2"),
        ("evoman", "evoman:all"),
        ("evoman:flashman+2+7", "evoman:1+2+7"),
        ("evoman:5,edition=classic,volley=random", "evoman:5,edition=classic"),
        ("evoman:5,rounding=classic", "evoman:5,rounding=truncate"),
    ],
)
def test_names(given, name):
    assert make_game(given).name == name == make_game(name).name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("evoman:9", "Unknown EvoMan enemy '9'"),
        ("evoman:airmen", "Did you mean airman"),
        ("evoman:2,levl=1", "Did you mean level"),
        ("evoman:2,level=4", "from 1 to 3"),
        ("evoman:2,edition=new", "modern, classic"),
        ("evoman:2,player_weight=nan", "finite"),
    ],
)
def test_bad_names(name, message):
    with pytest.raises(sparring.InputError, match=message):
        make_game(name)


def test_several_enemies_take_turns():
    together = fights("evoman:1+4+6", SHOOT, matches=6)["fitness"]
    alone = [fights(f"evoman:{enemy}", SHOOT, matches=1)["fitness"][0] for enemy in (1, 4, 6)]
    assert together.tolist() == alone * 2
    assert len(set(alone)) == 3


@pytest.mark.parametrize(
    ("enemy", "places"), [(2, {630, 610, 560, 530}), (3, {640, 500, 400, 300})]
)
def test_a_random_start_is_one_of_the_originals_four(enemy, places):
    def starts(game):
        matches = (sparring.rollout(game, WAIT, WAIT, match=match) for match in range(24))
        # The enemy's first sensor is the player's x, 101, less its own, under a root over 16.
        return {round(101 + (16 * m.decisions[1].observations[0, 0]) ** 2) for m in matches}

    game = f"evoman:{enemy},enemy_mode=controlled,max_frames=1"
    assert starts(f"{game},start=random") == places
    assert starts(game) == {588}


def test_only_random_volleys_make_metalman_vary():
    assert len(set(fights("evoman:5", WAIT)["player_life"])) == 1
    assert len(set(fights("evoman:5,volley=random", WAIT)["player_life"])) > 1
    assert len(set(fights("evoman:5,edition=classic,volley=fixed", WAIT)["player_life"])) == 1


def test_rounding_is_the_rest_of_an_edition():
    classic, modern, mixed = (
        fights(f"evoman:2,{option}", "random")["fitness"].tolist()
        for option in ("edition=classic", "edition=modern", "rounding=truncate")
    )
    assert mixed == classic != modern


def test_a_higher_level_ends_an_idle_player_sooner():
    frames = [
        fights(f"evoman:2,level={level}", WAIT, matches=1)["frames"][0] for level in (1, 2, 3)
    ]
    assert frames[0] > frames[1] > frames[2]


def test_contact_can_hurt_the_enemy_instead():
    assert fights("evoman:1", WAIT, matches=1)["enemy_life"] == 100
    assert fights("evoman:1,contact_hurts=enemy", WAIT, matches=1)["enemy_life"] < 100


def test_reward_weights_change_the_return_and_not_the_fight():
    plain = sparring.rollout("evoman:2", "random")
    weighted = sparring.rollout("evoman:2,player_weight=0.25,enemy_weight=3", "random")
    assert weighted.stats == plain.stats
    lost = {side: 100 - plain.stats[f"{side}_life"] for side in ("player", "enemy")}
    assert min(lost.values()) > 0
    assert weighted.returns[0] == pytest.approx(3 * lost["enemy"] - 0.25 * lost["player"])


def test_a_time_out_is_a_draw_and_not_the_end_of_the_world():
    match = sparring.rollout("evoman:2,enemy_mode=controlled", WAIT, WAIT)
    assert (match.outcomes, match.time_limit, match.stats["frames"]) == ([0, 0], True, 1000)


def test_a_double_knock_out_is_a_win_and_is_counted():
    result = sparring.evaluate("evoman:2,level=1,start=random", "random", matches=4000)
    stats = dict(zip(make_game("evoman").stats, result.results.stats.T, strict=True))
    both = (stats["player_life"] == 0) & (stats["enemy_life"] == 0)
    assert both.any()
    np.testing.assert_array_equal(stats["double_knockout"], both)
    np.testing.assert_array_equal(np.equal(result.outcomes, 1), stats["enemy_life"] == 0)


def test_the_enemy_seat_gets_the_opposite_of_the_player():
    game = "evoman:all,enemy_mode=controlled"
    results = sparring.evaluate(game, "random", "random", seat=0, matches=200).results
    assert {-1, 1} <= set(results.outcomes[:, 0])
    np.testing.assert_array_equal(results.outcomes[:, 1], -results.outcomes[:, 0])
    np.testing.assert_array_equal(results.returns[:, 1], -results.returns[:, 0])


@pytest.mark.parametrize(("enemy", "moves"), [(1, 4), (5, 3), (8, 6)])
def test_an_enemy_is_offered_only_its_own_moves(enemy, moves):
    match = sparring.rollout(f"evoman:{enemy},enemy_mode=controlled,max_frames=9", WAIT, "random")
    assert match.decisions[1].legal.sum(axis=1).tolist() == [2**moves] * 3


def test_a_scripted_enemy_has_no_seat():
    with pytest.raises(sparring.InputError, match="no seat 1"):
        sparring.evaluate("evoman:2", "random", seat=1)


def openings(name, count=400):
    game, numbers = make_game(name), np.arange(count)
    schedule = FixedSchedule(
        [make_player(WAIT, game)], Matches(numbers, numbers, numbers[:, None] * 0)
    )
    with Arena(game, schedule, seed=0, slots=count) as arena:
        arena.step()
        return arena.table.fights.copy()


def test_any_start_is_the_fixed_one_or_a_random_one():
    fixed, random, both = (
        set(openings(f"evoman:2,start={start}")["enemy"]["x"]) for start in state.STARTS
    )
    assert len(random) == 4 and both == fixed | random and len(both) == 5


def test_vary_draws_each_fights_enemy_within_its_factor():
    enemies = openings("evoman:1,vary=2")["enemy"]
    for key, most in {"pace": 2, "shot_pace": 2, "shot_damage": 2, "spring": 2**0.5}.items():
        factors = state.FACTORS[enemies[key]]
        assert (factors.min(), factors.max()) == pytest.approx((1 / most, most), rel=0.05)
    assert 0.4 < (enemies["x"] < 200).mean() < 0.6
    assert len(set(fights("evoman:2", WAIT)["frames"])) == 1
    assert len(set(fights("evoman:2,vary=2", WAIT)["frames"])) > 10


def test_a_fight_keeps_the_layout_that_runs_have_stored():
    fields = (state.FIGHT.fields[name][1] for name in ("enemy", "level", "start", "frame", "seed"))
    assert (state.FIGHT.itemsize, *fields) == (744, 40, 80, 120, 124, 168)
