"""Every block of every page is run, in order and in an empty folder, or has a reason not to be."""

import io
import random
import re
import shutil
import socket
import sys
from pathlib import Path

import llm_servers
import pytest
import support
from llm_rewards import HEAD, fenced
from manual.pages import PAGES, Block, blocks
from manual.reader import STEPS, Reader
from support import ROOT

import sparring

INSTALLS = "It installs; benchmarks/install.py does so in clean environments."
NO_GAME = "StarCraft II is not available; tests/starcraft plays a stand-in."
REAL_MODEL = "A real model takes minutes; tests/llm/test_real_models.py plays one."
# By page: a pattern for a command or a Python block, and why it is only parsed.
NOT_RUN = {
    "README.md": {r"^make ": "It is what runs these tests.", r"^source ": INSTALLS},
    "architecture.md": {
        r"^make ": "It is what runs these tests.",
        r"(install|bounds|systems)\.py": INSTALLS,
        "tests/gpu": "It needs a GPU.",
    },
    "install.md": {r"venv": INSTALLS},
    "tutorial.md": {r"venv": INSTALLS},
    "language-models.md": {r" hf:": REAL_MODEL},
    "atropos.md": {
        r"run-api|atropos serve": "It waits for a trainer; tests/llm/test_atropos.py has one.",
        r"example_trainer|atropos-grpo": "It needs a GPU; tests/llm has the trainer's own loss.",
    },
    "openenv.md": {
        r"sparring openenv|openenv_grpo|EnvClient": (
            "It serves until stopped, or needs that server; tests/llm/test_openenv.py runs both."
        ),
    },
    "pokemon.md": {r"accept_challenges": "It waits for a person; tests/pokemon has a server."},
    "rts.md": {r"SC2PATH|^sparring \w+ starcraft:": NO_GAME},
    "studies.md": {r"^ray |--ray": "It needs a cluster; tests/cluster runs one without a network."},
}
EVERYWHERE = {r"^pip install ": INSTALLS}
PROGRAMS = {"pokemon:": "node", "microrts:": "javac"}


def bring_replays():
    from starcraft.archives import BEGUN, unit, write_replay

    Path("ladder").mkdir()
    write_replay(Path("ladder", "match.SC2Replay"), [unit(400, BEGUN, 1, "SupplyDepot", 1)])
    # The page's own recordings are cut to too few ticks for a win from each seat on each map.
    for name in (
        "basesWorkers8x8A",
        "FourBasesWorkers8x8",
        "NoWhereToRun9x8",
        "basesWorkers16x16A",
    ):
        game = f"microrts:{name},record=replays"
        sparring.evaluate(game, "bot:ranged-rush", "bot:passive", matches=2, warn=False)


BROUGHT = {"rts.md": bring_replays}  # What a page expects its reader to have already.


def answer(request, number):
    """Stand in for a language model: play a legal move, or write a reward."""
    if "Legal moves:" in request["messages"][0]["content"]:
        return random.Random(number).choice(llm_servers.offered(request))
    return fenced(HEAD + "current.team_hp - previous.team_hp + 0.01\n")


@pytest.fixture
def reader(tmp_path, monkeypatch, undrawn):
    """Return a reader in an empty clone, who can connect to nothing but a scripted endpoint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "stdin", io.StringIO("0\n" * 1000))  # What a human types.
    for name in ("benchmarks", "examples"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("WANDB_MODE", "WANDB_ERROR_REPORTING"):
        monkeypatch.setenv(name, llm_servers.QUIET[name])
    with llm_servers.Scripted(answer) as server:
        connect = socket.socket.connect

        def guarded(self, address):
            own = isinstance(address, str) or address == server.server_address
            assert own, f"A page connects to {address}."
            return connect(self, address)

        monkeypatch.setattr(socket.socket, "connect", guarded)
        stand_ins = {
            r"http://127\.0\.0\.1:\d+/v1": server.url,
            r"^MODEL$": lambda _: llm_servers.model_folder(),
            r"(?m)^steps = .*": f"steps = {STEPS}",
            r"(?m)^seeds = .*": "seeds = 1",
            r"microrts:[\w$+]+": r"\g<0>,ticks=40",
            r"pokemon:gen\w+": r"\g<0>,turns=8",
        }
        reader = Reader(monkeypatch, stand_ins)
        for path in Path("examples").glob("*.toml"):
            path.write_text(reader.localised(path.read_text()))
        yield reader


def follow(reader, page, reasons):
    """Do a page's steps, and return the patterns among `reasons` that spared one."""
    used = set()
    for block in page:
        for text, step in reader.steps(block):
            if spared := {pattern for pattern in reasons if re.search(pattern, text)}:
                used |= spared
                continue
            for word, program in PROGRAMS.items():
                if word in text:
                    support.need_program(program)
            try:
                step()
            except Exception as error:
                error.add_note(f"In the block at line {block.line}: {text}")
                raise
    return used


@pytest.mark.parametrize("name", PAGES)
def test_a_page_can_be_followed(name, reader):
    reasons = NOT_RUN.get(name, {})
    if name in BROUGHT:
        BROUGHT[name]()
    used = follow(reader, blocks(PAGES[name]), reasons | EVERYWHERE)
    assert reasons.keys() - used == set(), "These reasons have outlived their blocks."


@pytest.mark.parametrize(
    ("language", "text", "reason"),
    [
        ("sh", "sparring eval rps runs/absent", "no run folder"),
        ("sh", "sparring eval spared random --machtes 3", "No such option"),
        ("sh", "rm -r runs", "Give the reason"),
        ("python", "sparring.evaluate('rps', 'random', games=3)", "unexpected keyword"),
        ("python", "spared(", "never closed"),
        ("bash", "sparring games", "mark the block"),
    ],
)
def test_a_wrong_block_is_noticed(language, text, reason, reader):
    with pytest.raises(Exception, match=reason):
        follow(reader, [Block(language, text, 1)], {"spared": ""})


def test_the_example_study_runs_as_its_heading_says(reader):
    [command] = re.findall(r"sparring study .*", Path("examples/evoman_study.toml").read_text())
    follow(reader, [Block("sh", command, 1)], {})
    assert len(list(Path("runs/evoman").glob("runs/*/seed-0/result.json"))) == 16
