"""Other people's models get what they were trained on, and our agents play other people's loops."""

import pickle
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import sparring
from sparring.parallel import transfer
from sparring.parallel.job import Job
from sparring.storage import tensors
from sparring.storage.inputs import inputs_of
from sparring.support.loading import load_module
from sparring.support.names import Name

pytest.importorskip("pettingzoo")
sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")

from adapters.untidy import ACTIONS, OBSERVATIONS, Cue, name  # noqa: E402
from sb3_contrib.common.maskable import evaluation as maskable  # noqa: E402
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SMALL = {"n_steps": 32, "batch_size": 32, "n_epochs": 1}
OFF = {"buffer_size": 100, "learning_starts": 8}
MODELS = {
    "ppo": lambda env, policy="MlpPolicy": sb3.PPO(policy, env, seed=0, **SMALL),
    "cnn": lambda env: MODELS["ppo"](env, "CnnPolicy"),
    "multi": lambda env: MODELS["ppo"](env, "MultiInputPolicy"),
    "a2c": lambda env: sb3.A2C("MlpPolicy", env, seed=0),
    "dqn": lambda env: sb3.DQN("MlpPolicy", env, seed=0, **OFF),
    "qrdqn": lambda env: contrib.QRDQN("MlpPolicy", env, seed=0, **OFF),
    "trpo": lambda env: contrib.TRPO("MlpPolicy", env, seed=0, n_steps=32, batch_size=32),
    "ars": lambda env: contrib.ARS("MlpPolicy", env, seed=0, zero_policy=False, n_delta=1),
    "masked": lambda env: contrib.MaskablePPO("MlpPolicy", env, seed=0, **SMALL),
    "lstm": lambda env: contrib.RecurrentPPO(
        "MlpLstmPolicy",
        env,
        seed=0,
        **SMALL,
        policy_kwargs={"lstm_hidden_size": 8, "n_lstm_layers": 2},
    ),
}


def module():
    return load_module(Name("py", name("Cue")[3:]))


def maker(options):
    return lambda: module().recorded(
        **Name("py", "", dict(x.split("=") for x in options.split(","))).keywords()
    )


def play(options, player, matches=12, **more):
    """Return the player's returns, and the seeds of those matches."""
    result = sparring.evaluate(
        name(f"recorded,{options}"), player, matches=matches, warn=False, **more
    )
    assert result.errors == 0, result.failures[0]
    return result.results.returns[:, 0].tolist(), module().SEEDS[-matches:]


def own_returns(model, env, seeds):
    judge = maskable.evaluate_policy if isinstance(model, contrib.MaskablePPO) else evaluate_policy
    returns = []
    for seed in seeds:
        env.seed(seed)
        returns += judge(model, env, 1, return_episode_rewards=True, warn=False)[0]
    return returns


@pytest.mark.parametrize(
    ("algo", "options"),
    [
        ("ppo", "kind=CartPole-v1"),
        ("lstm", "kind=CartPole-v1"),
        ("ars", "kind=CartPole-v1"),
        ("qrdqn", "kind=CartPole-v1"),
        ("dqn", "kind=FrozenLake-v1"),
        ("a2c", "kind=Taxi,max_episode_steps=20"),  # Its info has a mask, which A2C ignores.
        ("dqn", "sees=cube"),
        ("ppo", "sees=board"),
        ("cnn", "sees=picture"),
        ("trpo", "sees=matrix"),
        ("multi", "sees=dict"),
        ("ppo", "sees=multi,acts=multi"),
        ("a2c", "sees=binary,acts=binary"),
        ("lstm", "sees=discrete,acts=multi"),
        ("masked", "kind=Masking,how=method"),
        ("ppo", "kind=Masking,how=method"),
    ],
)
def test_greedy_returns_are_those_of_evaluate_policy(tmp_path, algo, options):
    model = MODELS[algo](maker(options)()).learn(32)
    model.save(tmp_path / "model")
    returns, seeds = play(options, f"sb3:{tmp_path / 'model.zip'},greedy=true")
    actions = [module().PLAYED.pop(seed) for seed in seeds]
    assert returns == own_returns(model, DummyVecEnv([maker(options)]), seeds)
    assert actions == [module().PLAYED[seed] for seed in seeds]


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_saved_statistics_are_found_or_asked_for(tmp_path, algo):
    env = VecNormalize(DummyVecEnv([maker("kind=CartPole-v1")]), norm_reward=False)
    model, file = MODELS[algo](env).learn(64), f"sb3:{tmp_path / 'model'},greedy=true"
    model.save(tmp_path / "model")
    env.training = False
    if algo == "dqn":  # It has learnt too little to heed its observations.
        model.q_net.load_state_dict(sb3.DQN("MlpPolicy", env, seed=1, **OFF).q_net.state_dict())
        for layer in model.q_net.q_net[::2]:
            layer.bias.data.zero_()
        model.save(tmp_path / "model")
    with pytest.raises(sparring.InputError, match="trained under VecNormalize"):
        play("kind=CartPole-v1", file)
    with pytest.raises(sparring.InputError, match="loaded without its statistics"):
        play("kind=CartPole-v1", type(model).load(tmp_path / "model"))
    env.save(tmp_path / "stats.pkl")
    returns, seeds = play("kind=CartPole-v1", file)
    assert returns == own_returns(model, env, seeds)
    assert returns != play("kind=CartPole-v1", f"{file},vecnormalize=none")[0]
    if algo == "dqn":
        assert returns == play("kind=CartPole-v1", model)[0]

    (tmp_path / "other.pkl").write_bytes(pickle.dumps(VecNormalize(env.venv)))
    with pytest.raises(sparring.InputError, match=r"other\.pkl or .*stats\.pkl"):
        play("kind=CartPole-v1", file)
    assert returns == play("kind=CartPole-v1", f"{file},vecnormalize={tmp_path / 'stats.pkl'}")[0]
    shutil.move(tmp_path / "stats.pkl", tmp_path / "model_vecnormalize.pkl")
    assert returns == play("kind=CartPole-v1", file)[0]


