"""The user's own features and rewards, on poke-env's battles."""

import asyncio
import contextlib
import runpy
import shutil

import numpy as np
import pytest
import support
from poke_env import AccountConfiguration
from poke_env.player import RandomPlayer
from poke_env.teambuilder import ConstantTeambuilder
from showdown_server import showdown_server

import sparring
from sparring.games.pokemon.showdown.formats import find_format, shipped_team
from sparring.storage.run import Run
from sparring.workflows.watch import watch, watch_replay

SOURCE = """
import numpy as np
from poke_env.environment import SinglesEnv

def embed(battle):
    own, foe = battle.active_pokemon, battle.opponent_active_pokemon
    moves = len(battle.available_moves)
    return [battle.turn, own.current_hp_fraction, foe.current_hp_fraction, moves]

class Mine(SinglesEnv):
    WORTH = 30

    def embed_battle(self, battle):
        return np.array(embed(battle)) / self.WORTH

    def calc_reward(self, battle):
        return self.reward_computing_helper(battle, victory_value=self.WORTH)

def noisy(battle):
    return [battle.turn, np.random.default_rng().random()]

def by_level(battle):
    return [{100: 1}[battle.active_pokemon.level]]

def grows(battle):
    return [0] * (1 + (battle.turn > 2))

def nan(battle):
    return [0, np.nan if battle.turn > 2 else 0]

def raises(battle):
    return [1 // (battle.turn <= 2)]

def nothing(battle):
    pass
"""
GAME = "pokemon:gen9ou,features=py:mine.py:embed"
SMALL = {"slots": 4, "rollout": 16, "steps": 128, "evaluate_matches": 0, "final_matches": 0}


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)


def test_the_function_sees_the_battle_as_it_stands():
    own = sparring.rollout(GAME, "random", "bot:max-damage", seed=1).decisions[0]
    preview, *rest = own.observations
    assert not preview.any() and rest[0].tolist() == [1, 1, 1, 4]
    assert own.observations[1:, 3].tolist() == own.legal[1:, :4].sum(axis=1).tolist()
    assert np.diff(own.observations[:, 0]).max() == 1 and own.observations[:, 1].min() == 0


def test_an_agent_trains_on_workers_resumes_and_meets_others_without_naming_its_features():
    sparring.train(GAME, against="bot:heuristics", algo="dqn", out="run", workers=2, **SMALL)
    assert sparring.resume("run", steps=192).steps == 192
    for game in (GAME, "pokemon:gen9ou"):
        results = [sparring.evaluate(game, "run", "zoo:pokemon", matches=2, warn=False)]
        assert results[0].errors == 0 and results[0].stats["turns"] > 3
    watch("pokemon:gen9ou", "run", "bot:max-damage", out="match.json")
    shutil.move("mine.py", "gone.py")
    assert watch_replay("match.json").match.error is None


def test_an_edit_stops_a_resume_and_somebody_elses_agent_runs_no_code(tmp_path, monkeypatch):
    sparring.train(GAME, out="run", **SMALL)
    (tmp_path / "mine.py").write_text(f"{SOURCE}\nopen('ran', 'w')")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "somebody else"))
    with pytest.raises(sparring.InputError, match="--trust"):
        sparring.evaluate("pokemon:gen9ou", "run", matches=1)
    with pytest.raises(sparring.InputError, match="--trust"):
        sparring.to_poke_env("run", start_listening=False)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(sparring.InputError, match=r"changed since.*mine"):
        sparring.resume("run", steps=256, trust=True)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("own.current_hp_fraction, foe", "foe.current_hp_fraction, own", "index 1 differs"),
        ("len(battle.available_moves)", "len(battle.available_moves) / 4", "index 3 differs"),
        ("moves]", "moves, 0]", "another shape"),
        ("import numpy", "# Only a comment.\nimport numpy", None),
    ],
)
def test_an_agent_is_refused_if_its_features_have_changed(tmp_path, old, new, said):
    sparring.train(GAME, out="run", **SMALL)
    (tmp_path / "mine.py").write_text(SOURCE.replace(old, new))
    for start in (
        lambda: sparring.evaluate("pokemon:gen9ou", "run", matches=1, warn=False),
        lambda: sparring.evaluate(GAME, "random", "run", matches=1, warn=False),
        lambda: sparring.to_poke_env("run", start_listening=False),
    ):
        refused = pytest.raises(sparring.InputError, match=f"embed has changed.*{said}")
        with refused if said else contextlib.nullcontext():
            start()


