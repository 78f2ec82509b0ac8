"""Addresses and prefetching, for compiled code."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from sparring.support.compiled import jit

# Numba's annotations count an argument that compiled callers do not give.
intrinsic: Any = extending.intrinsic


@jit(inline="always")
def address(array: np.ndarray) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Begin to bring a line into the cache. Any address will do."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, byte = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # The flags ask for data, to be read, in every level of the cache.
        builder.call(function, [builder.inttoptr(arguments[0], byte), word(0), word(3), word(1)])

    return types.void(types.int64), generate


@jit(inline="always")
def prefetch_row(array: np.ndarray, row: int, size: int) -> None:
    """Prefetch the first `size` bytes of a row, which need not exist."""
    for line in range(0, size + 63, 64):
        prefetch(address(array) + row * array.strides[0] + line)
