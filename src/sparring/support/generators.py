"""The random generators that other people's code draws from: finding, seeding and watching them."""

import contextlib
import ctypes
import random
import sys
import types
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium
import numpy as np

from sparring.support import user_code

Generators = dict[str, Any]  # By the path that leads to each, which is the same in any process.
_MAX_OBJECTS, _MAX_ITEMS = 20_000, 256  # In one search, and of one container.
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "torch"}  # Whose classes hold no generator.
_TWISTER_BYTES = 4 * 625  # MT19937's 624 words, and its place among them.
_PYTHON_GENERATOR = getattr(random.random, "__self__", None)
# Whether that object is, as in CPython, a header followed by the twister and nothing else.
_PLAIN_TWISTER = type(_PYTHON_GENERATOR) is random.Random and (
    0 <= random.Random.__mro__[1].__basicsize__ - object.__basicsize__ - _TWISTER_BYTES < 8
)
_PLAIN = (str, bytes, int, float, type(None), np.ndarray, np.generic)


def global_generators() -> Generators:
    found: Generators = {"random": random, "numpy.random": np.random}
    if torch := sys.modules.get("torch"):
        found["torch"] = torch.default_generator  # `torch.manual_seed` would reach every device.
    return found


def global_instances() -> list[Any]:
    """Return the objects behind the global generators, as `find` may come upon them."""
    behind = [_PYTHON_GENERATOR, np.random.random.__self__]  # type: ignore[attr-defined]
    return [*global_generators().values(), *behind, _numpy_bits()]


def state_of(generator: Any) -> Any:
    """Return a generator's state, as a value that `==` compares."""
    if isinstance(generator, np.random.BitGenerator):
        return _frozen(generator.state)
    if generator is np.random or isinstance(generator, np.random.RandomState):
        return _frozen(generator.get_state(legacy=False))
    if generator is random or isinstance(generator, random.Random):
        return generator.getstate()
    return generator.get_state().numpy().tobytes()


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.BitGenerator):
        generator.state = _thawed(state)
    elif generator is np.random or isinstance(generator, np.random.RandomState):
        generator.set_state(_thawed(state))
    elif generator is random or isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        torch = sys.modules["torch"]
        generator.set_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))


def seed(path: str, generator: Any, key: int) -> None:
    """Start a generator on a stream of its own, which its path and the key fix."""
    number = (key + zlib.crc32(path.encode(errors="replace"))) * 0x9E3779B97F4A7C15 % 2**64
    if isinstance(generator, np.random.PCG64):  # The usual one, which is far quicker set directly.
        state = {"state": number**3 % 2**128, "inc": 2 * number + 1}
        unbuffered = {"has_uint32": 0, "uinteger": 0}
        generator.state = {"bit_generator": "PCG64", "state": state, **unbuffered}  # type: ignore
    elif isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)(number).state
    elif generator is np.random or isinstance(generator, np.random.RandomState):
        generator.seed(divmod(number, 2**32))
    elif generator is random or isinstance(generator, random.Random):
        generator.seed(number)
    else:
        generator.manual_seed(number >> 32)


def seed_all(generators: Generators, key: int) -> None:
    for path, generator in generators.items():
        seed(path, generator, key)


@contextlib.contextmanager
def preserved(generators: Iterable[Any]) -> Iterator[None]:
    """Leave the generators as they were found."""
    before = [(generator, state_of(generator)) for generator in generators]
    try:
        yield
    finally:
        for generator, state in before:
            set_state(generator, state)


@contextlib.contextmanager
def globally_seeded(key: int) -> Iterator[None]:
    """Seed the global generators for a block, and then leave them as they were found."""
    found = global_generators()
    with preserved(found.values()):
        seed_all(found, key)
        yield


class Watch:
    """Finds out which generators are drawn from between its making and `used`."""

    def __init__(self, generators: Generators) -> None:
        self._generators = generators
        self._before = {path: _quick_state(generator) for path, generator in generators.items()}

    def used(self) -> Generators:
        """Return those that were drawn from, and undo the draws."""
        used = {}
        for path, state in self._before.items():
            if _quick_state(generator := self._generators[path]) != state:
                used[path] = generator
                if address := _twister_address(generator):
                    ctypes.memmove(address, state, len(state))
                else:
                    set_state(generator, state)
        return used


def _quick_state(generator: Any) -> Any:
    address = _twister_address(generator)
    return ctypes.string_at(address, _TWISTER_BYTES) if address else state_of(generator)


