"""An agent as one file, which holds everything that it needs to act as it did in training."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core.game import Space
from sparring.networks import Architecture, Network, make_network, sampling
from sparring.players.agent import Agent
from sparring.players.scripted import allowed_mask, read_actions
from sparring.storage import tensors
from sparring.storage.run import Run
from sparring.support import trust
from sparring.support.errors import Failure, InputError, SparringError, describe, unknown
from sparring.support.mirror import locate
from sparring.support.names import Name
from sparring.support.privacy import each_text, without_home, without_secrets
from sparring.support.state import Arrays, section

ZOO = Path(__file__).parent.parent / "zoo"
_PROBE_TOLERANCE = 1e-3  # Allows for another processor's rounding, but for no real change.


def open_agent(name: Name) -> Agent:
    """Return the agent that a path or `zoo:NAME` names, with its options applied."""
    name.allow("greedy", "at", "actions", "device")
    path = locate(name.variant)
    if name.kind == "zoo":
        shipped = {file.stem: file for file in sorted(ZOO.glob("*.safetensors"))}
        if name.variant.lower() not in shipped:
            raise unknown("zoo agent", name.variant, shipped)
        path = shipped[name.variant.lower()]
    if not os.path.exists(path):
        raise InputError(f"There is no run folder or agent file at {path}. Check the path.")
    if path.is_dir():
        path = Run(path).find_agent(name.options.get("at", "last"))
    elif "at" in name.options:
        raise InputError(f"{name.variant} is a single agent; at= picks one from a run folder.")
    with trust.stored_in(path):
        agent = from_bytes(tensors.read(path, "agent"), str(path))
    agent.name = str(name)
    if agent.greedy and not name.flag("greedy", True):
        raise InputError(f"{path} learnt action values, so it cannot sample. Leave greedy= out.")
    agent.greedy |= name.flag("greedy")
    if "actions" in name.options:
        for space in agent.networks:
            mask = allowed_mask(read_actions(name.options["actions"]), space)
            agent.allowed[space] = agent.restrict(space, mask)
    agent.move_to(name.options.get("device", "cpu").lower())
    return agent


def require_finite(agent: Agent) -> None:
    """Refuse to save an agent that has diverged. Finite weights can still overflow."""
    for network in agent.networks.values():
        weights = all(np.isfinite(values).all() for values in network.tensors().values())
        if not (weights and np.isfinite(_probe_outputs(network)).all()):
            raise Failure(
                f"{agent.name} has diverged: it has {'outputs' if weights else 'weights'} that are "
                f"not finite, so it was not saved. Saved agents are untouched. Train with a lower "
                f"learning_rate."
            )


def to_bytes(agent: Agent) -> bytes:
    require_finite(agent)
    arrays, networks = Arrays(), []
    for number, (space, network) in enumerate(agent.networks.items()):
        own = network.tensors()
        own |= {"probe.observations": network.probes, "probe.probabilities": _probe(network)}
        if space in agent.allowed:
            own["allowed"] = agent.allowed[space]
        arrays |= {f"{number}.{name}": values for name, values in own.items()}
        networks.append({"space": asdict(space), "architecture": asdict(network.architecture)})
    header = {"info": agent.info, "greedy": agent.greedy, "networks": networks}
    header = each_text(lambda text: without_home(without_secrets(text)), header)
    return tensors.pack("agent", header, arrays)


def from_bytes(data: bytes, source: str = "agent") -> Agent:
    header, arrays = tensors.unpack(data, "agent", source)
    networks, allowed = [], {}
    try:
        for number, entry in enumerate(header["networks"]):
            own, space = section(arrays, str(number)), Space(**_tuples(entry["space"]))
            network = make_network(space, Architecture.pick(entry["architecture"]))
            network.load(own)
            network.probes = own["probe.observations"]
            if not np.isfinite(_probe_outputs(network)).all():
                raise InputError(
                    f"{source} had diverged when it was saved: its outputs are not finite. Train "
                    f"with a lower learning_rate, or use an earlier agent if its run has one."
                )
            if not np.allclose(_probe(network), own["probe.probabilities"], 0, _PROBE_TOLERANCE):
                raise InputError(
                    f"{source} no longer gives the action probabilities that it gave when saved. "
                    f"The code of its network, {network.architecture.network}, has changed; "
                    f"restore it."
                )
            networks.append(network)
            if "allowed" in own:
                allowed[space] = own["allowed"]
        info, greedy = each_text(without_secrets, header["info"]), header["greedy"]
    except SparringError:
        raise
    except Exception as error:
        raise InputError(
            f"The weights in {source} do not fit the network that it names ({describe(error)}). "
            f"If the network is your own, restore the code that it was trained with."
        ) from error
    return Agent(networks, info=info, greedy=greedy, allowed=allowed, name=source)


def _probe(network: Network) -> np.ndarray:
    legal = np.ones((len(network.probes), network.space.choices), np.bool_)
    return sampling.softmax(_probe_outputs(network), legal, network.sizes)[0]


def _probe_outputs(network: Network) -> np.ndarray:
    """Return the outputs for the stored test inputs. Two steps are run, to cover the memory."""
    empty = np.zeros((len(network.probes), network.memory_size), np.float32)
    outputs, memory = network.infer(network.probes, empty)
    if memory is not None:
        outputs, _ = network.infer(network.probes, memory)
    return outputs


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tuples(item) for key, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
