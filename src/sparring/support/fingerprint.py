"""A digest of all that numba would compile into a function, without compiling it.

It follows globals, closures and defaults. Methods added with `numba.extending.overload_method`,
and overloads of a library's functions, cannot be reached that way, so compiled code uses none.
"""

import contextlib
import dis
import enum
import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import dispatcher, extending, types
from numba.core.typing import templates

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}  # Known by their versions.
_VERSIONS = (sys.version, llvmlite.__version__, numba.__version__, np.__version__)
# For each operation that loads a name, how many low bits of its argument are flags.
_NAME_SHIFTS = {"LOAD_GLOBAL": 1, "LOAD_METHOD": 0, "LOAD_ATTR": int(sys.version_info >= (3, 12))}
_PLAIN = (bool, int, float, complex, str, bytes, slice, range, type(None), type(...))


class _Opaque(Exception):
    """A value that might change without its description doing so."""


def fingerprint(thing: Any, fresh: bool = False) -> str | None:
    """Return a digest of `thing` and of every function that it reaches, or None if there is none.

    Like numba, it reads a function's globals once. With `fresh`, it reads them again.
    """
    summarise = _summarise.__wrapped__ if fresh else _summarise
    reached: list[FunctionType] = []
    try:
        parts = [_VERSIONS, _describe(thing, reached)]
        for function in reached:  # The list grows meanwhile.
            digest, callees = summarise(function)
            parts.append((digest, [_number(callee, reached) for callee in callees]))
    except _Opaque:
        return None
    return _digest(parts)


@functools.cache
def _summarise(function: FunctionType) -> tuple[str, list[FunctionType]]:
    """Return a digest of one function's code and of the values that it reads, and its callees."""
    code, callees = function.__code__, list[FunctionType]()
    overloads = [
        (template._overload_func, template._jit_options, template._inline.value)
        for value, kind in templates.builtin_registry.globals
        if value is function
        for template in kind.templates
        if hasattr(template, "_overload_func")
    ]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    read = list(_globals_read(code, function.__globals__))
    defaults = function.__defaults__, function.__kwdefaults__
    parts = (code, defaults, cells, read, overloads, getattr(function, "compiled_as", None))
    return _digest((function.__module__, _describe(parts, callees))), callees


def _globals_read(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """Yield the globals that the code loads. For `module.name`, that is the attribute."""
    found: list[Any] = []
    for operation, name in _instructions(code):
        if operation == "IMPORT_NAME":
            raise _Opaque
        if found and operation in ("LOAD_ATTR", "LOAD_METHOD") and _is_own_module(found[0]):
            found = [getattr(found[0], name, None)]
        else:
            yield from found
            found = [scope[name]] if operation == "LOAD_GLOBAL" and name in scope else []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_read(constant, scope)


def _instructions(code: CodeType) -> Iterator[tuple[str, str]]:
    """Yield each operation, and the name that it loads. `dis` would slow down every start."""
    argument = 0
    for number, byte in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        operation, argument = dis.opname[number], argument << 8 | byte
        if operation not in ("CACHE", "EXTENDED_ARG"):
            shift = _NAME_SHIFTS.get(operation)
            yield operation, "" if shift is None else code.co_names[argument >> shift]
            argument = 0


def _describe(thing: Any, reached: list[FunctionType]) -> Any:
    """Return plain data whose repr is the same in every process. Functions go into `reached`."""

    def each(*parts: Any) -> list[Any]:
        return [_describe(part, reached) for part in parts]

    match thing:
        case _ if type(thing) in _PLAIN:
            return repr(thing)
        case np.ndarray() | np.void() if thing.dtype.names:  # The padding between fields is noise.
            return (
                _name_of(thing.dtype),
                thing.strides,
                each(*map(thing.__getitem__, thing.dtype.names)),
            )
        case np.ndarray() | np.generic() if not thing.dtype.hasobject:
            content = hashlib.sha256(thing.tobytes()).hexdigest()
            return _name_of(thing.dtype), thing.shape, thing.strides, content
        case enum.Enum():
            return each(type(thing), thing.name)
        case np.dtype():
            return "dtype", _name_of(thing)
        case tuple() | list():
            return each(type(thing), *thing)
        case set() | frozenset():
            return sorted(each(*thing), key=repr)
        case dict():
            return each(dict, *thing.items())
        case CodeType():
            names = thing.co_qualname, thing.co_names, thing.co_varnames, thing.co_freevars
            shape = thing.co_argcount, thing.co_kwonlyargcount, thing.co_flags
            return names, shape, thing.co_code, thing.co_exceptiontable, each(*thing.co_consts)
        case dispatcher.Dispatcher():
            fixed = [] if thing._can_compile else thing.nopython_signatures  # type: ignore
            return each(thing.py_func, thing.targetoptions, thing.locals, fixed)
        case extending._Intrinsic():
            return each("intrinsic", thing._defn)
        case templates.Signature():
            return each(thing.return_type, *thing.args)
        case types.Omitted():
            return each("omitted", thing.value)
        case types.Type():  # The name of a named tuple's type leaves its fields out.
            return each(thing.name, thing.key)
        case FunctionType() if not _is_library(thing.__globals__.get("__name__")):
            return _number(thing, reached)
        case FunctionType() if thing.__globals__ is vars(contextlib) and hasattr(
            thing, "__wrapped__"
        ):
            return each(thing.__code__.co_qualname, thing.__wrapped__)
        case enum.EnumType():
            return each(thing.__qualname__, {x.name: x.value for x in list[Any](thing)})
        case type() if hasattr(thing, "_fields"):
            defaults = getattr(thing, "_field_defaults", {})
            return each(thing.__module__, thing.__qualname__, thing._fields, defaults)
        case ModuleType() if not _is_own_module(thing):
            return "module", thing.__name__
        case np.ufunc():
            return "ufunc", thing.__name__
    return _name_in_library(thing)


@functools.cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return _digest(str(dtype))


def _number(function: FunctionType, reached: list[FunctionType]) -> int:
    if function not in reached:
        reached.append(function)
    return reached.index(function)


def _is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def _is_own_module(thing: Any) -> bool:
    return isinstance(thing, ModuleType) and not _is_library(thing.__name__)


def _name_in_library(thing: Any) -> tuple[str, str]:
    if hasattr(thing, "__name__") and _is_library(getattr(thing, "__module__", None)):
        return thing.__module__, thing.__name__
    raise _Opaque


def _digest(description: Any) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:24]
