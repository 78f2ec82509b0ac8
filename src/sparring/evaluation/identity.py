"""What a result depends on. Every reuse and every pooling of results goes by this.

An identity is made of contents: weights, files, the user's modules and an endpoint. Where those
lie is no part of it, and neither are secrets.
"""

import contextlib
import hashlib
import json
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass
from functools import partial
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from sparring.core.abilities import MadeFromFiles, ability
from sparring.core.game import Game
from sparring.core.player import Player
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.mix import Mix
from sparring.players.scripted import Restricted
from sparring.registry import GAMES
from sparring.storage.inputs import OUTPUT_OPTIONS, files_of, module_of
from sparring.support import user_code
from sparring.support.errors import InputError
from sparring.support.files import file_digest
from sparring.support.mirror import working_in
from sparring.support.names import PLAYER_KINDS, Name, parse
from sparring.support.privacy import is_secret, without_home

VERSION = 1  # Of how identities are made. One of another version counts as unknown.
GO_ON = "pass --allow-changes (in Python, allow_changes=True) to go on, which is recorded."
Parts = dict[str, str]  # A digest of each part, by what a message calls it.
Stored = dict[str, Any]  # `version`, and under `roles` the parts of the game and of each player.
_MAX_OBJECTS, _MAX_VALUES = 20_000, 2**22  # That are read of one object, and of one array.
# Objects of these packages change as a program runs, and their state decides no result.
_MACHINERY = ("numba", "logging", "threading", "concurrent")
# What tells apart objects of the built-in kinds that keep nothing in a `__dict__`.
_FIELDS: dict[type, tuple[str, ...]] = {
    CodeType: ("co_code", "co_consts", "co_names"),
    CellType: ("cell_contents",),
    MethodType: ("__func__", "__self__"),
    BuiltinFunctionType: ("__qualname__", "__self__"),
    partial: ("func", "args", "keywords"),
    Path: ("parts",),
}


@dataclass
class Identity:
    parts: Parts = field(default_factory=dict)
    complete: bool = True  # False for what may hold more than can be seen, such as an object.
    code: list[Path] = field(default_factory=list)  # The user's modules among the parts.

    @property
    def digest(self) -> str:
        return digest_of(*self.parts.values())

    def add(self, label: str, *content: Any) -> None:
        if (label := without_home(label)) in self.parts:
            label += f" ({len(self.parts)})"
        self.parts[label] = digest_of(*content)


def of_game(game: Game) -> Identity:
    identity, inner = Identity(), getattr(game, "inner", game)
    identity.add("the version of the rules", str(game.version))
    if (source := getattr(game, "made_from", None)) is not None:
        _add_object(identity, source)
    elif type(inner).__module__.startswith("sparring.") or game.name.startswith("py:"):
        _add_name(identity, parse(game.name, GAMES))
    else:
        _add_object(identity, inner)
    if made := ability(game, MadeFromFiles):
        for path in map(Path, made.source_files()):
            if digest_of(digest := file_digest(path)) not in identity.parts.values():
                identity.add(f"the file {path.name}", digest)
    return identity


def of_player(player: Player | Agent, named: bool = False) -> Identity:
    """`named` says that the player was made from its name, and so is no more than that says."""
    _add_player(identity := Identity(), player, named)
    return identity


def of_code(code: str | Callable[..., Any]) -> Identity:
    """Return that of `py:MODULE:ATTR`, or of a class or function apart from its data."""
    identity = Identity()
    if isinstance(code, str):
        _add_network(identity, code)
    else:
        identity.add("the code", list(_contents(code, _code_in)))
        _add_code(identity, code.__module__, "")
    return identity


def stored(roles: Mapping[str, Identity]) -> Stored:
    return {"version": VERSION, "roles": {role: found.parts for role, found in roles.items()}}


def roles_of(identity: Any) -> dict[str, Parts]:
    """Return the parts in a stored identity. There are none in work that was stored without."""
    known = isinstance(identity, dict) and identity.get("version") == VERSION
    roles = identity.get("roles") if known else None
    return (
        {k: x for k, x in roles.items() if isinstance(x, dict)} if isinstance(roles, dict) else {}
    )


