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
