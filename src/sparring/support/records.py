"""Large compiled programs: records that are declared as classes, and routines on them.

Numba optimises a jitted function again inside each of its callers, and compiles it anew for each
constant argument, so a deep program of hundreds of functions would take very long to compile. A
routine has the one signature of its annotations, and is compiled once, into the jitted function
that first reaches it. Routines allocate nothing and cannot be recursive, and numba cannot type
`:=` in their conditions.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, TypeVar, get_args, get_origin

import numba
import numpy as np
from numba import types
from numba.core import cgutils, compiler
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin

F = TypeVar("F", bound=Callable[..., Any])
Long = Annotated[int, np.int64]
Key = Annotated[int, np.uint64]
Grid = np.ndarray  # `Annotated[Grid, 2, 3]` is an array of floats with several axes.
_FIELDS = {int: np.int16, bool: np.bool_, float: np.float32}
_VALUES = {int: types.int64, bool: types.boolean, float: types.float64, None: types.none}


class Record:
    """A subclass's annotations are the fields of its `dtype`. Nothing is an instance of one.

    An `int` has 16 bits and a `float` 32. `Annotated[list[int], 4]` is an array of four.
    """

    dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        fields = [(name, _field(kind)) for name, kind in inspect.get_annotations(cls).items()]
        cls.dtype = np.dtype(fields, align=True)

    @classmethod
    def zeros(cls, *shape: int) -> np.ndarray:
        return np.zeros(shape, cls.dtype)


def _field(kind: Any) -> Any:
    if get_origin(kind) is not Annotated:
        return _FIELDS.get(kind) or kind.dtype
    base, *details = get_args(kind)
    if base is Grid:
        return np.dtype((np.float32, tuple(details)))
    if get_origin(base) is list:
        return np.dtype((_field(get_args(base)[0]), tuple(details)))
    return details[0]


@functools.cache
def _type(kind: Any) -> Any:
    """Return numba's type for an annotation. `list[X]` is a contiguous array of any length."""
    if get_origin(kind) is list:
        return numba.from_dtype(np.dtype(_field(get_args(kind)[0])))[::1]
    if get_origin(kind) is tuple:
        return types.Tuple([_type(part) for part in get_args(kind)])
    return _VALUES[kind] if kind in _VALUES else numba.from_dtype(np.dtype(_field(kind)))


def flattened(function: F) -> F:
    """Inline all that a routine calls, at any depth. It runs faster, and compiles more slowly."""
    function.flattened = True  # type: ignore[attr-defined]
    return function


def routine(function: F) -> F:
    """Let compiled code call `function`."""
    flat = hasattr(function, "flattened")

    @functools.cache
    def signature() -> Any:
        declared = inspect.signature(function)
        arguments = [_type(each.annotation) for each in declared.parameters.values()]
        return _type(declared.return_annotation)(*arguments).replace(pysig=declared)

    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            given = signature().pysig.bind(*arguments, **keywords).arguments
            wanted = dict(zip(signature().pysig.parameters, signature().args, strict=True))
            for name, kind in given.items():
                rounds = isinstance(kind, types.Float) and not isinstance(wanted[name], types.Float)
                if rounds or self.context.can_convert(kind, wanted[name]) is None:
                    raise numba.TypingError(f"{function.__name__}: {name} has the wrong type")
            return signature()

    def lower(context: Any, builder: Any, called: Any, arguments: Any) -> Any:
        library = context.active_code_library
        compiled = vars(library).setdefault("routines", {})
        inlined = vars(library).get("flattening", False)
        if (function, inlined) not in compiled:
            flags: Any = compiler.Flags()
            flags.forceinline, library.flattening = inlined, inlined or flat
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            flags.error_model, flags.nrt = "numpy", False
            flags.boundscheck = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
            contexts, kinds = (context.typing_context, context), (called.args, called.return_type)
            result = compiler.compile_extra(*contexts, function, *kinds, flags, {}, library)
            compiled[function, inlined], library.flattening = result.fndesc, inlined
        return context.call_internal(builder, compiled[function, inlined], called, arguments)

    # For the compile cache's key. The records' layouts come with the jitted caller's arguments.
    function.compiled_as = (repr(function.__annotations__), flat, lower.__code__)  # type: ignore[attr-defined]
    templates.infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return function


@intrinsic
def _clear(typing, record):  # type: ignore[no-untyped-def]
    """Set all of a record's fields to zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.memset(builder, arguments[0], context.get_constant(types.intp, record.size), 0)

    return types.none(record), generate


@intrinsic
def _copy(typing, target, source):  # type: ignore[no-untyped-def]
    """Give one record the fields of another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        size = context.get_constant(types.intp, target.size)
        cgutils.raw_memmove(builder, arguments[0], arguments[1], size, 1)

    return types.none(target, target), generate


clear: Callable[[Record], None] = _clear  # type: ignore[assignment]
copy: Callable[[Record, Record], None] = _copy  # type: ignore[assignment]