def changes(then: Any, now: Stored) -> list[str]:
    """Return what has changed between two stored identities, in words."""
    found, current = [], roles_of(now)
    for role, parts in roles_of(then).items():
        if role in current and [*parts.values()] != [*current[role].values()]:
            changed = [label for label in parts if parts[label] != current[role].get(label)]
            found += [f"{label}, for {role}" for label in changed]
    return found


def refusal(work: object, changed: list[str], remedy: str) -> InputError:
    listed = "; ".join(changed[:5]) + (f"; and {len(changed) - 5} more" if changed[5:] else "")
    return InputError(
        f"This has changed since {work} began: {listed}. Results from before and after would be "
        f"mixed. Restore it, or {remedy}"
    )


def digest_of(*content: Any) -> str:
    """Return a hash of plain data and arrays."""

    def array(values: Any) -> list[Any]:
        if not isinstance(values, np.ndarray | np.generic) or values.dtype == object:
            raise TypeError(f"{type(values).__name__} is no plain data")
        return [values.shape, hashlib.sha256(values.tobytes()).hexdigest()]

    return hashlib.sha256(json.dumps(content, default=array).encode()).hexdigest()[:24]


def _add_player(identity: Identity, player: Player | Agent, named: bool) -> None:
    if isinstance(player, Agent):
        _add_agent(identity, player)
    elif isinstance(player, AgentPlayer):
        _add_agent(identity, player.agent)
    elif isinstance(player, Restricted):
        identity.add(f"the actions of {player.name}", player.actions)
        _add_player(identity, player.player, named)
    elif isinstance(player, Mix):
        identity.add(f"the weights in {player.name}", [weight for weight, _ in player.members()])
        with working_in(player.folder) if player.folder else contextlib.nullcontext():
            for _, member in player.members():
                _add_player(identity, member, named)
    elif (source := getattr(player, "made_from", None)) is not None:
        _add_object(identity, source)
    elif named:
        _add_name(identity, parse(player.name, PLAYER_KINDS))
        if isinstance(inner := getattr(player, "inner", None), AgentPlayer):
            _add_agent(identity, inner.agent)
    else:
        _add_object(identity, getattr(player, "inner", player))


def _add_agent(identity: Identity, agent: Agent) -> None:
    content: list[Any] = [agent.greedy]
    for space, network in agent.networks.items():
        shape = network.architecture
        content += [space.features, space.shape, space.actions, agent.allowed.get(space)]
        content += [shape.network.rpartition(":")[2], shape.normalise, shape.attention_heads]
        content += sorted(network.tensors().items())
    identity.add(f"the weights of {agent.name}", content)
    for own in dict.fromkeys(network.architecture.network for network in agent.networks.values()):
        _add_network(identity, own)


def _add_network(identity: Identity, network: str) -> None:
    if network.startswith("py:"):
        _add_name(identity, Name("py", network.removeprefix("py:")))


def _add_name(identity: Identity, name: Name) -> None:
    files, module = files_of(name), module_of(name)
    variant = name.variant.rpartition(":")[2] if module.endswith(".py") else name.variant
    options = name.without(*OUTPUT_OPTIONS, *filter(is_secret, name.options)).options
    identity.add(f"the name {name}", name.kind, None if variant in files else variant, options)
    for text, path in files.items():
        identity.add(f"the file {text}", file_digest(path))
    if module:
        _add_code(identity, module, str(name))
    if name.kind == "llm":
        from sparring.players.llm.endpoint import endpoint_of

        identity.add(f"the endpoint of {name} (OPENAI_BASE_URL)", endpoint_of(name))
    if name.kind == "human" or any(map(is_secret, name.options)):
        identity.complete = False


def _add_code(identity: Identity, module: str, name: str) -> None:
    sources = user_code.sources_in_use(module)
    for dotted, path in sources.items():
        identity.add(f"the module {dotted} ({path.name})", file_digest(path))
    for path in user_code.files_read(sources.values(), user_code.IMPORTING, name):
        identity.add(f"the file {path.name}, which {module} reads", file_digest(path))
    identity.code += sources.values()
    identity.complete &= bool(sources)


