"""Gymnasium's, PettingZoo's and OpenSpiel's games, against those libraries' own answers."""

import re

import gymnasium
import numpy as np
import pytest
from adapters.visitors import Scripted, name

import sparring
from sparring.core.arena import Arena
from sparring.evaluation.schedules import pair_up
from sparring.games.openspiel.table import StateTable
from sparring.games.openspiel.tree_table import TreeTable
from sparring.registry import make_game

pyspiel = pytest.importorskip("pyspiel")
pettingzoo = pytest.importorskip("pettingzoo")


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("gym:Pendulum-v1", "continuous actions"),
        (name("Echo,actions=mixed"), "continuous actions"),
        (name("Echo,actions=wide"), "over 100,000 integer actions"),
        ("gym:CartPool-v1", "Did you mean CartPole"),
        ("gym:CartPole-v1,colour=red", "colour"),
        ("openspiel:kuhn_poker(players=3)", r"3 players.*players=2"),
        ("openspiel:hearts", "4 players"),
        ("openspiel:mfg_crowd_modelling", "mean-field"),
        ("openspiel:kuhn_pokr", "Did you mean kuhn_poker"),
        ("openspiel:kuhn_poker(colour=red)", "colour"),
        ("openspiel:goofspiel,num_cards=3", re.escape("goofspiel(num_cards=3)")),
        ("pettingzoo:classic/connect_for-v3", "Did you mean classic/connect_four-v3"),
        ("pettingzoo:sisl/pursuit", "8 possible agents"),
        (name("Cycle"), "not a game"),
        (name("Ecko"), "Did you mean"),
        ("py:no_such_module:Game", "Cannot import no_such_module"),
    ],
)
def test_what_cannot_be_played_is_refused_by_name(game, message):
    with pytest.raises(sparring.InputError, match=message):
        make_game(game)


@pytest.mark.parametrize(
    ("game", "parts", "action", "reward"),
    [
        ("echo", (3,), 2, 7),
        ("Echo,actions=multi", (2, 3), [1, 2], 33),
        ("Echo,actions=binary", (2, 2, 2, 2), [1, 0, 1, 1], 3),
    ],
)
def test_each_kind_of_action_reaches_the_environment(game, parts, action, reward):
    assert make_game(name(game)).space(0).actions == parts
    match = sparring.rollout(name(game), Scripted(*[action] * 3))
    assert (match.outcomes, match.returns) == ([1], [3 * reward])


def test_cartpole_is_gymnasiums_own():
    own = sparring.rollout("gym:cartpole", "random").decisions[0]
    env = gymnasium.make("CartPole-v1").unwrapped
    env.reset()
    env.state = own.observations[0].astype(np.float64)
    seen, rewards, fallen, _, _ = zip(*map(env.step, own.actions.tolist()), strict=True)
    np.testing.assert_allclose(own.observations[1:], seen[:-1], atol=1e-5)
    assert own.rewards.tolist() == list(rewards)
    assert fallen.index(True) == len(own) - 1


def test_a_truncation_is_a_time_limit_and_the_threshold_decides_the_result():
    class Balancer(sparring.RowPlayer):
        def choose(self, turn, row):
            return int(turn.observations[row] @ [0.1, 0.5, 10, 2] > 0)

    kept, dropped = (sparring.rollout("gym:CartPole-v1", p) for p in (Balancer(), "random"))
    assert (kept.outcomes, kept.returns, kept.time_limit) == ([1], [500], True)
    assert (dropped.outcomes, dropped.time_limit) == ([-1], False)


def test_a_mask_in_the_info_is_obeyed():
    own = sparring.rollout("gym:Taxi", "random").decisions[0]
    assert not own.legal.all()
    assert -10 not in own.rewards  # The price of an impossible pick-up or drop-off.


def test_a_mask_from_a_method_is_obeyed():
    assert sparring.rollout(name("Masked"), "random").decisions[0].actions.tolist() == [0, 1, 2]


@pytest.mark.parametrize("winner", [0, 1])
@pytest.mark.parametrize(
    ("game", "winning", "losing"),
    [
        ("openspiel:tic_tac_toe", (0, 1, 2), (3, 4, 8)),
        ("pettingzoo:classic/tictactoe-v3", (0, 1, 2), (3, 4, 8)),
        ("openspiel:connect_four", (0, 0, 0, 0), (1, 2, 1, 2)),
        ("pettingzoo:classic/connect_four-v3", (0, 0, 0, 0), (1, 2, 1, 2)),
        ("pettingzoo:classic/rps-v2,max_cycles=1", (1,), (0,)),
        ("py:pettingzoo.classic.rps.rps:env,max_cycles=1", (1,), (0,)),
        ("openspiel:matrix_rps", (1,), (0,)),
        # In these two the loser moves last.
        ("openspiel:misere(game=tic_tac_toe())", (3, 4, 8), (0, 1, 2)),
        ("openspiel:kuhn_poker", (1,), (0, 0)),
    ],
)
def test_the_winner_gets_the_win_and_the_loser_sees_its_loss(game, winning, losing, winner):
    players = [Scripted(*winning), Scripted(*losing)][:: 1 - 2 * winner]
    match = sparring.rollout(game, *players)
    assert (match.outcomes[winner], match.outcomes[1 - winner]) == (1, -1)
    for own, outcome in zip(match.decisions, match.outcomes, strict=True):
        assert own.rewards.tolist() == [0] * (len(own) - 1) + [outcome]


