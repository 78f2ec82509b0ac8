"""Writing a report. It replaces only what an earlier report wrote and nobody has changed since."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from sparring.reporting.folders import output_folder
from sparring.storage.outputs import Outputs, taken
from sparring.support.errors import InputError
from sparring.support.files import write_atomically

_CHECKSUM = b"\n<!-- sparring report, sha256 "


class Destination:
    """FILE.html, and the folder FILE_files. The constructor checks that they may be written."""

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
        write_atomically(self.page, _with_checksum(html))

    def _check_page(self) -> None:
        if os.path.lexists(self.page):
            content = self.page.read_bytes() if self.page.is_file() else b""
            # An empty file, as mktemp makes, holds nothing to lose.
            empty = self.page.is_file() and not content
            forms = (content, content.replace(b"\r\n", b"\n"))  # Git may change line ends.
            if not empty and all(
                form != _with_checksum(form.rpartition(_CHECKSUM)[0]) for form in forms
            ):
                raise taken(self.page, "a report")


def _with_checksum(html: bytes) -> bytes:
    """Append a checksum, by which a later report knows the page to be ours and unedited."""
    return html + _CHECKSUM + hashlib.sha256(html).hexdigest().encode() + b" -->\n"
