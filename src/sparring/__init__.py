"""Train agents for two-sided games, with win rates that can be trusted.

Each name is imported on first use, so that `import sparring` loads neither numba nor torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from sparring import returns as returns
    from sparring.core.game import OVER as OVER
    from sparring.core.game import RUNNING as RUNNING
    from sparring.core.game import TIME_LIMIT as TIME_LIMIT
    from sparring.core.game import Deals as Deals
    from sparring.core.game import Game as Game
    from sparring.core.game import Space as Space
    from sparring.core.game import Table as Table
    from sparring.core.player import Choice as Choice
    from sparring.core.player import Player as Player
    from sparring.core.player import RowPlayer as RowPlayer
    from sparring.core.player import Turn as Turn
    from sparring.evaluation.evaluate import evaluate as evaluate
    from sparring.evaluation.rollout import rollout as rollout
    from sparring.evaluation.sequential import SPRT as SPRT
    from sparring.interop.gymnasium import to_gymnasium as to_gymnasium
    from sparring.interop.pettingzoo import to_pettingzoo as to_pettingzoo
    from sparring.interop.poke_env import to_poke_env as to_poke_env
    from sparring.registry import load as load
    from sparring.support.errors import Failure as Failure
    from sparring.support.errors import InputError as InputError
    from sparring.support.errors import SparringError as SparringError
    from sparring.workflows.audit import audit as audit
    from sparring.workflows.exploit import exploit as exploit
    from sparring.workflows.league import league as league
    from sparring.workflows.population import evoman_fitness as evoman_fitness
    from sparring.workflows.report import report as report
    from sparring.workflows.strategy import strategy as strategy
    from sparring.workflows.study import study as study
    from sparring.workflows.tournament import tournament as tournament
    from sparring.workflows.train import resume as resume
    from sparring.workflows.train import train as train

_HOMES = {
    "support.errors": ("Failure", "InputError", "SparringError"),
    "core.game": ("OVER", "RUNNING", "TIME_LIMIT", "Deals", "Game", "Space", "Table"),
    "core.player": ("Choice", "Player", "RowPlayer", "Turn"),
    "evaluation.evaluate": ("evaluate",),
    "evaluation.rollout": ("rollout",),
    "evaluation.sequential": ("SPRT",),
    "interop.gymnasium": ("to_gymnasium",),
    "interop.pettingzoo": ("to_pettingzoo",),
    "interop.poke_env": ("to_poke_env",),
    "registry": ("load",),
    "workflows.audit": ("audit",),
    "workflows.exploit": ("exploit",),
    "workflows.league": ("league",),
    "workflows.population": ("evoman_fitness",),
    "workflows.report": ("report",),
    "workflows.strategy": ("strategy",),
    "workflows.study": ("study",),
    "workflows.tournament": ("tournament",),
    "workflows.train": ("resume", "train"),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = sorted([*_HOME_OF, "returns"])

if "sparring/EvoMan-v0" not in gymnasium.registry:
    gymnasium.register("sparring/EvoMan-v0", "sparring.interop.evoman_env:EvoManEnv")


def __getattr__(name: str) -> Any:
    if name == "returns":
        return importlib.import_module("sparring.returns")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'sparring' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"sparring.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