def test_another_models_statistics_are_not_used(tmp_path):
    make = maker("kind=CartPole-v1")
    model = MODELS["ppo"](make()).learn(32)
    model.save(tmp_path / "model")
    other = VecNormalize(DummyVecEnv([make]))
    other.obs_rms.mean += 5
    other.save(tmp_path / "vecnormalize.pkl")
    assert play("kind=CartPole-v1", f"sb3:{tmp_path / 'model'}") == play("kind=CartPole-v1", model)


@pytest.mark.parametrize("custom", [False, True])
def test_a_model_that_samples_follows_the_seed(custom):
    class Own(sb3.PPO):
        def predict(self, *arguments, **options):
            return super().predict(*arguments, **options)

    model = (Own if custom else sb3.PPO)("MlpPolicy", Cue())
    one, many = (play("sees=box", model, 60, slots=slots)[0] for slots in (1, 16))
    assert one == many != play("sees=box", model, 60, seed=1)[0]
    assert np.mean(one) == pytest.approx(4 / 3, abs=0.4)


def test_a_name_that_makes_a_model_takes_the_options_for_playing_it():
    player = "py:stable_baselines3:A2C,policy=MlpPolicy,env=CartPole-v1,seed=0,greedy=true"
    returns, seeds = play("kind=CartPole-v1", player)
    env = DummyVecEnv([maker("kind=CartPole-v1")])
    assert returns == own_returns(MODELS["a2c"](env), env, seeds)


def test_a_model_takes_only_the_seats_that_it_fits(tmp_path):
    model = MODELS["ppo"](sparring.to_gymnasium("rps-w", seat=1))
    assert set(sparring.evaluate("rps-w", model, matches=4).seats) == {1}
    assert set(sparring.evaluate("rps-w", "random", model, matches=4).seats) == {0}
    with pytest.raises(sparring.InputError, match="does not fit seat 0"):
        sparring.evaluate("rps-w", model, seat=0)
    run = sparring.train("rps-w", against=model, steps=500, final_matches=4, out=tmp_path / "run")
    assert run.evaluation.players[1] == "sb3:PPO"


def test_models_meet_in_workers_and_tournaments_and_travel_with_their_statistics(tmp_path):
    env = VecNormalize(DummyVecEnv([lambda: sparring.to_gymnasium("rps")]))
    MODELS["ppo"](env).learn(32).save(tmp_path / "model")
    env.save(tmp_path / "vecnormalize.pkl")
    saved, model = f"sb3:{tmp_path / 'model'}", MODELS["dqn"](sparring.to_gymnasium("rps"))
    one, two = (sparring.evaluate("rps", saved, model, matches=8, workers=n) for n in (1, 2))
    assert one.results.fingerprints.tolist() == two.results.fingerprints.tolist()
    assert (
        len(
            sparring.tournament("rps", [saved, model], matches=4, out=tmp_path / "t").as_json()[
                "players"
            ]
        )
        == 2
    )
    files = {tmp_path / "model.zip", tmp_path / "vecnormalize.pkl"}
    assert inputs_of([saved]) == files <= set(map(Path, transfer.pack(Job("", reads=saved)).files))


