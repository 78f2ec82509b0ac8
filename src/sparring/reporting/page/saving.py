"""Writing a report. It replaces only what an earlier report wrote and nobody has changed since."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from sparring.reporting.folders import output_folder
from sparring.storage.outputs import Outputs, taken
from sparring.support.errors import InputError
from sparring.support.files import write_atomically

_SEAL = b"\n<!-- sparring report, sha256 "


class Destination:
    """FILE.html, and the folder FILE_files. Making one checks that the page may be written."""

    def __init__(self, out: str | os.PathLike[str]) -> None:
        self.page = Path(out).expanduser()
        if self.page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"A report is a web page, and --out is {out}; end it in .html.")
        self.folder = self.page.with_name(f"{self.page.stem}_files")
        output_folder(self.folder)
        self._check_page()

    def write(self, html: bytes, files: Mapping[str, bytes]) -> None:
        self._check_page()
        outputs = Outputs(self.folder)
        for path in outputs.foreign(files):
            raise taken(path, "a report")
        outputs.write(files)
        write_atomically(self.page, _sealed(html))

    def _check_page(self) -> None:
        if os.path.lexists(self.page):
            content = self.page.read_bytes() if self.page.is_file() else b""
            # An empty file, as mktemp makes, holds nothing to lose.
            empty = self.page.is_file() and not content
            forms = (content, content.replace(b"\r\n", b"\n"))  # Git may change line ends.
            if not empty and all(form != _sealed(form.rpartition(_SEAL)[0]) for form in forms):
                raise taken(self.page, "a report")


def _sealed(html: bytes) -> bytes:
    return html + _SEAL + hashlib.sha256(html).hexdigest().encode() + b" -->\n"
