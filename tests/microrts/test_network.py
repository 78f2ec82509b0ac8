"""The `rts` network, on a space with every kind of block and head. These need no engine."""

import math

import numpy as np
import pytest

import sparring
from sparring.core.game import Space
from sparring.learners.tensors import Batch
from sparring.learners.torch_optimiser import TorchOptimiser
from sparring.networks import Architecture, make_network, sampling
from sparring.players.agent import Agent

ROWS = 5
BLOCKS = (
    ("scalars", (3,)),
    ("units", (ROWS, 4)),
    ("units.kind", (ROWS,)),
    ("map", (2, 18, 20)),
    ("mask.5", (3, ROWS)),
)
SPACE = Space(
    "toy/1",
    (sum(math.prod(shape) for _, shape in BLOCKS),),
    (3, 2, ROWS + 1, ROWS + 1, ROWS + 1, ROWS, 18 * 20),
    BLOCKS,
    arguments=((1,), (2, 3, 4, 5), (2, 3, 4, 6)),
    pointers=("", "", "units", "units", "units", "units", "map"),
)
SMALL = {"network": "rts", "hidden": (16, 16), "memory": 8, "channels": (4,), "entity_width": 8}
PARTS = sampling.parts(SPACE.actions)


@pytest.fixture
def network():
    """With weights large enough for every input to matter."""
    network, random = make_network(SPACE, Architecture(**SMALL)), np.random.default_rng(0)
    network.set_weights(
        {k: v + random.normal(0, 0.1, v.shape) for k, v in network.weights().items()}
    )
    return network


def scenes(count, present=4):
    random = np.random.default_rng(1)
    blocks = {name: random.random((count, *shape), np.float32) for name, shape in BLOCKS}
    blocks["units"][:, :, 0] = np.arange(ROWS) < present
    blocks["units.kind"] = random.integers(0, 1024, (count, ROWS)).astype(np.float32)
    return blocks


def flat(blocks):
    return np.hstack([block.reshape(len(block), -1) for block in blocks.values()])


def outputs(network, blocks, action=(1, 0, 0, 1, 2, 0, 0), memory=None):
    seen = flat(blocks)
    memory = np.zeros((len(seen), network.memory_size), np.float32) if memory is None else memory
    return network.infer(seen, memory, lambda part, _: np.full(len(seen), action[part]))


def test_pointers_follow_their_units_when_the_rows_are_shuffled(network):
    blocks, order = scenes(3), [2, 0, 3, 1, 4]
    moved = blocks | {name: blocks[name][:, order] for name in ("units", "units.kind")}
    before, _ = outputs(network, blocks)
    after, _ = outputs(network, moved, (1, 0, 1, 3, 0, 0, 0))  # The same three units.
    np.testing.assert_allclose(after[:, PARTS[0]], before[:, PARTS[0]], atol=1e-5)
    np.testing.assert_allclose(after[:, PARTS[5]], before[:, PARTS[5]][:, order], atol=1e-5)
    assert before[:, PARTS[5]][:, :4].std(axis=1).min() > 1e-3


def test_padding_and_other_rows_of_the_batch_change_nothing(network):
    blocks = scenes(2, present=3)
    alone, _ = outputs(network, {name: block[:1] for name, block in blocks.items()})
    blocks["units"][0, 3:, 1:], blocks["units"][1, :, 0] = 9, 1
    np.testing.assert_allclose(outputs(network, blocks)[0][:1], alone, atol=1e-6)


@pytest.mark.parametrize("name", ["scalars", "units", "units.kind", "map"])
def test_each_block_reaches_the_action_type(network, name):
    blocks = scenes(1)
    changed = outputs(network, blocks | {name: blocks[name] + 1})[0]
    assert np.abs(changed - outputs(network, blocks)[0])[:, PARTS[0]].max() > 1e-4