def _add_object(identity: Identity, thing: Any) -> None:
    """An object is known by its class, and by the data, functions and agents that it holds."""
    kind, plain = type(thing), {}
    for key, value in sorted(getattr(thing, "__dict__", {}).items()):
        if isinstance(value, Agent | AgentPlayer):
            _add_player(identity, value, named=False)
        elif not is_secret(key) and _is_plain(value):
            plain[key] = value
    identity.add(f"the {kind.__name__} object", kind.__qualname__, plain)
    home = thing.__module__ if isinstance(thing, type | FunctionType) else kind.__module__
    if home and not home.startswith("sparring."):
        _add_code(identity, home, "")
    identity.add(f"what the {kind.__name__} object holds", list(_contents(thing, _held_by)))
    identity.complete = False


def _contents(root: Any, held_by: Callable[[Any], Iterable[Any]]) -> Iterator[Any]:
    """Yield plain data that tells an object from others, from what it holds, nearest first."""
    waiting, seen = deque([root]), dict[int, Any]()
    while waiting and len(seen) < _MAX_OBJECTS:
        thing = waiting.popleft()
        if isinstance(thing, str | int | float | None):
            yield thing
        elif id(thing) not in seen:
            seen[id(thing)] = thing  # Kept, so that no other object takes its id.
            yield type(thing).__qualname__
            with contextlib.suppress(Exception):  # Such as a closure's variable without a value.
                waiting += held_by(thing)


def _held_by(thing: Any) -> Iterable[Any]:
    if isinstance(thing, Agent):
        return [of_player(thing).digest]
    if isinstance(thing, bytes):
        return [hashlib.sha256(thing).hexdigest()]
    if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
        return [thing.detach().cpu().double().numpy()]
    if isinstance(thing, np.ndarray | np.generic):
        sample = np.asarray(thing).flat[:: 1 + thing.size // _MAX_VALUES]
        return [thing.shape, *(sample.tolist() if thing.dtype == object else [digest_of(sample)])]
    if isinstance(thing, dict):
        pairs = (pair for pair in thing.items() if not is_secret(str(pair[0])))
        return [item for pair in pairs for item in pair]
    if isinstance(thing, list | tuple | deque):
        return thing
    if isinstance(thing, set | frozenset):
        return sorted(digest_of(list(_contents(item, _held_by))) for item in thing)
    if isinstance(thing, FunctionType):
        used = {name: thing.__globals__.get(name) for name in _names_in(thing.__code__)}
        own = [thing.__code__, thing.__closure__, thing.__defaults__, thing.__kwdefaults__]
        return [*own, used] if _is_users(thing) else [thing.__qualname__, thing.__closure__]
    if isinstance(thing, type):
        in_a_file = "<locals>" not in thing.__qualname__ and thing.__module__ != "__main__"
        if in_a_file or not _is_users(thing):
            return [thing.__qualname__]
        return [thing.__qualname__, dict(vars(thing)), thing.__bases__]
    if isinstance(thing, ModuleType | np.ufunc):
        return [thing.__name__]
    if type(thing).__module__.startswith(_MACHINERY):
        return [getattr(thing, "__wrapped__", None)]
    for kind, names in _FIELDS.items():
        if isinstance(thing, kind):
            return [getattr(thing, name) for name in names]
    return [type(thing), getattr(thing, "__dict__", None)]


def _code_in(thing: Any) -> Iterable[Any]:
    """Like `_held_by`, but it looks into no list, dictionary or other object that may fill up."""
    if isinstance(thing, type) and _is_users(thing) and not is_dataclass(thing):
        own = [x for name, x in sorted(vars(thing).items()) if callable(x) or name[:2] != "__"]
        return [*own, *thing.__bases__]
    if isinstance(thing, FunctionType) and _is_users(thing):
        used = map(thing.__globals__.get, _names_in(thing.__code__))
        return [thing.__code__, thing.__closure__, thing.__defaults__, *used]
    if isinstance(thing, property):
        return [thing.fget]
    followed = (tuple, bytes, CodeType, CellType, MethodType, partial)
    return _held_by(thing) if isinstance(thing, followed) else [getattr(thing, "__name__", None)]


def _names_in(code: CodeType) -> list[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for inner in nested for name in _names_in(inner))]


def _is_users(definition: type | FunctionType) -> bool:
    """Return whether a class or function is in a script, a notebook or a module of the user's."""
    home = definition.__module__ or ""
    file = getattr(sys.modules.get(home), "__file__", None)
    return user_code.is_own(file) if file else home not in sys.stdlib_module_names


def _is_plain(value: Any) -> bool:
    try:
        digest_of(value)
    except (TypeError, ValueError, RecursionError):
        return False
    return True
