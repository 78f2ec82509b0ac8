"""`bot:mcts` and `AGENT,search=N`, in games with turns, dice, secrets and simultaneous moves."""

import functools

import numpy as np
import pytest
import support
from adapters import simple_games as games

import sparring
from sparring.players.search.rollouts import RolloutSearch
from sparring.players.search.tree import TreeSearch
from sparring.registry import make_game, make_player

THROW = "rps,rounds=1"


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    """Return the name of either kind of search. The agent has learnt next to nothing."""

    @functools.cache
    def agent(game):
        out = tmp_path_factory.mktemp("run")
        settings = {"slots": 4, "hidden": 16, "evaluate_matches": 0, "final_matches": 0}
        return sparring.train(game, steps=32, out=out, learning_rate=0, **settings).run

    def name(kind, game, simulations):
        if kind == "mcts":
            return f"bot:mcts,simulations={simulations}"
        return f"{agent(game)},search={simulations}"

    return name


both = pytest.mark.parametrize("kind", ["mcts", "agent"])


@both
@pytest.mark.parametrize("seat", [0, 1])
def test_a_search_wins_no_more_than_chance_at_rps(kind, seat, searcher):
    result = sparring.evaluate(THROW, searcher(kind, THROW, 24), seat=seat, matches=900)
    assert abs(result.win_rate - 1 / 3) < 0.06  # Four standard errors. Peeking would win all.


@pytest.mark.parametrize("simulations", [1, 2, 7, 8, 23, 24])
def test_a_search_keeps_to_its_simulations(simulations, searcher, monkeypatch):
    player = make_player(searcher("agent", THROW, simulations), make_game(THROW))
    model, imagined = player.guide.model, []
    determinise = model.determinise

    def counted(seat, knowledge, keys):
        imagined.append(len(keys))
        return determinise(seat, knowledge, keys)

    monkeypatch.setattr(model, "determinise", counted)
    sparring.rollout(THROW, player, "random")
    assert simulations / 2 <= sum(imagined) <= simulations


@both
def test_a_search_finds_the_action_that_always_wins(kind, searcher):
    game = "rps-w,rounds=1"
    assert sparring.evaluate(game, searcher(kind, game, 200), seat=1, matches=20).wins == 20


@both
@pytest.mark.parametrize(
    ("opening", "best"),
    [("121212", {0}), ("12121", {0}), ("3344", {1, 4})],  # To win, to block, and to win in three.
)
def test_a_search_finds_the_move_in_connect_four(kind, opening, best, searcher):
    player, game = searcher(kind, "connect-four", 2000), f"connect-four,opening={opening}"
    seat = len(opening) % 2
    players = [player, "random"][:: 1 - 2 * seat]
    assert sparring.rollout(game, *players).decisions[seat].actions[0].item() in best


def perfect_nim(observation):
    return max(observation.argmax() % 4 - 1, 0)


@both
def test_a_search_beats_perfect_play_from_a_won_position(kind, searcher):
    player = searcher(kind, games.NIM, 1500)
    assert sparring.evaluate(games.NIM, player, perfect_nim, seat=0, matches=5).wins == 5


@both
def test_a_search_calls_with_the_king_and_folds_the_jack(kind, searcher):
    def bets(observation):
        return 1

    player = searcher(kind, games.KUHN, 100)
    played = [sparring.rollout(games.KUHN, bets, player, match=n).decisions[1] for n in range(12)]
    moves = {(own.observations[0, :3].argmax(), own.actions.item()) for own in played}
    assert {move for move in moves if move[0] != 1} == {(0, 0), (2, 1)}


@both
def test_a_search_cannot_call_a_coin(kind, searcher):
    result = sparring.evaluate(games.Guess, searcher(kind, games.Guess, 24), matches=200)
    assert abs(result.win_rate - 0.5) < 0.14  # Four standard errors.


@both
@pytest.mark.parametrize("game", ["connect-four", "rps,rounds=3", games.KUHN])
def test_a_search_does_not_depend_on_its_batch(kind, game, searcher):
    one, many = (
        sparring.evaluate(game, searcher(kind, game, 70), matches=6, slots=slots).results
        for slots in (1, 6)
    )
    assert not one.failed.any()
    np.testing.assert_array_equal(one.fingerprints, many.fingerprints)


@both
def test_a_search_refuses_a_game_whose_secrets_it_would_read(kind, searcher):
    player = searcher(kind, games.Undeclared, 50)
    with pytest.raises(sparring.InputError, match=r"no forward model.*redraw"):
        sparring.evaluate(games.Undeclared, player)


@pytest.mark.parametrize(
    ("game", "search"),
    [
        ("connect-four", TreeSearch),
        ("openspiel:tic_tac_toe", TreeSearch),
        ("openspiel:kuhn_poker", RolloutSearch),
        (THROW, RolloutSearch),
    ],
)
def test_a_tree_is_grown_only_without_chance_and_secrets(game, search, searcher):
    if game.startswith("openspiel"):
        pytest.importorskip("pyspiel")
    player = make_player(searcher("agent", game, 50), make_game(game))
    assert type(player.search) is search
    assert sparring.evaluate(game, player, matches=4).errors == 0


def test_mcts_plays_openspiels_poker_and_obeys_a_restriction():
    pytest.importorskip("pyspiel")
    result = sparring.evaluate("openspiel:leduc_poker", "bot:mcts,simulations=64", matches=200)
    assert result.return_interval[0] > 0
    only = sparring.rollout("rps-w,rounds=5", "random", "bot:mcts,simulations=50,actions=0+1")
    assert only.decisions[1].actions.max() <= 1


def test_mcts_is_offered_where_it_can_play():
    assert "bot:mcts" in support.cli_json("games", "connect-four")["bots"]
    assert "bot:mcts" not in support.cli_json("games", "evoman")["bots"]
    with pytest.raises(sparring.InputError, match="evoman:2 has no forward model"):
        sparring.evaluate("evoman:2", "bot:mcts")
