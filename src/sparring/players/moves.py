"""Moves as people and language models name them."""

import re
from collections.abc import Mapping


def terms(text: str) -> list[str]:
    """Return the words and numbers in `text`, whatever their case and punctuation."""
    return re.findall(r"[^\W_]+", text.casefold())


def numbered(moves: Mapping[int, str]) -> bool:
    """Return whether a move may be given by its index, which it may unless a name is a number."""
    return not any(name.strip().lstrip("+-").isdecimal() for name in moves.values())
