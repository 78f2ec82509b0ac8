"""The same work here and on a real two-node Ray cluster, whose nodes cannot see our files."""

import json
import shutil
import signal
import textwrap
import time
from pathlib import Path

import pytest
import support
from cluster.harness import ADDRESS
from evaluation.toys import moody_agent
from training.test_runs import history

import sparring
from sparring.games.microrts import engine
from sparring.storage.run import Run
from sparring.storage.study import FINISHED, UNFINISHED, StudyFolder

RAY = ("--ray", ADDRESS)
RPS = ",r,p,s\nr,0,-1,1\np,1,0,-1\ns,-1,1,0\n"
STUDY = """
game = "matrix:{disk}/tables/rps.csv,rounds=5"
against = "mix:~/mix.toml"
seeds = {seeds}
steps = {steps}
[settings]
evaluate_every = 20_000
evaluate_matches = 10
final_matches = 20
"""


@pytest.fixture(scope="module")
def disk(site):
    """The driver's files, to be named by absolute, relative and ~ paths."""
    disk, game = site.disk, f"matrix:{site.disk}/tables/rps.csv,rounds=5"
    for folder in ("tables", "work"):
        (disk / folder).mkdir()
    (disk / "tables/rps.csv").write_text(RPS)
    for step in (1, 2):
        moody_agent(game, step).save(Run(disk / "home/old, run").agent_path(step))
    moody_agent(game, 3).save(disk / "far.safetensors")
    members = f"""'"old, run",at=1' = 1\n"{disk}/far.safetensors" = 1\nrandom = 1\n"""
    (disk / "home/mix.toml").write_text(f"[players]\n{members}")
    (disk / "work/favourite.py").write_text("ACTION = 1\n")
    (disk / "work/mine.py").write_text(
        "from favourite import ACTION\ndef play(observation):\n    return ACTION\n"
    )
    return disk


def start(cluster, *arguments, **options):
    return cluster.python("-m", "sparring", *arguments, cwd=cluster.disk / "work", **options)


def finish(driver, status=0):
    out, err = driver.communicate(timeout=600)
    assert driver.returncode == status and "Traceback" not in err, err
    return out, err


def run(cluster, *arguments):
    return json.loads(finish(start(cluster, *arguments, "--json"))[0])


def script(cluster, text):
    return cluster.python("-c", textwrap.dedent(text), cwd=cluster.disk / "work")


def until(condition, driver=None):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        assert driver is None or driver.poll() is None, driver.communicate()
        time.sleep(0.02)
    return found


def mirrored(node, pattern):
    try:
        return list(node.folder.glob(f"sparring-mirror-*/disk/**/{pattern}"))
    except FileNotFoundError:  # A folder was removed meanwhile.
        return []


def busy(cluster):
    lines = [line for node in cluster.nodes for line in node.processes().values()]
    return [
        line for line in lines if "sparring.parallel.worker" in line or "SparringWorker" in line
    ]


def contents(folder):
    """Return a run's metrics without their timings, and its agent files."""
    agents = {path.name: path.read_bytes() for path in (folder / "agents").iterdir()}
    return history(folder), agents


def write_study(disk, name, seeds, steps):
    (disk / "work" / name).write_text(STUDY.format(disk=disk, seeds=seeds, steps=steps))


def test_a_study_outlasts_a_killed_node_and_gives_the_same_results_as_here(cluster, disk):
    write_study(disk, "s.toml", seeds=6, steps=60_000)
    run(cluster, "study", "s.toml", "--out", "here", "--workers", 1)
    victim, seen, there = cluster.nodes[-1], set(), StudyFolder(disk / "work/there")

    def on_its_second_run():
        seen.update(path.parent.name for path in mirrored(victim, "seed-*/run.json"))
        return len(seen) > 1

    driver = start(cluster, "study", "s.toml", "--out", "there", *RAY, "--json")
    until(on_its_second_run, driver)
    victim.kill()
    finished = [r.folder for r in there.runs() if r.status == FINISHED]
    identities = [Run(folder).config()["id"] for folder in finished]
    out, err = finish(driver)

    assert seen & {folder.name for folder in finished}
    assert [Run(folder).config()["id"] for folder in finished] == identities
    assert "The job runs again" in err and json.loads(out)["trained"] == 6
    for ours, theirs in zip(StudyFolder(disk / "work/here").runs(), there.runs(), strict=True):
        assert contents(ours.folder) == contents(theirs.folder)
        plans = [Run(r.folder).config() | {"id": None} for r in (ours, theirs)]
        assert plans[0] == plans[1]
    stored = [path.read_bytes() for path in there.folder.rglob("*") if path.is_file()]
    assert not any(b"sparring-mirror" in data for data in stored)


