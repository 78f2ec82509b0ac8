"""What a page is made of. Blocks hold plain text; only `render` makes markup of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure as Drawing

from sparring.display.figures import in_every_format
from sparring.display.latex import as_latex
from sparring.display.tables import as_csv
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
    name: str = ""  # Of its LaTeX file, if not that of `file`.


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
    titled: bool = True  # Whether its plots have titles.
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

    def plot(self, words: str, drawn: Drawing, description: str, wide: bool = False) -> Figure:
        formats = in_every_format(drawn, self.titled)
        files = {suffix: self.file(words, suffix, content) for suffix, content in formats.items()}
        return Figure(files[".png"], description, wide)

    def add_latex(self, blocks: Iterable[Block]) -> None:
        """Keep each table among these blocks as LaTeX too."""
        for block in blocks:
            if isinstance(block, Details | Node):
                self.add_latex(block.blocks)
            elif isinstance(block, Table):
                table = as_latex(block.header, block.rows, block.text_columns)
                self.file(block.name or block.file.removesuffix(".csv"), ".tex", table)
            elif isinstance(block, KeyValues):
                table = as_latex(("name", "value"), block.values.items(), (0, 1))
                self.file(block.file.removesuffix(".csv"), ".tex", table)


def encode(text: str) -> bytes:
    """Return UTF-8, with escapes for the lone surrogates that a path or a reply may hold."""
    return text.encode(errors="backslashreplace")
