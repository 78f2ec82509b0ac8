"""The scorer network, training, the shipped agent and replays."""

import html.parser

import numpy as np
import pytest

import sparring
from sparring.games.pokemon.game import SPACE
from sparring.games.pokemon.replay_page import replay_page
from sparring.networks import Architecture, make_network
from sparring.registry import make_game
from sparring.workflows.watch import watch

GAME = "pokemon:gen9randombattle"


def test_the_scorer_values_an_option_wherever_it_stands():
    network = make_network(SPACE, Architecture(network="scorer", hidden=(16, 16)))
    seen = np.random.default_rng(0).random((1, SPACE.size), np.float32)
    swapped = seen.copy()
    ends = np.cumsum([np.prod(shape) for _, shape in SPACE.blocks])
    moves, team = swapped[0, ends[1] : ends[2]], swapped[0, ends[2] : ends[3]]
    moves.reshape(8, -1)[[0, 2]] = moves.reshape(8, -1)[[2, 0]]
    team.reshape(6, -1)[[1, 5]] = team.reshape(6, -1)[[5, 1]]

    first, second = network.infer(np.vstack([seen, swapped]), np.zeros((2, 0), np.float32))[0]

    order = [2, 1, 0, 3, 4, 5, 6, 7, 8, 13, 10, 11, 12, 9, 14]
    np.testing.assert_allclose(second[:15], first[order], atol=1e-7)
    assert np.abs(second - first).max() > 1e-4


def test_the_scorer_refuses_other_games():
    with pytest.raises(sparring.InputError, match="Choose network=mlp"):
        make_network(make_game("rps").space(0), Architecture(network="scorer"))


def test_a_clone_learns_its_teacher_and_rl_carries_on(simulator, tmp_path):
    pytest.importorskip("poke_env")
    quick = {"slots": 16, "evaluate_matches": 0, "evaluate_every": 10**6, "final_matches": 16}
    lessons = {"algo": "clone", "teacher": "bot:heuristics", "steps": 1500, "minibatch": 64}
    clone = sparring.train(GAME, out=tmp_path / "clone", **lessons, **quick)
    assert clone.evaluation.wins >= 14

    for algo in ("ppo", "dqn"):
        more = {"algo": algo, "start_from": tmp_path / "clone", "steps": 256}
        run = sparring.train("pokemon:gen8ubers", out=tmp_path / algo, **more, **quick)
        assert run.steps == 256 and run.evaluation.errors == 0


def test_the_shipped_agent_beats_the_heuristics(simulator):
    pytest.importorskip("poke_env")
    assert sparring.evaluate(GAME, "zoo:pokemon", "bot:heuristics", matches=60).win_rate >= 0.8


class Page(html.parser.HTMLParser):
    """The page's elements, and the log as Showdown's viewer reads it."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.log, self.in_log = [], "", False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.in_log = ("class", "battle-log-data") in attributes

    def handle_endtag(self, tag):
        self.in_log = False

    def handle_data(self, data):
        self.log += data.replace("\\/", "/").lstrip() * self.in_log


def test_watch_writes_the_log_and_a_replay_page(simulator, tmp_path):
    for name in ("battle.log", "battle.html"):
        watch(GAME, "random", out=tmp_path / name)
    log = (tmp_path / "battle.log").read_text(encoding="utf-8")
    assert log.startswith("|gametype|singles") and "|win|Player" in log and "|request|" not in log
    assert Page((tmp_path / "battle.html").read_text(encoding="utf-8")).log == log


def test_names_stay_text_in_a_replay_page():
    name = "</script><img src=x>"
    page = Page(replay_page(f"|switch|p1a: {name}|Mew|100/100\n", name))
    assert page.tags == Page(replay_page("|start\n", "plain")).tags
    assert name in page.log
