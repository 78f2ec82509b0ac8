"""An evaluation of many batches gives the figures of one, and outlasts its workers."""

import errno
import os
import pickle
import signal
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest
from evaluation.toys import Always, Flaky, Lottery, fixed_agent
from scipy import stats

import sparring
from sparring.evaluation import batches, playing
from sparring.evaluation.intervals import MeanInterval


@pytest.fixture
def small_batches(monkeypatch):
    def use(size=16):
        for module in (batches, playing):
            monkeypatch.setattr(module, "BATCH", size)

    return use


class Decks(Lottery):
    def team_names(self, seeds):
        return [[f"deck {seed % 3}", f"deck {seed % 5}"] for seed in seeds.tolist()]


class Rare(Flaky):
    share = 0.008


class Reporting(Always):
    """It reports something that cannot be pickled."""

    def act(self, turn):
        for row in range(len(turn)):
            turn.notes(row)["seen"] = True
        return super().act(turn)

    def finish(self, notes, outcome):
        return {"matches": 1, "lock": threading.Lock()}


class Mortal(Always):
    """Writes down each match that it plays. The first process to reach ten of them is killed."""

    def __init__(self, folder):
        super().__init__(1)
        self.folder, self.played = folder, 0

    def act(self, turn):
        self.played += 1
        if self.played == 10 and not (self.folder / "killed").exists():
            self.before_death()
            (self.folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        with (self.folder / "played").open("a") as file:
            file.write("." * len(turn))
        return super().act(turn)

    def before_death(self):
        pass


def flat(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, x in items for key, leaf in flat(x, f"{path}/{name}").items()}


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (("rps,rounds=1", Rare(), {"random": 2, "random,actions=0": 1}), {"matches": 501}),
        (("rps,rounds=3", "random", Flaky()), {"matches": 300}),
        (("evoman:2,start=random", "random"), {"matches": 70}),
        ((Decks(long=5), "random", "random"), {"matches": 201, "slots": 7}),
        (("rps", Always(0), Always(1)), {"matches": 99}),
        (("rps,rounds=1", "random,actions=0+1", Always(0)), {"sprt": True, "slots": 5}),
        (("rps,rounds=1", Reporting(0), "random"), {"matches": 99}),
    ],
    ids=["errors", "too many errors", "stats", "teams", "deterministic", "sprt", "reports"],
)
def test_batches_change_no_figure(given, options, small_batches):
    whole = sparring.evaluate(*given, warn=False, **options)
    small_batches(4 if "sprt" in options else 16)
    parts = sparring.evaluate(*given, warn=False, **options)

    assert parts.matches > 3 * batches.BATCH
    assert flat(parts.as_json()) == {
        key: pytest.approx(value, rel=1e-12) if isinstance(value, float) else value
        for key, value in flat(whole.as_json()).items()
    }
    assert (parts.outcomes, parts.lost) == (whole.outcomes, whole.lost)
    assert parts.failures == whole.failures
    np.testing.assert_array_equal(parts.results.fingerprints, whole.results.fingerprints)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_failed_matches_count_as_the_worst_and_the_best_of_all_batches(offset):
    values, deals = np.random.default_rng(0).normal(offset, size=300), np.arange(300) // 2
    values[[3, 40, 41, 250]] = np.nan
    interval = MeanInterval()
    for rows in np.split(np.arange(300), [20, 100]):
        interval.add(values[rows], deals[rows])

    low, high = (
        stats.ttest_1samp(pairs.mean(axis=1), 0).confidence_interval()
        for guess in (np.nanmin(values), np.nanmax(values))
        for pairs in [np.nan_to_num(values, nan=guess).reshape(-1, 2)]
    )
    assert interval.ends() == pytest.approx((low.low, high.high), abs=1e-5)


def test_later_batches_are_not_in_memory_but_can_be_pickled(small_batches):
    small_batches()
    result = sparring.evaluate("rps", "random", matches=100)

    assert sum(not isinstance(x, tuple) for x in result._batches._complete.values()) == 3
    assert pickle.loads(pickle.dumps(result)).outcomes == result.outcomes


def test_a_full_temporary_folder_is_named(small_batches, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    small_batches()
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(sparring.Failure, match=r"No space left.*TMPDIR"):
        sparring.evaluate("rps", "random", matches=100)


def test_a_killed_worker_is_replaced_and_no_finished_match_is_played_again(
    tmp_path, small_batches, caplog
):
    small_batches(32)
    options = {"matches": 99, "slots": 1}
    result = sparring.evaluate("rps,rounds=1", Mortal(tmp_path), workers=2, **options)

    assert "ended by signal 9" in caplog.text
    assert len((tmp_path / "played").read_text()) == 99
    assert result == sparring.evaluate("rps,rounds=1", Always(1), **options)


def test_a_match_that_kills_every_worker_ends_the_evaluation():
    class Fatal(Always):
        def act(self, turn):
            os._exit(3)

    with pytest.raises(sparring.Failure, match=r"left unfinished 3 times.*status 3"):
        sparring.evaluate("rps", Fatal(0), matches=2, workers=2)


def test_a_new_worker_does_not_go_on_with_another_agent(tmp_path):
    class Swapping(Mortal):
        def before_death(self):
            if (self.folder / "new").exists():
                Path.replace(self.folder / "new", self.folder / "agent.safetensors")

    fixed_agent("rps,rounds=1", [9, 0, 0]).save(path := tmp_path / "agent.safetensors")
    fixed_agent("rps,rounds=1", [0, 9, 0]).save(tmp_path / "new.safetensors")
    (tmp_path / "new.safetensors").rename(tmp_path / "new")
    with pytest.raises(sparring.Failure, match="agent's file changed"):
        sparring.evaluate(
            "rps,rounds=1", path, Swapping(tmp_path), seat=0, matches=40, slots=1, workers=2
        )


def test_a_tournament_outlasts_a_killed_worker(tmp_path):
    table = sparring.tournament("rps", [Mortal(tmp_path), Always(0), Always(2)], workers=2)

    assert (tmp_path / "killed").exists()
    assert table.scores[0, 1:].tolist() == [1, 0]
