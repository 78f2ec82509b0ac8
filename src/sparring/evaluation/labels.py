"""Short, stable labels for players: they seed a tournament's pairs and name a study's folders.

A label does not decide whether a stored result may be reused; `identity.py` does. What goes into a
label must never change, or every stored tournament would be played again on other seeds. So only
built-in values are hashed, and no class of this package, whose fields may grow.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from sparring.core.player import Player
from sparring.players.agent import Agent, AgentPlayer
from sparring.players.mix import Mix
from sparring.players.scripted import Restricted
from sparring.players.search import SearchPlayer
from sparring.support.errors import InputError
from sparring.support.mirror import locate
from sparring.support.names import is_name, parse

_ARCHITECTURE = (
    "Architecture(network={0.network!r}, hidden={0.hidden!r}, memory={0.memory}, "
    "channels={0.channels!r}, entity_width={0.entity_width}, "
    "attention_layers={0.attention_layers}, attention_heads={0.attention_heads}, "
    "normalise={0.normalise})"
)


def player_label(given: Any, player: Player) -> str | None:
    """Return a hash of an agent's weights, or of a name and its files. An object has none."""
    if isinstance(player, SearchPlayer):
        return _hash("search", player.simulations, *_agent_parts(player.agent))
    if isinstance(player, AgentPlayer):
        return _hash(player.exploration, *_agent_parts(player.agent))
    if isinstance(player, Restricted):
        inner = player_label(given, player.player)
        return inner and _hash(inner, player.actions)
    if isinstance(player, Mix):
        members = [(weight, player_label(given, member)) for weight, member in player.members()]
        return _hash(members) if all(label for _, label in members) else None
    if is_name(given):
        return _hash(player.name, *contents(player.name))
    return None


def contents(text: str) -> Iterator[bytes]:
    """Yield each file that a name spells out, as a path or as a module that has been imported."""
    try:
        name = parse(text)
    except InputError:
        return
    module = name.variant.rpartition(":")[0]
    source = getattr(sys.modules.get(module), "__file__", None) or module
    for mention in (name.variant, source, *name.options.values()):
        if os.path.isfile(path := locate(mention)):
            yield path.read_bytes()


def _agent_parts(agent: Agent) -> Iterator[Any]:
    yield agent.greedy
    for space, network in agent.networks.items():
        architecture = _ARCHITECTURE.format(network.architecture)
        yield f"({space.features!r}, {space.shape}, {space.actions}, {architecture})".encode()
        yield agent.allowed[space].tolist() if space in agent.allowed else None
        yield from contents(network.architecture.network)
        for _, values in sorted(network.tensors().items()):
            yield values.tobytes()


def _hash(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()[:24]
