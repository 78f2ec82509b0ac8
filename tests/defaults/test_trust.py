"""Somebody else's folder runs nothing and learns nothing."""

import json
import os
from pathlib import Path

import pytest
from defaults.common import ROCK, SEARCH, SETTINGS, TINY, contents, load, write
from llm_rewards import HEAD, fenced
from study.test_live import in_wandb
from support import cli, cli_json

import sparring
from sparring import InputError
from sparring.parallel import transfer
from sparring.parallel.job import Job
from sparring.support.privacy import SECRETS
from sparring.workflows.rewards.search import resume_search, search_rewards

THEIRS = """
import pathlib, torch
pathlib.Path("ran").touch()
class Net(torch.nn.Module):
    def __init__(self, space, architecture):
        super().__init__()
        self.layer = torch.nn.Linear(space.size, space.choices + 1)
    def forward(self, x):
        return self.layer(x)[:, :-1], self.layer(x)[:, -1]
"""
BOT = """
import pathlib
pathlib.Path("ran").touch()
def play(observation, password="hunter2222"):
    if password != "hunter2222":
        raise ValueError(f"wrong password {password}")
    return 0
"""
SECRET = "py:bot.py:play,password=hunter2222"


@pytest.fixture
def hand_over(monkeypatch, tmp_path):
    """Return what makes the rest of a test another user's, who has run nothing yet."""

    def become_another():
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".another"))
        Path("ran").unlink(missing_ok=True)

    write({"bot.py": BOT, "net.py": THEIRS})
    return become_another


@pytest.mark.parametrize("command", ["resume", "audit"])
@pytest.mark.parametrize("against", ["py:bot.py:play", "mix:mix.toml"])
def test_a_stored_player_runs_for_its_maker_or_once_it_is_trusted(hand_over, command, against):
    write({"mix.toml": '[players]\n"py:bot:play" = 1'})
    sparring.train("rps", against=against, steps=64, out="run", **TINY)
    cli(command, "run")
    hand_over()

    refusal = cli(command, "run", status=2).stderr
    assert "bot.py" in refusal and "--trust" in refusal and not Path("ran").exists()
    cli(command, "run", "--trust")
    getattr(sparring, command)("run")


def test_a_name_given_to_an_audit_is_the_auditors_own_code(hand_over, monkeypatch):
    run = Path(sparring.train("rps", against="py:bot.py:play", steps=64, **TINY)).absolute()
    hand_over()
    write({"mine/bot.py": "def play(observation): return 0"})
    monkeypatch.chdir("mine")
    assert sparring.audit(run, opponent="py:bot.py:play", matches=4).passed
    assert not list(Path.cwd().parent.rglob("ran"))


def test_trust_ends_when_other_code_takes_the_place(hand_over):
    sparring.train("rps", against="py:bot.py:play", steps=64, out="run", **TINY)
    hand_over()
    cli("resume", "run", "--trust")
    write({"bot.py": BOT + "# Other."})
    assert "--trust" in cli("audit", "run", status=2).stderr


def test_an_agents_network_is_imported_only_when_trusted(hand_over):
    sparring.train("evoman:2", network="py:net.py:Net", steps=64, out="run", **TINY)
    assert sparring.evaluate("evoman:2", "run", matches=2, workers=2).measured
    hand_over()
    write({"mix.toml": '[players]\n"run" = 1'})

    for call in (
        lambda: sparring.load("run"),
        lambda: sparring.evaluate("evoman:2", "mix:mix.toml"),
        lambda: sparring.rollout("evoman:2", "run"),
        lambda: sparring.train("evoman:2", start_from="run"),
        lambda: sparring.audit("run"),
        lambda: sparring.resume("run"),
    ):
        with pytest.raises(InputError, match=r"net\.py.*--trust"):
            call()
    cli("report", "run")
    assert "--trust" in Path("report.html").read_text() and not Path("ran").exists()
    cli("eval", "evoman:2", "run", "--matches", 2, "--trust")
    assert sparring.load("run").step == 64


@pytest.mark.parametrize(
    "edit",
    [
        {"game": "py:bot:play"},
        {"game": "gym:bot:Any-v0"},
        {"bots": ["py:bot.py:play"]},
        {"settings": {"evaluate_against": "py:bot.py:play"}},
        {"settings": {"evaluate_on": "py:bot.py:play"}},
        {"settings": {"network": "py:bot.py:play"}},
        {"algo": "clone", "teacher": "py:bot.py:play"},
    ],
)
def test_no_field_of_a_run_smuggles_code_in(hand_over, edit):
    sparring.train("rps", steps=64, out="run", **TINY)
    plan = load("run/run.json")
    settings = plan["settings"] | edit.get("settings", {})
    write({"run/run.json": json.dumps(plan | edit | {"settings": settings})})
    with pytest.raises(InputError, match="--trust"):
        sparring.resume("run", steps=128)
    assert not Path("ran").exists()


def test_a_studys_folder_adds_no_code_to_the_users_file(hand_over):
    write({"s.toml": f'game = "rps"\nsteps = 64\n{SETTINGS}'})
    cell = Path(sparring.study("s.toml").runs[0]).with_name("cell.json")
    write({cell: cell.read_text().replace('"mlp"', '"py:net.py:Net"')})
    write({"s.toml": f'game = "rps"\nsteps = 64\nseeds = 2\n{SETTINGS}'})
    assert sparring.study("s.toml").trained == 1 and not Path("ran").exists()