def test_a_model_trained_on_an_export_gets_the_exports_observations():
    env = sparring.to_gymnasium(name("Cue,sees=cube"))
    model = MODELS["dqn"](env)
    result = sparring.evaluate(name("Cue,sees=cube"), model, matches=12, seed=3)
    assert result.results.returns[:, 0].tolist() == loop(env, model, 3, deterministic=True)


def test_a_model_without_masks_makes_legal_moves_and_can_be_exploited():
    pytest.importorskip("pyspiel")
    model = MODELS["ppo"](sparring.to_gymnasium("openspiel:leduc_poker"))
    assert sparring.evaluate("openspiel:leduc_poker", model, matches=50).errors == 0
    assert sparring.exploit("openspiel:leduc_poker", model).method == "exact"


def test_a_stored_name_unpickles_nothing_untrusted(tmp_path):
    from sparring.support import trust

    MODELS["ppo"](Cue()).save(tmp_path / "theirs")
    with trust.stored_in("their run"), pytest.raises(sparring.InputError, match="--trust"):
        sparring.evaluate(name("Cue"), f"sb3:{tmp_path / 'theirs.zip'}")


@pytest.mark.parametrize(("content", "message"), [(None, "There is no"), (b"x", "Cannot load")])
def test_what_is_no_model_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "model.zip").write_bytes(content)
    with pytest.raises(sparring.InputError, match=message):
        sparring.evaluate("rps", f"sb3:{tmp_path / 'model.zip'}")


def loop(env, agent, seed, **options):
    returns = []
    for match in range(12):
        (observation, _), total, done = env.reset(seed=None if match else seed), 0, False
        while not done:
            observation, reward, done, _, _ = env.step(agent.predict(observation, **options)[0])
            total += reward
        returns.append(total)
    return returns


PAIRS = [(sees, "discrete") for sees in OBSERVATIONS if sees != "picture"]
PAIRS += [("box", acts) for acts in ACTIONS if acts != "discrete"] + [("dict", "dict")]


def trained(tmp_path, game):
    options = {"evaluate_matches": 0, "final_matches": 20, "discount": 0.1, "network": "mlp"}
    sparring.train(game, steps=5_000, out=tmp_path / "run", learning_rate=0.01, **options)
    return sparring.load(f"{tmp_path / 'run'},greedy=true")


@pytest.mark.parametrize(("sees", "acts"), PAIRS)
def test_an_agent_plays_the_environment_itself_and_the_export(tmp_path, sees, acts):
    game = name(f"Cue,sees={sees},acts={acts}")
    agent = trained(tmp_path, game)
    assert (
        loop(Cue(sees, acts), agent, 0) == loop(sparring.to_gymnasium(game), agent, 0) == [4] * 12
    )
    if sees not in ("scalar", "shifted"):  # Vector environments do not take these.
        envs = gymnasium.vector.SyncVectorEnv([lambda: Cue(sees, acts)] * 5)
        assert envs.step(agent.predict(envs.reset(seed=0)[0])[0])[1].tolist() == [1] * 5


@pytest.mark.parametrize("sees", ["cube", "dict"])
def test_an_agent_whose_file_has_no_spaces_gets_them_from_its_game(tmp_path, sees):
    trained(tmp_path, game := name(f"Cue,sees={sees}")).save(path := tmp_path / "agent.safetensors")
    header, arrays = tensors.unpack(path.read_bytes(), "agent", "agent")
    del header["networks"][0]["space"]["environment"]
    path.write_bytes(tensors.pack("agent", header, arrays))
    for env in (Cue(sees), sparring.to_gymnasium(game)):
        assert loop(env, sparring.load(path), 0) == [4] * 12


def test_a_mask_in_the_environments_observation_binds_the_agent(tmp_path):
    run = sparring.train(name("Masking,how=declared"), steps=1, final_matches=4, out=tmp_path / "a")
    assert loop(module().Masking("declared"), sparring.load(run), 0) == [4] * 12
    with pytest.raises(sparring.InputError, match=r"shape \(3,\), or its environment's own"):
        sparring.load(run).predict({"other": 1})


PLAYERS = """
class Outside:
    def predict(self, observation, state=None, deterministic=False):
        return {"a": ([1],), "b": observation["y"]}, None

class Ours:
    def predict(self, observation, legal):
        return function(observation), None

def function(observation):
    return [observation[:3].argmax(), 1]
"""


@pytest.mark.parametrize("player", ["Outside", "Ours", "function"])
def test_only_an_outside_model_gets_the_environments_observations(tmp_path, player):
    (tmp_path / "players.py").write_text(PLAYERS)
    game = name("Cue,sees=dict,acts=dict")
    assert sparring.evaluate(game, f"py:{tmp_path / 'players.py'}:{player}", matches=8).wins == 8
