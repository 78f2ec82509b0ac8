"""Install the last commit as a new user would, outside the checkout, and do a real job each time.

    python benchmarks/install.py [CHECK...]

The checks are the wheel, a read-only copy of it, a git URL, and each extra alone. pip resolves
every dependency afresh, but for torch, which is held to the tested version. Each check gets a
hard-linked copy of one clean environment. It needs Linux, Node.js and a JDK.
"""

import argparse
import json
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

MAIN = "train evoman:2,start=random"
TINY = "train rps --steps 2000 --out run"
# For each extra: commands that need it, each with a file that it writes or words that it prints.
JOBS = {
    "atropos": {
        "atropos process rps llm:scripted,url={url} --tokenizer {model} --groups 1": "1 useful"
    },
    "llm": {
        f"{TINY} --reward reward.py": "Win rate",
        "eval rps llm:scripted,url={url} --matches 2": "Win rate",
        "eval rps,rounds=1 hf:{model} --matches 2": "Win rate",
    },
    "microrts": {"eval microrts:8x8 zoo:microrts bot:worker-rush --matches 2": "Win rate"},
    "onnx": {"export zoo:leduc --out leduc.onnx": "leduc.onnx"},
    "openenv": {},  # Its command runs until it is stopped.
    "openspiel": {"exploit openspiel:leduc_poker zoo:leduc": "exact"},
    "pandas": {},  # No command needs it.
    "pettingzoo": {"eval pettingzoo:classic/connect_four-v3 random --matches 10": "Win rate"},
    "pokemon": {"eval pokemon:gen9randombattle zoo:pokemon bot:heuristics --matches 4": "Win rate"},
    "ray": {},  # Ray only ever runs inside the tests' harness.
    "sb3": {"eval gym:CartPole-v1 sb3:model.zip --matches 2": "Win rate"},
    "starcraft": {"strategy match.SC2Replay": "SupplyDepot", "games starcraft": "SC2PATH"},
    "tensorboard": {f"{TINY} --tensorboard": "run/**/events.out.*"},
    "tune": {"tune rps --vary epochs=1,2 --trials 2 --steps 1000": "baseline"},
    "video": {"watch evoman:2 random --scale 0.25 --out fight.mp4": "fight.mp4"},
    "wandb": {f"{TINY} --wandb trial": "run/**/*.wandb"},
    "all": {"games": "zoo:leduc", "eval pettingzoo:classic/connect_four-v3 random": "Win rate"},
}
ON_RAY = """
from cluster.harness import ADDRESS, Cluster
with Cluster() as cluster:
    cluster.add_node()
    players = ("random,actions=0", "random,actions=1")
    driver = cluster.python("-m", "sparring", "tournament", "rps", *players, "--ray", ADDRESS)
    shown, errors = driver.communicate()
    assert driver.returncode == 0 and "1 played" in shown, errors
"""
ON_OPENENV = """
import sys, llm_servers
from openenv.core import GenericEnvClient
command = [sys.executable, "-m", "sparring", "openenv", "rps-w,rounds=1", "--seat=1"]
with llm_servers.running(command, "/health") as url, GenericEnvClient(url).sync() as client:
    client.reset(seed=0)
    assert client.step({"text": "winner"}).reward == 1
"""
PROGRAMS = {"openenv": ON_OPENENV, "ray": ON_RAY}


