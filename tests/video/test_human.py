"""The human player, typed at through a real process."""

import contextlib
import io
import os
import signal
import subprocess
import time

import pytest
from support import cli, cli_json, command

import sparring
from sparring.players.human import matching
from sparring.workflows.watch import watch

ROCK = "random,actions=rock"
MOVES = {0: "move Thunder", 1: "move Thunder Wave", 4: "switch Mr. Mime", 10: "switch Porygon2"}


def test_wrong_entries_are_asked_again_and_the_json_stays_clean():
    typed = "\N{BYTE ORDER MARK}PAPER\r\nlizard\n\n7\n  sc \n1\n"

    done = cli("watch", "rps,rounds=3", "human", ROCK, "--json", input=typed, encoding="utf-8")

    assert '"returns": [1.0, -1.0]' in done.stdout and len(done.stdout.splitlines()) == 1
    assert done.stderr.count("is not a legal move") == 2 and done.stderr.endswith("You won.\n")


def test_an_evaluation_is_played_one_match_after_another():
    typed = "paper\n" * 2 + "scissors\n" * 2 + "rock\n" * 2

    printed = cli_json("eval", "rps,rounds=2", "human", ROCK, "--matches", 3, input=typed)

    assert (printed["wins"], printed["losses"], printed["draws"]) == (1, 1, 1)


def test_only_the_own_seat_s_card_is_shown(monkeypatch, capsys):
    pytest.importorskip("pyspiel")
    shown = {}
    for seed in range(12):
        monkeypatch.setattr("sys.stdin", io.StringIO("pass\n"))
        match = sparring.rollout("openspiel:kuhn_poker", "human", "random,actions=0", seed=seed)
        cards = tuple(int(own.observations[0, 2:5].argmax()) for own in match.decisions)
        shown[cards] = capsys.readouterr().err.partition("Seat 0>")[0]

    assert len(shown) > 3
    for (first, _), text in shown.items():
        assert all((text == other) == (first == cards[0]) for cards, other in shown.items())


def test_an_action_with_parts_is_asked_part_by_part(engine, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("build worker\nright\nmove\ndown\n" * 2))

    watched = watch("microrts:8x8,ticks=1", "human", "bot:passive", seat=0)

    assert "at (2, 1): build worker (3, 1)" in watched.text
    assert "at (1, 1): move (1, 2)" in watched.text


@pytest.mark.parametrize(("typed", "message"), [("rock\n", "input ended"), ("Quit\n", "You left")])
def test_leaving_ends_cleanly_and_writes_nothing(typed, message, tmp_path):
    done = cli("watch", "rps", "human", "--out", tmp_path / "a.json", input=typed, status=1)

    assert message in done.stderr and not done.stdout and not list(tmp_path.iterdir())


def test_ctrl_c_in_a_terminal_ends_cleanly_and_no_bar_wipes_the_prompt():
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        command("eval", "rps", "human"), stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    with process, os.fdopen(ours, "rb", buffering=0) as terminal:
        seen = b""
        while not seen.endswith(b"Seat 0> "):
            seen += terminal.read(4096)
        time.sleep(0.5)  # Python misses a signal that comes just before it blocks on a read.
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        with contextlib.suppress(OSError):  # How Linux ends a terminal that nobody holds.
            while more := terminal.read(4096):
                seen += more

    assert b"Traceback" not in seen and b"\x1b" not in seen


def test_workers_are_refused():
    done = cli("eval", "rps", "human", "--workers", 2, input="rock\n", status=2)

    assert "without --workers" in done.stderr


def test_several_matches_at_once_are_refused(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())

    with pytest.raises(sparring.InputError, match="one match at a time"):
        sparring.evaluate("rps", "human", slots=2)


@pytest.mark.parametrize(
    ("entry", "moves", "found"),
    [
        ("move thunder", MOVES, [0]),
        ("thunder", MOVES, [0, 1]),
        ("WAVE", MOVES, [1]),
        ("mr mime", MOVES, [4]),
        ("10: switch Porygon2", MOVES, [10]),
        ("1.", MOVES, [1]),
        ("2", MOVES, []),
        ("-1", MOVES, []),
        ("?", MOVES, []),
        ("1", {0: "1", 1: "2"}, [0]),
        ("0", {0: "1", 1: "2"}, []),
        ("bxc3", {7: "Bxc3", 9: "bxc3"}, [9]),
        ("a1", {3: "a10"}, []),
    ],
)
def test_an_entry_is_read_leniently_but_never_guessed(entry, moves, found):
    assert matching(entry, moves) == found
