"""The kernels that skip zeros, against NumPy and against the dense product."""

import numpy as np
import pytest

from sparring.networks.fast import sparse
from sparring.networks.fast.matmul import matmul, padded
from sparring.networks.fast.vectors import GATED, PLAIN, RELU


def normal(random, *shape):
    return random.standard_normal(shape, np.float32)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("density", [0, 0.1, 0.6, 1])
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 1, 1), (7, 33, 40), (131, 64, 64), (150, 139, 150)]
)
def test_skipping_zeros_changes_no_digit(rows, depth, columns, density, order):
    random, columns = np.random.default_rng(0), padded(columns)
    a = np.array(
        normal(random, rows, depth) * (random.random((rows, depth)) < density), order=order
    )
    width, strides = columns + 16, (depth, 1) if order == "C" else (1, rows)
    b, start, gate = (normal(random, count, width) for count in (depth, rows, rows))
    total = start + a.astype(np.float64) @ b
    for finish, expected in {PLAIN: total, RELU: total.clip(0), GATED: total * (gate > 0)}.items():
        outs = np.full((2, rows, width), 7, np.float32)
        for kernel, out in zip((sparse.product, matmul), outs, strict=True):
            factors = (a.ctypes.data, *strides, b.ctypes.data)
            ends = (start.ctypes.data, width, out.ctypes.data, gate.ctypes.data, finish)
            kernel(rows, depth, columns, width, *factors, *ends)
        np.testing.assert_array_equal(*outs)
        np.testing.assert_allclose(outs[0, :, :columns], expected[:, :columns], 0, 1e-4)
        np.testing.assert_array_equal(outs[0, :, columns:], 7)


@pytest.mark.parametrize(("bag", "columns"), [(1, 16), (16, 64), (75, 150)])
def test_bags_are_a_product_with_their_tokens_weights(bag, columns):
    random, rows, size, columns = np.random.default_rng(0), 9, 20, padded(columns)
    ids = random.integers(size, size=(rows, bag))
    tokens, weights = ids.astype(np.float32) / 2048, normal(random, rows, bag).clip(0)
    table, bias, out = (normal(random, count, columns) for count in (size, 1, rows))
    counts, before = np.zeros((rows, size)), table.copy()
    np.add.at(counts, (np.arange(rows)[:, None], ids), weights)
    arguments = (rows, bag, columns, columns, tokens.ctypes.data, bag, weights.ctypes.data, bag)
    arguments += (table.ctypes.data, size, bias.ctypes.data, out.ctypes.data)

    sparse.bags(*arguments, False)
    np.testing.assert_allclose(out, bias + counts @ table, 0, 1e-4)
    sparse.bags(*arguments, True)
    np.testing.assert_allclose(table, before + counts.T @ out, 1e-4, 1e-3)
