"""Networks: the compiled perceptron, and torch modules for everything else."""

from sparring.core.game import Space
from sparring.networks.base import Architecture, Network


def make_network(space: Space, architecture: Architecture, seed: int = 0) -> Network:
    """Return a new network. Only those that need torch import it."""
    if architecture.network == "mlp":
        from sparring.networks.fast.dense import Dense

        return Dense(space, architecture, seed)
    from sparring.networks.torch_network import TorchNetwork

    return TorchNetwork(space, architecture, seed)
