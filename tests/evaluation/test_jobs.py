import itertools
import os
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from sparring import Failure, InputError
from sparring.parallel.job import Job
from sparring.parallel.pool import run_jobs


def job(name, **arguments):
    return Job(f"evaluation.chores:{name}", arguments)


def test_every_job_is_done_and_what_it_prints_garbles_nothing():
    jobs = [job("count", stop=stop) for stop in (2, 0, 3)]

    assert sorted(run_jobs(jobs, 2)) == [(0, 0), (0, 1), (2, 0), (2, 1), (2, 2)]


@pytest.mark.parametrize(
    ("failing", "kind", "message"),
    [
        (job("fail", error=InputError("Mend it.")), InputError, "Mend it."),
        (job("fail", error=KeyError("x")), Failure, "A worker failed: KeyError"),
        (job("crash"), Failure, "exited with status 3"),
        (job("count", stop=threading.Lock()), InputError, "cannot be copied"),
    ],
)
def test_a_failed_job_is_one_message(failing, kind, message):
    with pytest.raises(kind, match=message):
        list(run_jobs([failing], 1))


@pytest.mark.skipif(sys.platform == "win32", reason="signal 0 only asks on POSIX")
def test_closing_ends_a_busy_worker():
    with closing(run_jobs([job("linger")], 1)) as answers:
        _, worker = next(answers)

    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_no_worker_outlives_a_killed_parent():
    script = (
        f"import sys; sys.path[:] = {sys.path!r}\n"
        "from sparring.parallel.pool import Job, run_jobs\n"
        "for _, pid in run_jobs([Job('evaluation.chores:linger')], 1): print(pid, flush=True)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # The worker holds the same standard error, which ends only when the worker has.
        assert parent.communicate(timeout=30) == (b"", b"")


def test_with_keep_going_a_failure_is_a_value_and_an_endless_supply_is_taken_as_needed():
    failing = [job("fail", error=InputError("Mend it.")), job("crash")]
    jobs = itertools.chain(failing, itertools.repeat(job("count", stop=1)))

    with closing(run_jobs(jobs, 1, keep_going=True)) as answers:
        indices, values = zip(*itertools.islice(answers, 4), strict=True)

    assert indices == (0, 1, 2, 3)
    assert [type(value) for value in values] == [InputError, Failure, int, int]


def assert_gone(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="signal 0 only asks on POSIX")
def test_cancelling_a_running_and_a_waiting_job_leaves_the_others_alone(tmp_path):
    gate, never = str(tmp_path / "gate"), str(tmp_path / "never")
    jobs = [job("wait_for", path=never), job("wait_for", path=gate), job("crash")]
    with closing(run_jobs([*jobs, job("count", stop=1)], 2)) as pool:
        pids = dict([next(pool), next(pool)])
        pool.cancel(2)
        pool.cancel(0)
        assert next(pool) == (3, 0)
        assert_gone(pids[0])
        pool.cancel(3)  # Too late, which is harmless.
        (tmp_path / "gate").touch()
        assert list(pool) == [(1, "released")]


def test_a_cancelled_job_gives_none_of_the_values_that_were_on_their_way():
    with closing(run_jobs([job("count", stop=1000), job("count", stop=1)], 1)) as pool:
        pool.cancel(next(pool)[0])
        assert list(pool) == [(1, 0)]


def test_another_thread_can_cancel_a_job_that_is_being_waited_for(tmp_path):
    with closing(run_jobs([job("wait_for", path=str(tmp_path / "never"))], 1)) as pool:
        next(pool)
        threading.Timer(0.1, pool.cancel, [0]).start()
        assert list(pool) == []


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be handled there")
@pytest.mark.parametrize(("then_end", "grace"), [(True, 3600), (False, 2)])
def test_a_cancelled_job_may_save_within_its_grace(tmp_path, then_end, grace):
    saving = job("save_on_sigterm", path=str(tmp_path / "saved"), then_end=then_end)
    with closing(run_jobs([saving, job("count", stop=1)], 1, grace=grace)) as pool:
        _, pid = next(pool)
        pool.cancel(0)
        assert list(pool) == [(1, 0)]
    assert (tmp_path / "saved").exists()
    assert_gone(pid)
