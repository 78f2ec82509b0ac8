"""What travels, and what keeps Ray in. None of this starts it."""

from pathlib import Path

import pytest
from cluster.harness import require_only_loopback

from sparring import Failure
from sparring.parallel import transfer
from sparring.parallel.job import Job
from sparring.parallel.transfer import Changes, apply_changes


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def tree(folder="."):
    return {path.as_posix(): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


def packed(reads=(), folder=None):
    paths = map(Path, transfer.pack(Job("", reads=reads, folder=folder)).files)
    return {p.relative_to(Path.cwd()).as_posix() for p in paths if p.is_relative_to(Path.cwd())}


@pytest.mark.parametrize(
    ("reads", "expected"),
    [
        ("run", {"run/agents/20.safetensors"}),
        (Path("run"), {"run/agents/20.safetensors"}),
        ("run,at=10,greedy=true", {"run/agents/10.safetensors"}),
        ("run,at=best", {"run/agents/20.safetensors", "run/agents/best.safetensors"}),
        ({"game": "pokemon:gen9ou,team=team.txt", "seed": 3}, {"team.txt"}),
        ("microrts:8x8,replays=films,record=run", {"films/a.json"}),
        ("mix:mixes/m.toml", {"mixes/m.toml", "mixes/near.txt", "team.txt"}),
        (["random", "films", ".", "", "x" * 5000, 'a"b', "~nobody\0", None], set()),
    ],
)
def test_only_the_files_that_a_name_needs_are_sent(reads, expected):
    make({f"run/agents/{name}.safetensors": "" for name in (10, 20, "best")})
    make({"run/state.safetensors": "", "team.txt": "", "films/a.json": "", "mixes/near.txt": ""})
    members = '"course:near.txt" = 1\n"course:team.txt" = 1\n"mix:m.toml" = 1'
    make({"mixes/m.toml": f"[players]\n{members}"})

    assert packed(reads) == expected


def test_a_half_finished_run_takes_along_what_it_named_where_it_began(tmp_path):
    plan = f'{{"format": 1, "game": "matrix:t.csv", "working_folder": "{tmp_path.as_posix()}/b"}}'
    make(
        {"out/run.json": plan, "out/.lock": "", "out/.x.1.partial": "", "b/t.csv": "", "t.csv": ""}
    )

    assert packed(folder=Path("out")) == {"out/run.json", "b/t.csv"}


def test_a_folder_comes_back_whole_or_not_at_all(monkeypatch):
    make(before := {"out/same": "0", "out/changed": "0", "out/removed": "0"})
    changes = Changes({"changed": (b"1", 0), "deep/new": (b"1", 0)}, ["removed"])
    write = transfer.write

    def fill_the_disk(path, *arguments, **options):
        if path.name == "new":
            raise OSError(28, "No space left on device")
        write(path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(Failure, match="No space"):
        patch.setattr(transfer, "write", fill_the_disk)
        apply_changes(Path("out"), changes)
    assert tree() == before

    apply_changes(Path("out"), changes)
    assert tree() == {"out/same": "0", "out/changed": "1", "out/deep/new": "1"}


def test_a_kill_between_the_two_renames_loses_nothing():
    make({".out.old/a": "0", ".out.new/a": "1"})

    assert packed(folder=Path("out")) == {"out/a"} and tree() == {"out/a": "0"}


def test_the_harness_refuses_a_network_with_more_than_loopback():
    devices = "Inter-|\n face |\n    lo: 0 0\n"
    require_only_loopback(devices)
    with pytest.raises(RuntimeError, match="eth0"):
        require_only_loopback(f"{devices}  eth0: 0 0\n")