class User:
    """One environment, always at the same path, so that a copy's caches and scripts are valid."""

    def __init__(self, folder):
        self.folder, self.venv, self.clean = folder, folder / "venv", folder / "clean"
        self.python, self.work = self.venv / "bin" / "python", folder / "work"
        own = ("PYTHON", "OPENAI_", "SPARRING_", "NUMBA_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(own)}
        self.environment |= {"SPARRING_CACHE": str(folder / "cache")}
        self.environment |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
        self.work.mkdir()
        self.run("git", "clone", "--quiet", ROOT, clone := folder / "clone")
        self.url = f"git+{clone.as_uri()}"
        self.run(sys.executable, "-m", "venv", self.venv)
        self.run(self.python, "-m", "pip", "wheel", "--no-deps", "-w", folder, clone)
        [self.wheel] = folder.glob("*.whl")
        torch = re.search(r"(?m)^torch==.*", (clone / "requirements" / "torch.txt").read_text())[0]
        self.install(torch, self.wheel)

    def run(self, *words, status=0, env=None):
        done = subprocess.run(
            list(map(str, words)),
            cwd=self.work,
            env=self.environment | (env or {}),
            capture_output=True,
            text=True,
        )
        if done.returncode != status or "Traceback" in done.stderr:
            raise RuntimeError(f"{shlex.join(done.args)}: {done.returncode}\n{done.stderr[-3000:]}")
        return done

    def install(self, *wanted):
        self.run(self.python, "-m", "pip", "install", "--no-compile", *wanted)

    def sparring(self, command, before=(), **options):
        return self.run(*before, self.venv / "bin" / "sparring", *shlex.split(command), **options)

    def start_afresh(self):
        if not self.clean.exists():
            self.venv.rename(self.clean)
        for folder in filter(Path.exists, (self.venv, self.work)):
            for inner, _, _ in os.walk(folder):
                Path(inner).chmod(0o755)
            shutil.rmtree(folder)
        self.work.mkdir()
        self.run("cp", "-al", self.clean, self.venv)

    def main_job(self, **options):
        began = cpu_seconds()
        run = json.loads(self.sparring(f"{MAIN} --json", **options).stdout)
        if (won := run["evaluation"]["win_rate"]) < 0.95:
            raise RuntimeError(f"The main job won only {won:.1%}.")
        return f"won {won:.1%} in {cpu_seconds() - began:.0f} CPU-seconds"


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def from_the_wheel(user):
    first, second = user.main_job(), user.main_job()
    user.sparring("report runs --out report.html")
    return f"{user.wheel.stat().st_size / 1e6:.1f} MB; {first}; again, {second}; wrote a report"


def read_only(user):
    [package] = user.venv.glob("lib/*/site-packages/sparring")
    for cache in list(package.rglob("__pycache__")):
        shutil.rmtree(cache)
    for folder in (package, *filter(Path.is_dir, package.rglob("*"))):
        folder.chmod(0o555)
    # Root ignores file permissions unless it drops this capability.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    first, second = user.main_job(before=unprivileged), user.main_job(before=unprivileged)
    if any(package.rglob("__pycache__")) or not any(user.folder.glob("cache/sparring-compiled/*")):
        raise RuntimeError("The compiled code did not go to the user's cache folder.")
    return f"{first}; again, {second}"


def from_git(user):
    """The command that a missing extra's message gives must work as it stands."""
    user.run(user.python, "-m", "pip", "uninstall", "--yes", "sparring")
    user.install(user.url)
    result = user.main_job()
    [job] = JOBS["openspiel"]
    user.install(*shlex.split(user.sparring(job, status=2).stderr.partition("pip install")[2]))
    user.sparring(job)
    return f"{result}; added an extra as its message said"


def with_extra(user, extra):
    import llm_servers
    from starcraft.archives import BEGUN, unit, write_replay

    write_replay(user.work / "match.SC2Replay", [unit(400, BEGUN, 1, "SupplyDepot", 1)])
    (user.work / "reward.py").write_text("def reward(previous, current):\n    return 0.1\n")
    if extra == "sb3":
        from stable_baselines3 import PPO

        PPO("MlpPolicy", "CartPole-v1").save(user.work / "model.zip")
    with llm_servers.Scripted("rock") as server:
        model = llm_servers.model_folder() if extra in ("atropos", "llm") else None
        jobs = {job.format(url=server.url, model=model): x for job, x in JOBS[extra].items()}
        for job in list(jobs)[: extra != "all"]:
            if "pip install" not in (message := user.sparring(job, status=2).stderr):
                raise RuntimeError(f"Without the extra, {job} says: {message}")
        user.install(f"{user.wheel}[{extra}]")
        for job, sign in jobs.items():
            shown = user.sparring(job, env={"HF_HUB_OFFLINE": "1"}).stdout
            if sign not in shown and not any(user.work.glob(sign)):
                raise RuntimeError(f"{job} gave no {sign}:\n{shown}")
    if extra in PROGRAMS:
        user.run(user.python, "-c", PROGRAMS[extra], env={"PYTHONPATH": str(ROOT / "tests")})
    return "works"


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    checks = {"wheel": from_the_wheel, "read-only": read_only, "git": from_git}
    for extra in project["optional-dependencies"]:
        checks[extra] = lambda user, extra=extra: with_extra(user, extra)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checks", nargs="*", help=f"Some of {', '.join(checks)}; by default all.")
    names, failed = parser.parse_args().checks or checks, []
    if unknown := set(names) - checks.keys():
        parser.error(f"There is no check {min(unknown)}.")
    chosen = {name: check for name, check in checks.items() if name in names}
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder))
        for name, check in chosen.items():
            try:
                if name != "wheel":  # The wheel's compiled code is kept for the other checks.
                    user.start_afresh()
                print(f"{name}: {check(user)}", flush=True)
            except RuntimeError as error:
                failed.append(name)
                print(f"{name}: FAILED: {error}", flush=True)
    print(f"{cpu_seconds():.0f} CPU-seconds in all.")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
