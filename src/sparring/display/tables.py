"""Tables as aligned text and as CSV. Names in them cannot act as escape codes or formulas."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@")


def percent(rate: float | None) -> str:
    """Return a rate to a tenth of a percent. Nothing is rounded to 100% or to 0%."""
    if rate is None or rate != rate:
        return "-"
    return f"{min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate:.1%}"


def number(value: float | None) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def span(interval: Sequence[float] | None) -> str:
    if interval is None or interval[0] != interval[0]:
        return "-"
    return f"{percent(interval[0])} to {percent(interval[1])}"


def count(number: int, noun: str) -> str:
    plural = re.sub("dy$", "die", noun) + ("es" if noun.endswith("ch") else "s")
    return f"{number:,} {noun if number == 1 else plural}"


def first_few(names: Sequence[str], shown: int) -> str:
    more = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {more:,} more" if more > 0 else "")


def printable(text: str) -> str:
    """Return one line, with control characters escaped."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_text(header: Sequence[str], rows: Iterable[Sequence[Any]], left: int = 1) -> str:
    """Return aligned columns: the first `left` flush left, the others flush right.

    Nothing is cut to fit the terminal, so that a name can be copied from the table.
    """
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return CSV in which a spreadsheet finds no formula: such text gets a leading apostrophe."""
    file = io.StringIO()
    csv.writer(file).writerows(map(_csv_cell, row) for row in (header, *rows))
    return file.getvalue()


def _csv_cell(cell: Any) -> Any:
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))
    ):
        return f"'{cell}"
    return None if cell != cell else cell  # Spreadsheets and R read "nan" as text.
