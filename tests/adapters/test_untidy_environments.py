"""Environments as people write them are read as they mean, or refused with the cause."""

import importlib.util
import random

import numpy as np
import pytest
import support

import sparring
from sparring.registry import make_game
from sparring.support.loading import load_module
from sparring.support.names import Name

pytest.importorskip("pettingzoo")
pyspiel = pytest.importorskip("pyspiel")

from adapters.untidy import ACTIONS, OBSERVATIONS, name  # noqa: E402

SOURCES = "own nested entropy closure lazy unseeded space class module alias random numpy normal"


def evaluate(game, player="random", **options):
    return sparring.evaluate(name(game), player, **{"matches": 60, "warn": False} | options)


@pytest.mark.parametrize("source", [*SOURCES.split(), "constructor", "torch"])
def test_the_seed_fixes_every_match_whichever_generator_is_drawn_from(source):
    import torch  # noqa: F401

    game = f"Bet,source={source}"
    outcomes = evaluate(game, matches=320, seed=1).outcomes
    for slots in (1, 7):
        assert evaluate(game, seed=1, slots=slots).outcomes == outcomes[:60]
    assert sparring.rollout(name(game), "random", seed=1, match=50).outcomes == [outcomes[50]]
    assert evaluate(game, seed=2).outcomes != outcomes[:60]
    rounds = np.reshape(outcomes, (20, 16))
    assert abs(rounds.mean()) < 0.2
    assert rounds.mean(axis=1).std() < 0.4  # 0.25 if matches are independent, and 1 for copies.


@pytest.mark.parametrize("source", ["own", "numpy"])
def test_intervals_cover(source):
    intervals = [evaluate(f"Bet,source={source}", seed=seed).interval for seed in range(40)]
    assert sum(low <= 0.5 <= high for low, high in intervals) >= 35


def test_workers_change_nothing():
    one, two = (evaluate("Bet,source=random", workers=workers) for workers in (1, 2))
    assert one.outcomes == two.outcomes


def test_a_global_generator_that_is_met_late_changes_nothing():
    one, many = (evaluate("RareBet,source=own", slots=n, matches=200).results for n in (1, 16))
    assert (one.returns % 1).any()
    np.testing.assert_array_equal(one.returns, many.returns)


def test_the_users_own_draws_are_left_alone():
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2:]
    for source in ("random", "numpy"):
        evaluate(f"Bet,source={source}")
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2:],
    )


def test_an_environment_that_seeds_numpy_plays_as_in_its_own_loop():
    returns = evaluate("SeedsNumpy,source=own", matches=16).results.returns[:, 0]
    seeds = load_module(Name("py", name("Bet")[3:])).SEEDS[-16:]
    np.testing.assert_allclose(
        returns, [np.random.RandomState(s).normal(size=3).sum() for s in seeds]
    )


@pytest.mark.parametrize("game", ["Bet,source=hidden", "Dataset,source=own"])
def test_instances_that_go_through_one_series_are_refused(game):
    with pytest.raises(sparring.InputError, match=r"ignores the seed.*np_random"):
        evaluate(game, matches=200)


def test_a_players_global_draws_come_from_the_seed(tmp_path):
    (tmp_path / "loose.py").write_text("import random\nplay = lambda seen: random.randrange(3)\n")
    player = f"py:{tmp_path / 'loose.py'}:play"
    one, many = (sparring.evaluate("rps", player, matches=20, slots=n).results for n in (1, 20))
    assert one.fingerprints.tolist() == many.fingerprints.tolist()
    assert len(set(one.fingerprints[::2, 0].tolist())) == 10


@pytest.mark.parametrize("sees", OBSERVATIONS)
def test_each_kind_of_observation_tells_the_cues_apart(sees):
    match = sparring.rollout(name(f"Cue,sees={sees},reward=array"), "random", seed=3)
    plain = sparring.rollout(name("Cue"), "random", seed=3)
    kinds = [
        np.unique(x.decisions[0].observations, axis=0, return_inverse=True)[1].ravel()
        for x in (match, plain)
    ]
    assert len(set(zip(*kinds, strict=True))) == len(set(kinds[0])) == len(set(kinds[1])) > 1
    assert match.returns == plain.returns


