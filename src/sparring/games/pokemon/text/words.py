"""Words for Showdown's ids, and for numbers."""

from sparring.games.pokemon.showdown.dex import Dex
from sparring.games.pokemon.showdown.protocol import to_id

STATS = {
    **{"atk": "Attack", "def": "Defense", "spa": "Sp. Atk", "spd": "Sp. Def", "spe": "Speed"},
    **{"accuracy": "accuracy", "evasion": "evasion"},
}
STATUSES = {
    **{"brn": "burned", "par": "paralysed", "psn": "poisoned", "tox": "badly poisoned"},
    **{"slp": "asleep", "frz": "frozen"},
}
_EFFECTS = {
    **{"brn": "its burn", "par": "paralysis", "psn": "poison", "tox": "poison", "slp": "sleep"},
    **{"frz": "being frozen", "confusion": "confusion", "recoil": "recoil", "drain": "draining"},
    **{"flinch": "flinching", "recharge": "recharging", "nopp": "no PP", "zpower": "Z-Power"},
    **{"sunnyday": "sun", "raindance": "rain", "sandstorm": "sandstorm", "hail": "hail"},
    **{"snow": "snow", "snowscape": "snow", "dynamax": "Dynamax", "gem": "a Gem"},
    **{"partiallytrapped": "a binding move", "mustrecharge": "must recharge"},
    **{"charging": "charging a move", "stealeat": "a move that eats Berries"},
    **{"trapped": "being trapped", "healreplacement": "Z-Power's healing"},
    **{"strugglerecoil": "recoil", "lockedmove": "being locked in"},
    **{f"perish{n}": f"perish count {n}" for n in range(4)},
    **{f"stockpile{n}": f"Stockpile {n}" for n in range(1, 4)},
    **{f"fallen{n}": f"Supreme Overlord (+{10 * n}% power)" for n in range(1, 6)},
    **{
        f"{to_id(ability)}{stat}": f"{ability} ({STATS[stat]} x{1.5 if stat == 'spe' else 1.3})"
        for ability in ("Protosynthesis", "Quark Drive")
        for stat in list(STATS)[:5]
    },
}


def effect(dex: Dex, text: str) -> str:
    """Return the name of a condition or a cause, such as `item: Leftovers` or `RainDance`."""
    kind, _, name = text.partition(": ")
    if kind in ("item", "ability"):
        return name
    if (key := to_id(name or text)) in _EFFECTS:
        return _EFFECTS[key]
    if key in dex.moves:
        return move(dex, key)
    return dex.abilities.get(key) or dex.items.get(key) or name or text


def move_id(dex: Dex, text: str) -> str:
    """Requests add the power to some moves, as in `Return 102`."""
    key = to_id(text)
    return key if key in dex.moves else key.rstrip("0123456789")


def move(dex: Dex, text: str) -> str:
    return dex.moves.get(move_id(dex, text), {}).get("name", text)


def pokemon(dex: Dex, name: str, species: str) -> str:
    """Return `Rotom-Wash`, or with a nickname `Suds the Rotom-Wash`."""
    data = dex.species(species)
    plain = name in ("", data["name"], dex.species(data["base"])["name"])
    return data["name"] if plain else f"{name} the {data['name']}"


def ability(dex: Dex, key: str) -> str:
    return dex.abilities.get(key, key)


def item(dex: Dex, key: str) -> str:
    return dex.items.get(key, key) if key else "no item"


def stat(dex: Dex, key: str) -> str:
    """Return nothing for Sp. Def in generation 1, where it is one stat with Sp. Atk."""
    if dex.gen == 1 and key in ("spa", "spd"):
        return "Special" * (key == "spa")
    return STATS.get(key, key)


def percent(share: float) -> int:
    """Return a share of HP, which is 0 or 100 only if it is exactly that."""
    return min(max(round(100 * share), share > 0), 100 - (share < 1))


def chance(probability: float) -> str:
    return f"{probability:.0%}"


def span(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}-{high}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
