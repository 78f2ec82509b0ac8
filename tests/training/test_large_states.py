"""A checkpoint writes only the pieces of a large array that changed, and copies none whole."""

import re
import tracemalloc

import numpy as np
import pytest

import sparring
from sparring.core.game import Space
from sparring.learners.replay import Replay
from sparring.storage import checkpoint, tensors
from sparring.storage.run import Run
from sparring.support.files import write_atomically

DQN = {"algo": "dqn", "buffer": 2000, "warm_up": 100, "slots": 8, "rollout": 8, "hidden": "8"}
DQN |= {"checkpoint_every": 640, "evaluate_matches": 0, "final_matches": 0, "steps": 3200}
GAME = "evoman:2,start=random"


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(checkpoint, "PIECE_BYTES", 16_000)


class Killed(BaseException):
    pass


def watch_writes(monkeypatch, fatal=None):
    """Return the list of files that checkpoints write. A kill comes instead of write `fatal`."""
    written = []

    def write(path, data):
        if len(written) == fatal:
            raise Killed
        written.append(path)
        write_atomically(path, data)

    monkeypatch.setattr(checkpoint, "write_atomically", write)
    return written


def test_only_changed_pieces_are_written_and_old_ones_go(tmp_path, small_pieces, monkeypatch):
    path, values = tmp_path / "state.safetensors", np.arange(21_000.0).reshape(-1, 3)
    checkpoint.write(path, {}, {"ring": values, "turned": values.T, "small": values[0]})
    values[3000] = -1
    written = watch_writes(monkeypatch)
    checkpoint.write(path, {"step": 2}, {"ring": values, "small": values[0]})

    assert [file.parent.name for file in written] == ["state", tmp_path.name]
    assert len(list((tmp_path / "state").iterdir())) == 11
    header, arrays = checkpoint.read(path)
    assert header["step"] == 2
    np.testing.assert_equal(arrays, {"ring": values, "small": values[0]})
    checkpoint.remove(path)
    assert list(tmp_path.iterdir()) == []


def test_a_kill_at_any_write_resumes_to_the_same_weights(tmp_path, small_pieces, monkeypatch):
    written = watch_writes(monkeypatch)
    whole = sparring.load(sparring.train(GAME, out=tmp_path / "whole", **DQN)).tensors()
    saves = [number for number, path in enumerate(written) if path.suffix]

    # Among the pieces, and between them and the state: with the buffer part full, and wrapped.
    for fatal in (saves[1] - 2, saves[2], saves[4] - 2):
        watch_writes(monkeypatch, fatal)
        with pytest.raises(Killed):
            sparring.train(GAME, out=(folder := tmp_path / str(fatal)), **DQN)
        watch_writes(monkeypatch)
        np.testing.assert_equal(sparring.load(sparring.resume(folder)).tensors(), whole)
        assert len(list(folder.glob("state/*"))) == len(list(tmp_path.glob("whole/state/*")))


@pytest.mark.parametrize("damage", ["missing", "cut", "changed"])
def test_a_damaged_piece_is_named(damage, tmp_path, small_pieces):
    sparring.train(GAME, out=tmp_path, **DQN | {"steps": 640})
    data = (piece := min(tmp_path.glob("state/*"))).read_bytes()
    piece.unlink()
    if damage != "missing":
        piece.write_bytes(data[:-1] if damage == "cut" else b"?" + data[1:])

    with pytest.raises(sparring.InputError, match=f"{re.escape(str(piece))} is missing or dam"):
        sparring.resume(tmp_path, steps=1000)


@pytest.mark.parametrize(
    ("about", "message"),
    [
        ({"pieces": ["../run.json"]}, "damaged"),
        ({"pieces": []}, "damaged"),
        ({"dtype": "O"}, "damaged"),
        ({"shape": [2**40]}, "over 4 GB"),
    ],
)
def test_a_wrong_list_of_pieces_is_refused(about, message, tmp_path):
    about = {"dtype": "<f4", "shape": [4], "piece_bytes": 64, "pieces": ["0" * 64]} | about
    (path := Run(tmp_path).state_path).write_bytes(
        tensors.pack("state", {"large": {"ring": about}}, {"small": np.zeros(1)})
    )
    with pytest.raises(sparring.InputError, match=message):
        checkpoint.read(path)


def test_a_buffer_is_saved_and_restored_without_a_second_copy(tmp_path):
    path, space = tmp_path / "state.safetensors", Space("test/1", (1000,), (2,))
    full, empty = Replay(space, 5000), Replay(space, 5000)
    full.columns["observations"][:4000], full.written = np.arange(4000)[:, None], 4000
    size = full.columns["observations"].nbytes

    tracemalloc.start()
    try:
        checkpoint.write(path, {}, full.save())
        saving = tracemalloc.get_traced_memory()[1]
        empty.restore(arrays := checkpoint.read(path)[1])
        restoring = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert saving < 0.2 * size and restoring < 1.2 * size
    assert empty.columns["observations"] is arrays["observations"]
    np.testing.assert_equal(empty.save(), full.save())
    empty.restore(full.save())
    assert not np.shares_memory(empty.columns["observations"], full.columns["observations"])
