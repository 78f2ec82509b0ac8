"""What all plots share. They use no window, and neither read nor keep matplotlib's settings."""

import contextlib
import functools
import io
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ParamSpec

from sparring.display.tables import printable
from sparring.support.privacy import publishable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 200
INK, GREY = "#1c2430", "#66707d"
# Okabe and Ito's colours, which the colour-blind tell apart. Markers do so in print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX"
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # A name with dollar signs is not mathematics.
    "font.size": 9,
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color", "axes.edgecolor"), GREY),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
    **dict.fromkeys(("axes.titleweight", "figure.titleweight"), "bold"),
    **dict.fromkeys(("axes.titlesize", "figure.titlesize"), 9.5),
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e3e7ec",
    "legend.fontsize": 8.5,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": "sparring",
}
_P = ParamSpec("_P")


@contextlib.contextmanager
def _style() -> Iterator[None]:
    from matplotlib import style

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A name may be in any script.
        yield


def styled(draw: "Callable[_P, Figure]") -> "Callable[_P, Figure]":
    """Make a function build its figure in the style that plots share."""

    @functools.wraps(draw)
    def wrapper(*arguments: _P.args, **keywords: _P.kwargs) -> "Figure":
        with _style():
            return draw(*arguments, **keywords)

    return wrapper


def png(figure: "Figure") -> bytes:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    with _style():
        (canvas := FigureCanvasAgg(figure)).draw()
    image = Image.frombytes("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    # A palette makes the file a third of the size, and a page holds dozens of plots.
    image = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(file := io.BytesIO(), "png", dpi=(DPI, DPI))
    return file.getvalue()


def in_every_format(figure: "Figure", titled: bool) -> dict[str, bytes]:
    """Return a figure for screen and for print, by suffix. Equal figures give equal bytes."""
    if not titled:
        figure.suptitle("")
        for axes in figure.axes:
            axes.set_title("", loc="left")
    files = {".png": png(figure)}
    figure.set_layout_engine("none")  # The layout is done, and is most of the work.
    for kind, undated in (("pdf", "CreationDate"), ("svg", "Date")):
        with _style():
            figure.savefig(file := io.BytesIO(), format=kind, metadata={undated: None})
        files[f".{kind}"] = file.getvalue()
    return files


def new_figure(width: float, height: float) -> "Figure":
    from sparring.display.canvas import Plot

    return Plot(figsize=(width, height), dpi=DPI, layout="constrained")


def label(text: str, limit: int = 48) -> str:
    """Return a name as a label: on one line, and shortened in the middle."""
    text = printable(publishable(text))
    if len(text) > limit:
        text = f"{text[: limit // 3]}…{text[-(limit * 2 // 3) :]}"
    return text