def test_ctrl_c_brings_runs_home_and_ends_them_and_they_go_on_from_there(cluster, disk):
    write_study(disk, "long.toml", seeds=2, steps=5_000_000)
    command, study = ("study", "long.toml", "--out", "long", *RAY), disk / "work/long"
    logged = [[], []]
    for _ in range(2):
        marks = {path.name for path in study.glob("runs/*/*/agents/*")}
        driver = start(cluster, *command)

        def all_saved_more(marks=marks):
            saved = [mirrored(n, "long/runs/*/*/agents/*.safetensors") for n in cluster.nodes]
            return sum(any(path.name not in marks for path in paths) for paths in saved) == 2

        until(all_saved_more, driver)
        driver.send_signal(signal.SIGINT)
        finish(driver, 130)

        assert not any(node.workers() for node in cluster.nodes)
        assert not mirrored(cluster.nodes[0], "long/**/run.json")
        until(lambda: not busy(cluster))
        for number, stopped in enumerate(StudyFolder(study).runs()):
            rows, before = Run(stopped.folder).metrics(), logged[number]
            assert stopped.status == UNFINISHED
            assert len(rows) > len(before) and rows[: len(before)] == before
            logged[number] = rows


def test_a_tournament_gives_the_same_table_as_here(cluster, disk):
    players = ("~/old, run", "mix:../home/mix.toml", disk / "far.safetensors", "py:mine:play")
    command = ("tournament", "matrix:../tables/rps.csv,rounds=5", *players, "--matches", 40)

    here = run(cluster, *command, "--out", "t-here")
    there = run(cluster, *command, "--out", "t-there", "--ray", "auto")

    assert here["played"] == 6 and there == here | {"out": "t-there"}


def test_a_tuning_gives_the_same_result_as_here(cluster, disk):
    pytest.importorskip("optuna")
    command = ("tune", "matrix:../tables/rps.csv,rounds=5", "--against", "py:mine:play")
    command += ("--vary", "learning_rate=1e-4..1e-2", "--steps", 2000, "--trials", 2, "--seeds", 4)

    here = run(cluster, *command, "--out", "u-here")
    there = run(cluster, *command, "--out", "u-there", *RAY)

    assert json.dumps(there).replace("u-there", "u-here") == json.dumps(here)


def test_a_reward_search_gives_the_same_result_as_here(cluster, disk):
    pytest.importorskip("pydantic_monty")
    driver = script(
        cluster,
        f"""
        import json, sys
        sys.path.append({str(Path(__file__).parent.parent)!r})
        from llm_rewards import HEAD, in_turn
        from llm_servers import Scripted
        from sparring.workflows.rewards.search import search_rewards

        rewards = [HEAD + "3 * (current.own_action == %d)\\n" % action for action in (0, 1)]
        settings = dict(rounds=1, candidates=2, confirmations=1, matches=100, recorded=20)
        for out, where in (("r-here", dict(workers=1)), ("r-there", dict(ray={ADDRESS!r}))):
            llm = Scripted(in_turn(rewards)).player(concurrency=1)
            result = search_rewards(
                "matrix:../tables/rps.csv,rounds=2", llm, "tree", against="py:mine:play",
                seat=0, steps=4096, out=out, settings=settings, **where,
            )
            print(json.dumps(result).replace(out, "r"))
        """,
    )
    here, there = map(json.loads, finish(driver)[0].splitlines())

    assert here == there and len(here["candidates"]) == 2 and here["confirmation"]["best"]
    runs = [path.parent for path in (disk / "work/r-here").rglob("run.json")]
    assert len(runs) == 5
    for folder in runs:
        twin = Path(str(folder).replace("r-here", "r-there"))
        assert contents(folder) == contents(twin)
        assert (twin / "metrics.jsonl").exists() and not (twin / ".lock").exists()


def test_a_league_trains_as_it_does_here_and_outlasts_a_killed_node(cluster, disk):
    small = ("slots=128", "rollout=8", "table_players=3", "table_matches=10", "final_matches=200")
    sets = [
        part for setting in (*small, "evaluate_against=py:mine:play") for part in ("--set", setting)
    ]
    command = ("league", f"matrix:{disk}/tables/rps.csv,rounds=5", "--bot", "mix:~/mix.toml")
    command += ("--workers", 2, "--steps", 20_000, *sets)
    run(cluster, *command, "--out", "l-here")
    run(cluster, *command, "--out", "l-there", *RAY)
    here, there = (Run(disk / "work" / name) for name in ("l-here", "l-there"))
    assert contents(here.folder)[1] == contents(there.folder)[1]

    logged = len(there.metrics())
    driver = start(cluster, "resume", "l-there", "--steps", 80_000, *RAY, "--json")
    until(lambda: len(there.metrics()) > logged, driver)
    assert len(cluster.nodes[-1].workers()) == 1
    cluster.nodes[-1].kill()
    out, err = finish(driver)

    assert "An actor died" in err and json.loads(out)["steps"] == 80_000
    until(lambda: not busy(cluster))


