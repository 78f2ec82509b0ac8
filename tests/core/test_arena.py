from concurrent.futures import Future

import numpy as np
import pytest
from core.tiny_games import Acting, Count, CountTable, Highest, Lowest, arena_of, play

import sparring
from sparring.core.game import ERROR, IDLE, OVER, TIME_LIMIT
from sparring.core.results import NOBODY, Results


def test_simultaneous_seats_move_in_every_step():
    results, *_ = play(Count(seats=2), Lowest(), Highest())

    assert results.returns.tolist() == [[2 + 1 + 1, 3 + 3 + 2]]
    assert results.decisions.tolist() == [[3, 3]]
    assert results.outcomes.tolist() == [[-1, 1]]
    assert (results.status.tolist(), results.failed_seats.tolist()) == ([OVER], [NOBODY])


def test_seats_that_take_turns_are_asked_only_in_their_own():
    asked = []

    def note(turn, actions):
        asked.append((turn.seat, actions.item()))

    results, *_ = play(Count(seats=2, turns=True), Lowest(), Highest(), on_turn=note)

    assert asked == [(0, 1), (1, 2), (0, 0)]
    assert results.decisions.tolist() == [[2, 1]]


def test_results_come_in_the_order_of_the_matches_whatever_the_slots():
    game = Count(seats=2, length=9, spread=-1)
    one, many = (play(game, "random", "random", matches=8, slots=n)[0] for n in (1, 5))

    assert many.numbers.tolist() == list(range(8))
    assert many.decisions[:, 0].tolist() == [9, 8, 7, 6, 5, 4, 3, 2]
    np.testing.assert_array_equal(one.fingerprints, many.fingerprints)
    other_seed = play(game, "random", "random", matches=8, seed=1)[0]
    assert (other_seed.fingerprints != many.fingerprints).any()


def test_every_decision_has_a_key_of_its_own():
    keys = []

    def note(turn, actions):
        keys.extend(turn.keys.tolist())

    play(Count(seats=2), Lowest(), Lowest(), matches=4, slots=2, on_turn=note)

    assert len(set(keys)) == len(keys) == 4 * 2 * 3


def test_an_illegal_action_ends_only_its_own_match_and_names_its_seat():
    cheat = Acting(lambda turn: np.where(turn.observations[:, 1] == 1, 0, turn.legal.argmax(1)))

    results, *_ = play(Count(seats=2), Highest(), cheat, matches=3)

    assert results.status.tolist() == [OVER, ERROR, OVER]
    assert results.failed_seats.tolist() == [NOBODY, 1, NOBODY]
    assert results.outcomes.tolist() == [[1, -1], [0, 0], [1, -1]]
    assert results.errors[1].endswith("it chose the illegal action 0; legal were [1, 2]")


def test_a_fault_of_the_table_stops_the_job():
    class Broken(Count):
        def open(self, slots):
            table = CountTable(self, slots)
            table.advance = lambda: 1 / 0
            return table

    with pytest.raises(sparring.Failure, match="ZeroDivisionError"):
        play(Broken(), Lowest())


def test_max_steps_ends_longer_matches_as_draws():
    game = Count(seats=2, length=1, spread=1)
    with arena_of(game, Lowest(), Highest(), matches=3, max_steps=2) as arena:
        results = arena.play()
        assert (arena.table.status == IDLE).all() and not arena.table.waiting.any()

    assert results.status.tolist() == [OVER, OVER, TIME_LIMIT]
    assert results.outcomes.tolist() == [[-1, 1], [-1, 1], [0, 0]]
    assert results.returns.tolist() == [[2, 3], [3, 6], [3, 6]]


def test_memory_lasts_for_one_match():
    remembered = []

    def act(turn):
        remembered.append(turn.memory.item())
        return sparring.Choice(turn.legal.argmax(axis=1), turn.memory + 5)

    play(Count(), Acting(act, memory_size=1), matches=2, slots=1)

    assert remembered == [0, 5, 10, 0, 5, 10]


def test_a_slow_answer_holds_up_only_its_own_match():
    held = Future()

    def act(turn):
        futures = [held if seen.tolist() == [0, 0] else Future() for seen in turn.observations]
        for future, action in zip(futures, turn.legal.argmax(axis=1), strict=True):
            if future is not held:
                future.set_result(action)
        return futures

    with arena_of(Count(), Acting(act), matches=2) as arena:
        steps = [arena.step(block=False) for _ in range(3)]
        assert steps[:2] == [None, None] and steps[2].numbers.tolist() == [1]
        held.set_result(2)
        assert arena.play().returns.tolist() == [[3 + 1 + 1]]


def test_a_restored_arena_goes_on_exactly():
    given = (Count(seats=2, length=4, spread=1), "random", "random")
    with arena_of(*given, matches=3) as first, arena_of(*given, matches=3) as second:
        assert first.step() is first.step() is None
        second.schedule.drawn = 3
        second.restore(first.save())
        expected, found = first.play(), second.play()

    for column in ("numbers", "returns", "decisions", "fingerprints"):
        np.testing.assert_array_equal(getattr(found, column), getattr(expected, column))


def test_an_empty_schedule_gives_no_results():
    results = play(Count(), Lowest(), matches=0, slots=1)[0]

    assert isinstance(results, Results) and len(results) == 0


def test_the_opponent_of_one_seat_or_of_many():
    assert Count(seats=2).opponent_seat(0) == 1
    assert Count(seats=2).opponent_seat(np.array([1, 0, 1])).tolist() == [0, 1, 0]