def test_later_heads_see_earlier_choices_and_no_others(network):
    blocks = scenes(1)
    first, _ = outputs(network, blocks, (2, 0, 0, 1, 2, 0, 0))
    second, _ = outputs(network, blocks, (2, 0, 0, 1, 3, 0, 0))
    unused, _ = outputs(network, blocks, (2, 1, 0, 1, 2, 3, 0))
    np.testing.assert_array_equal(first[:, : PARTS[4].stop], second[:, : PARTS[4].stop])
    assert np.abs(first - second)[:, PARTS[6]].max() > 1e-4
    np.testing.assert_array_equal(first, unused)


def test_sampled_actions_obey_masks_and_selections(network):
    blocks, agent = scenes(400), Agent([network], info={})
    blocks["mask.5"][:] = 0
    blocks["mask.5"][:, 1, 1:3] = 1
    agent.seed(0)
    actions, _ = agent.predict(flat(blocks))
    assert set(actions[:, 0]) == {0, 1, 2}
    assert set(actions[actions[:, 0] == 1, 5]) == {1, 2}
    assert not actions[~SPACE.used(actions)].any()
    selections = [[row for row in picks if row != ROWS] for picks in actions[:, 2:5].tolist()]
    chosen = [(s, a[2:5].tolist()) for s, a in zip(selections, actions, strict=True) if a[0]]
    assert {len(units) for units, _ in chosen} == {0, 1, 2, 3}
    for units, picks in chosen:
        assert picks[: len(units)] == units
        assert len(set(units)) == len(units)
        assert 4 not in units  # That row is padding.


def test_learning_sees_the_logits_that_acting_saw(network):
    blocks, action, memory, acted = scenes(4), (2, 0, 1, 0, ROWS, 0, 77), None, []
    for step in range(4):
        now = {name: block[step : step + 1] for name, block in blocks.items()}
        row, memory = outputs(network, now, action, memory)
        acted.append(row[0])
    start = np.zeros((1, network.memory_size), np.float32)
    batch = {"observations": flat(blocks), "actions": np.tile(action, (4, 1))}
    batch |= {"first_memory": start, "lengths": np.array([4])}
    learnt = TorchOptimiser(network, "cpu").forward(Batch(batch, "cpu")).detach()
    np.testing.assert_allclose(learnt, acted, rtol=1e-4, atol=1e-4)
    assert np.abs(outputs(network, now, action)[0] - row).max() > 1e-4  # The memory counted.


def test_every_weight_gets_a_gradient(network):
    optimiser, before = TorchOptimiser(network, "cpu"), network.weights()
    actions = np.array([(0, 1, 0, 0, 0, 0, 0), (1, 0, 0, 1, 2, 3, 0), (2, 0, 1, 0, 3, 0, 77)] * 2)
    start = np.zeros((2, network.memory_size), np.float32)
    batch = {"observations": flat(scenes(6)), "actions": actions, "first_memory": start}
    batch["weights"] = np.random.default_rng(0).normal(size=(6, SPACE.choices))

    def loss(outputs, batch):
        return (outputs.logits * batch.weights).sum() + outputs.values.sum(), {}

    optimiser.step(loss, batch | {"lengths": np.array([3, 3])}, 0.01, 1)
    optimiser.publish()
    still = {
        name for name, values in network.weights().items() if np.allclose(values, before[name])
    }
    # The delay is never followed by a part that its type uses, and nothing follows the location.
    assert {".".join(name.split(".")[:3]) for name in still} == {
        "heads.1.choices",
        "heads.5.chosen",
        "heads.6.chosen",
    }


@pytest.mark.parametrize(
    ("space", "settings", "message"),
    [
        (Space("flat/1", (4,), (2,)), {}, "needs scalars, a set of units"),
        (SPACE, {"hidden": (8,)}, "at least two widths"),
        (SPACE, {"attention_heads": 3}, "multiple of attention_heads"),
        (SPACE, {"normalise": True}, "leave normalise out"),
        (Space("toy/1", SPACE.shape, (3, 9), BLOCKS, pointers=("", "units")), {}, "cannot point"),
    ],
)
def test_what_does_not_fit_is_refused(space, settings, message):
    with pytest.raises(sparring.InputError, match=message):
        make_network(space, Architecture(**SMALL | settings))
