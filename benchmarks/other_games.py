"""Every registered Gymnasium, PettingZoo and OpenSpiel game, beside its own library's loop.

    python benchmarks/other_games.py [gym|pettingzoo|openspiel]... [--matches 3]

Random players play each game in sparring. The library then plays the same actions from the same
seed, and must give the same observations, masks and returns. A game that does not must have been
refused by name. Games whose packages are not installed are counted apart.
"""

import argparse
import collections
import contextlib
import importlib
import logging
import warnings

import gymnasium
import numpy as np
from gymnasium import spaces

import sparring
from sparring.core import seeds
from sparring.core.arena import Arena
from sparring.evaluation.schedules import pair_up
from sparring.registry import make_game

MAX_STEPS = 300
SAME, REFUSED, ABSENT, WRONG = "same", "refused", "not installed", "WRONG"
_MISSING = (
    "is not installed",
    "DependencyNotInstalled",
    "ModuleNotFoundError",
    "ImportError",
    "Failed to import",
)


def registered(library):
    if library == "gym":
        return sorted(key for key in gymnasium.registry if not key.startswith("sparring/"))
    if library == "pettingzoo":
        pettingzoo = importlib.import_module("pettingzoo")
        return sorted({*pettingzoo.aec_registry, *pettingzoo.parallel_registry})
    importlib.import_module("open_spiel.python.games")
    return sorted(importlib.import_module("pyspiel").registered_names())


def verdict(library, game, matches):
    """Return one of the four verdicts, and its reason."""
    name = f"{library}:{game}" + ("" if library == "openspiel" else f",max_steps={MAX_STEPS}")
    try:
        made = make_game(name)
    except sparring.InputError as error:
        if game.lower() not in str(error).lower():
            return WRONG, f"refused without its name: {error}"
        return ABSENT if any(word in str(error) for word in _MISSING) else REFUSED, str(error)
    compare = {"gym": _gym, "pettingzoo": _pettingzoo, "openspiel": _openspiel}[library]
    try:
        for seed in range(matches):
            compare(made, game, seed)
    except Exception as error:
        return WRONG, f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())}"
    return SAME, ""


def _played(game, seed):
    """Return a random match, each seat's decisions, and the seed that its reset was given."""
    match = sparring.rollout(game, *["random"] * game.seats, seed=seed)
    assert match.error is None, match.error
    rows = [iter(zip(x.observations, x.legal, x.actions, strict=True)) for x in match.decisions]
    key = seeds.keys(seeds.derive(seed, seeds.DEAL), np.zeros(1, np.int64))[0]
    return match, rows, int(key) >> 33


def _decide(decisions, space, observation, info):
    """Compare the next decision with what the library shows, and return its action."""
    seen, legal, action = next(decisions)
    mask = info.get("action_mask")
    if isinstance(observation, dict) and "action_mask" in observation:
        mask, observation = observation["action_mask"], observation["observation"]
        space = space["observation"]
    if isinstance(space, spaces.Box) and len(space.shape) == 3:
        observation = observation.transpose(2, 0, 1)
    if not isinstance(space, spaces.Box):
        observation = spaces.flatten(space, observation)
    np.testing.assert_array_equal(seen.ravel(), np.asarray(observation, np.float32).ravel())
    np.testing.assert_array_equal(legal, True if mask is None else np.asarray(mask, bool))
    return action.item() if action.ndim == 0 else action


def _gym(game, name, seed):
    match, (decisions,), key = _played(game, seed)
    with gymnasium.make(name) as env:
        (observation, info), total = env.reset(seed=key), 0.0
        for _ in range(MAX_STEPS):
            action = _decide(decisions, env.observation_space, observation, info)
            if env.action_space.shape:
                action = np.reshape(action, env.action_space.shape)
            observation, reward, terminated, truncated, info = env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
    _finish(match, [decisions], [total])


def _pettingzoo(game, name, seed):
    """Sparring prefers the parallel form, so the AEC form is an independent check."""
    match, decisions, key = _played(game, seed)
    pettingzoo = importlib.import_module("pettingzoo")
    with contextlib.closing(pettingzoo.make("aec", name)) as env:
        env.reset(seed=key)
        totals, left = [0.0] * game.seats, sum(map(len, match.decisions))
        for agent in env.agent_iter():
            seat, action = env.possible_agents.index(agent), None
            observation, _, terminated, truncated, info = env.last()
            if not (terminated or truncated):
                if match.time_limit and not left:
                    break
                action = _decide(decisions[seat], env.observation_space(agent), observation, info)
                left -= 1
            env.step(action)
            for other, reward in env.rewards.items():
                totals[env.possible_agents.index(other)] += float(reward)
    _finish(match, decisions, totals)


def _finish(match, decisions, totals):
    assert not any(next(own, None) for own in decisions), "sparring's match is longer"
    np.testing.assert_allclose(match.returns, totals, atol=1e-6)


def _openspiel(game, name, seed):
    turns, pairing = [], pair_up(game, "random", seat=0)

    def note(turn, actions):
        turns.append((turn.seat, turn.observations[0].copy(), turn.legal[0].copy(), actions[0, 0]))

    schedule = pairing.schedule(np.zeros(1, np.int64), seed)
    with Arena(game, schedule, seed=seed, slots=1, on_turn=note, max_steps=MAX_STEPS) as arena:
        results = arena.play()
        assert results.errors[0] is None, results.errors[0]
        ours = arena.table.state(0)
    pyspiel = importlib.import_module("pyspiel")
    own = pyspiel.load_game(
        name, ours.get_game().get_parameters() if game.engine.samples_chance else {}
    )
    kind, state, history = own.get_type(), own.new_initial_state(), ours.history()
    uses_information_state = kind.provides_information_state_tensor and (
        kind.information == pyspiel.GameType.Information.IMPERFECT_INFORMATION
        or not kind.provides_observation_tensor
    )
    tensor_of = (
        state.information_state_tensor if uses_information_state else state.observation_tensor
    )
    while turns or state.is_chance_node():
        if state.is_chance_node():
            state.apply_action(history[len(state.history())])
            continue
        joint = state.is_simultaneous_node()
        moves = [-1] * game.seats
        for mover in range(game.seats) if joint else [state.current_player()]:
            if state.legal_actions(mover):
                seat, seen, legal, moves[mover] = turns.pop(0)
                assert seat == mover
                tensor = np.float32(tensor_of(seat))
                np.testing.assert_array_equal(seen[: len(tensor)], tensor)
                assert (seen[len(tensor) :] == seat).all()
                assert np.flatnonzero(legal).tolist() == sorted(state.legal_actions(seat))
        state.apply_actions(moves) if joint else state.apply_action(max(moves))
    assert state.is_terminal() == (results.status[0] == sparring.OVER)
    np.testing.assert_allclose(results.returns[0], state.returns())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("libraries", nargs="*", default=["gym", "pettingzoo", "openspiel"])
    parser.add_argument("--matches", type=int, default=3)
    options, wrong = parser.parse_args(), 0
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for library in options.libraries:
        counts = collections.Counter()
        for game in registered(library):
            found, reason = verdict(library, game, options.matches)
            counts[found] += 1
            if found in (REFUSED, WRONG):
                print(f"  {found}: {game}: {reason[:300]}", flush=True)
        print(f"{library}: {counts.total()} registered, {dict(counts)}", flush=True)
        wrong += counts[WRONG]
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
