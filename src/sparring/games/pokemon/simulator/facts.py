"""The game's named facts, from what a side knows of compiled battles."""

import numpy as np

from sparring.games.pokemon.simulator.dex import names as n
from sparring.games.pokemon.simulator.dex.data import IMMUNE
from sparring.games.pokemon.simulator.dex.tables import CHART, SPECIES

_MULTIPLIERS = np.where(CHART == IMMUNE, 0, 2.0 ** np.maximum(CHART, -1))
_MULTIPLIERS[0] = 0  # A missing second type attacks nothing.


def facts_of(knowledge: np.ndarray, seat: int, outcomes: np.ndarray) -> dict[str, np.ndarray]:
    public = knowledge["public"]
    own, foe = public["sides"][:, seat], public["sides"][:, 1 - seat]
    facts = {"turn": public["turn"], "outcome": outcomes, **_of_side(own, foe)}
    facts |= {f"opponent_{name}": column for name, column in _of_side(foe, own).items()}
    team = knowledge["request"]["team"]  # A side knows its own HP exactly.
    shares = team["hp"] / np.maximum(team["stats"][..., n.HP], 1)
    return facts | {"team_hp": shares.sum(axis=1), "active_hp": shares[:, 0]}


def _active(side: np.ndarray, field: str) -> np.ndarray:
    return np.asarray(side["team"][field][np.arange(len(side)), side["active"]])


def _stay(side: np.ndarray, field: str) -> np.ndarray:
    """A fainted Pokémon's stages and types count until it is replaced."""
    return np.where(_active(side, "hp") > 0, side["stay"][field].T, side["last_stay"][field].T).T


def _types(side: np.ndarray) -> np.ndarray:
    tera = (_active(side, "tera") * (_active(side, "hp") > 0))[:, None]
    changed, species = _stay(side, "types"), _stay(side, "species")
    types = np.where(changed[:, :1], changed, SPECIES["types"][species])
    return np.where((tera != 0) & (tera != n.T.stellar), tera * [1, 0], types)


def _of_side(side: np.ndarray, other: np.ndarray) -> dict[str, np.ndarray]:
    hp, conditions = side["team"]["hp"] / 100, side["conditions"]
    multipliers = _MULTIPLIERS[_types(side)[:, :, None], _types(other)[:, None, :]]
    return {
        "team_hp": np.maximum(6 - side["fainted"] - ((1 - hp) * (hp > 0)).sum(axis=1), 0),
        "fainted": side["fainted"],
        "statused": (side["team"]["status"] != 0).sum(axis=1),
        "revealed": side["count"],
        "active_hp": _active(side, "hp") / 100,
        "boosts": _stay(side, "stages").sum(axis=1),
        "hazards": conditions[:, : n.REFLECT].sum(axis=1),
        "screens": (conditions[:, n.REFLECT :] > 0).sum(axis=1),
        "used_gimmick": side["tera_used"],
        "type_advantage": multipliers.prod(axis=2).max(axis=1),
        "super_effective_hits": side["super_effective"],
    }