def test_a_curriculum_trains_as_it_does_here(cluster, disk):
    stages = 'promote_at = 0.1\nstages = ["py:mine:play", {"mix:~/mix.toml" = 1, self = 1}]\n'
    (disk / "work" / "ladder.toml").write_text(stages)
    command = ("train", f"matrix:{disk}/tables/rps.csv,rounds=5", "--steps", 10_000)
    command += ("--against", "curriculum:ladder.toml", "--set", "slots=64", "--set", "rollout=8")
    run(cluster, *command, "--out", "c-here")
    run(cluster, *command, "--out", "c-there", *RAY)
    here, there = (Run(disk / "work" / name) for name in ("c-here", "c-there"))
    assert contents(here.folder)[1] == contents(there.folder)[1] and there.metrics("promotion")
    until(lambda: not busy(cluster))


def test_alphazero_trains_as_it_does_here(cluster, disk):
    command = ("train", "connect-four", "--algo", "alphazero", "--steps", 3000, "--set", "slots=32")
    run(cluster, *command, "--out", "z-here")
    run(cluster, *command, "--out", "z-there", *RAY)
    assert contents(disk / "work" / "z-here")[1] == contents(disk / "work" / "z-there")[1]
    until(lambda: not busy(cluster))


def test_a_microrts_league_takes_its_map_and_replays_to_the_nodes(cluster, disk):
    pytest.importorskip("jpype")
    support.need_program("javac")
    shutil.copy(engine.folder() / "maps/8x8/basesWorkers8x8.xml", disk / "own.xml")
    game = f"microrts:{disk}/own.xml"
    recording = f"{game},record={disk}/wins"
    sparring.evaluate(recording, "bot:light-rush", "bot:passive", matches=2, warn=False)
    small = ("slots=8", "table_players=2", "table_matches=1", "final_matches=2")
    sets = [part for setting in (*small, "evaluate_matches=0") for part in ("--set", setting)]
    command = ("league", f"{game},ticks=60,replays=../wins", "--algo", "vtrace", *sets)
    command += ("--from", "zoo:microrts", "--bot", "bot:coac", "--workers", 2, "--steps", 1500)
    run(cluster, *command, "--out", "m-here")
    run(cluster, *command, "--out", "m-there", *RAY)
    assert contents(disk / "work" / "m-here")[1] == contents(disk / "work" / "m-there")[1] != {}
    until(lambda: not busy(cluster))


CHORES = """
import os
from pathlib import Path
from sparring import InputError
from sparring.support.mirror import locate

def look(names):
    print("looking")
    return [locate(name).exists() for name in names]

def refuse(folder):
    (folder / "gone").unlink()
    (folder / "left").write_text("behind")
    raise InputError(f"Mend {folder}.")

def crash():
    Path("stray").touch()
    os._exit(3)

def count(folder):
    yield "begun"
    if (folder / "a").exists():
        yield [len((folder / name).read_text()) for name in "ab"]
        return
    while True:
        for name in "ab":
            with (folder / name).open("a") as file:
                file.write("x")
"""


def test_a_node_has_only_what_a_job_names_and_each_failure_is_one_value(cluster, disk):
    (disk / "work/chores.py").write_text(CHORES)
    (folder := disk / "failed").mkdir()
    for name in ("kept", "gone"):
        (folder / name).write_text(name)
    names = ["../tables/rps.csv", f"{disk}/far.safetensors", "~/mix.toml"]
    driver = script(
        cluster,
        f"""
        import chores, json, pathlib
        from sparring.parallel.pool import Job, run_jobs
        jobs = [
            Job("chores:look", dict(names={names!r}), reads={names!r}),
            Job("chores:look", dict(names={names!r})),
            Job("chores:refuse", folder=pathlib.Path({str(folder)!r})),
            Job("chores:crash"),
            Job("chores:look", dict(names=[])),
        ]
        print(json.dumps(list(run_jobs(jobs, 1, {ADDRESS!r}, keep_going=True)), default=str))
        """,
    )
    out, err = finish(driver)

    values = [value for _, value in json.loads(out)]
    assert values[:3] == [[True] * 3, [False] * 3, f"Mend {folder}."]
    assert "exited with status 3" in values[3] and values[4:] == [[]]
    assert sorted(path.name for path in folder.iterdir()) == ["kept", "left"]
    assert "looking" in err and f"{disk}/work/stray was written on a node" in err


