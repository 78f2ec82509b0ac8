"""The pointer network's compiled twin against its torch module."""

import dataclasses

import numpy as np
import pytest
from training.twins import check_twin, sharp_network

import sparring
from sparring.games.microrts.layout import SPACE
from sparring.networks import Architecture, make_network
from sparring.networks.torch_network import TorchNetwork

# It has microRTS's number of each kind of layer, so that nothing more is compiled.
BLOCKS = (("first", (3,)), ("foes", (5, 2)), ("own", (2, 7)), ("last", (2, 2, 2)))
ONLY_POINTERS = sparring.Space("toy/1", (35,), (2, 5), BLOCKS, pointers=("own", "foes"))
UNITS, FIRST_TARGET = slice(99, 531), 19


def observations(space, rows, random):
    """Return rows in which most numbers are 0, as are some whole entities."""
    blocks = []
    for _, shape in space.blocks:
        kept = random.random((rows, shape[0], *[1] * (len(shape) - 1))) < 0.7
        values = random.normal(size=(rows, *shape)) * (random.random((rows, *shape)) < 0.5)
        blocks.append((values * kept).reshape(rows, -1))
    return np.hstack(blocks).astype(np.float32)


@pytest.mark.parametrize(
    ("space", "hidden", "rows"),
    [(SPACE, (32, 128, 128), 300), (SPACE, (5, 7), 1), (ONLY_POINTERS, (20, 40, 33), 67)],
)
def test_the_twin_has_the_outputs_and_the_gradients_of_the_module(space, hidden, rows):
    check_twin(
        lambda: sharp_network("pointer", space, hidden, 1),
        lambda random: observations(space, rows, random),
    )


def test_a_units_logit_goes_with_it_to_another_row():
    network = sharp_network("pointer", SPACE, (16, 16), 1)
    seen = observations(SPACE, 20, np.random.default_rng(0))
    order, swapped = [1, 2, 0, *range(11, 2, -1)], seen.copy()
    swapped[:, UNITS] = seen[:, UNITS].reshape(20, 12, -1)[:, order].reshape(20, -1)
    before, after = (network.infer(x, None)[0] for x in (seen, swapped))
    assert np.ptp(before[:, FIRST_TARGET:-1], axis=1).min() > 0.01
    before[:, FIRST_TARGET:-1] = before[:, FIRST_TARGET:-1][:, order]
    np.testing.assert_allclose(after, before, 0, 1e-5)


@pytest.mark.parametrize("make", [make_network, TorchNetwork])
@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({}, {"normalise": True}, "Set normalise=false"),
        ({}, {"hidden": (8,)}, "at least two widths"),
        ({"blocks": ()}, {}, "needs scalars and sets"),
        ({"pointers": ()}, {}, "needs scalars and sets"),
        ({"pointers": ("", "steps", "", "units")}, {}, "last parts"),
        ({"pointers": ("", "", "map", "units")}, {}, "last parts"),
        ({"actions": (11, 4, 4, 13)}, {}, "last parts"),
        ({"shape": (SPACE.size - 1,)}, {}, "needs scalars and sets"),
    ],
)
def test_what_it_cannot_read_is_refused(make, changes, settings, message):
    space = dataclasses.replace(SPACE, **changes)
    with pytest.raises(sparring.InputError, match=message):
        make(space, Architecture(network="pointer", **settings), 0)
