"""Nothing stale is reused or pooled."""

import json
import shutil
from pathlib import Path

import pytest
from defaults.common import PAPER, ROCK, SCISSORS, SEARCH, SETTINGS, TINY, contents, load, write
from llm_rewards import HEAD, fenced
from support import cli, cli_json

import sparring
from sparring import InputError
from sparring.games.matrix import MatrixGame
from sparring.workflows.rewards.search import resume_search, search_rewards

pytestmark = pytest.mark.usefixtures("undrawn")

BOT = "py:bot:play"
# Each takes its move from `move.py` or `move.txt`.
BOTS = {
    "import": "import move\ndef play(observation):\n    return move.MOVE",
    "from": "from move import MOVE\ndef play(observation):\n    return MOVE",
    "late import": "def play(observation):\n    from move import MOVE\n    return MOVE",
    "by a string": "m = __import__('mo' + 've')\nplay = lambda o: m.MOVE",
    "read": "MOVE = int(open('move.txt').read())\ndef play(observation):\n    return MOVE",
    "read when made": "def play():\n    m = int(open('move.txt').read())\n    return lambda o: m",
    "read in play": "def play(observation):\n    return int(open('move.txt').read())",
}


def set_move(move):
    write({"move.py": f"MOVE = {move}", "move.txt": str(move)})


@pytest.fixture(autouse=True)
def bot(alone):
    write({"bot.py": BOTS["import"]})
    set_move(2)


@pytest.mark.parametrize("name", [BOT, "py:bot.py:play", "mix:mix.toml"])
@pytest.mark.parametrize("source", BOTS.values(), ids=BOTS)
def test_a_tournament_plays_again_after_an_edit_in_one_process(source, name):
    write({"bot.py": source, "mix.toml": f'[players]\n"{BOT}" = 1'})

    def play():
        return sparring.tournament("rps", [name, ROCK, "random"], matches=4, out="t")

    assert play().scores[0, 1] == 0 and play().played == 0
    set_move(1)
    assert ((table := play()).scores[0, 1], table.played) == (1, 2)
    assert sparring.evaluate("rps", name, ROCK, matches=4).win_rate == 1


@pytest.mark.parametrize("source", ["import", "read in play"])
def test_the_command_sees_an_edit_within_the_same_second(source):
    write({"bot.py": BOTS[source]})
    words = ("tournament", "rps", BOT, ROCK, "--matches", 4, "--workers", 2)
    assert cli_json(*words)["scores"][0][1] == 0
    set_move(1)
    assert cli_json(*words)["scores"][0][1] == 1


def test_a_module_of_the_same_name_in_another_folder_is_another(monkeypatch):
    assert sparring.evaluate("rps", BOT, ROCK, matches=2).win_rate == 0
    write({"other/bot.py": BOTS["import"], "other/move.py": "MOVE = 1"})
    monkeypatch.chdir("other")
    assert sparring.evaluate("rps", BOT, ROCK, matches=2).win_rate == 1


def test_another_endpoint_is_another_player(scripted, monkeypatch):
    scores = []
    for move in ("scissors", "paper"):
        monkeypatch.setenv("OPENAI_BASE_URL", scripted(move).url)
        scores += [sparring.tournament("rps,rounds=1", ["llm:m", ROCK], matches=2, out="t").scores]
    assert [table[0, 1] for table in scores] == [0, 1]


@pytest.mark.parametrize(
    ("game", "against", "edit", "named"),
    [
        ("rps", BOT, {"move.py": "MOVE = 1"}, "move.py"),
        ("rps", "mix:mix.toml", {"mix.toml": f'[players]\n"{PAPER}" = 1'}, "random,actions"),
        ("matrix:table.csv", "random", {"table.csv": "2,-1\n-1,1"}, "table.csv"),
    ],
)
def test_a_run_does_not_resume_after_a_change_unless_told(game, against, edit, named):
    write({"table.csv": "1,-1\n-1,1", "mix.toml": f'[players]\n"{ROCK}" = 1'})
    sparring.train(game, against=against, steps=64, out="run", **TINY)
    sparring.resume("run", steps=128)
    write(edit)
    before = contents("run")

    with pytest.raises(InputError, match=rf"{named}.*--allow-changes"):
        sparring.resume("run", steps=192)
    assert contents("run") == before
    cli("resume", "run", "--steps", 192, "--allow-changes")
    [change] = load("run/run.json")["changes"]
    assert change["step"] == 128 and named in change["changed"][0]
    assert sparring.resume("run", steps=256).steps == 256
    assert any(named in line for line in sparring.report("run").warnings)


def test_an_edit_to_a_registered_environment_is_seen():
    register = "import gymnasium\ngymnasium.register('Mine-v0', 'mine_env:Env')"
    env = "from gymnasium.envs.classic_control import CartPoleEnv as Env"
    write({"mine.py": register, "mine_env.py": env})
    cli("train", "gym:mine:Mine-v0", "--steps", 64, "--out", "run")
    write({"mine_env.py": f"{env}\nEnv.gravity = 1"})
    assert "mine_env.py" in cli("resume", "run", status=2).stderr


