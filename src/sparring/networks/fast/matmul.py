"""A matrix product for small networks, with the bias and the activation fused in.

A BLAS call per layer, with a pass over memory for each bias and activation, costs more than the
arithmetic does at these sizes. This one also adds up each row in the same order whatever the
batch, so a match's course does not depend on which others are played beside it.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from sparring.support.compiled import jit

# What becomes of a sum: kept, floored at 0, or zeroed where `gate` is not positive.
PLAIN, RELU, GATED = range(3)

# A tile of the result stays in registers: up to 24 of AVX-512's 32, or 12 of the 16 that AVX2 has.
_FEATURES = getattr(config, "CPU_FEATURES", None) or binding.get_host_cpu_features().flatten()
_LANES, _ROWS = (16, 8) if "+avx512f" in _FEATURES else (8, 4)


def padded(columns: int) -> int:
    """Return the width that a result needs on this processor: two or more whole vectors."""
    return _LANES * max(2, -(-columns // _LANES))


def _tile(rows: int, vectors: int) -> Any:
    """Return an intrinsic that computes a tile of the result. Strides are in bytes."""

    @intrinsic
    def tile(  # type: ignore[no-untyped-def]
        typing, a, a_row, a_step, depth, b, start, start_row, out, gate, width, finish
    ):
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            a, a_row, a_step, depth, b, start, start_row, out, gate, width, finish = arguments
            integer, vector = ir.IntType(64), ir.VectorType(ir.FloatType(), _LANES)
            zero, lanes = vector(None), ir.VectorType(ir.IntType(32), _LANES)(None)
            fma = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_LANES}f32"
            )

            def at(base: Any, stride: Any, row: Any, column: int, kind: Any = vector) -> Any:
                row = integer(row) if isinstance(row, int) else row
                offset = builder.add(builder.mul(stride, row), integer(4 * _LANES * column))
                return builder.inttoptr(builder.add(base, offset), kind.as_pointer())

            sums = {
                (i, j): cgutils.alloca_once_value(
                    builder, builder.load(at(start, start_row, i, j), align=4)
                )
                for i in range(rows)
                for j in range(vectors)
            }
            with cgutils.for_range(builder, depth) as loop:
                right = [builder.load(at(b, width, loop.index, j), align=4) for j in range(vectors)]
                column = builder.add(a, builder.mul(a_step, loop.index))
                for i in range(rows):
                    number = builder.load(at(column, a_row, i, 0, ir.FloatType()))
                    left = builder.insert_element(zero, number, ir.IntType(32)(0))
                    left = builder.shuffle_vector(left, zero, lanes)
                    for j in range(vectors):
                        total = builder.call(fma, [left, right[j], builder.load(sums[i, j])])
                        builder.store(total, sums[i, j])
            for kind in (PLAIN, RELU, GATED):
                with builder.if_then(builder.icmp_signed("==", finish, integer(kind))):
                    for (i, j), place in sums.items():
                        total = test = builder.load(place)
                        if kind == GATED:
                            test = builder.load(at(gate, width, i, j), align=4)
                        if kind != PLAIN:  # NaN passes through, so that it is noticed.
                            off = builder.fcmp_ordered("<=", test, zero)
                            total = builder.select(off, zero, total)
                        builder.store(total, at(out, width, i, j), align=4)

        return types.void(*[types.int64] * 11), generate

    return tile


_wide, _narrow = _tile(_ROWS, 3), _tile(_ROWS, 2)
_wide_row, _narrow_row = _tile(1, 3), _tile(1, 2)


@jit(inline="always")
def address(array: np.ndarray) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


@jit(signature=types.void(*[types.int64] * 12))
def matmul(
    rows: int,
    depth: int,
    columns: int,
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
    are contiguous and `columns` wide. `start` has the row stride `start_row`: 0 for a bias.
    """
    width, vector, j = 4 * columns, 4 * _LANES, 0
    a_row, a_step, start_row = 4 * a_row, 4 * a_step, 4 * start_row
    while j < width:
        wide, row = width - j != 2 * vector and width - j != 4 * vector, 0
        while row < rows:
            full, place = row + _ROWS <= rows, row * width + j
            left = (a + row * a_row, a_row, a_step, depth)
            right = (b + j, start + row * start_row + j, start_row, out + place, gate + place)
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
