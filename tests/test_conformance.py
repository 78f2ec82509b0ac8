"""What every game must do. Each example in the registry is tried, and the variants here."""

from contextlib import closing

import numpy as np
import pytest
import support

import sparring
from sparring.core.abilities import is_drawn
from sparring.core.arena import Arena
from sparring.core.game import DEFAULT_VIEW, OVER, TIME_LIMIT
from sparring.core.results import FixedSchedule, Matches
from sparring.core.trajectory import Recorder
from sparring.players.scripted import RandomPlayer
from sparring.registry import GAMES, make_game

VARIANTS = (
    "evoman:all,edition=classic,start=random",
    "evoman:1+5+7,enemy_mode=controlled,max_frames=200",
    "matrix:{table},rounds=3",
    "openspiel:tic_tac_toe",
    "openspiel:goofspiel(num_cards=3,imp_info=True)",
    "openspiel:goofspiel(num_cards=6)",
    "openspiel:pig(winscore=15)",
    "openspiel:catch",
    "pettingzoo:classic/rps-v2",
    "pettingzoo:classic/go,board_size=5",
    "gym:Taxi,max_steps=30",
    "gym:sparring/EvoMan-v0,max_frames=50",
    "py:{examples}/own_game.py:Nim",
    "py:{examples}/nim.py:Nim",
    "py:{examples}/kuhn.py:Kuhn",
)
# StarCraft II cannot be installed, so tests/starcraft runs these tests on a stand-in for it.
NAMES = [*(kind.example for kind in GAMES.values() if kind.example and not kind.probed), *VARIANTS]
MATCHES = np.arange(6)
COLUMNS = ("status", "outcomes", "returns", "decisions", "stats", "fingerprints")


@pytest.fixture(params=NAMES)
def game(request, tmp_path):
    kind = GAMES[request.param.partition(":")[0].partition(",")[0]]
    if kind.imports:
        pytest.importorskip(kind.imports)
    if kind.program:
        support.need_program(kind.program)
    (table := tmp_path / "table.csv").write_text("3/3,0/5,1/0\n5/0,1/1,2/2\n")
    return make_game(request.param.format(table=table, examples=support.ROOT / "examples"))


class Inspector(RandomPlayer):
    """Plays at random, and checks all that a table shows it."""

    def __init__(self):
        self.unmoved = {}

    def act(self, turn):
        table, game, seat, slots = turn.table, turn.table.game, turn.seat, turn.slots
        seen = table.observe(seat, turn.view, slots)
        assert (seen.dtype, seen.shape) == (np.float32, (len(turn), turn.space.size))
        assert np.isfinite(seen).all()
        assert (turn.legal.dtype, turn.legal.shape) == (np.bool_, (len(turn), turn.space.choices))

        # The arrays are the player's own, a row depends on its slot alone, and looking is free.
        table.observe(seat, turn.view, slots)[:] = np.nan
        table.legal(seat, turn.view, slots)[:] = False
        np.testing.assert_array_equal(
            table.observe(seat, turn.view, slots[::-1].copy()), seen[::-1]
        )
        np.testing.assert_array_equal(table.legal(seat, turn.view, slots[-1:]), turn.legal[-1:])

        if game.seats == 2:
            opposite = table.observe(1 - seat, turn.view, slots)
            assert opposite.shape == (len(turn), game.space(1 - seat).size)
            assert np.isfinite(opposite).all()
            # A seat that moves at the same time learns nothing from being asked second.
            for slot, own, other in zip(slots.tolist(), seen, opposite, strict=True):
                np.testing.assert_array_equal(self.unmoved.pop((slot, seat), own), own)
                if table.waiting[slot, 1 - seat]:
                    self.unmoved[slot, 1 - seat] = other

        assert len(table.action_names(seat, slots[0])) == turn.space.choices
        if game.facts:
            facts = table.facts(seat, slots)
            assert facts.shape == (len(turn), len(game.facts))
            assert np.isfinite(facts).all()
        try:
            assert table.text(seat, slots[0]).strip()
        except sparring.InputError as error:
            assert "no text view" in str(error)
        return super().act(turn)


class Quitter(RandomPlayer):
    def act(self, turn):
        raise RuntimeError("on purpose")


def schedule(game, player, numbers=MATCHES):
    return FixedSchedule(
        [player], Matches(numbers, numbers, np.zeros((len(numbers), game.seats), int))
    )


def assert_same(results, expected):
    for column in COLUMNS:
        np.testing.assert_array_equal(getattr(results, column), getattr(expected, column), column)


