"""Showdown's formats, and what their rules ask of a team."""

import functools
from dataclasses import dataclass
from pathlib import Path

from sparring.games.pokemon.showdown import engine
from sparring.games.pokemon.showdown.protocol import to_id
from sparring.support.errors import InputError, unknown

TEAMS = Path(__file__).parent / "teams"


@dataclass(frozen=True)
class Format:
    id: str
    name: str
    mod: str  # Whose data it uses, such as gen8.
    random: bool  # Whether Showdown deals the teams.
    official: bool  # Whether it runs on a generation's own engine, which the shortcuts are for.


@functools.cache
def find_format(word: str) -> Format:
    known = engine.ask("formats")
    singles = [key for key, entry in known.items() if entry["gameType"] == "singles"]
    key = to_id(word)
    if key not in known:
        raise unknown("Pokémon format", word, singles)
    if key not in singles:
        raise InputError(
            f"{known[key]['name']} is a {known[key]['gameType']} format. "
            f"Choose a singles format, such as gen9randombattle."
        )
    if known[key]["oversized"]:
        raise InputError(
            f"{known[key]['name']} deals more than six Pokémon, and there are actions for six. "
            f"Choose another format, such as gen9randombattle."
        )
    return Format(key, *(known[key][field] for field in ("name", "mod", "random", "official")))


def shipped_team(format: Format) -> Path:
    path = TEAMS / f"{format.id}.txt"
    if not path.exists():
        raise InputError(
            f"{format.name} needs a team. Export one from Showdown's teambuilder to a file, "
            f"and write pokemon:{format.id},team=FILE."
        )
    return path


@functools.lru_cache(maxsize=1024)
def selections(format_id: str, team: str) -> list[list[int]]:
    """Return each set of places that a packed team may bring, with Showdown's default first."""
    return engine.ask("selections", format=format_id, packed=team)
