"""Finds the nonzero numbers among up to 64, as the set bits of a mask. NaN counts as nonzero."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparring.networks.fast import vectors
from sparring.networks.fast.vectors import LANES, place
from sparring.support.compiled import jit
from sparring.support.memory import intrinsic, prefetch

BITS = 64
ROWS = 128  # The masks for which `room` has room.
_POINTER = types.CPointer(types.int64)


@intrinsic
def room(typing: Any) -> Any:
    """Return an array of masks on the caller's stack."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.IntType(64), ROWS)

    return _POINTER(), generate


@contextmanager
def each_bit(builder: Any, mask: Any) -> Iterator[Any]:
    """Build a loop over the indices of a mask's set bits, from the lowest."""
    left = cgutils.alloca_once_value(builder, mask)
    with builder.if_then(cgutils.is_not_null(builder, mask)):
        body, end = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        bits = builder.load(left)
        yield builder.cttz(bits, cgutils.true_bit)
        bits = builder.and_(bits, builder.sub(bits, bits.type(1)))
        builder.store(bits, left)
        builder.cbranch(cgutils.is_not_null(builder, bits), body, end)
        builder.position_at_end(end)


def _nonzero(builder: Any, address: Any) -> Any:
    numbers = vectors.load(builder, address)
    return builder.fcmp_unordered("!=", numbers, numbers.type(None))


@intrinsic
def _of_vector(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(_nonzero(builder, arguments[0]), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(types.int64), generate


@intrinsic
def _of_columns(typing: Any, masks: Any, first: Any, count: Any, address: Any, stride: Any) -> Any:
    """Set a vector's worth of masks from the `first`, each to that of a column of `count` rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        masks, first, count, address, stride = arguments
        half, whole = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 64))
        middle = builder.select(
            builder.icmp_signed("<", count, count.type(32)), count, count.type(32)
        )
        halves = []
        for start, stop in ((count.type(0), middle), (middle, count)):  # Narrow lanes are faster.
            bits, last = (
                cgutils.alloca_once_value(builder, half(None)),
                builder.sub(stop, stop.type(1)),
            )
            with cgutils.for_range(builder, builder.sub(stop, start)) as loop:
                found = _nonzero(
                    builder, place(builder, address, stride, builder.sub(last, loop.index))
                )
                shifted = builder.add(builder.load(bits), builder.load(bits))
                builder.store(builder.sub(shifted, builder.sext(found, half)), bits)
            halves.append(builder.zext(builder.load(bits), whole))
        joined = builder.or_(halves[0], builder.shl(halves[1], whole([32] * LANES)))
        builder.store(
            joined, builder.bitcast(builder.gep(masks, [first]), whole.as_pointer()), align=8
        )

    return types.void(_POINTER, *[types.int64] * 4), generate


@intrinsic
def _size(typing: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@jit
def mask_of(count: int, address: int, step: int) -> int:
    """Return the mask of `count` numbers that lie `step` bytes apart."""
    mask = 0
    if step == 4 and count == BITS:  # The compiler unrolls this loop.
        for k in range(0, BITS, LANES):
            mask |= _of_vector(address + 4 * k) << k
    elif step == 4 and count >= LANES:
        for k in range(0, count - LANES, LANES):
            mask |= _of_vector(address + 4 * k) << k
        mask |= _of_vector(address + 4 * (count - LANES)) << count - LANES
    else:
        for k in range(count):
            mask |= int(vectors.pointer(address + k * step)[0] != 0) << k
    return mask


@jit
def find(masks: Any, rows: int, count: int, address: int, stride: int, step: int) -> int:
    """Set a mask for each row of a matrix, and return how many of its numbers are nonzero."""
    if stride == 4 and rows >= LANES:
        for row in range(0, rows, LANES):
            first = min(row, rows - LANES)
            _of_columns(masks, first, count, address + 4 * first, step)
    elif step == 4 and count == BITS and stride <= 8 * BITS:  # A small layer's activations.
        for row in range(rows):
            mask = 0
            for k in range(0, BITS, LANES):
                mask |= _of_vector(address + row * stride + 4 * k) << k
            masks[row] = mask
    else:
        for row in range(rows):
            # Observations lie too far apart for the processor to foresee the next.
            for line in range(0, 4 * count + 60 if stride > 8 * BITS else 0, 64):
                prefetch(address + (row + 8) * stride + line)
            masks[row] = mask_of(count, address + row * stride, step)
    total = 0
    for row in range(rows):
        total += _size(masks[row])
    return total
