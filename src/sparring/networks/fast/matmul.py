"""A matrix product for small networks, with the bias and the activation fused in.

A BLAS call per layer, with a pass over memory for each bias and activation, costs more than the
arithmetic does at these sizes. This one also adds up each row in the same order whatever the
batch, so a match's course does not depend on which others are played beside it.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparring.networks.fast.vectors import (
    LANES,
    add_to_sums,
    begin_sums,
    finish_sums,
    load,
    number,
    place,
)
from sparring.support.compiled import jit

# A tile of the result stays in registers: up to 24 of AVX-512's 32, or 12 of the 16 that AVX2 has.
_ROWS = LANES // 2
_SINGLE_ROWS = 8  # Of a result that is one vector wide.


def padded(columns: int) -> int:
    """Return the width that a result needs on this processor: two or more whole vectors."""
    return LANES * max(2, -(-columns // LANES))


def _tile(rows: int, vectors: int) -> Any:
    """Return an intrinsic that computes a tile of the result. Strides are in bytes."""

    @intrinsic
    def tile(  # type: ignore[no-untyped-def]
        typing, a, a_row, a_step, depth, b, start, start_row, out, gate, width, finish
    ):
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            a, a_row, a_step, depth, b, start, start_row, out, gate, width, finish = arguments
            sums = [
                begin_sums(builder, place(builder, start, start_row, i), vectors)
                for i in range(rows)
            ]
            with cgutils.for_range(builder, depth) as loop:
                row, column = (
                    place(builder, b, width, loop.index),
                    place(builder, a, a_step, loop.index),
                )
                right = [load(builder, row, j) for j in range(vectors)]
                for i in range(rows):
                    add_to_sums(
                        builder, sums[i], number(builder, place(builder, column, a_row, i)), right
                    )
            finish_sums(builder, sums, out, gate, width, finish)

        return types.void(*[types.int64] * 11), generate

    return tile


_wide, _narrow = _tile(_ROWS, 3), _tile(_ROWS, 2)
_wide_row, _narrow_row = _tile(1, 3), _tile(1, 2)
_single, _single_row = _tile(_SINGLE_ROWS, 1), _tile(1, 1)


@jit(signature=types.void(*[types.int64] * 13))
def matmul(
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
    """Set out = finish(start + a @ b), given the addresses of float32 matrices.

    `a` is [rows, depth], with strides in numbers, so it may be a transpose. `b`, `out` and `gate`
    have `columns` columns and the row stride `width`. That of `start` is 0 for a bias.
    """
    end, width, vector, j = 4 * columns, 4 * width, 4 * LANES, 0
    a_row, a_step, start_row = 4 * a_row, 4 * a_step, 4 * start_row
    if columns == LANES:
        row = 0
        while row < rows:
            full, own = row + _SINGLE_ROWS <= rows, row * width
            left = (a + row * a_row, a_row, a_step, depth)
            right = (b, start + row * start_row, start_row, out + own, gate + own)
            if full:
                _single(*left, *right, width, finish)
            else:
                _single_row(*left, *right, width, finish)
            row += _SINGLE_ROWS if full else 1
        return
    while j < end:
        wide, row = end - j != 2 * vector and end - j != 4 * vector, 0
        while row < rows:
            full, own = row + _ROWS <= rows, row * width + j
            left = (a + row * a_row, a_row, a_step, depth)
            right = (b + j, start + row * start_row + j, start_row, out + own, gate + own)
            if full and wide:
                _wide(*left, *right, width, finish)
            elif full:
                _narrow(*left, *right, width, finish)
            elif wide:
                _wide_row(*left, *right, width, finish)
            else:
                _narrow_row(*left, *right, width, finish)
            row += _ROWS if full else 1
        j += vector * (3 if wide else 2)


def aligned(*shape: int) -> np.ndarray:
    """Return float32 zeros that begin on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size].reshape(shape)
