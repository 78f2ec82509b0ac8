"""Hashes of what a result depends on. Results are reused or pooled only where these are equal.

An identity covers contents: weights, files, the user's modules and an endpoint. It leaves out
their paths, and secrets.
"""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType
from typing import Any

from sparring.core.abilities import MadeFromFiles, ability
from sparring.core.game import Game
from sparring.core.player import Player
from sparring.evaluation.digests import code_in, data_in, digest_of, is_plain
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.mix import Mix
from sparring.players.opponents import Opponents
from sparring.players.scripted import Restricted
from sparring.players.search import SearchPlayer
from sparring.registry import GAMES
from sparring.storage.inputs import OUTPUT_OPTIONS, files_of, module_of
from sparring.support import user_code
from sparring.support.errors import InputError
from sparring.support.files import file_digest
from sparring.support.mirror import working_in
from sparring.support.names import PLAYER_KINDS, Name, parse
from sparring.support.privacy import is_secret, without_home

VERSION = 1  # Of the hashing scheme. A stored identity of another version counts as unknown.
GO_ON = "pass --allow-changes (in Python, allow_changes=True) to go on, which is recorded."
Parts = dict[str, str]  # A digest of each part, by what a message calls it.
Stored = dict[str, Any]  # `version`, and under `roles` the parts of the game and of each player.


@dataclass
class Identity:
    parts: Parts = field(default_factory=dict)
    complete: bool = True  # False if the hash may miss some state, as with a Python object.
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
    """With `named`, the player was made from its name, so the name is hashed and not the object."""
    _add_player(identity := Identity(), player, named)
    return identity


def of_stages(opponents: Opponents, named: bool) -> Identity:
    identity = Identity()
    identity.add("when to promote", list(opponents.promote_at), opponents.matches)
    for stage in opponents.stages:
        _add_player(identity, stage, named)
    return identity


def of_code(code: str | Callable[..., Any]) -> Identity:
    """Return the identity of `py:MODULE:ATTR`, or of a class or function without its data."""
    identity = Identity()
    if isinstance(code, str):
        _add_network(identity, code)
    else:
        identity.add("the code", code_in(code))
        _add_code(identity, code.__module__, "")
    return identity


def stored(roles: Mapping[str, Identity]) -> Stored:
    return {"version": VERSION, "roles": {role: found.parts for role, found in roles.items()}}


def roles_of(identity: Any) -> dict[str, Parts]:
    """Return the parts in a stored identity. Work stored by older versions has none."""
    match identity:
        case {"version": version, "roles": dict(roles)} if version == VERSION:
            return {role: parts for role, parts in roles.items() if isinstance(parts, dict)}
    return {}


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


def _add_player(identity: Identity, player: Player | Agent, named: bool) -> None:
    if isinstance(player, Agent):
        _add_agent(identity, player)
    elif isinstance(player, AgentPlayer):
        _add_agent(identity, player.agent)
        if isinstance(player, SearchPlayer):
            identity.add(f"the search of {player.name}", player.simulations)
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
    code = [network.architecture.network for network in agent.networks.values()]
    for own in dict.fromkeys([*code, *(space.features for space in agent.networks)]):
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
        from sparring.players.llm.endpoint import endpoint_of  # Its package is slow to import.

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
    """Hash an object's class, and the data, functions and agents that it holds."""
    kind, plain = type(thing), {}
    for key, value in sorted(getattr(thing, "__dict__", {}).items()):
        if isinstance(value, Agent | AgentPlayer):
            _add_player(identity, value, named=False)
        elif not is_secret(key) and is_plain(value):
            plain[key] = value
    identity.add(f"the {kind.__name__} object", kind.__qualname__, plain)
    home = thing.__module__ if isinstance(thing, type | FunctionType) else kind.__module__
    if home and not home.startswith("sparring."):
        _add_code(identity, home, "")
    held = data_in(thing, lambda agent: of_player(agent).digest)
    identity.add(f"what the {kind.__name__} object holds", held)
    identity.complete = False
