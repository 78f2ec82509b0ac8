"""`sparring/EvoMan-v0`. What it gives frame by frame is in test_traces.py."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import sparring

IDLE = [0] * 5


def make(**options):
    return gymnasium.make("sparring/EvoMan-v0", **options)


def idle(env, **reset):
    """Return the steps of a fight in which no button is pressed."""
    env.reset(**reset)
    steps = [env.step(IDLE)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(IDLE))
    return steps


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_check():
    env = make(enemy=5, edition="classic", start="random")
    check_env(env.unwrapped)
    assert env.action_space == gymnasium.spaces.MultiBinary(5)
    assert (env.observation_space.shape, env.observation_space.dtype) == ((20,), np.float32)


def test_the_defaults_are_the_plain_game():
    spelled = make(enemy=2, edition="modern", level=2, contact_hurts="player")
    assert [step[4] for step in idle(make())] == [step[4] for step in idle(spelled)]


def test_max_frames_truncates():
    steps = idle(make(max_frames=7))
    assert (len(steps), *steps[-1][2:4]) == (7, False, True)


def test_a_seed_fixes_the_draws_and_options_last_one_fight():
    env = make(enemy=5, edition="classic")
    lives = [idle(env, seed=seed)[-1][4]["player_life"] for seed in range(6)]
    assert len(set(lives)) > 1
    idle(env, options={"start_x": 300, "volley_sizes": [3] * 50})
    assert [idle(env, seed=seed)[-1][4]["player_life"] for seed in range(6)] == lives


def test_reward_weights():
    steps = idle(make(player_weight=0.5))
    assert sum(step[1] for step in steps) == pytest.approx(-50)


def test_bad_use_is_refused():
    env = make(max_frames=1).unwrapped
    for options in ({"start": 3}, {"start_x": 9999}, {"volley_sizes": [4]}):
        with pytest.raises(sparring.InputError, match=next(iter(options))):
            env.reset(options=options)
    env.reset()
    for action in (3, [0, 1], [0, 0, 2, 0, 0], [0.5] * 5):
        with pytest.raises(sparring.InputError, match="five values"):
            env.step(action)
    env.step(IDLE)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(IDLE)