def test_conformance(game):
    spaces = [game.space(seat) for seat in range(game.seats)]
    again = make_game(game.name)
    assert (again.name, again.version) == (game.name, game.version)
    assert [again.space(seat) for seat in range(again.seats)] == spaces
    assert game.views[0] == DEFAULT_VIEW

    recorders = {(0, seat): Recorder(space) for seat, space in enumerate(spaces)}
    with Arena(game, schedule(game, Inspector()), seed=7, slots=4, recorders=recorders) as arena:
        results = arena.play()
        assert results.errors.tolist() == [None] * len(MATCHES)
        assert set(results.status) <= {OVER, TIME_LIMIT}
        assert set(results.outcomes.ravel()) <= {-1, 0, 1}
        assert results.stats.shape == (len(MATCHES), len(game.stats))
        assert not arena.table.waiting.any()
        for (_, seat), recorder in recorders.items():
            trajectory, played = recorder.take(), results.decisions[:, seat] > 0
            assert len(trajectory) == results.decisions[:, seat].sum()
            assert trajectory.terminal.sum() == (results.status[played] == OVER).sum()
            assert np.isfinite(trajectory.tails["observations"]).all()

        # The arena may end a match itself, by a time limit or an error, and use the slot again.
        arena.schedule, arena.max_steps = schedule(game, RandomPlayer()), 1
        cut = arena.play()
        assert not cut.failed.any()
        assert (cut.status[results.decisions.max(axis=1) > 1] == TIME_LIMIT).all()
        arena.schedule, arena.max_steps, arena.recorders = schedule(game, Quitter()), 0, {}
        assert all("on purpose" in error for error in arena.play().errors)

        # A match depends on its number alone: not on its slot, its neighbours or those before it.
        arena.schedule = schedule(game, RandomPlayer(), MATCHES[::-1].copy())
        assert_same(arena.play(), results)

        arena.schedule = schedule(game, RandomPlayer(), MATCHES[:4])
        early = arena.step()
        state = arena.save()
    if state is not None:
        with Arena(again, schedule(game, RandomPlayer(), MATCHES[:0]), seed=7, slots=4) as arena:
            arena.restore(state)
            resumed = arena.play()
        assert len(resumed) == 4 - (0 if early is None else len(early)) > 0
        assert_same(resumed, results[resumed.numbers])


def masks_at_a_time_limit(table, slots):
    """Return every seat's mask as the table gives it once these matches have hit a time limit."""
    status, waiting = table.status[slots], table.waiting[slots]
    table.status[slots], table.waiting[slots] = TIME_LIMIT, False
    masks = [table.legal(seat, DEFAULT_VIEW, slots) for seat in range(table.game.seats)]
    table.status[slots], table.waiting[slots] = status, waiting
    return masks


def test_every_seat_has_a_mask_at_a_time_limit(game):
    class Prober(RandomPlayer):
        def act(self, turn):
            masks = masks_at_a_time_limit(turn.table, turn.slots)
            for seat, mask in enumerate(masks):
                assert (mask.dtype, mask.shape) == (np.bool_, (len(turn), game.space(seat).choices))
            np.testing.assert_array_equal(masks[turn.seat], turn.legal)
            return super().act(turn)

    with Arena(game, schedule(game, Prober()), seed=7, slots=4, max_steps=30) as arena:
        assert arena.play().errors.tolist() == [None] * len(MATCHES)


@pytest.mark.parametrize(
    "game",
    ["openspiel:kuhn_poker", "openspiel:connect_four", "pokemon:gen9randombattle"],
    indirect=True,
)
def test_a_seat_that_is_not_to_move_has_no_legal_action_at_a_time_limit(game):
    idle_masks = []

    class Prober(RandomPlayer):
        def act(self, turn):
            table, other = turn.table, 1 - turn.seat
            if turn.seat == 0:  # It is asked first, so seat 1 still waits if it has a move.
                idle = turn.slots[~table.waiting[turn.slots, other]]
                idle_masks.extend(masks_at_a_time_limit(table, idle)[other])
            return super().act(turn)

    with Arena(game, schedule(game, Prober()), seed=7, slots=4, max_steps=30) as arena:
        assert not arena.play().failed.any()
    assert idle_masks and not np.any(idle_masks)


@pytest.mark.parametrize(
    "game", [kind.example for kind in GAMES.values() if kind.drawn], indirect=True
)
def test_a_game_that_reports_draw_has_pictures(game):
    with closing(game.open(1)) as table:
        assert is_drawn(table)
