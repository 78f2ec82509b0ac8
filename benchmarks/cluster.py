"""What a job and an actor cost on a two-node Ray cluster, beside local processes in the same run.

python benchmarks/cluster.py [jobs] [actors]

It starts its own cluster, in the tests' network namespace that has only loopback. So the times
leave out a real network's latency and transfer time; the bytes are given to estimate those.
"""

import contextlib
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
ROUNDS, BATCHES = 3, 4  # A league has four members.
# One run of examples/evoman_study.toml.
RUN = {"game": "evoman:2,start=random", "steps": 2_500_000, "evaluate_every": 12_500}
RUN |= {"evaluate_matches": 25, "checkpoint_every": 100_000, "video_every": 25_000}
LEAGUES = ("rps", "pokemon:gen9randombattle")


def timed(jobs, ray):
    """Return the first job's seconds, then each later one's seconds and CPU seconds here."""
    from sparring.parallel.pool import run_jobs

    marks = [(time.perf_counter(), time.process_time())]
    marks += [(time.perf_counter(), time.process_time()) for _ in run_jobs(jobs, 1, ray)]
    later = [(b - a) / (len(jobs) - 1) for a, b in zip(marks[1], marks[-1], strict=True)]
    return marks[1][0] - marks[0][0], *later


def jobs(address, shared):
    import sparring
    from sparring.parallel.job import Job

    sparring.train(RUN["game"], steps=20_000, out="warm")
    began = time.process_time()
    source = Path(sparring.train(**RUN, out=shared / "run"))
    files = [path.stat().st_size for path in source.rglob("*") if path.is_file()]
    print(
        f"A run of the example study: {time.process_time() - began:.1f} CPU s, "
        f"{len(files)} files, {sum(files) / 1e6:.1f} MB"
    )
    Path("copier.py").write_text(
        "import shutil\ndef copy(source, folder):\n"
        "    shutil.copytree(source, folder, dirs_exist_ok=True)\n"
    )
    sys.path.append(str(Path.cwd()))
    __import__("copier")
    rounds = {None: [], address: []}
    for _ in range(ROUNDS):
        for ray, measured in rounds.items():
            folders = [Path("out", str(number)) for number in range(6)]
            copies = [Job("copier:copy", {"source": source}, folder=f) for f in folders]
            measured.append((*timed([Job("os:getpid")] * 200, ray), *timed(copies, ray)[1:]))
            shutil.rmtree("out")
    titles = ["a worker's start", "an empty job", "  its CPU in the driver"]
    titles += ["a job that only writes that folder", "  its CPU in the driver"]
    medians = [map(statistics.median, zip(*measured, strict=True)) for measured in rounds.values()]
    print(f"{'ms':36}{'local':>10}{'Ray':>10}")
    for title, local, remote in zip(titles, *medians, strict=True):
        print(f"{title:36}{1000 * local:10.2f}{1000 * remote:10.2f}")


class Enough(Exception):
    """Ends a league once enough batches have been timed."""


def league(game, ray):
    """Return the totals of each member's second batch in a league."""
    from unittest.mock import patch

    import sparring
    from sparring.parallel import job
    from sparring.training import actors
    from sparring.training.trainee import Trainee

    pickled, decode, learn = job.Job.pickled, actors.decode, Trainee.learn
    totals, marks = Counter(), []

    def count_sent(self):
        totals["down"] += len(message := pickled(self))
        return message

    def count_received(message):
        totals["up"] += len(message)
        return decode(message)

    def time_learning(self, trajectories, *arguments):
        began = time.perf_counter(), time.process_time()
        measured = learn(self, trajectories, *arguments)
        totals["learning"] += time.perf_counter() - began[0]
        totals["learning CPU"] += time.process_time() - began[1]
        totals["steps"] += sum(map(len, trajectories))
        marks.append(Counter(totals, seconds=time.perf_counter(), CPU=time.process_time()))
        if len(marks) == 2 * BATCHES:
            raise Enough
        return measured

    with (
        patch.object(job.Job, "pickled", count_sent),
        patch.object(actors, "decode", count_received),
        patch.object(Trainee, "learn", time_learning),
        contextlib.suppress(Enough),
    ):
        # Without a queue, playing and learning take turns, so each can be timed.
        sparring.league(game, workers=2, ray=ray, steps=10**9, queue=0, snapshot_steps=1)
    return marks[-1] - marks[BATCHES - 1]


def actors(address, _):
    for game in LEAGUES:
        local, remote = league(game, None), league(game, address)
        steps, requests = remote["steps"], 2 * BATCHES
        playing = steps / 2 / (local["seconds"] - local["learning"])
        costs = [1000 * (x["CPU"] - x["learning CPU"]) / requests for x in (local, remote)]
        print(
            f"{game}, {steps / BATCHES:,.0f} steps a batch, two actors\n"
            f"  to an actor: {remote['down'] / requests / 1e3:,.0f} kB a batch; "
            f"from it: {remote['up'] / steps:,.0f} bytes a step\n"
            f"  steps a second: {steps / local['seconds']:,.0f} local, "
            f"{steps / remote['seconds']:,.0f} on Ray; one actor alone {playing:,.0f}, "
            f"the learner alone {steps / local['learning']:,.0f}\n"
            f"  the driver's CPU for an actor's batch, learning aside: "
            f"{costs[0]:.1f} ms local, {costs[1]:.1f} ms on Ray"
        )


def main(parts):
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
    sys.path.remove(str(Path(__file__).resolve().parent))  # This file would hide tests/cluster.
    from cluster.harness import ADDRESS, Cluster, obstacle, require_only_loopback

    if shared := os.environ.get("SPARRING_BENCHMARK_SHARED"):  # Inside the cluster.
        require_only_loopback(Path("/proc/self/net/dev").read_text())
        for part in parts:
            {"jobs": jobs, "actors": actors}[part](ADDRESS, Path(shared))
        return
    if reason := obstacle():
        sys.exit(f"No cluster can be started: {reason}.")
    with Cluster() as cluster, tempfile.TemporaryDirectory() as shared:
        cluster.add_node()
        cluster.add_node()
        options = {"env": {"SPARRING_BENCHMARK_SHARED": shared}, "stdout": None, "stderr": None}
        sys.exit(cluster.python("-u", Path(__file__).resolve(), *parts, **options).wait())


if __name__ == "__main__":
    main(sys.argv[1:] or ["jobs", "actors"])