def test_a_moved_project_resumes(tmp_path, monkeypatch):
    write({"a/bot.py": BOTS["import"], "a/move.py": "MOVE = 0"})
    monkeypatch.chdir("a")
    sparring.train("rps", against=BOT, steps=64, out="run", **TINY)
    monkeypatch.chdir(tmp_path)
    shutil.move("a", "b")
    assert cli_json("resume", "run", "--steps", 128, cwd="b")["steps"] == 128


def test_an_edit_does_not_reach_a_run_that_is_under_way():
    def edit(row, done):
        set_move(0)

    run = sparring.train("rps", against=BOT, steps=128, on_progress=edit, actions="0", **TINY)
    assert run.evaluation.win_rate == 1


def test_a_study_names_what_changed_and_trains_nothing_unless_told():
    write({"s.toml": f'game = "rps"\nagainst = "{BOT}"\nsteps = 64\n{SETTINGS}actions = "0"'})
    assert sparring.study("s.toml").runs[0].evaluation["win_rate"] == 1
    set_move(1)
    before = contents("runs")
    assert "move.py" in cli("study", "s.toml", status=2).stderr and contents("runs") == before

    [again] = sparring.study("s.toml", fresh=True).runs
    assert again.evaluation["win_rate"] == 0
    assert "move.py" in str(load(Path(again, "run.json"))["changes"])
    set_move(2)
    assert (back := sparring.study("s.toml")).trained == 0
    assert back.runs[0].evaluation["win_rate"] == 1

    write({"move.py": "MOVE = 2  # Scissors."})
    [kept] = sparring.study("s.toml", allow_changes=True).runs
    assert kept.run == back.runs[0].run and load(Path(kept, "run.json"))["changes"]
    assert sparring.study("s.toml").trained == 0


def test_a_changed_default_leaves_a_study_its_cell(monkeypatch):
    write({"s.toml": f'game = "rps"\nsteps = 64\n{SETTINGS}'})
    [first] = sparring.study("s.toml").runs
    usual = MatrixGame.defaults
    monkeypatch.setattr(MatrixGame, "defaults", lambda *given: usual(*given) | {"discount": 0.5})
    write({"s.toml": f'game = "rps"\nsteps = 64\nseeds = 2\n{SETTINGS}'})

    grown = sparring.study("s.toml")
    assert (grown.trained, grown.runs[0].run) == (1, first.run)
    assert load(Path(grown.runs[1], "run.json"))["settings"]["discount"] == 0.9


def test_a_search_does_not_go_on_against_another_opponent(scripted):
    author = scripted(fenced(HEAD + "0.1 * current.round\n")).player()

    def search(**more):
        return search_rewards("rps", author, against=BOT, steps=64, out="s", settings=SEARCH | more)

    search()
    set_move(1)
    for again in (lambda: search(rounds=2), lambda: resume_search("s")):
        with pytest.raises(InputError, match=r"move\.py"):
            again()
    assert "move.py" in str(resume_search("s", allow_changes=True)["changes"])


class Fixed(sparring.RowPlayer):
    def __init__(self, move):
        self.move = move

    def choose(self, turn, row):
        return self.move


@pytest.mark.parametrize("role", ["name", "object", "training only"])
def test_a_report_pools_only_runs_against_the_same_opponent(role):
    for seed, move in enumerate((2, 2, 1)):
        set_move(move)
        judge = {"evaluate_against": SCISSORS} if role == "training only" else {}
        against = Fixed(move) if role == "object" else BOT
        sparring.train("rps", against=against, steps=64, seed=seed, out=f"r/{seed}", **TINY | judge)
    scores = [row for row in sparring.report("r").scores if row["metric"] == "win_rate"]
    assert sorted(row["seeds"] for row in scores if "all 2" not in row["game"]) == [1, 2]


def test_a_run_without_an_identity_resumes_and_gets_one():
    sparring.train("rps", against=BOT, steps=64, out="run", **TINY)
    plan = load("run/run.json")
    identity = plan.pop("identity")
    write({"run/run.json": json.dumps(plan)})
    sparring.resume("run", steps=128)
    assert load("run/run.json")["identity"] == identity


def test_a_cell_from_before_a_setting_existed_goes_on_without_it(monkeypatch):
    study = {"game": "rps", "steps": 200, "settings": {"slots": 4, "final_matches": 2}}
    [first] = sparring.study(study, out="study", workers=1).runs
    for path in (Path(first, "run.json"), Path(first).with_name("cell.json")):
        document = json.loads(path.read_text())
        del document["settings"]["barrier"]
        path.write_text(json.dumps(document))
    usual = MatrixGame.defaults
    monkeypatch.setattr(MatrixGame, "defaults", lambda *given: usual(*given) | {"barrier": 0.5})
    second = sparring.study(study | {"seeds": 2}, out="study", workers=1).runs[1]
    assert Path(second).parent == Path(first).parent
    assert json.loads(Path(second, "run.json").read_text())["settings"]["barrier"] == 0
