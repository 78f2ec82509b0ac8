"""From a request to a config: the order of defaults, and options that are declared once."""

import dataclasses
import inspect
import json

import pytest
from support import commands
from training.puzzles import Puzzle

import sparring
from sparring.learners import LEARNERS
from sparring.registry import GAMES, make_game
from sparring.storage.run import Run
from sparring.support.names import SELF
from sparring.training.config import LEAGUE, TRAIN, Request, options, spelling
from sparring.training.inputs import open_inputs
from sparring.training.resolve import defaults, resolve

QUICK = {"steps": 300, "slots": 8, "evaluate_matches": 0, "final_matches": 1}


def tuned(**values):
    game = make_game("rps")
    game.defaults = lambda algo: values
    return game


def test_resolving_changes_nothing_and_gives_a_frozen_config():
    request = Request(game="rps", algo=" PPO ", settings={"Learning-Rate": "0.5"})
    config = resolve(request, open_inputs(request))
    assert request == Request(game="rps", algo=" PPO ", settings={"Learning-Rate": "0.5"})
    assert (config.algo, config.against, config.seats) == ("ppo", "random", (0, 1))
    assert (config.steps, config.settings["learning_rate"]) == (500_000, 0.5)
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.seed = 1
    with pytest.raises(TypeError):
        config.settings["clip"] = 1


def test_each_layer_of_defaults_wins_over_those_before_it():
    class Mine(sparring.PPO):
        class Settings(sparring.PPO.Settings):
            epochs = 7

        defaults = {"rollout": 5}  # noqa: RUF012

    game = tuned(epochs=3, rollout=9, lam=0.1, entropy=0.2, magnet=0.9, self={"magnet": 0.4})
    keys = ("epochs", "rollout", "lam", "entropy", "magnet")
    assert [defaults(game, Mine, TRAIN)[key] for key in keys] == [7, 5, 0.1, 0.2, 0.9]
    assert [defaults(game, Mine, SELF)[key] for key in keys] == [7, 5, 0.1, 0.25, 0.4]


def test_a2c_stays_one_unregularised_step_whatever_the_game_has_tuned():
    found = defaults(tuned(minibatch=64, epochs=4, clip=0.1, rollout=128), sparring.A2C, SELF)
    assert (found["minibatch"], found["epochs"], found["clip"]) == (2**20, 1, 1e6)
    assert (found["magnet"], found["entropy"], found["rollout"]) == (0, 0.01, 128)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"learning_rat": 0.1}, "Did you mean learning_rate"),
        ({"self": {"lineup": 2}}, "for self: Unknown setting 'lineup'"),
        ({"league": {"live_share": 0.5}}, "for league: Unknown setting 'live_share'"),
        ({"fine_tuning": {"rate": 0.1}}, "for fine_tuning: Unknown setting 'rate'"),
    ],
)
def test_a_games_default_that_could_never_apply_is_refused(values, message, tmp_path):
    with pytest.raises(sparring.InputError, match=message):
        sparring.train(tuned(**values), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", [kind.example for kind in GAMES.values() if kind.example])
def test_every_default_of_a_built_in_game_is_a_valid_setting(name):
    game = make_game(name)
    for learner in LEARNERS.values():
        for mode in (TRAIN, SELF, LEAGUE):
            assert learner.Settings.pick(defaults(game, learner, mode)).learning_rate > 0
    if name.startswith("microrts"):
        assert defaults(game, sparring.VTrace, LEAGUE)["main_share"] == 0.8


@pytest.mark.parametrize("command", [TRAIN, LEAGUE])
def test_every_option_is_a_flag_a_keyword_and_in_run_json(command, tmp_path):
    function = getattr(sparring, command)
    flags = {flag for parameter in commands()[command].params for flag in parameter.opts}
    assert {f"--{spelling(option)}" for option in options(command).values()} <= flags
    assert options(command).keys() <= inspect.signature(function).parameters.keys()
    small = {"table_players": 2, "table_matches": 1} if command == LEAGUE else {}
    run = function("rps", seed=5, out=tmp_path, **QUICK, **small)
    assert options(command).keys() - Run(run).config().keys() <= {"ray"}
    assert Run(run).config()["seed"] == 5


@pytest.mark.parametrize(
    ("key", "advice"),
    [("start_from", "as --from "), ("bots", "only to `sparring league`"), ("group", "Unknown")],
)
def test_an_option_given_as_a_setting_is_pointed_to_a_real_flag(key, advice):
    request = Request(game="rps", settings={key: "x"})
    with pytest.raises(sparring.InputError, match=advice):
        resolve(request, open_inputs(request))


def test_what_an_older_run_json_lacks_takes_its_default(tmp_path):
    path = Run(sparring.train("rps", out=tmp_path, **QUICK)).config_path
    stored = json.loads(path.read_text())
    del stored["device"], stored["tensorboard"], stored["settings"]["match_steps"]
    path.write_text(json.dumps(stored))
    assert sparring.resume(tmp_path, steps=600).steps == 600


def test_a_run_resumes_with_the_objects_that_it_was_given(tmp_path):
    sparring.train(Puzzle(length=2), out=tmp_path, **QUICK)
    with pytest.raises(sparring.InputError, match=r"Give it again, .* game=\.\.\."):
        sparring.resume(tmp_path, steps=600)
    with pytest.raises(sparring.InputError, match="has changed"):
        sparring.resume(tmp_path, steps=600, game=Puzzle(length=3))
    assert sparring.resume(tmp_path, steps=600, game=Puzzle(length=2)).steps == 600


def test_a_function_is_the_reward_that_its_file_would_be(tmp_path):
    def reward(previous, current):
        return {"cue": 2 * current.cue - previous["cue"]}

    (tmp_path / "reward.py").write_text(inspect.cleandoc("\n" + inspect.getsource(reward)))
    runs = [
        sparring.train(Puzzle(), reward=given, out=tmp_path / name, **QUICK)
        for name, given in (("file", tmp_path / "reward.py"), ("function", reward))
    ]
    assert Run(runs[0]).find_agent().read_bytes() == Run(runs[1]).find_agent().read_bytes()
    assert Run(runs[1]).metrics("train")[0]["reward.cue"] == pytest.approx(0.5, abs=0.15)
    with pytest.raises(sparring.InputError, match=r"no attribute 'nope'\. The facts are cue"):
        sparring.train(Puzzle(), reward=lambda a, b: b.nope, out=tmp_path / "bad", **QUICK)


def test_a_function_is_a_leagues_bot(tmp_path):
    def rock(observation):
        return 0

    small = {"table_players": 2, "table_matches": 2, **QUICK}
    run = sparring.league("rps", bots=[rock, "random"], out=tmp_path, **small)
    assert {"rock", "random"} <= {entrant.name for entrant in run.table.entrants}
    assert sparring.resume(run, steps=600, bots=[rock, "random"]).steps == 600