def test_a_running_and_a_waiting_job_are_cancelled_and_the_others_finish(cluster, disk):
    (disk / "work/waits.py").write_text(
        "import signal, sys, time\n"
        "from sparring.parallel.worker import tell\n"
        "def wait(folder):\n"
        "    signal.signal(signal.SIGTERM, lambda *_: sys.exit((folder / 'saved').touch()))\n"
        "    tell('running')\n"
        "    time.sleep(3600)\n"
    )
    driver = script(
        cluster,
        f"""
        import pathlib, waits
        from sparring.parallel.pool import Job, run_jobs
        jobs = [Job("waits:wait", folder=pathlib.Path(f"w{{n}}")) for n in range(3)]
        running = []

        def cancel_two(index, note):
            running.append(index)
            if len(running) == 2:  # Both cores are taken, so jobs 2 and 3 wait.
                pool.cancel(2), pool.cancel(0)

        pool = run_jobs([*jobs, Job("builtins:dict")], 4, {ADDRESS!r}, grace=60, on_note=cancel_two)
        print(next(pool), sorted(running), *pathlib.Path().glob("w?/saved"))
        pool.close()
        """,
    )
    assert finish(driver)[0] == "(3, {}) [0, 1] w0/saved\n"
    assert (disk / "work/w1/saved").exists() and not (disk / "work/w2").exists()
    until(lambda: not busy(cluster))


def test_a_lost_job_goes_on_from_its_last_folder_and_a_killed_driver_leaves_nothing(cluster, disk):
    (disk / "work/chores.py").write_text(CHORES)
    driver = script(
        cluster,
        f"""
        import chores, pathlib
        from sparring.parallel import cluster
        from sparring.parallel.pool import Job, run_jobs
        cluster.RETURN_SECONDS = 0.2
        jobs = [Job("chores:count", folder=pathlib.Path(name)) for name in ("c0", "c1")]
        for index, value in run_jobs(jobs, 2, {ADDRESS!r}):
            print(value, flush=True)
        """,
    )
    until(lambda: len(list(disk.glob("work/c[01]/b"))) == 2, driver)
    cluster.nodes[-1].kill()
    # The head is busy with the other job, so the lost one needs a node that joins now.
    cluster.add_node()

    assert driver.stdout.readline() == "begun\n"
    first, second = json.loads(driver.stdout.readline())
    assert second > 0 and first - second in (0, 1)
    assert cluster.nodes[0].workers()
    driver.kill()
    until(lambda: not busy(cluster))


def test_a_node_with_other_code_or_none_is_refused_before_anything_is_written(site, disk):
    other, lacking = site.install("other"), site.root / "lacking"
    with (other / "sparring/returns.py").open("a") as file:
        file.write("# A later commit.\n")
    lacking.mkdir()
    (lacking / "sitecustomize.py").write_text("import sys\nsys.modules['sparring'] = None\n")
    for library, message in ((other, "has sparring"), (lacking, "cannot import sparring")):
        node = site.add_node(library=library)
        site.nodes.remove(node)
        try:
            _, err = finish(start(site, "league", "rps", "--out", "refused", *RAY), 2)
        finally:
            node.kill()
        assert message in " ".join(err.split()) and not (disk / "work/refused").exists()


def test_a_wrong_address_is_refused_and_starts_no_cluster(cluster, disk):
    driver = script(
        cluster,
        f"""
        import http.server, os, sys, threading
        import sparring
        from sparring.parallel.pool import capacity

        def attempt(address):
            try:
                print(capacity(address))
            except sparring.InputError as error:
                print(error)

        web = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
        threading.Thread(target=web.serve_forever, daemon=True).start()
        sys.modules["ray"] = None
        attempt({ADDRESS!r})
        del sys.modules["ray"]
        for address in ("", "local", "127.0.0.1", "ray://127.0.0.1:10001", "127.0.0.1:9"):
            attempt(address)
        attempt(f"127.0.0.1:{{web.server_port}}")
        os.environ["RAY_ADDRESS"] = "local"
        attempt("auto")
        print(sys.modules["ray"].is_initialized())
        attempt({ADDRESS!r})
        attempt("127.0.0.1:9")
        """,
    )
    expected = ["ray extra", *["is not the address"] * 3, "client or dashboard"]
    expected += ["(Connection refused)", "(something else does)", "'local' is not", "False"]
    lines = finish(driver)[0].splitlines()

    assert lines.pop(-2).isdecimal()
    for line, phrase in zip(lines, [*expected, "has joined the Ray cluster"], strict=True):
        assert phrase in line
