"""What a page is made of. Blocks hold plain text; only `render` makes markup of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sparring.reporting.tables import as_csv
from sparring.support.privacy import publishable

# However large a study is, its page stays quick to open. The files beside it hold the rest.
MAX_PLOTS = 16  # In one gallery.
MAX_ROWS = 400  # In one table.
MAX_CHARACTERS = 20_000  # Of one reply or piece of code.


@dataclass(frozen=True)
class Text:
    text: str
    style: str = "plain"  # Or "heading", or "note" for small print.


@dataclass(frozen=True)
class Figure:
    """A plot or a video."""

    file: str
    description: str
    wide: bool = False
    poster: bytes = b""  # A frame of a video, as JPEG. It stands for the video in print.


@dataclass(frozen=True)
class Gallery:
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    file: str
    text_columns: Sequence[int] = (0,)  # Aligned left; the others hold numbers.


@dataclass(frozen=True)
class KeyValues:
    """Settings and their values."""

    values: dict[str, str]
    file: str


@dataclass(frozen=True)
class Code:
    text: str
    language: str = "text"


@dataclass(frozen=True)
class Details:
    """Blocks that are collapsed until the reader opens them."""

    summary: str
    blocks: "Sequence[Block]"


@dataclass(frozen=True)
class Node:
    """An entry of a tree. Its children follow it, one level deeper."""

    name: str
    depth: int
    result: str
    blocks: "Sequence[Block]"
    style: str = "plain"  # Or "best", or "refused".


Block = Text | Gallery | Table | KeyValues | Code | Details | Node


@dataclass
class Page:
    title: str = ""
    scope: list[str] = field(default_factory=list)  # What it covers, under the title.
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sections: list[tuple[str, list[Block]]] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)

    def section(self, title: str, *blocks: Block) -> None:
        self.sections.append((title, list(blocks)))

    def file(self, words: str, suffix: str, content: bytes | str) -> str:
        """Keep a file, and return its name, which is made of `words`, portable and unique."""
        stem = "-".join(re.findall(r"[a-z0-9]+", words.lower()))[:100]
        name, number = f"{stem}{suffix}", 1
        while name in self.files:
            name = f"{stem}-{(number := number + 1)}{suffix}"
        self.files[name] = encode(content) if isinstance(content, str) else content
        return name

    def csv(self, words: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
        redacted = ([publishable(x) if isinstance(x, str) else x for x in row] for row in rows)
        return self.file(words, ".csv", as_csv(header, redacted))

    def plot(self, words: str, png: bytes, description: str, wide: bool = False) -> Figure:
        return Figure(self.file(words, ".png", png), description, wide)


def encode(text: str) -> bytes:
    """Return UTF-8, with escapes for the lone surrogates that a path or a reply may hold."""
    return text.encode(errors="backslashreplace")