@pytest.mark.parametrize("limit", ["max_cycles=3", "max_steps=6"])
def test_rewards_between_moves_reach_both_seats_up_to_a_limit(limit):
    game = f"py:pettingzoo.classic.rps.rps:env,{limit}"
    match = sparring.rollout(game, Scripted(1, 0, 2), Scripted(0, 1, 1))
    assert [own.rewards.tolist() for own in match.decisions] == [[1, -1, 1], [-1, 1, -1]]
    assert (match.outcomes, match.time_limit) == ([1, -1], True)


def test_folding_with_nothing_to_call_is_an_error():
    match = sparring.rollout("openspiel:leduc_poker", Scripted(0), "random")
    assert match.outcomes == [None, None]
    assert "illegal action 0; legal were [1, 2]" in match.error


def test_a_seat_sees_openspiels_information_state_and_no_more():
    class Peeker(sparring.RowPlayer):
        def choose(self, turn, row):
            state = turn.table.state(turn.slots[row])
            assert turn.observations[row].tolist() == state.information_state_tensor(turn.seat)
            assert np.flatnonzero(turn.legal[row]).tolist() == state.legal_actions()
            opposite = turn.table.observe(1 - turn.seat, turn.view, turn.slots)[row]
            assert opposite.tolist() == state.information_state_tensor(1 - turn.seat)
            return state.legal_actions()[int(turn.keys[row]) % len(state.legal_actions())]

    assert sparring.evaluate("openspiel:leduc_poker", Peeker(), Peeker(), matches=40).errors == 0


@pytest.mark.parametrize("text", ["leduc_poker", "goofspiel(num_cards=3)", "matrix_rpsw"])
def test_the_compiled_table_plays_openspiels_own_matches(text):
    pairing, played = pair_up(f"openspiel:{text}", "random"), []
    for kind in (TreeTable, StateTable):
        with Arena(pairing.game, pairing.schedule(np.arange(500), 3), seed=3) as arena:
            assert type(arena.table) is kind
            played.append(arena.play())
        pairing.game.open = lambda slots: StateTable(pairing.game, slots)
    for column in ("fingerprints", "returns", "outcomes"):
        np.testing.assert_array_equal(*(getattr(results, column) for results in played))


def test_chance_follows_openspiels_probabilities():
    result = sparring.evaluate("openspiel:kuhn_poker", "random", seat=0, matches=100_000)
    assert result.mean_return == pytest.approx(0.125, abs=0.015)  # Three standard errors.


def test_mcts_plays_well_and_repeatably_and_never_peeks():
    first, second = (
        sparring.evaluate("openspiel:tic_tac_toe", "bot:mcts", matches=20, slots=slots)
        for slots in (1, 20)
    )
    assert (first.losses, first.errors) == (0, 0)
    assert first.wins >= 15
    np.testing.assert_array_equal(first.results.fingerprints, second.results.fingerprints)
    with pytest.raises(sparring.InputError, match="hidden information"):
        sparring.evaluate("openspiel:liars_dice", "bot:mcts")


@pytest.mark.parametrize(
    "game", ["rps,rounds=50", "openspiel:repeated_game(stage_game=matrix_rps(),num_repetitions=50)"]
)
def test_roshambo_bots_see_the_throws_in_both_seats(game):
    result = sparring.evaluate(game, "bot:IocaineBot", "bot:rotatebot", matches=4, warn=False)
    assert result.wins == 4
    assert result.mean_return > 25


def test_roshambo_bots_play_short_matches_repeatably():
    first, second = (
        sparring.evaluate("rps,rounds=2", "bot:greenberg", "bot:randbot", matches=8, slots=slots)
        for slots in (1, 8)
    )
    np.testing.assert_array_equal(first.results.fingerprints, second.results.fingerprints)
    assert first.errors == 0 < first.distinct - 1
    for game, message in (("rps,rounds=1001", "at most 1000"), ("rps-w", "Unknown rps-w bot")):
        with pytest.raises(sparring.InputError, match=message):
            sparring.evaluate(game, "bot:greenberg")
