"""A table as LaTeX, in which every name stays text."""

import re
from collections.abc import Container, Iterable, Sequence

from sparring.display.tables import printable
from sparring.support.privacy import publishable

_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"[": "{[}", "*": "{*}"}  # At the start of a row, they would belong to the line break.
)


def as_latex(header: Sequence[str], rows: Iterable[Sequence[str]], text: Container[int]) -> str:
    """Return a `tabular`. The columns in `text` are flush left, and the others hold numbers."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(_cell(cell, i in text) for i, cell in enumerate(cells)) + r" \\"

    columns = "".join("l" if i in text else "r" for i in range(len(header)))
    lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines += [line(header), r"\midrule", *map(line, rows), r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines)


def _cell(cell: str, is_text: bool) -> str:
    escaped = printable(publishable(str(cell))).translate(_ESCAPES)
    if not is_text:
        escaped = re.sub(r"(?<!\w)-(?=\d)", "$-$", escaped)
    return re.sub(r"-(?=-)", "-{}", escaped)  # Or two would become a dash.