@pytest.mark.parametrize("acts", ACTIONS)
def test_each_kind_of_action_is_in_its_space_and_all_are_reached(acts):
    result = evaluate(f"Cue,acts={acts}", matches=400)
    choices = np.prod(make_game(name(f"Cue,acts={acts}")).space(0).actions)
    assert result.errors == 0
    assert result.mean_return == pytest.approx(4 / choices, abs=0.15)


@pytest.mark.parametrize(
    "how",
    [
        *("method", "info", "declared", "undeclared", "beside"),
        *("tuple,acts=tuple", "ragged,acts=multi", "dict,acts=dict"),
    ],
)
def test_a_mask_is_obeyed_wherever_it_is_given(how):
    assert evaluate(f"Masking,how={how}").wins == 60


@pytest.mark.parametrize(("how", "found"), [("numbers", "holds 2"), ("short", "has 1 entries")])
def test_what_is_no_mask_is_not_taken_for_one(how, found):
    result = evaluate(f"Masking,how={how}")
    assert result.errors == 60
    assert f"{found}; give a 0 or a 1 for each of the 3" in result.failures[0].reason


@pytest.mark.parametrize("game", ["OldStep", "OldReset", "Seedless", "old_and_wrapped"])
def test_the_old_api_is_named(game):
    with pytest.raises(sparring.InputError, match=r"old Gym API.*terminated, truncated"):
        evaluate(game)


def test_several_rewards_at_once_are_refused():
    with pytest.raises(sparring.InputError, match="2 rewards at once"):
        evaluate("Cue,reward=pair")


@pytest.mark.parametrize("fault", ["unzeroed", "unaccumulated", "unwritten", "zeroed late"])
def test_rewards_that_disagree_are_refused_unless_they_are_one_final_payoff(fault):
    with pytest.raises(sparring.InputError, match=r"contract.*_cumulative_rewards"):
        evaluate(f"Race,fault={fault}")
    if fault != "zeroed late":
        match = sparring.rollout(name(f"Race,fault={fault},late=true"), "random", "random")
        assert (match.returns, match.outcomes) == ([0, 3], [-1, 1])


@pytest.mark.parametrize("names", ["fixed", "counted", "unique", "each reset"])
def test_agents_may_be_named_anew(names):
    game = f"Race,names={names}"
    assert evaluate(game, seat=0).results.returns.tolist() == [[2, 3]] * 60
    assert make_game(name(game)).space(1) == make_game(name(game)).space(1)


def test_a_parallel_environment_is_read_alike():
    one, many = (evaluate("Toss", seat=0, slots=slots) for slots in (1, 64))
    assert one.outcomes == many.outcomes
    assert 20 < one.wins == 60 - one.losses < 40


def test_liars_poker_shows_the_hand_and_the_bids():
    first, second = sparring.rollout("openspiel:python_liars_poker", "random", "random").decisions
    assert first.observations[0, 2:12].sum() > 0
    assert second.observations[0, 14:].sum() == 1


@pytest.mark.parametrize("game", ["python_tic_tac_toe", "misere(game=python_tic_tac_toe())"])
def test_mcts_plays_openspiels_python_games(game):
    result = support.cli_json(
        "eval", f"openspiel:{game}", "bot:mcts,simulations=60", "--matches", 8
    )
    assert (result["errors"], result["wins"] >= 5) == (0, True)


def test_mcts_is_not_shown_the_word():
    with pytest.raises(sparring.InputError, match="hidden information"):
        sparring.evaluate("openspiel:python_hangman", "bot:mcts")
    assert "mcts" in make_game("openspiel:backgammon").bots


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("library", ["gym", "pettingzoo", "openspiel"])
def test_every_registered_game_plays_as_in_its_own_library_or_is_refused(library, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    spec = importlib.util.spec_from_file_location(
        "games", support.ROOT / "benchmarks/other_games.py"
    )
    spec.loader.exec_module(games := importlib.util.module_from_spec(spec))
    games.MAX_STEPS = 30
    verdicts = {game: games.verdict(library, game, 1) for game in games.registered(library)}
    assert {game: why for game, (found, why) in verdicts.items() if found == games.WRONG} == {}
    assert sum(found == games.SAME for found, _ in verdicts.values()) >= 3
