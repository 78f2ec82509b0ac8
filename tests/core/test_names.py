import subprocess
import sys

import pytest
from support import cli, cli_json

from sparring import InputError
from sparring.support.names import FILE, Name, parse


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("RPS-W, Rounds = 3", Name("rps-w", "", {"rounds": "3"})),
        ("py:My.Module:Game,a=B", Name("py", "My.Module:Game", {"a": "B"})),
        ("openspiel:goofspiel(a=1,b=2)", Name("openspiel", "goofspiel(a=1,b=2)")),
        ('matrix:"a,b.csv",rounds=1', Name("matrix", "a,b.csv", {"rounds": "1"})),
        ("runs/absent,greedy=true", Name(FILE, "runs/absent", {"greedy": "true"})),
    ],
)
def test_names(text, name):
    assert parse(text) == parse(str(name)) == name


def test_an_existing_path_is_that_path(tmp_path):
    (folder := tmp_path / "a:b,c=d").mkdir()
    assert parse(str(folder)) == Name(FILE, str(folder))
    assert parse(f"{folder},at=best") == Name(FILE, str(folder), {"at": "best"})


@pytest.mark.parametrize("text", ["", "rps,rounds", "rps,a=1,A=2", 'matrix:"x', "a:b(c"])
def test_malformed_names(text):
    with pytest.raises(InputError):
        parse(text)


def test_help_imports_neither_torch_nor_numba():
    arguments = [sys.executable, "-X", "importtime", "-m", "sparring", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numba"}


def test_compiled_code_is_cached_and_a_small_network_needs_no_torch(tmp_path):
    code = (
        "import sys, sparring; from numba.core import event\n"
        "with event.install_recorder('numba:compile') as seen:\n"
        "    sparring.train('evoman:2', steps=20_000, final_matches=1, out=sys.argv[1])\n"
        "print(len(seen.buffer), 'torch' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", code, tmp_path / n]) for n in "ab"]
    assert runs[1].split() == [b"0", b"False"]


def test_games_lists_options_and_settings():
    assert {"evoman", "rps-w", "matrix"} < {game["name"] for game in cli_json("games")["games"]}
    assert "epsilon_end" in cli("games", "RPS", "--algo", "dqn").stdout
    assert "Did you mean evoman" in cli("games", "evomen", status=2).stderr


@pytest.mark.parametrize("path", [r"C:\runs\absent", "d:/runs/absent"])
def test_a_drive_letter_is_no_kind(path):
    name = parse(f"{path},greedy=true")
    assert (name.kind, name.variant, name.options) == ("file", path, {"greedy": "true"})
