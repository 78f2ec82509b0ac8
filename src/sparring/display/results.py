"""How a result shows itself: as text at a prompt, as a table in a notebook, and as a data frame."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sparring.display.tables import as_text, printable
from sparring.support.errors import require
from sparring.support.privacy import message_without_secrets

MAX_ROWS, MAX_CELL = 20, 80


class Summary(NamedTuple):
    caption: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    left: int = 1  # Columns of text, before those of numbers.


class Summarised:
    """Give it a `summary`. A dataclass needs `repr=False`."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        caption, header, rows, left = self._shortened()
        return f"{caption}\n{as_text(header, rows, left)}" if rows else caption

    def _repr_html_(self) -> str:
        caption, header, rows, left = self._shortened()

        def line(tag: str, cells: Sequence[str]) -> str:
            sides = ["left"] * left + ["right"] * len(cells)
            tagged = (
                f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=False)
            )
            return f"<tr>{''.join(tagged)}</tr>"

        body = "".join(line("td", row) for row in rows)
        table = f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
        # The classes keep a notebook from taking dollar signs for mathematics.
        start = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{start}<p>{html.escape(caption)}</p>{table * bool(rows)}</div>"

    def _shortened(self) -> Summary:
        caption, header, rows, left = self.summary()
        if len(rows) > MAX_ROWS:
            caption += f" These are {MAX_ROWS} of {len(rows):,} rows."
        cells = [[*map(_cell, row)] for row in rows[:MAX_ROWS]]
        return Summary(
            printable(message_without_secrets(caption)), [*map(_cell, header)], cells, left
        )


def frame(rows: Iterable[Mapping[str, Any]] | Mapping[str, Any]) -> Any:
    """Return a pandas DataFrame of these rows, or of these columns."""
    return require("pandas", "pandas").DataFrame(rows)


def flat_row(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Return an evaluation's JSON, or a row of metrics, with one number in each column."""
    row: dict[str, Any] = {}
    for key, value in figures.items():
        if key in ("interval", "return_interval"):
            ends = (key.replace("interval", end) for end in ("low", "high"))
            row |= dict(zip(ends, value or [float("nan")] * 2, strict=True))
        elif isinstance(value, int | float) or (value is None and key != "sprt"):
            row[key] = float("nan") if value is None else value
    return with_columns(row, figures.get("stats") or {}, "stats")


def with_columns(row: Mapping[str, Any], more: Mapping[str, Any], kind: str) -> dict[str, Any]:
    """Add columns. One whose name is taken gets its kind before it, as in `stats.seed`."""
    return {**row, **{f"{kind}.{key}" if key in row else key: x for key, x in more.items()}}


def _cell(value: Any) -> str:
    text = printable(message_without_secrets(str(value)))
    return text if len(text) <= MAX_CELL else f"…{text[1 - MAX_CELL :]}"
