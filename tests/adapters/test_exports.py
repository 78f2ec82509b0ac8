"""Our games as Gymnasium and PettingZoo environments."""

import gymnasium
import numpy as np
import pytest
from adapters.visitors import NIM, Nim, Scripted, name
from gymnasium.utils.env_checker import check_env

import sparring

pytest.importorskip("pyspiel")
checks = pytest.importorskip("pettingzoo.test")

LEDUC, TIC_TAC_TOE = "openspiel:leduc_poker", "openspiel:tic_tac_toe"
GAMES = [
    "rps",
    "rps-w",
    "evoman:2,start=random",
    "evoman:1,enemy_mode=controlled",
    LEDUC,
    "pettingzoo:classic/connect_four-v3",
    name("Echo,actions=multi"),
    f"py:{NIM}:Nim",
]


class First(sparring.Player):
    def act(self, turn):
        return turn.legal.argmax(axis=1)


def episode(env, **reset):
    """Play as `First` does, and return the sum of the rewards and the last step."""
    (_, info), total, done = env.reset(**reset), 0, False
    while not done:
        step = _, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
        total, done = total + reward, terminated or truncated
    return total, step


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("game", GAMES)
def test_gymnasiums_check(game):
    check_env(sparring.to_gymnasium(game))


@pytest.mark.filterwarnings("ignore::UserWarning")  # Such as that the seats' spaces differ.
@pytest.mark.parametrize("game", GAMES)
def test_pettingzoos_checks(game):
    checks.api_test(sparring.to_pettingzoo(game), 100)
    checks.seed_test(lambda: sparring.to_pettingzoo(game), 30)
    checks.parallel_api_test(sparring.to_pettingzoo(game, parallel=True), 100)


@pytest.mark.parametrize(
    ("game", "seat"),
    [("rps-w", 1), (LEDUC, None), ("evoman:all,start=random", None), (Nim(most=4), 1)],
)
def test_episodes_are_the_matches_of_an_evaluation(game, seat):
    expected = sparring.evaluate(game, First(), seat=seat, seed=3, matches=24, warn=False)
    env = sparring.to_gymnasium(game, seat=seat)
    env.reset(seed=3)  # A match that is left unfinished does no harm.
    played = [episode(env, seed=3), *(episode(env) for _ in range(23))]

    assert [step[4]["outcome"] for _, step in played] == expected.outcomes
    assert [step[4]["seat"] for _, step in played] == expected.seats.tolist()
    returns = expected.results.returns[np.arange(24), expected.seats]
    np.testing.assert_allclose([total for total, _ in played], returns)


def test_a_time_limit_truncates_and_shows_the_last_state():
    env = sparring.to_gymnasium("gym:CartPole-v1,max_steps=2")
    _, (seen, _, terminated, truncated, _) = episode(env, seed=0)
    assert (terminated, truncated) == (False, True)
    longer = sparring.rollout("gym:CartPole-v1", First())
    np.testing.assert_array_equal(seen, longer.decisions[0].observations[2])


def test_an_illegal_action_is_never_played(caplog):
    env = sparring.to_gymnasium(LEDUC, seat=0)
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["outcome"]) == (-13, True, None)
    assert "action 0 is illegal" in info["error"]
    assert "action 0 is illegal" in caplog.text
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(1)

    others = [
        sparring.to_gymnasium(LEDUC, seat=0, illegal_reward=None),
        sparring.to_pettingzoo(LEDUC),
    ]
    for env in others:
        env.reset(seed=0)
        for action in (0, 3, -1, 1.5, None, "call", [1, 1]):
            with pytest.raises(sparring.InputError, match=r"illegal|not an action"):
                env.step(action)
        env.step(1)


def test_an_opponents_fault_is_no_win(caplog):
    env = sparring.to_gymnasium("rps", Scripted(0), seat=1)  # It runs out of moves.
    total, (_, _, terminated, truncated, info) = episode(env, seed=4)
    assert (total, terminated, truncated, info["outcome"]) == (0, False, True, None)
    assert "Match 0 of seed 4" in caplog.text
    with pytest.raises(sparring.Failure, match=r"IndexError.*99 before"):
        for _ in range(100):
            episode(env)


def test_the_second_mover_of_a_simultaneous_move_is_not_shown_the_first():
    env, seen = sparring.to_pettingzoo("rps"), []
    for action in (0, 1):
        env.reset(seed=0)
        env.step(action)
        seen.append(env.last()[0]["observation"].tolist())
    assert seen[0] == seen[1]
    env.step(2)
    assert env.rewards == {"player_0": -1, "player_1": 1}


@pytest.mark.parametrize("parallel", [False, True])
def test_a_game_is_the_same_after_a_round_trip(parallel):
    players = Scripted(3, 4, 8), Scripted(0, 1, 2)
    game = f'py:sparring:to_pettingzoo,game="{TIC_TAC_TOE}"'
    if parallel:
        players, game = (Scripted(0, 1), Scripted(1, 2)), "py:sparring:to_pettingzoo,parallel=true"
        game += ',game="rps,rounds=2"'
    match = sparring.rollout(game, *players)
    assert match.outcomes == [-1, 1]
    assert match.decisions[0].rewards.tolist() == ([-1, -1] if parallel else [0, 0, -1])


def test_stable_baselines_trains_unchanged_and_its_model_plays(tmp_path):
    baselines = pytest.importorskip("stable_baselines3")
    env = sparring.to_gymnasium("rps-w", opponent="random", seat=1)
    model = baselines.PPO("MlpPolicy", env, n_steps=256, learning_rate=3e-3, gamma=0.5, seed=0)
    model.learn(1536)
    model.save(tmp_path / "model.zip")
    player = f"py:stable_baselines3:PPO.load,path={tmp_path / 'model.zip'}"
    assert sparring.evaluate("rps-w", player, seat=1, matches=20, warn=False).win_rate == 1
    baselines.A2C("MlpPolicy", sparring.to_gymnasium(LEDUC), seed=0).learn(50)  # It has no masks.


@pytest.mark.parametrize("kind", [gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv])
def test_a_vector_environment_holds_outcomes_and_their_absence(kind):
    context = {"context": "spawn"} if kind is gymnasium.vector.AsyncVectorEnv else {}
    makers = [lambda: sparring.to_gymnasium("openspiel:leduc_poker", "random,actions=0+1", 0)] * 2
    envs, seen = kind(makers, **context), set()
    envs.reset(seed=0)
    for _ in range(3):  # The first calls to the end, while the second folds when it may not.
        info = envs.step(np.array([1, 1]))[4]
        info = envs.step(np.array([1, 0]))[4]
        seen.add(tuple(outcome is None for outcome in info.get("outcome", ())))
        envs.reset()
    envs.close()
    assert (False, True) in seen


@pytest.mark.parametrize("game", [TIC_TAC_TOE, "pettingzoo:classic/tictactoe-v3"])
def test_every_seat_is_shown_the_present(game):
    env = sparring.to_pettingzoo(game)
    env.reset(seed=0)
    marks = slice(1, 3) if game == TIC_TAC_TOE else slice(0, 2)
    for count, move in enumerate((0, 3, 1, 4, 2), 1):
        env.step(move)
        assert [env.observe(agent)["observation"][marks].sum() for agent in env.agents] == [
            count
        ] * 2
    assert all(env.terminations.values())
