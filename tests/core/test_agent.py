"""An agent's value, its torch module, its threads and its views."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from core.tiny_games import Count, CountTable

import sparring
from sparring.networks import Architecture, make_network
from sparring.players.agent import Agent

PLAIN = sparring.Space("plain/1", (3,), (4,))
PAIRS = sparring.Space("pairs/1", (3,), (3, 3))


def agent_of(space, greedy=False, allowed=None, **architecture):
    """Return an agent whose random weights are large enough for every input to matter."""
    network, random = make_network(space, Architecture(**architecture)), np.random.default_rng(0)
    weights = network.weights().items()
    network.set_weights({k: random.normal(0, 0.3, v.shape).astype(v.dtype) for k, v in weights})
    masks = allowed and {space: np.array(allowed, np.bool_)}
    return Agent([network], info={"seats": {"0": 0, "1": 0}}, greedy=greedy, allowed=masks)


def linear_agent(space, weight, bias):
    agent = agent_of(space, greedy=True, hidden=())
    weights = {"layers.0.weight": np.array(weight, "f4"), "layers.0.bias": np.array(bias, "f4")}
    agent.networks[space].set_weights(weights)
    return agent


def inputs(space, rows=32):
    random = np.random.default_rng(1)
    legal = random.random((rows, space.choices)) < 0.6
    legal[:, [0, -1]] = True
    return random.normal(size=(rows, space.size)).astype(np.float32), legal


def test_value_is_the_critics_output():
    agent = linear_agent(PLAIN, [*np.zeros((4, 3)), [1, 2, 3]], [0, 0, 0, 0, 10])

    assert agent.value([1, 1, 1]) == 16 and type(agent.value([1, 1, 1])) is float
    assert agent.value([[1, 0, 0], [0, 0, 2]]).tolist() == [11, 16]


@pytest.mark.parametrize(
    ("space", "options"),
    [
        (PLAIN, {}),
        (PLAIN, {"normalise": True}),
        (PLAIN, {"greedy": True}),
        (PLAIN, {"allowed": [1, 0, 1, 1]}),
        (PLAIN, {"network": "lstm", "memory": 4}),
        (PAIRS, {}),
        (PAIRS, {"network": "py:training.puzzles:Chained"}),
        (sparring.Space("board/1", (2, 3, 3), (4,)), {"network": "conv", "channels": (2,)}),
    ],
)
def test_the_module_gives_what_the_agent_gives(space, options):
    agent, (seen, legal) = agent_of(space, hidden=(8,), **options), inputs(space)
    if options.get("normalise"):  # A mean that float32 cannot hold, and values that are clipped.
        agent.networks[space].moments = np.tile([[9], [100_000.123], [0.01]], space.size)
        seen += 100_000
    module, shaped = agent.module(), torch.tensor(seen).reshape(-1, *space.shape)

    for mask in (legal, None):
        probabilities, values, *_ = module(shaped, None if mask is None else torch.tensor(mask))
        expected = agent.probabilities(seen, mask)
        np.testing.assert_allclose(probabilities.detach(), expected, atol=1e-5)
        np.testing.assert_allclose(values.detach(), agent.value(seen, mask), atol=1e-5)


def test_a_duelling_heads_value_is_that_of_the_best_legal_action():
    agent = linear_agent(PLAIN, np.zeros((5, 3)), [1, 2, 6, 50, 10])
    agent.info["duelling"], legal = True, [True, True, True, False]

    assert agent.value([0, 0, 0], legal) == 10 + 6 - (1 + 2 + 6) / 3
    assert agent.module()(torch.zeros(1, 3), torch.tensor([legal]))[1].item() == 13


def test_dqns_value_is_what_its_greedy_agent_earns(tmp_path):
    game = "rps-w,rounds=1"  # One action always wins, and the others earn 0 on average.
    run = sparring.train(game, seat=1, algo="dqn", steps=8000, final_matches=0, out=tmp_path)
    [seen] = (played := sparring.rollout(game, "random", run).decisions[1]).observations

    assert sparring.load(run).value(seen) == pytest.approx(1, abs=0.15)
    assert played.values[0] == pytest.approx(1, abs=0.15)


def test_the_module_has_no_values_without_a_critic_and_no_choice_without_a_legal_one():
    agent = agent_of(PLAIN, greedy=True)
    agent.info["reward_scales"] = [None]

    probabilities, values = agent.module()(torch.ones(1, 3), torch.zeros(1, 4))

    assert values.isnan().all() and not probabilities.any()


def test_the_module_is_of_the_network_that_plays():
    networks = [make_network(space, Architecture()) for space in (PLAIN, PAIRS)]
    by_seat = Agent(networks, info={"seats": {"0": 0, "1": 1}})
    second_seat = Agent(networks[1:], info={"seats": {"1": 0}})
    pokemon = sparring.load("zoo:pokemon")

    assert [by_seat.module(seat).space for seat in (None, 0, 1)] == [PLAIN, PLAIN, PAIRS]
    assert by_seat.module(features="pairs/1").space == second_seat.module().space == PAIRS
    assert pokemon.module().space.features == "pokemon-tokens/1"
    assert pokemon.module(1, features="pokemon/1").space.features == "pokemon/1"
    for space in pokemon.networks:
        assert pokemon.probabilities(np.zeros(space.size), seat=0).shape == (14,)


def test_the_module_takes_and_returns_memory():
    agent, (seen, _) = agent_of(PLAIN, network="lstm", memory=4), inputs(PLAIN)
    module, memory = agent.module().requires_grad_(False), agent.predict(seen)[1]

    after = module(torch.tensor(seen))[2]
    values = module(torch.tensor(seen), None, after)[1]

    np.testing.assert_allclose(after, memory, atol=1e-5)
    np.testing.assert_allclose(values, agent.value(seen, memory=memory), atol=1e-5)


def test_the_module_takes_the_earlier_parts_choices():
    module = agent_of(PAIRS, network="py:training.puzzles:Chained").module()

    probabilities, _ = module(torch.zeros(3, 3), choices=torch.tensor([[0, 0], [1, 0], [2, 0]]))

    assert (probabilities[:, 3:] == 0).tolist() == np.eye(3, dtype=bool).tolist()


def test_the_module_is_a_copy_that_can_be_trained():
    agent = agent_of(PLAIN)
    module, before = agent.module(seat=1), agent.value([1, 1, 1])

    module(torch.ones(1, 3))[1].sum().backward()
    torch.optim.SGD(module.parameters(), 0.01).step()

    assert module(torch.ones(1, 3))[1].item() < before == agent.value([1, 1, 1])
    with pytest.raises(sparring.InputError, match="does not play seat 2"):
        agent.module(seat=2)


def test_threads_get_the_right_answers_and_share_one_series_of_draws():
    agent, (seen, _) = agent_of(PLAIN, hidden=(256, 256)), inputs(PLAIN, 512)
    batches = [seen * scale / 200 for scale in range(100)]
    expected = [agent.probabilities(batch) for batch in batches]
    agent.seed(0)
    draws = [agent.predict(batches[0])[0].tolist() for _ in batches]

    agent.seed(0)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(agent.probabilities, batches)), expected)
        found = list(pool.map(lambda _: agent.predict(batches[0])[0].tolist(), batches))
    assert sorted(found) == sorted(draws)


class TwoViews(Count):
    """The view `one-hot` shows the time as one of three features."""

    views = ("default", "one-hot")

    def space(self, seat, view="default"):
        return super().space(seat) if view == "default" else sparring.Space("hot/1", (3,), (3,))

    def open(self, slots):
        return TwoViewsTable(self, slots)


class TwoViewsTable(CountTable):
    def observe(self, seat, view, slots):
        return (
            super().observe(seat, view, slots) if view == "default" else np.eye(3)[self.time[slots]]
        )


def test_agents_of_different_features_meet_each_through_its_own_view(tmp_path):
    game = TwoViews(seats=2)
    lowest = linear_agent(game.space(0), np.zeros((4, 2)), [3, 2, 1, 0])  # Earns 2 + 1 + 1.
    # At times 0, 1 and 2 it plays 2, 0 and 1.
    cycling = linear_agent(game.space(0, "one-hot"), [*np.eye(3)[[1, 2, 0]], [0, 0, 0]], [0] * 4)
    cycling.save(tmp_path / "agent.safetensors")

    for player in (cycling, tmp_path / "agent.safetensors", lambda: cycling):
        results = sparring.evaluate(game, player, lowest, matches=2, warn=False).results
        assert results.returns.tolist() == [[3 + 1 + 2, 4], [4, 3 + 1 + 2]]
    with pytest.raises(sparring.InputError, match="does not fit seat 0"):
        sparring.evaluate(Count(seats=2), cycling, lowest)


class Desert(Count):
    """Each match is one decision, in one of two states.

    In the oasis action 1 pays 1 and ends the match. In the desert only action 0 is legal: it pays
    nothing and stays there, until a time limit. So the desert is worth 0.
    """

    seats = 1

    def space(self, seat, view="default"):
        return sparring.Space("desert/1", (2,), (2,))

    def open(self, slots):
        return DesertTable(self, slots)


class DesertTable(CountTable):
    def observe(self, seat, view, slots):
        return np.eye(2)[self.deal[slots] % 2]

    def legal(self, seat, view, slots):
        return np.column_stack([slots >= 0, self.deal[slots] % 2 == 1])

    def act(self, seat, view, slots, actions):
        self.returns[slots, 0] += actions[:, 0]
        self.status[slots] = np.where(self.deal[slots] % 2, sparring.OVER, sparring.TIME_LIMIT)


def test_dqn_does_not_bootstrap_from_illegal_actions_at_a_time_limit(tmp_path):
    settings = {"hidden": (), "discount": 0.9, "reward_scale": 1, "learning_rate": 0.02}
    settings |= {"warm_up": 64, "minibatch": 64, "target_every": 10, "final_matches": 2}
    sparring.train(Desert(), algo="dqn", steps=20_000, out=tmp_path / "run", **settings)

    assert sparring.load(tmp_path / "run").value([1, 0], [1, 0]) == pytest.approx(0, abs=0.1)
