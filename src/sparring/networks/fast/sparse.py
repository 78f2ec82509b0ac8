"""Products that skip zeros, as many features are, and half or more of a ReLU's results and deltas.

Sums are taken in the order of `matmul`, and a zero adds nothing. So which of the two computes a
row, which depends on its batch, changes none of its digits.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparring.networks.fast import masks, vectors
from sparring.networks.fast.masks import BITS, ROWS, each_bit
from sparring.networks.fast.matmul import matmul
from sparring.networks.fast.vectors import LANES, PLAIN, load, number, place
from sparring.support.compiled import jit
from sparring.support.memory import intrinsic, prefetch

TOKEN_SCALE = 2048  # An observation holds a token's number divided by this, to keep it small.
_VECTORS = 8  # In a panel: the columns of one row whose sums stay in registers.
_PANEL = _VECTORS * LANES
_DENSE = 0.8  # With a larger share of nonzero numbers, `matmul` is faster than whole panels.


def _each_width(builder: Any, columns: Any) -> Iterator[int]:
    """Build a branch for each number of vectors that the next panel of so many columns may have."""
    end = builder.append_basic_block()
    branches = {count: builder.append_basic_block() for count in range(1, _VECTORS + 1)}
    switch = builder.switch(columns, branches[_VECTORS])
    for count, branch in branches.items():
        switch.add_case(count * LANES, branch)
        builder.position_at_end(branch)
        yield count
        builder.branch(end)
    builder.position_at_end(end)


@intrinsic
def _panel(  # type: ignore[no-untyped-def]
    typing, found, rows, columns, width, a, a_row, a_step, b, start, start_row, out, gate, finish
):
    """Compute one panel of a product, given a mask for each row of `a`. Strides are in bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        found, rows, columns, width, a, a_row, a_step, b, start, start_row, out, gate, finish = (
            arguments
        )
        for count in _each_width(builder, columns):
            with cgutils.for_range(builder, rows) as loop:
                i = loop.index
                sums = vectors.begin_sums(builder, place(builder, start, start_row, i), count)
                left = place(builder, a, a_row, i)
                with each_bit(builder, builder.load(builder.gep(found, [i]))) as k:
                    scale, right = (
                        number(builder, place(builder, left, a_step, k)),
                        place(builder, b, width, k),
                    )
                    vectors.add_to_sums(
                        builder, sums, scale, [load(builder, right, j) for j in range(count)]
                    )
                own, own_gate = (place(builder, matrix, width, i) for matrix in (out, gate))
                vectors.finish_sums(builder, [sums], own, own_gate, width, finish)

    return types.void(found, *[types.int64] * 12), generate


@jit(signature=types.void(*[types.int64] * 13))
def product(
    rows: int,
    depth: int,
    columns: int,
    width: int,
    a: int,
    a_row: int,
    a_step: int,
    b: int,
    start: int,
    start_row: int,
    out: int,
    gate: int,
    finish: int,
) -> None:
    """Do what `matmul` does. `BITS` rows of a panel of `b` at a time stay in the first cache."""
    found = masks.room()
    # A narrow panel waits for each of its sums, and so takes as long as a whole one.
    dense = _DENSE * min(columns, _PANEL) / _PANEL
    for row in range(0, rows, ROWS):
        count, own, own_gate = min(ROWS, rows - row), out + 4 * row * width, gate + 4 * row * width
        sums, sums_row = start + 4 * row * start_row, start_row
        for k in range(0, depth, BITS):
            bits, last = min(BITS, depth - k), finish if k + BITS >= depth else PLAIN
            left, right = a + 4 * (row * a_row + k * a_step), b + 4 * k * width
            nonzero = masks.find(found, count, bits, left, 4 * a_row, 4 * a_step)
            if count >= 4 and nonzero > dense * count * bits:
                factors = (left, a_row, a_step, right)
                matmul(count, bits, columns, width, *factors, sums, sums_row, own, own_gate, last)
            else:
                for j in range(0, 4 * columns, 4 * _PANEL):
                    factors = (left, 4 * a_row, 4 * a_step, right + j)
                    ends = (sums + j, 4 * sums_row, own + j, own_gate + j, last)
                    _panel(found, count, columns - j // 4, 4 * width, *factors, *ends)
            sums, sums_row = own, width


def _bag(backwards: bool) -> Any:
    """Return an intrinsic that adds a bag's weighted rows of a table to a panel, or the reverse."""

    @intrinsic
    def bag(  # type: ignore[no-untyped-def]
        typing, mask, columns, tokens, weights, table, size, width, start, out
    ):
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            mask, columns, tokens, weights, table, size, width, start, out = arguments
            last = builder.sitofp(builder.sub(size, size.type(1)), ir.FloatType())
            for count in _each_width(builder, columns):
                sums = vectors.begin_sums(builder, start, count)
                with each_bit(builder, mask) as k:
                    token, scale = (
                        number(builder, place(builder, row, k.type(4), k))
                        for row in (tokens, weights)
                    )
                    token = builder.fmul(token, last.type(TOKEN_SCALE))
                    for test, limit in ((">", last.type(0)), ("<", last)):
                        token = builder.select(
                            builder.fcmp_ordered(test, token, limit), token, limit
                        )
                    row = place(builder, table, width, builder.fptosi(token, k.type))
                    terms = [load(builder, row, j) for j in range(count)]
                    if backwards:
                        left = vectors.spread(builder, scale)
                        for j, term in enumerate(terms):
                            total = vectors.multiply_add(builder, left, builder.load(sums[j]), term)
                            vectors.store(builder, total, row, j)
                    else:
                        vectors.add_to_sums(builder, sums, scale, terms)
                for j in range(0 if backwards else count):
                    vectors.store(builder, builder.load(sums[j]), out, j)

        return types.void(*[types.int64] * 9), generate

    return bag


_gather, _scatter = _bag(False), _bag(True)


@jit(signature=types.void(*[types.int64] * 12, types.boolean))
def bags(
    rows: int,
    bag: int,
    columns: int,
    width: int,
    tokens: int,
    tokens_row: int,
    weights: int,
    weights_row: int,
    table: int,
    size: int,
    start: int,
    out: int,
    backwards: bool,
) -> None:
    """Set each row of `out` to the row `start` plus its bag's weighted rows of `table`.

    `backwards`, add each row of `out`, weighted, to those rows of the table.
    A token out of range takes the nearest row, and NaN the first.
    """
    for row in range(rows):
        own = out + 4 * row * width
        for line in (0, 4 * bag - 4):
            prefetch(tokens + 4 * (row + 4) * tokens_row + line)
            prefetch(weights + 4 * (row + 4) * weights_row + line)
        for k in range(0, bag, BITS):
            ids, shares = tokens + 4 * (row * tokens_row + k), weights + 4 * (row * weights_row + k)
            mask = masks.mask_of(min(BITS, bag - k), shares, np.int64(4))
            sums = own if k else start
            for j in range(0, 4 * columns, 4 * _PANEL):
                terms = (mask, columns - j // 4, ids, shares, table + j, size, 4 * width)
                if backwards:
                    _scatter(*terms, own + j, 0)
                else:
                    _gather(*terms, sums + j, own + j)
