"""The fields of Showdown's protocol lines."""

import functools
import re


@functools.lru_cache(maxsize=8192)
def to_id(name: str) -> str:
    """Return Showdown's id for a name, without any prefix: `move: U-turn` is `uturn`."""
    return re.sub("[^a-z0-9]", "", re.sub("^(move|ability|item): ", "", name).lower())


@functools.lru_cache(maxsize=4096)
def read_details(details: str) -> tuple[str, int]:
    """Return the species and level in `Garchomp, L74, M`."""
    species, *rest = details.split(", ")
    levels = [int(part[1:]) for part in rest if part[0] == "L" and part[1:].isdigit()]
    return to_id(species), levels[0] if levels else 100


@functools.lru_cache(maxsize=4096)
def read_condition(condition: str) -> tuple[float, int, str]:
    """Return the share of HP left, the full HP and the status in `120/240 brn` or `0 fnt`."""
    health, _, status = condition.partition(" ")
    left, _, full = health.partition("/")
    if not full:
        return 0.0, 0, ""
    most = int(full.rstrip("gry"))  # Old generations add the colour of the bar.
    return int(left) / most, most, status


def read_tags(parts: list[str]) -> dict[str, str]:
    """Return a line's tags, such as `[from]` and `[of]`, with what follows each."""
    tags = (part.partition("]") for part in parts[3:] if part[:1] == "[")
    return {f"{tag}]": value.strip() for tag, _, value in tags}


def is_pokemon(text: str) -> bool:
    return text.startswith(("p1a: ", "p2a: ", "p1: ", "p2: "))
