"""A page as HTML. It has no script, and its policy forbids the browser to fetch anything."""

import base64
import functools
import struct

import jinja2
import pygments
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from sparring.display.figures import DPI
from sparring.display.tables import printable
from sparring.reporting.page.blocks import MAX_CHARACTERS, MAX_PLOTS, MAX_ROWS, Code, Page, encode
from sparring.support import installed
from sparring.support.privacy import publishable, without_homes

MAX_EMBEDDED_CSV = 2**17  # Bytes. A larger table is only in the folder.
_PIXELS_AN_INCH = 110  # On screen, this makes a plot's labels as large as the text around it.


def render(page: Page, folder: str) -> bytes:
    """Return the HTML. `folder` is the name of the folder that has `page.files`."""
    return encode(_template().render(page=page, folder=folder))


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(publishable(value)) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        embedded=_embedded, size=_size, highlight=_highlight, kind=lambda b: type(b).__name__
    )
    limits = {"max_plots": MAX_PLOTS, "max_rows": MAX_ROWS, "max_csv": MAX_EMBEDDED_CSV}
    environment.globals.update(limits, version=installed.version("sparring"))
    return environment.get_template("page.html")


def _size(png: bytes) -> list[int]:
    return [round(side * _PIXELS_AN_INCH / DPI) for side in struct.unpack(">II", png[16:24])]


def _embedded(content: bytes, kind: str) -> Markup:
    return Markup(f"data:{kind};base64,{base64.b64encode(content).decode()}")


def _highlight(code: Code) -> Markup:
    text = without_homes(code.text[:MAX_CHARACTERS])
    lines = text.replace("\r\n", "\n").expandtabs(4).split("\n")
    if (more := len(code.text) - MAX_CHARACTERS) > 0:
        lines.append(f"[and {more:,} more characters]")
    text, lexer = "\n".join(map(printable, lines)), get_lexer_by_name(code.language)
    return Markup(pygments.highlight(text, lexer, HtmlFormatter(nowrap=True)))  # Already escaped.
