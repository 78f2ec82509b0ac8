"""What all plots share. They use no window, and leave matplotlib's global settings alone."""

import io
import warnings
from typing import TYPE_CHECKING

from sparring.reporting.tables import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def label(text: str, limit: int = 48) -> str:
    """Return a name as a label: shortened in the middle, and never read as mathematics."""
    text = printable(text)
    if len(text) > limit:
        text = f"{text[: limit // 3]}…{text[-(limit * 2 // 3) :]}"
    return text.replace("$", r"\$")


def as_png(figure: "Figure") -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name may be in any script.
        figure.savefig(file, format="png", dpi=120)
    return file.getvalue()