def _twister_address(generator: Any) -> int | None:
    """Return where a global generator's state lies. Asking for it costs several steps of a game."""
    if generator is np.random and type(bits := _numpy_bits()) is np.random.MT19937:
        return bits.ctypes.state_address
    if generator is random and _PLAIN_TWISTER:
        return id(_PYTHON_GENERATOR) + object.__basicsize__
    return None


def _numpy_bits() -> Any:
    return np.random.get_bit_generator()  # type: ignore[attr-defined]


def find(root: Any, with_shared: bool) -> tuple[Generators, Generators]:
    """Return the generators that an object holds, and on request its classes' and modules'."""
    seen, shared = dict[int, Any](), deque[tuple[str, Any]]()
    own = _search(deque([("", root)]), seen, shared)
    return own, _search(shared, seen, shared) if with_shared else {}


def _search(waiting: deque[Any], seen: dict[int, Any], shared: deque[Any]) -> Generators:
    found, torch, left = {}, sys.modules.get("torch"), _MAX_OBJECTS
    kinds: tuple[type, ...] = (random.Random, np.random.RandomState, np.random.BitGenerator)
    kinds += (torch.Generator,) if torch else ()
    while waiting and (left := left - 1):
        path, thing = waiting.popleft()
        if id(thing) in seen:
            continue
        kind = type(thing)  # Unlike `isinstance`, this does not wake a lazy proxy.
        if issubclass(kind, type | types.ModuleType) and waiting is not shared:
            shared.append((path, thing))
            continue
        seen[id(thing)] = thing  # Kept, so that no other object takes its id.
        if issubclass(kind, np.random.Generator):
            waiting.append((path, thing.bit_generator))
        elif issubclass(kind, kinds):
            if not issubclass(kind, random.SystemRandom) and not _is_an_accelerators(thing):
                found[path] = thing
        else:
            held = (item for item in _held(thing) if not issubclass(type(item[1]), _PLAIN))
            waiting += ((f"{path}.{key}", item) for key, item in held)
    return found


def _is_an_accelerators(generator: Any) -> bool:
    """Return whether it is CUDA's or MPS's default generator, which is left to the user."""
    cuda = getattr(sys.modules.get("torch.cuda"), "default_generators", ())
    mps = getattr(sys.modules.get("torch.mps"), "_default_mps_generator", None)
    return any(generator is default for default in (*cuda, mps))


def _held(thing: Any) -> Iterable[tuple[Any, Any]]:
    kind = type(thing)
    if issubclass(kind, dict):
        # Keys may be names that differ from one instance to the next.
        return enumerate(list(dict.values(thing))[:_MAX_ITEMS])
    if issubclass(kind, list | tuple | deque):
        return zip(range(_MAX_ITEMS), thing, strict=False)
    if issubclass(kind, types.ModuleType):
        own = user_code.is_own(vars(thing).get("__file__") or random.__file__)
        return _attributes(thing) if own else ()
    if issubclass(kind, type):
        home = str(getattr(thing, "__module__", "builtins"))
        if home.partition(".")[0] in _LIBRARIES:
            return ()
        module = sys.modules.get(home)
        # An installed environment's module is searched as the user's own are.
        installed = (
            _attributes(module) if hasattr(thing, "reset") and hasattr(thing, "step") else ()
        )
        related = [("module", module), ("bases", thing.__bases__)]
        return [*_attributes(thing), *related, *(x for x in installed if not callable(x[1]))]
    if kind is types.FunctionType:
        closed = []
        for cell in thing.__closure__ or ():
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                closed.append(cell.cell_contents)
        module = sys.modules.get(thing.__module__)
        return enumerate([closed, thing.__defaults__, thing.__kwdefaults__, module])
    if kind in (types.MethodType, types.BuiltinMethodType):
        return [("self", thing.__self__)]
    if issubclass(kind, gymnasium.Env | gymnasium.Space):
        with contextlib.suppress(AttributeError):
            thing.np_random  # noqa: B018  It is made on first use.
    return [*_attributes(thing), ("class", kind)]


def _attributes(thing: Any) -> list[tuple[str, Any]]:
    kind, found = type(thing), dict[str, Any]()
    with contextlib.suppress(TypeError):
        found |= vars(thing)
    for name, slot in vars(kind).items():
        if type(slot) is types.MemberDescriptorType:
            with contextlib.suppress(AttributeError):
                found[name] = slot.__get__(thing)
    return [(name, item) for name, item in found.items() if not str(name).startswith("__")]


def _frozen(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _frozen(value) for key, value in state.items()}
    return (state.dtype, state.tobytes()) if isinstance(state, np.ndarray) else state


def _thawed(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _thawed(value) for key, value in state.items()}
    return np.frombuffer(state[1], state[0]) if isinstance(state, tuple) else state
