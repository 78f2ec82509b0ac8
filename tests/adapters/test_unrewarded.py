"""A game with winners and no rewards is refused, unless something else teaches the agent."""

from pathlib import Path

import pytest
from adapters.visitors import NIM
from llm_rewards import HEAD, in_turn

import sparring
from sparring.workflows.rewards.search import search_rewards

pytestmark = pytest.mark.usefixtures("forgetful")
GAME = "py:forgetful.py:Forgetful"
SMALL = {"steps": 20_000, "out": "run"}


@pytest.fixture
def forgetful(tmp_path, monkeypatch, offline_and_keyless):
    monkeypatch.chdir(tmp_path)
    Path("nim.py").write_text(Path(NIM).read_text())
    Path("forgetful.py").write_text(
        """
from nim import Nim, NimTable

class Forgetful(Nim):
    facts = {"stones": "Those left."}

    def __init__(self, lost=False):
        super().__init__()
        self.lost = lost

    def open(self, slots):
        return Table(self, slots)

class Table(NimTable):
    def advance(self):
        super().advance()
        self.returns[:] = 0
        if self.game.lost:
            self.outcomes[self.outcomes.any(axis=1)] = -1, 1

    def facts(self, seat, slots):
        return self.stones[slots, None]
"""
    )


@pytest.mark.parametrize("against", ["random", "self"])
def test_outcomes_without_returns_stop_training(against):
    with pytest.raises(sparring.Failure, match=r"no reward in any match \(lost .* `returns`"):
        sparring.train(GAME, against=against, **SMALL)


def test_an_agent_that_has_yet_to_win_goes_on():
    assert sparring.train(f"{GAME},lost=True", seat=0, **SMALL).steps == 20_000


def test_a_clone_needs_no_reward():
    run = sparring.train(GAME, algo="clone", teacher="py:nim.py:perfect", **SMALL)
    assert run.evaluation.win_rate > 0.7


def test_a_search_writes_the_reward_that_the_game_lacks(scripted):
    reward = HEAD + '{"last": float(current.action + 1 == previous.stones)}\n'
    author = scripted(in_turn([reward])).player()
    settings = {"rounds": 1, "matches": 400, "recorded": 20, "confirmations": 0}
    settings |= {"slots": 32, "rollout": 8, "learning_rate": 0.01}
    result = search_rewards(GAME, author, "sequential", workers=1, settings=settings, **SMALL)
    assert result["candidates"][0]["win_rate"] > result["baseline"]["win_rate"] + 0.1
