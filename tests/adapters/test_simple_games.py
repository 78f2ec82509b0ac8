"""A SimpleGame plays like any other game, and its author's mistakes are named."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
from adapters import simple_games as games
from adapters.simple_games import Nim
from support import ROOT

import sparring
from sparring.core.abilities import symmetries
from sparring.evaluation.identity import of_game
from sparring.registry import make_game

QUICK = {"evaluate_matches": 0, "final_matches": 2}
SHARED = np.random.default_rng(0)


def returns(game, *players, **options):
    result = sparring.evaluate(game, *players or ["random"], matches=50, seat=0, **options)
    return result.results.returns.tolist()


class Plain:
    """No base class, and no parameter that it does not use."""

    actions = 3

    def reset(self):
        self.stones, self.turn = 10, 0

    def observe(self):
        return [self.stones == n for n in range(11)]

    legal, step = Nim.legal, Nim.step


@pytest.mark.parametrize("game", [Nim, Nim(), lambda: Nim(), Plain, games.Pile(stones=10)])
def test_every_way_to_give_a_game_plays_the_same_matches(game):
    assert returns(game) == returns(games.NIM)


def test_the_example_has_at_most_twenty_lines_and_is_on_its_page():
    page = (ROOT / "docs" / "own-game.md").read_text("utf-8")
    assert len(list(filter(None, (ROOT / "examples" / "nim.py").read_text().splitlines()))) <= 20
    assert (ROOT / "examples" / "nim.py").read_text() in page
    assert (ROOT / "examples" / "kuhn.py").read_text().partition("\n\n\n")[2] in page


def test_an_agent_learns_nim(tmp_path):
    def perfect(observation):
        return max(observation.argmax() % 4 - 1, 0)

    run = sparring.train(
        Nim, steps=20_000, seat=0, slots=16, against=perfect, out=tmp_path, **QUICK
    )
    assert sparring.evaluate(games.NIM, f"{run.run},greedy=true", perfect, seat=0).win_rate == 1


def test_options_reach_the_class_and_its_identity(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "examples" / "nim.py").read_text().replace("= 10, 0", "= self.pile, 0")
    Path("nim.py").write_text(text + "\n    def __init__(self, pile):\n        self.pile = pile\n")
    assert returns("py:nim.py:Nim,pile=1") == [[1, -1]] * 50

    def digest(game):
        return of_game(make_game(game)).digest

    before = digest("py:nim.py:Nim,pile=2")
    assert before == digest("py:nim.py:Nim,pile=2") != digest("py:nim.py:Nim,pile=3")
    Path("nim.py").write_text(Path("nim.py").read_text().replace("(1, -1)", "(2, -2)"))
    assert digest("py:nim.py:Nim,pile=2") != before
    assert digest(games.Pile(4)) == digest(games.Pile(4)) != digest(games.Pile(5))
    with pytest.raises(sparring.InputError, match="unexpected keyword argument 'piles'"):
        make_game("py:nim.py:Nim,piles=3")


def test_a_match_depends_on_its_seed_alone():
    expected = returns(games.Race)
    assert returns(games.Race, slots=1) == returns(games.Race, workers=2) == expected
    assert returns(games.Race, seed=1) != expected
    assert returns(games.KeptRng, slots=3) == returns(games.Guess)


@pytest.mark.parametrize("game", [games.Pig, games.Throws])
def test_a_run_resumes_exactly(game, tmp_path):
    options = {"against": "self", "steps": 1500, "slots": 16, **QUICK}
    whole = sparring.train(game, out=tmp_path / "whole", **options)

    def stop(run):
        if run.step > 500:
            run.stop()

    assert sparring.train(game, out=tmp_path / "parts", callback=stop, **options).steps < 1500
    resumed = sparring.resume(tmp_path / "parts", game=game)
    seen = np.eye(3, dtype=np.float32)
    np.testing.assert_array_equal(*(sparring.load(x).probabilities(seen) for x in (whole, resumed)))


def test_rewards_along_the_way_add_up_and_decide_the_match():
    result = sparring.evaluate(games.Throws, "random,actions=paper", "random,actions=rock")
    assert (result.mean_return, result.win_rate) == (3, 1)


def test_a_match_is_cut_off_at_max_steps():
    result = sparring.evaluate(games.Drift, "random", matches=5)
    assert (result.results.status == sparring.TIME_LIMIT).all()
    assert (result.results.decisions == 12).all() and result.mean_return < 0


def test_a_score_is_no_win():
    class Scored(games.Guess):
        def step(self, action, rng):
            return rng.integers(1, 7)

    assert sparring.evaluate(Scored, "random", matches=20).win_rate is None
    assert 0 < sparring.evaluate(games.Guess, "random", matches=20).win_rate < 1


def test_words_and_symmetries_reach_their_readers():
    class Reader(sparring.RowPlayer):
        def choose(self, turn, row):
            text = turn.table.text(turn.seat, turn.slots[row])
            assert re.fullmatch(r"You hold the \w+\. So far: nothing\.", text)
            return turn.space.action_names.index("bet")

    assert sparring.evaluate(games.Kuhn, Reader(), "random,actions=pass", seat=0).win_rate == 1
    assert make_game(games.Pile).rules == Nim.__doc__

    class Mirrored(games.TicTacToe):
        def symmetries(self):
            return [(np.arange(18).reshape(2, 9)[:, ::-1], range(8, -1, -1))]

    assert symmetries(make_game(Mirrored), 0)[0][1].tolist() == [8, 7, 6, 5, 4, 3, 2, 1, 0]
    assert symmetries(make_game(Nim), 0) == ()


def variant(base=Nim, **members):
    return type("Mine", (base,), members)


def drawing(draw):
    return variant(reset=lambda self, rng: (Nim.reset(self, rng), draw()))


def late(self, action):
    self.stones -= action + 1
    self.turn = 1 - self.turn


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (variant(observe=lambda self, seat: [1] * self.stones), r"observe\(\) gave .* same shape"),
        (variant(observe=lambda self, seat: [[1, 2], 3]), r"observe\(\) gave .* Return numbers"),
        (variant(observe=lambda self, seat: None), r"observe\(\) gave None. Return numbers"),
        (variant(observe=lambda self, seat: ["1", "0"]), r"observe\(\) gave .* Return numbers"),
        (variant(observe=lambda self, seat: [np.nan]), r"observe\(\) gave a NaN"),
        (variant(observe=None), r"Add `def observe\(self, seat\)`"),
        (variant(sparring.SimpleGame), r"Add `actions = N`.*def reset.*def observe.*def step"),
        (variant(object, reset=Nim.reset, step=Nim.step), r"Add `actions = N`.*def observe"),
        (variant(object, reset=0, step=0, action_space=0), "Derive it from gymnasium.Env"),
        (variant(legal=lambda self: [False] * 3), r"legal\(\) allows seat 0 no action. Have step"),
        (variant(legal=lambda self: [True] * 2), r"legal\(\) gave .* each of the 3 actions"),
        (variant(legal=lambda self: [0, 1, 2]), r"legal\(\) gave \[0, 1, 2\]. Return True or"),
        (variant(games.Kuhn, legal=lambda self: [0, 1]), r"legal\(\) never allows action 0"),
        (variant(games.Kuhn, legal_actions=lambda self: [0]), r"`legal_actions` .* `def legal"),
        (variant(step=late, legal=lambda self: [1] * 3), r"step\(\) has not ended .* `max_steps"),
        (variant(step=lambda self, action: 1), r"step\(\) gave 1, .*\(1, -1\).* `seats = 1`"),
        (variant(step=lambda self, action: ([0], 0, False, {})), r"step\(\) gave .* None until"),
        (variant(step=lambda self, action: (1, False)), r"step\(\) gave \(1, False\)"),
        (variant(step=lambda self, action: (np.nan, 0)), r"step\(\) gave .* finite number"),
        (variant(step=lambda self, action: self.pay(1)), r"step\(\) called pay\(\) with 1"),
        (variant(step=lambda self: None), r"Write `def step\(self, action, rng\)`"),
        (variant(step=lambda self, action, seat: 0), r"Write `def step\(self, action, rng\)`"),
        (variant(reset=lambda self, seed: None), r"Write `def reset\(self, rng\)`"),
        (variant(step=lambda self, action: {}[action]), r"step\(\) raised KeyError.*games.py:\d"),
        (variant(games.Guess, step=lambda _, a, rng: rng.randint(2)), r"randint.*rng\.integers"),
        (variant(reset=lambda self, rng: None), r"reset\(\) set no `turn`. Set self.turn"),
        (variant(games.Throws, turn=-1), r"reset\(\) left turn = -1. Set self.turn"),
        (variant(actions=[1, 2, 3]), "Write their number"),
        (variant(seats=3), "Write 1 or 2"),
        (variant(text=lambda self, seat: None), r"text\(\) gave None. Return a string"),
        (drawing(random.random), "global generator `random`.* Draw from `rng`"),
        (drawing(np.random.rand), "global generator `numpy.random`"),
        (drawing(lambda: SHARED.random()), "global generator `SHARED`"),
        (variant(__init__=lambda self: setattr(self, "dice", random.Random())), "own in `dice`"),
        (variant(games.KeptRng, observe=lambda self, seat: self.rng.random(1)), "outside reset"),
    ],
)
def test_a_mistake_is_named_with_its_fix(game, message):
    with pytest.raises(sparring.InputError, match=message):
        make_game(game)


def test_a_board_that_all_matches_share_is_refused():
    class Shared(games.TicTacToe):
        board = [None] * 9

        def reset(self, rng):
            self.board[:], self.turn = [None] * 9, 0

    with pytest.raises(sparring.InputError, match=r"share their state.* in reset\(\)"):
        make_game(Shared)


def test_a_turn_that_is_never_passed_on_gets_a_warning(caplog):
    make_game(variant(games.Guess, seats=2, turn=0, step=lambda self, action: (1, -1)))
    assert "Only seat 0 moved" in caplog.text


def test_a_fault_that_only_some_play_meets_stops_the_job_with_the_actions():
    class Deep(games.SecondLevel):
        def observe(self, seat):
            return [1 / (25 - self.depth)]

    with pytest.raises(sparring.Failure, match=r"observe\(\) raised Zero.* so far: \.\.\., 0, 0"):
        sparring.evaluate(Deep, lambda observation: 0, matches=1)


def test_a_step_that_hangs_is_stopped():
    def spin(self, action):
        while True:
            pass

    with pytest.raises(sparring.InputError, match=r"hung.*test_simple_games.py:\d"):
        make_game(variant(step=spin, timeout=0.2))