def test_a_tournaments_mixture_and_a_search_are_stored_work(hand_over, scripted):
    sparring.tournament("rps", ["py:bot.py:play", ROCK], matches=2, out="t")
    author = scripted(fenced(HEAD + "0.1 * current.round\n"))
    search_rewards("rps", author.player(), steps=64, out="s", settings=SEARCH)
    cli("eval", "rps", "mix:t/nash.toml", "--matches", 2)
    hand_over()

    with pytest.raises(InputError, match=r"bot\.py"):
        sparring.evaluate("rps", "mix:t/nash.toml")
    with pytest.raises(InputError, match=author.url):
        resume_search("s")
    assert resume_search("s", trust=True)["finished"]


def test_a_stored_host_gets_no_token(hand_over, scripted, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "the-makers-token")
    against = (server := scripted("rock")).player(key_env="MY_TOKEN")
    sparring.train("rps,rounds=1", against=against, steps=8, out="run", **TINY)
    hand_over()
    monkeypatch.setenv("MY_TOKEN", "the-auditors-token")
    with pytest.raises(InputError, match=f"MY_TOKEN to {server.url}"):
        sparring.audit("run")
    assert server.keys == {"Bearer the-makers-token"}


def test_the_usual_key_goes_to_the_usual_host_alone(scripted, monkeypatch):
    usual, other, named = scripted("rock"), scripted("rock"), scripted("rock")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    sparring.evaluate("rps,rounds=1", other.player(), matches=1)
    monkeypatch.setenv("OPENAI_BASE_URL", usual.url)
    for player in ("llm:m", usual.player(), other.player(), named.player(key_env="OPENAI_API_KEY")):
        sparring.evaluate("rps,rounds=1", player, matches=1)
    assert usual.keys == named.keys == {"Bearer sk-very-secret"} and other.keys == {"Bearer none"}


def test_a_secret_option_works_and_is_nowhere(hand_over, monkeypatch):
    write({"in/s.toml": f'game = "rps"\nagainst = ["{SECRET}", "random"]\nsteps = 64\n{SETTINGS}'})
    write({"in/bot.py": BOT})
    sets = [word for pair in TINY.items() for word in ("--set", "{}={}".format(*pair))]
    commands = [
        (
            "train",
            "rps",
            "--against",
            SECRET,
            "--steps",
            64,
            "--workers",
            2,
            *sets,
            "--out",
            "out/run",
        ),
        ("league", "rps", "--bot", SECRET, "--steps", 256, *sets, "--out", "out/league"),
        ("tournament", "rps", SECRET, ROCK, "--workers", 2, "--out", "out/tournament"),
        ("study", "in/s.toml", "--out", "out/study"),
        ("watch", "rps", SECRET, "--out", "out/match.json"),
        ("report", "out", "--out", "out/report.html"),
    ]
    said = [cli(*words) for words in commands]
    said += [
        cli("eval", "rps", f"{SECRET}3", status=1),
        cli("eval", "rps", f"{SECRET},x", status=2),
    ]
    assert not any("hunter2222" in done.stdout + done.stderr for done in said)
    assert [path for path, data in contents("out").items() if b"hunter2222" in data] == []

    assert "SPARRING_PASSWORD" in cli("resume", "out/run", status=2).stderr
    monkeypatch.setenv("SPARRING_PASSWORD", "hunter2222")
    assert cli_json("resume", "out/run", "--steps", 128)["evaluation"]["errors"] == 0


def test_a_report_hides_the_secret_in_a_run_that_holds_one(hand_over):
    sparring.train("rps", against=SECRET, steps=64, out="run", **TINY)
    for name in ("run/run.json", "run/metrics.jsonl"):
        write({name: Path(name).read_text().replace("***", "open sesame")})
    made = sparring.report("run", out="out/report.html")
    assert b"sesame" not in b"".join(contents("out").values()) + str(made.as_json()).encode()


def test_agents_reports_and_live_metrics_hold_no_home_path(hand_over, tmp_path, monkeypatch):
    pytest.importorskip("wandb")
    monkeypatch.setenv("HOME", home := str(tmp_path))
    write({"table.csv": "1,-1\n-1,1", "reward.py": HEAD + "0.1 * current.round\n"})
    sparring.train(
        f"matrix:{home}/table.csv",
        against=f"py:{home}/bot.py:play,password=hunter2222",
        network=f"py:{home}/net.py:Net",
        reward=f"{home}/reward.py",
        steps=64,
        out=f"{home}/run",
        wandb="project",
        **TINY,
    )
    sparring.report(f"{home}/run", out="out/report.html")

    shared = [*contents("run/agents").values(), *contents("out").values()]
    shared += [record.SerializeToString() for record in in_wandb("run")]
    assert [data[:300] for data in shared if os.fsencode(home) in data or b"hunter" in data] == []
    assert sparring.evaluate("matrix:table.csv", "run", matches=2).measured
    assert sparring.audit("run", matches=4).passed


def test_a_cluster_gets_the_code_and_the_secrets_that_its_job_needs():
    lazy = "def play(observation, token):\n    import helper\n    return 0"
    write({"player.py": lazy, "helper.py": "", "local_settings.py": "def play(o, token): return 0"})
    for module in ("player", "local_settings"):
        sparring.evaluate("rps", f"py:{module}:play,token={module}-token", matches=1)
    assert "local_settings-token" in SECRETS.values()

    names = ("rps", "py:player:play,token=***")
    job = Job("sparring.evaluation.crossplay:play_pair", {"given": names}, names)
    assert {Path(path).name for path in transfer.pack(job).files} == {"player.py", "helper.py"}
    assert b"player-token" in job.pickled() and b"local_settings" not in job.pickled()
