"""Train agents for two-sided games, with win rates that can be trusted.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that
`import sparring` loads neither numba nor torch.
"""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "sparring/EvoMan-v0" not in gymnasium.registry:
    gymnasium.register("sparring/EvoMan-v0", "sparring.interop.evoman_env:EvoManEnv")
