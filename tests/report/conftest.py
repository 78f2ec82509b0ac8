"""Real folders of every kind, made once. A test that changes one takes a copy."""

import contextlib
import json
import shutil

import pytest
from llm_rewards import EVOMAN, EVOMAN_GAME, fenced
from llm_servers import Scripted
from reports import FORMULA, MARKUP, MATHS

import sparring
from sparring.workflows.rewards.search import search_rewards

STUDY = f"""# {MARKUP}
game = ["evoman:1", "evoman:2"]
algo = ["ppo", "a2c"]
seeds = 2
steps = 20_000
[options]
start = "random"
[settings]
slots = 32
evaluate_every = 10_000
evaluate_matches = 10
final_matches = 20
video_every = 10_000
"""


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("made")


@pytest.fixture(scope="session")
def run(home):
    """Its game's figures are named by its actions, and those are markup, maths and a formula."""
    (table := home / "table.csv").write_text(f",{FORMULA},{MATHS}\n<u>up,1,-1\ndown,0,2\n")
    short = {"steps": 8_000, "slots": 16, "evaluate_matches": 20, "final_matches": 40}
    sparring.train(f"matrix:{table},rounds=3", seat=0, out=home / "run", **short)
    return home / "run"


@pytest.fixture(scope="session")
def study(home):
    (home / "study.toml").write_text(STUDY)
    sparring.study(home / "study.toml", out=home / "study", workers=1)
    return home / "study"


@pytest.fixture(scope="session")
def league(home):
    small = {"slots": 16, "table_players": 5, "table_matches": 10, "evaluate_matches": 10}
    sparring.league("rps,rounds=2", steps=8_000, out=home / "league", **small)
    return home / "league"


@pytest.fixture(scope="session")
def tournament(home):
    """Rock, paper and scissors, each in a file with an awkward name."""
    names = [f"mix:{name}.toml" for name in ("<img src=x onerror=alert>", "$^$", "_rock")]
    with contextlib.chdir(home):
        for action, name in enumerate(names):
            (home / name[4:]).write_text(
                f'[[players]]\nname = "random,actions={action}"\nweight = 1'
            )
        sparring.tournament("rps", names, matches=40, out="tournament")
    return home / "tournament"


@pytest.fixture(scope="session")
def search(home):
    replies = [
        f"{MARKUP}\x1b[2J\n" + fenced(f"# {MARKUP}\n{EVOMAN['good']}"),
        fenced(f"def reward(previous, current):\n    raise ValueError({MARKUP!r})\n"),
        fenced(EVOMAN["useless"]),
        FORMULA,
    ]
    counts = {"rounds": 2, "candidates": 2, "confirmations": 2, "repairs": 0}
    counts |= {"matches": 20, "recorded": 4, "slots": 16}
    with Scripted(lambda request, number: replies[number]) as server:
        options = {"out": home / "search", "steps": 2_000, "workers": 1, "settings": counts}
        search_rewards(EVOMAN_GAME, server.player(concurrency=1), "tree", **options)
    return home / "search"


@pytest.fixture
def forge(run, tmp_path):
    """Return a function that copies the run, with a chosen seed, plan and last win rate."""

    def copy(name, seed, rate, game="rps", **changes):
        folder = tmp_path / "runs" / f"{name}-{seed}"
        shutil.copytree(run, folder, ignore=shutil.ignore_patterns("*.safetensors"))
        plan = json.loads((folder / "run.json").read_text())
        for key, value in (changes | {"seed": seed, "game": game}).items():
            (plan if key in plan else plan["settings"])[key] = value
        rows = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
        for row in rows:
            row |= {"game": game} if row["kind"] == "evaluation" else {}
        rows[-1] |= {"matches": 100, "wins": round(100 * rate), "mean_return": 10 * rate}
        (folder / "run.json").write_text(json.dumps(plan))
        (folder / "metrics.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        return folder

    return copy
