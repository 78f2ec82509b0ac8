"""Live metrics, read back with TensorBoard's and Weights & Biases' own libraries."""

import json
import struct
from pathlib import Path

import pytest
from study.studies import small

import sparring
from sparring.storage.run import Run

BLOCK, HEADER, WHOLE, LAST = 2**15, 7, 1, 4


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "home"))


def logged(run, kind, name):
    return [(row["step"], pytest.approx(row[name])) for row in Run(run).metrics(kind)]


def in_tensorboard(run, tag):
    reader = pytest.importorskip("tensorboard.backend.event_processing.plugin_event_accumulator")
    from tensorboard.util.tensor_util import make_ndarray

    events = reader.EventAccumulator(str(Path(run, "tensorboard")), purge_orphaned_data=False)
    return [(e.step, make_ndarray(e.tensor_proto).item()) for e in events.Reload().Tensors(tag)]


def in_wandb(run):
    """Return the records that an offline run would upload. Its file is a LevelDB log of them."""
    from wandb.proto.wandb_internal_pb2 import Record

    [path] = Path(run, "wandb").glob("offline-run-*/*.wandb")
    data, at, pieces, records = path.read_bytes(), HEADER, b"", []
    while at < len(data):
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pieces, at = pieces + data[at + HEADER : at + HEADER + length], at + HEADER + length
        if kind in (WHOLE, LAST):
            records.append(Record.FromString(pieces))
            pieces = b""
        at += -at % BLOCK if -at % BLOCK < HEADER else 0
    return records


def test_tensorboard_has_each_row_once_however_the_run_was_broken(tmp_path):
    pytest.importorskip("tensorboard")
    seen = []

    def crash(row, done):
        if done > 0.55:
            seen.extend(in_tensorboard(tmp_path, "train/entropy"))
            raise SystemExit

    with pytest.raises(SystemExit):
        sparring.train(
            "rps", steps=30_000, slots=16, out=tmp_path, tensorboard=True, on_progress=crash
        )
    assert seen == logged(tmp_path, "train", "entropy")
    sparring.resume(tmp_path)
    assert in_tensorboard(tmp_path, "train/entropy") == logged(tmp_path, "train", "entropy")
    rates = logged(tmp_path, "evaluation", "win_rate")
    assert in_tensorboard(tmp_path, "evaluation/win_rate") == rates


def test_each_run_of_a_study_is_a_run_on_both_boards(tmp_path):
    pytest.importorskip("wandb")
    file = small(tmp_path, "seeds = 2")
    dashboards = {"tensorboard": True, "wandb": "lab/thesis"}
    study = sparring.study(file, out=tmp_path / "out", workers=1, **dashboards)
    assert study.finished == 2
    for run in study.runs:
        records, returns = in_wandb(run), logged(run, "evaluation", "mean_return")
        about = next(record.run for record in records if record.HasField("run"))
        cell = Path(run).parent.name
        assert (about.entity, about.project, about.run_group) == ("lab", "thesis", cell)
        assert about.display_name == f"{cell}/seed-{run.seed}"
        rows = [
            {item.key or item.nested_key[0]: json.loads(item.value_json) for item in r.history.item}
            for r in records
        ]
        name = "evaluation/mean_return"
        assert [(row["step"], row[name]) for row in rows if name in row] == returns
        assert in_tensorboard(run, name) == returns
        assert len(returns) == 4
    assert sparring.study(file, out=study).trained == 0  # Dashboards are no part of a cell.
