"""A SimpleGame's forward model never shows a search what its seat cannot know."""

import numpy as np
import pytest
from adapters import simple_games as games
from core.test_abilities import KEYS, move

import sparring
from sparring.core.abilities import forward_model
from sparring.core.game import DEFAULT_VIEW
from sparring.players.scripted import RandomPlayer
from sparring.registry import make_game


class OnePly(sparring.Player):
    """Tries each action in one imagined match, and takes the first that earns most at once."""

    def __init__(self, game):
        self.model = forward_model(game)

    def act(self, turn):
        known, earned = self.model.knowledge(turn.table, turn.seat, turn.slots), []
        for action in range(turn.space.choices):
            table = self.model.determinise(turn.seat, known, turn.keys)
            move(table, turn.seat, [action] * len(turn))
            earned.append(table.returns[:, turn.seat])
        return np.argmax(earned, axis=0)


@pytest.mark.parametrize(
    ("game", "attribute"),
    [
        (games.Undeclared, "`cards`"),
        (games.MoversCard, "`cards`"),
        (games.Deck, "`deck`"),
        (games.SortedDeck, "`deck`"),
        (games.SeededDeck, "draws a seed"),
        (games.OwnGenerator, "`coins` holds a random generator"),
        (games.SecretMove, "seat 1 cannot see all of `penny`"),
        (games.Password, "`secret`"),
        (games.Signal, "`truth`"),
        (games.Closure, "`wins`"),
    ],
)
def test_undeclared_secrets_are_refused(game, attribute):
    made = make_game(game)
    with pytest.raises(sparring.InputError, match=rf"{attribute}.*def redraw\(self, seat, rng\)"):
        forward_model(made)


def test_a_secret_that_only_good_play_reaches_is_refused_before_it_is_read():
    search = OnePly(game := make_game(games.SecondLevel))
    with pytest.raises(sparring.InputError, match="`coin`"):
        sparring.evaluate(game, search, matches=1)


@pytest.mark.parametrize(
    ("game", "deterministic"),
    [
        (games.Nim, True),
        (games.TicTacToe, True),
        (games.Pig, False),
        (games.Race, False),
        (games.Drift, False),
        (games.Throws, False),
        (games.KeptRng, False),
        (games.Kuhn, False),
    ],
)
def test_an_imagined_match_looks_like_the_real_one_and_leaves_it_alone(game, deterministic):
    model = forward_model(made := make_game(game))
    assert model.deterministic == deterministic

    class Comparer(RandomPlayer):
        def act(self, turn):
            seat, slots = turn.seat, np.arange(len(turn))
            known = model.knowledge(turn.table, seat, turn.slots)
            for _ in range(2):
                table = model.determinise(seat, known, turn.keys)
                assert (table.observe(seat, DEFAULT_VIEW, slots) == turn.observations).all()
                assert (table.legal(seat, DEFAULT_VIEW, slots) == turn.legal).all()
                assert (table.returns == turn.table.returns[turn.slots]).all()
                assert table.waiting.sum() == table.waiting[:, seat].sum() == len(turn)
                move(table, seat, turn.legal.argmax(axis=1))
            return super().act(turn)

    searched, plain = (
        sparring.evaluate(made, *[player] * made.seats, matches=8, seat=0).results
        for player in (Comparer(), "random")
    )
    assert not searched.failed.any()
    np.testing.assert_array_equal(searched.returns, plain.returns)
    np.testing.assert_array_equal(searched.fingerprints, plain.fingerprints)


class Redrawn(games.SecretMove):
    def redraw(self, seat, rng):
        self.penny = rng.integers(2) if seat else None


class OneThrow(games.Throws):
    rounds = 1


@pytest.mark.parametrize(
    ("game", "seat", "chance"),
    [(games.Guess, 0, 1 / 2), (games.KeptRng, 0, 1 / 2), (Redrawn, 1, 1 / 2), (OneThrow, 1, 1 / 3)],
)
def test_a_search_wins_no_more_than_chance(game, seat, chance):
    result = sparring.evaluate(game, OnePly(make_game(game)), seat=seat, matches=400)
    assert abs(result.win_rate - chance) < 0.1  # Four standard errors. Peeking would win all.


def test_a_game_may_declare_that_its_state_is_known():
    class Open(games.SecretMove):
        perfect_information = True

    assert sparring.evaluate(Open, OnePly(make_game(Open)), seat=1, matches=20).wins == 20


def test_the_other_card_in_kuhn_poker_is_either_of_the_two():
    model, found = forward_model(make_game(games.Kuhn)), []

    class Spy(RandomPlayer):
        def act(self, turn):
            known = model.knowledge(turn.table, 0, turn.slots[:1])
            table = model.determinise(0, known.repeat(len(KEYS)), KEYS)
            seen = table.observe(1, DEFAULT_VIEW, np.arange(len(KEYS)))
            found.append((seen[:, :3].mean(axis=0), (1 - turn.observations[0, :3]) / 2))
            return super().act(turn)

    sparring.evaluate(games.Kuhn, Spy(), seat=0, matches=1)
    np.testing.assert_allclose(*found[0], atol=0.08)


def test_a_redraw_that_forgets_something_is_refused():
    class Forgetful(games.Kuhn):
        def reset(self, rng):
            super().reset(rng)
            self.winner = int(self.cards[1] > self.cards[0])

    with pytest.raises(sparring.InputError, match=r"`winner`.*Have its redraw\(\)"):
        forward_model(make_game(Forgetful))


def test_a_redraw_that_changes_the_seats_own_card_is_refused():
    class Careless(games.Kuhn):
        def redraw(self, seat, rng):
            rng.shuffle(self.cards)

    with pytest.raises(sparring.SparringError, match=r"redraw\(\) changed what seat 0 sees"):
        forward_model(make_game(Careless))
