"""The bitboards against OpenSpiel's Connect Four, and against a plain count of lines."""

import runpy

import numpy as np
import pytest
import support

import sparring
from sparring.games.connect_four.game import after
from sparring.registry import make_game

MATCHES = [sparring.rollout("connect-four", "random", "random", match=n) for n in range(60)]
DRAWN = "547125662261271266215743771576315353334444"
LINES = [
    [(column + k * right, row + k * up) for k in range(4)]
    for right, up in ((1, 0), (0, 1), (1, 1), (1, -1))
    for column in range(7 - 3 * right)
    for row in range(6)
    if 0 <= row + 3 * up < 6
]


def plies(match):
    """Yield the seat, observation, mask and column of each move, in the order of play."""
    for ply in range(sum(len(own.actions) for own in match.decisions)):
        own, row = match.decisions[ply % 2], ply // 2
        yield ply % 2, own.observations[row], own.legal[row], int(own.actions[row].item())


def opened(opening):
    game = make_game("connect-four")
    keys = np.zeros(1, np.uint64)
    return game.forward_model().determinise(len(opening) % 2, after(opening)[None], keys)


def test_matches_go_as_in_openspiel():
    engine = pytest.importorskip("pyspiel").load_game("connect_four")
    for match in MATCHES:
        state = engine.new_initial_state()
        for seat, _, legal, column in plies(match):
            assert seat == state.current_player()
            assert np.flatnonzero(legal).tolist() == state.legal_actions()
            state.apply_action(column)
        assert state.is_terminal() and state.returns() == list(match.returns)


def cells_of_lines(discs, others, count):
    """Return the empty cells of the lines that have at least `count` discs, and no others."""
    cells = np.zeros((7, 6), bool)
    for line in (tuple(np.transpose(line)) for line in LINES):
        cells[line] |= discs[line].sum() >= count and not others[line].any()
    return cells & ~discs


def test_the_planes_are_what_they_are_said_to_be():
    assert len(LINES) == 69
    for match in MATCHES[:10]:
        discs = np.zeros((2, 7, 6), bool)
        for seat, seen, _, column in plies(match):
            own, other, heights = discs[seat], discs[1 - seat], discs.sum(axis=(0, 2))
            free = np.arange(6) == heights[:, None]
            threats = [cells_of_lines(own, other, 3), cells_of_lines(other, own, 3)]
            threes = [cells_of_lines(own, other, 2), cells_of_lines(other, own, 2)]
            expected = [own, other, *threats, free * (seat == 0), free * (seat == 1), *threes]
            np.testing.assert_array_equal(seen, expected)
            discs[seat, column, heights[column]] = True


def test_a_full_board_is_a_draw():
    match = sparring.rollout(f"connect-four,opening={DRAWN[:-1]}", "random", "random")
    assert list(match.outcomes) == [0, 0] and [len(x.actions) for x in match.decisions] == [0, 1]


def test_the_symmetry_is_the_mirrored_match():
    [(features, actions)] = make_game("connect-four").symmetries(0)
    one, other, slots = opened("11111123"), opened("77777765"), np.arange(1)
    seen, legal = one.observe(0, "", slots)[0], one.legal(0, "", slots)[0]
    np.testing.assert_array_equal(seen[features.ravel()], other.observe(0, "", slots)[0])
    np.testing.assert_array_equal(legal[actions], other.legal(0, "", slots)[0])


def test_the_text_and_the_picture_show_the_opening():
    table = opened("4453")
    assert table.text(0, 0).splitlines()[-3:] == [". . . O . . .", ". . O X X . .", "1 2 3 4 5 6 7"]
    changed = (table.picture(0) != opened("445").picture(0)).any(axis=2)
    rows, columns = (np.flatnonzero(changed.any(axis=axis)) for axis in (1, 0))
    assert (
        rows.min() > 0.75 * len(changed) and round(columns.mean() / changed.shape[1] * 7 + 0.5) == 3
    )


@pytest.mark.parametrize(
    ("opening", "reason"),
    [("408", "from 1 to 7"), ("1111111", "Move 7 .* full"), ("1212121", "ends"), (DRAWN, "ends")],
)
def test_an_impossible_opening_is_refused(opening, reason):
    with pytest.raises(sparring.InputError, match=reason):
        make_game(f"connect-four,opening={opening}")


def test_the_shipped_agent_makes_few_mistakes():
    benchmark = runpy.run_path(str(support.ROOT / "benchmarks" / "connect_four_mistakes.py"))
    positions = benchmark["read"](support.shared("connect-four", "positions.csv"))[::10]
    searching, alone, random = (
        benchmark["mistakes"](name, positions).mean()
        for name in ("zoo:connect-four,search=600", "zoo:connect-four", "random")
    )
    assert searching < 0.03 and searching < alone < 0.1 < random
