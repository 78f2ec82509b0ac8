"""Ordinary objects work where their `py:` names do."""

import functools
import threading

import gymnasium
import numpy as np
import pytest
from core.tiny_games import Acting, Count, Lowest

import sparring
from sparring.evaluation import identity
from sparring.registry import make_game, make_player

QUICK = {"steps": 256, "evaluate_matches": 2, "final_matches": 2}


def cart_pole():
    return gymnasium.make("CartPole-v1")


def one_and_the_same():
    environment = cart_pole()
    return lambda: environment


def any_legal(observation, legal, rng):
    return rng.choice(np.flatnonzero(legal))


class Cycle:
    def predict(self, observation, memory):
        return (memory or 0) % 3, (memory or 0) + 1


cycle = Cycle()


def played(*given, **options):
    results = sparring.evaluate(*given, matches=6, **options).results
    assert not results.failed.any()
    return results.returns.tolist(), results.fingerprints.tolist()


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (cart_pole, "CartPole-v1"),
        (lambda: cart_pole, "cart_pole"),
        (lambda: functools.partial(gymnasium.make, "CartPole-v1"), "make"),
        (one_and_the_same, f"lambda (line {one_and_the_same().__code__.co_firstlineno})"),
    ],
)
def test_an_environment_or_its_maker_plays_as_its_name_does(make, name):
    assert make_game(make()).name == name
    assert played(make(), "random") == played("gym:CartPole-v1", "random")


def test_the_users_environment_is_left_as_it_was():
    environment = cart_pole()
    first, _ = environment.reset(seed=1)

    played(environment, "random")

    np.testing.assert_allclose(environment.unwrapped.state, first, 1e-6)


def test_a_pettingzoo_environment_plays_as_its_name_does():
    environment = pytest.importorskip("pettingzoo").make("aec", "classic/tictactoe-v3")

    assert make_game(environment).name == "tictactoe_v3"
    assert played(environment, "random") == played("pettingzoo:classic/tictactoe-v3", "random")


def test_a_class_or_function_may_make_a_game():
    assert make_game(Count).name == "count"
    assert played(Count, Lowest)[0] == [[4]] * 6
    assert played(lambda: Count(length=1), Lowest)[0] == [[2]] * 6


@pytest.mark.parametrize(
    ("name", "shown"),
    [("any_legal", "any_legal"), ("Cycle", "Cycle"), ("cycle", "Cycle"), ("Lowest", "Lowest")],
)
def test_a_player_object_plays_as_its_name_does(name, shown):
    given = globals()[name]

    assert make_player(given, make_game("rps")).name == shown
    assert played("rps", given) == played("rps", f"py:{__file__}:{name}")


def test_objects_travel_to_workers():
    given = (cart_pole(), lambda observation: int(observation[2] > 0))

    assert played(*given, workers=2) == played(*given)


def test_an_agent_that_was_trained_on_an_environment_fits_its_name(tmp_path):
    sparring.train(cart_pole(), out=tmp_path / "run", **QUICK)

    assert played("gym:CartPole-v1", tmp_path / "run") == played(cart_pole(), tmp_path / "run")


def test_what_is_no_game_or_player_is_refused():
    environment = cart_pole()
    environment.unwrapped.lock = threading.Lock()
    with pytest.raises(sparring.InputError, match=r"cannot be copied.*Give a class or function"):
        make_game(environment)
    with pytest.raises(sparring.InputError, match="gives 3, which is not a game"):
        make_game(lambda: 3)
    with pytest.raises(sparring.InputError, match="gives 3, which is not a player"):
        make_player(lambda: 3, make_game("rps"))


def always(action):
    return lambda observation: action


def heavier():
    environment = cart_pole()
    environment.unwrapped.gravity = 20
    return environment


def lake(**options):
    return gymnasium.make("FrozenLake-v1", **options)


def games():
    return [
        *(cart_pole(), heavier(), gymnasium.make("CartPole-v1", max_episode_steps=9)),
        gymnasium.wrappers.TransformReward(cart_pole(), lambda reward: 2 * reward),
        gymnasium.wrappers.TransformReward(cart_pole(), lambda reward: 3 * reward),
        *(lake(), lake(is_slippery=False), functools.partial(lake, is_slippery=False)),
        *(lake, cart_pole, heavier, Count, lambda: Count(length=1), lambda: Count(length=2)),
    ]


def players():
    return [
        *(lambda observation: 0, lambda observation: 1, always(0), always(1), any_legal),
        *(always(np.array([0])), always(np.array([1])), Cycle, Cycle(), Lowest),
        *(Acting(always([0])), Acting(always([1]))),
    ]


@pytest.mark.parametrize(
    ("make", "identify"),
    [
        (games, lambda game: identity.of_game(make_game(game))),
        (players, lambda player: identity.of_player(make_player(player, make_game("rps")))),
    ],
)
def test_different_objects_never_share_an_identity_and_none_is_complete(make, identify):
    found, again = ([identify(thing) for thing in make()] for _ in range(2))

    assert len({each.digest for each in found}) == len(found)
    assert [each.digest for each in again] == [each.digest for each in found]
    assert not any(each.complete for each in found)


def test_a_tournament_reuses_nothing_for_functions(tmp_path):
    sparring.tournament("rps", [always(0), always(1)], matches=2, out=tmp_path)

    assert not list(tmp_path.glob("pairs/*"))
