"""What the kernels that are written in LLVM's vector instructions share. Strides are in bytes."""

from collections.abc import Sequence
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils

from sparring.support.memory import intrinsic

# What becomes of a sum: kept, floored at 0, or zeroed where `gate` is not positive.
PLAIN, RELU, GATED = range(3)

_FEATURES = getattr(config, "CPU_FEATURES", None) or binding.get_host_cpu_features().flatten()
LANES = 16 if "+avx512f" in _FEATURES else 8


@intrinsic
def pointer(typing: Any, address: Any) -> Any:
    """Return the float32 numbers at an address, for compiled code to index."""
    kind = types.CPointer(types.float32)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(kind))

    return kind(types.int64), generate


def _vector(kind: Any = None) -> Any:
    return ir.VectorType(kind or ir.FloatType(), LANES)


def place(builder: Any, base: Any, stride: Any, row: Any) -> Any:
    """Return the address of a row."""
    return builder.add(base, builder.mul(stride, base.type(row) if isinstance(row, int) else row))


def _pointer(builder: Any, row: Any, column: int) -> Any:
    return builder.inttoptr(builder.add(row, row.type(4 * LANES * column)), _vector().as_pointer())


def load(builder: Any, row: Any, column: int = 0) -> Any:
    """Return one of the vectors of a row."""
    return builder.load(_pointer(builder, row, column), align=4)


def store(builder: Any, vector: Any, row: Any, column: int) -> None:
    builder.store(vector, _pointer(builder, row, column), align=4)


def number(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, ir.FloatType().as_pointer()))


def spread(builder: Any, value: Any) -> Any:
    """Return a vector with the value in every lane."""
    zero = _vector(value.type)(None)
    first = builder.insert_element(zero, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, zero, _vector(ir.IntType(32))(None))


def multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    kind = ir.FunctionType(_vector(), [_vector()] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
    return builder.call(function, [left, right, total])


def begin_sums(builder: Any, start: Any, vectors: int) -> list[Any]:
    """Return variables, which stay in registers, that begin as the first vectors of a row."""
    return [cgutils.alloca_once_value(builder, load(builder, start, j)) for j in range(vectors)]


def add_to_sums(builder: Any, sums: Sequence[Any], scale: Any, terms: Sequence[Any]) -> None:
    left = spread(builder, scale)
    for total, right in zip(sums, terms, strict=True):
        builder.store(multiply_add(builder, left, right, builder.load(total)), total)


def finish_sums(
    builder: Any, rows: Sequence[Sequence[Any]], out: Any, gate: Any, width: Any, finish: Any
) -> None:
    zero = _vector()(None)
    for kind in (PLAIN, RELU, GATED):
        with builder.if_then(builder.icmp_signed("==", finish, finish.type(kind))):
            for i, sums in enumerate(rows):
                for j, variable in enumerate(sums):
                    total = test = builder.load(variable)
                    if kind == GATED:
                        test = load(builder, place(builder, gate, width, i), j)
                    if kind != PLAIN:  # NaN passes through, so that it is noticed.
                        total = builder.select(builder.fcmp_ordered("<=", test, zero), zero, total)
                    store(builder, total, place(builder, out, width, i), j)
