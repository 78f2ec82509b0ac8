"""Networks are torch modules. Some also have a compiled twin, which needs no torch."""

from sparring.core.game import Space
from sparring.networks.base import Architecture, Network
from sparring.networks.compiled_mlp import CompiledMlp


def make_network(space: Space, architecture: Architecture, seed: int = 0) -> Network:
    if architecture.network == "mlp":
        return CompiledMlp(space, architecture, seed)
    if architecture.network == "embedding":
        from sparring.networks.compiled_embedding import CompiledEmbedding

        return CompiledEmbedding(space, architecture, seed)
    if architecture.network == "pointer":
        from sparring.networks.compiled_pointer import CompiledPointer

        return CompiledPointer(space, architecture, seed)
    from sparring.networks.torch_network import TorchNetwork

    return TorchNetwork(space, architecture, seed)


def on_device(network: Network, device: str) -> Network:
    """Return the network if it is on `device` already, or else a copy that computes there."""
    if device == network.device:
        return network
    if device == "cpu":
        moved = make_network(network.space, network.architecture)
    else:
        from sparring.networks.torch_network import TorchNetwork

        moved = TorchNetwork(network.space, network.architecture, 0, device)
    moved.load(network.tensors())
    moved.probes = network.probes
    return moved
