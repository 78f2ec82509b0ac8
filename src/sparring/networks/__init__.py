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
    from sparring.networks.torch_network import TorchNetwork

    return TorchNetwork(space, architecture, seed)
