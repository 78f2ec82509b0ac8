"""A relative path in a name leads from the working folder in which the name was opened."""

import shutil

import numpy as np
import pytest
from support import need_program

import sparring
from sparring.registry import make_game, make_player
from sparring.support.mirror import working_in


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder other than the process's own, which must stay empty."""
    for name in ("process", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "process")
    yield tmp_path / "work"
    assert not list((tmp_path / "process").iterdir())


def test_a_payoff_table(folder):
    (folder / "table.csv").write_text("1,2\n3,4\n")
    with working_in(folder):
        game = make_game("matrix:table.csv")
    assert game.source_files() == [folder / "table.csv"]


@pytest.mark.parametrize(("name", "save"), [("best.txt", np.savetxt), ("best.npy", np.save)])
def test_a_course_controller(name, save, folder):
    save(folder / name, np.arange(265.0))
    with working_in(folder):
        player = make_player(f"course:{name}", make_game("evoman:2"))
    assert player.weights[-1] == 264


def test_a_pokemon_team(folder):
    pytest.importorskip("poke_env")
    need_program("node")
    from sparring.games.pokemon.showdown.formats import TEAMS

    shutil.copy(TEAMS / "gen9ou.txt", folder / "team.txt")
    with working_in(folder):
        game = make_game("pokemon:gen9ou,team=team.txt")
    assert game.teams == make_game("pokemon:gen9ou").teams


def test_microrts_replays_are_written_and_read_there(folder):
    pytest.importorskip("jpype")
    need_program("javac")
    with working_in(folder):
        game = make_game("microrts:8x8,record=kept")
    sparring.evaluate(game, "bot:worker-rush", "bot:passive", seat=0, matches=1)

    with working_in(folder):
        assert len(make_game("microrts:8x8,replays=kept").sites[0].wins[0]) == 1