@pytest.mark.parametrize(("function", "holds_team"), [("noisy", False), ("by_level", True)])
def test_noise_is_no_change_and_a_team_is_kept_only_if_the_function_needs_it(function, holds_team):
    sparring.train(f"pokemon:gen9ou,features=py:mine.py:{function}", out="run", **SMALL)
    (space,) = sparring.load("run").networks
    assert ("gen9ou" in space.probe, "randombattle" in space.probe) == (holds_team, not holds_team)
    assert sparring.evaluate("pokemon:gen9ou", "run", matches=1, warn=False).errors == 0


def test_an_environments_methods_work_unchanged_and_each_reward_is_paid_once():
    seen = []

    class Spy(sparring.PPO):
        def update(self, trajectory):
            earned = trajectory.following("earned")
            ends = trajectory.last[trajectory.terminal]
            seen.extend(earned[ends].tolist())
            assert not np.delete(earned, ends).any()
            return {}

    game = "pokemon:gen9randombattle,features=py:mine.py:Mine.embed_battle"
    options = SMALL | {"steps": 600, "reward": "py:mine.py:Mine.calc_reward", "log_every": 600}
    rows = Run(sparring.train(game, algo=Spy, out="run", **options)).metrics("train")
    wins, losses = (sum(row[key] for row in rows) for key in ("wins", "losses"))
    assert set(seen) == {30, -30} and wins - 1 <= seen.count(30) <= wins
    assert losses - 1 <= seen.count(-30) <= losses


def test_a_reward_that_reads_the_battle_keeps_training_on_showdown():
    run = sparring.train("pokemon:gen9randombattle", reward=lambda battle: 0.25, **SMALL)
    assert Run(run).config()["game"] == "pokemon:gen9randombattle"
    assert {row["reward.total"] for row in Run(run).metrics("train")} == {0.25}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("grows", r"shape \(2,\) in turn 3, and \(1,\) before"),
        ("nan", "nan at index 1 in turn 3"),
        ("raises", r"ZeroDivisionError.*mine\.py:\d+"),
        ("nothing", "returned None"),
    ],
)
def test_features_that_go_wrong_are_named_and_saved_agents_stay(function, message):
    game, options = f"pokemon:gen9ou,features=py:mine.py:{function}", SMALL | {"rollout": 1}
    with pytest.raises(sparring.SparringError, match=f"py:mine.py:{function} .*{message}"):
        sparring.train(game, out="run", checkpoint_every=1, **options)
    assert function == "nothing" or sparring.load("run").step > 0


def test_a_reward_that_is_no_number_is_named():
    with pytest.raises(sparring.Failure, match=r"reward py:mine\.py:nothing returned None"):
        sparring.train("pokemon:gen9ou", reward="py:mine.py:nothing", **SMALL)


def test_an_agent_plays_on_a_server_with_a_team_as_text_or_from_a_builder():
    sparring.train(GAME, out="run", **SMALL)
    text = shipped_team(find_format("gen9ou")).read_text("utf-8")
    with pytest.raises(sparring.InputError, match="The team is not a legal"):
        sparring.to_poke_env("run", team="Mewtwo\n- Psystrike\n", start_listening=False)
    with showdown_server() as server:
        for number, team in enumerate((text, ConstantTeambuilder(text))):
            accounts = [AccountConfiguration(f"{name}{number}", None) for name in ("Own", "Foe")]
            own = sparring.to_poke_env(
                "run", team=team, server_configuration=server, account_configuration=accounts[0]
            )
            foe = RandomPlayer(
                accounts[1], battle_format="gen9ou", team=text, server_configuration=server
            )
            asyncio.run(asyncio.wait_for(own.battle_against(foe), 120))
            [battle] = own.battles.values()
            assert battle.finished and battle.turn > 3


def test_the_example_is_short_and_trains(monkeypatch, capsys):

    path, train = support.ROOT / "examples" / "pokemon_dqn.py", sparring.train
    assert len(path.read_text("utf-8").splitlines()) < 40
    short = {"steps": 300, "slots": 4, "final_matches": 2}
    monkeypatch.setattr(sparring, "train", lambda game, **given: train(game, **given | short))
    runpy.run_path(str(path), run_name="__main__")
    assert "after 300 steps" in capsys.readouterr().out
