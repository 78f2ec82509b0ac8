"""`pokemon:gen9randombattle,engine=compiled`. Naming it installs and compiles nothing."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from sparring.core.game import DEFAULT_VIEW, Game, Space
from sparring.core.player import Player
from sparring.games.pokemon.features.details import DETAILS
from sparring.games.pokemon.features.facts import FACTS
from sparring.games.pokemon.showdown import engine
from sparring.games.pokemon.showdown.protocol import to_id
from sparring.games.pokemon.simulator.dex.names import FORMAT, SHOWDOWN_VERSION
from sparring.games.pokemon.simulator.observation import SPACE
from sparring.games.pokemon.simulator.ready import get_ready
from sparring.games.pokemon.table import MOST_TURNS, OWN, TOKENS
from sparring.support.errors import InputError
from sparring.support.names import Name

if TYPE_CHECKING:
    from sparring.games.pokemon.simulator.table import CompiledTable, Model

NETWORK = {"network": "embedding", "hidden": (64, 256, 256)}
_DEFAULTS: dict[str, Any] = {
    **{"steps": 5_000_000, "slots": 512, "rollout": 32, "minibatch": 1024, "queue": 1},
    **{"discount": 0.995, "reward_scale": 1.0, "evaluate_matches": 100},
}
_DEFAULTS_BY_ALGO: dict[str, dict[str, Any]] = {
    "ppo": {
        **{"learning_rate": 1e-3, "epochs": 1, "lam": 0.8, "entropy": 0.02, "entropy_left": 0.25},
        "self": {"magnet": 0.0, "entropy": 0.02, "entropy_left": 0.25, "live_share": 1.0},
    },
    "clone": {"steps": 1_000_000},
    "a2c": {"rollout": 8, "minibatch": 2**20},
    "dqn": {"steps": 1_000_000, "slots": 64, "rollout": 16, "buffer": 50_000, "n_step": 5},
}


class CompiledGame(Game):
    version = f"1, Showdown {SHOWDOWN_VERSION}"
    stats = ("turns",)
    facts = MappingProxyType(FACTS)
    details_elsewhere = f"Without engine=compiled there are also {', '.join(DETAILS)}"
    slots, compiled, winnable = 512, True, True
    rules = "Pokémon's Random Battle of generation 9, on sparring's own simulator."

    def __init__(self, name: Name) -> None:
        if to_id(name.variant or FORMAT) != FORMAT:
            raise InputError(
                f"The compiled engine plays only {FORMAT}, not {name.variant}. Use engine=showdown."
            )
        if name.options.get("features", "").startswith(OWN):
            raise needs_showdown(f"features={name.options['features']}")
        name.allow("engine", "turns")
        self.turns = name.integer("turns", MOST_TURNS, 1, MOST_TURNS)
        self.name = str(replace(name, variant=FORMAT))
        options = {**name.without("engine").options, "features": TOKENS}
        self._on_showdown = str(replace(name, variant=FORMAT, options=options))

    def space(self, seat: int, view: str = DEFAULT_VIEW) -> Space:
        return SPACE

    def check(self) -> None:
        engine.node()

    def open(self, slots: int) -> "CompiledTable":
        get_ready()
        from sparring.games.pokemon.simulator.table import CompiledTable

        return CompiledTable(self, slots, self.turns)

    def forward_model(self) -> "Model":
        get_ready()
        from sparring.games.pokemon.simulator.table import Model

        return Model(self, self.turns)

    def bot(self, name: Name) -> Player:
        raise needs_showdown(name)

    def worst_return(self, seat: int) -> float:
        return -1.0

    def defaults(self, algo: str) -> Mapping[str, Any]:
        judged = {"evaluate_on": self._on_showdown}
        return NETWORK | _DEFAULTS | _DEFAULTS_BY_ALGO.get(algo, {}) | judged


def needs_showdown(reader: Name | str) -> InputError:
    return InputError(
        f"{reader} reads Showdown's protocol, which the compiled engine does not write. "
        f"Leave engine=compiled out."
    )
