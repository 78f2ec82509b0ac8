"""A run's logs: a JSON object a line. They may have been cut, or saved by git or an editor."""

import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.storage.outputs import copy_aside
from sparring.support.documents import json_object
from sparring.support.errors import InputError
from sparring.support.files import append, cannot_write, write_atomically

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Log:
    path: Path
    separators: tuple[str, str] = (", ", ": ")

    def add(self, row: Mapping[str, Any]) -> None:
        append(self.path, self._line(row))

    def rows(self, kind: str | None = None) -> list[dict[str, Any]]:
        """Return the rows, without a last one that is cut short or still being written."""
        rows, lines = [], self._text().split("\n")
        for number, line in enumerate(lines, 1):
            try:
                rows += [json_object(line)] if line.strip() else []
            except ValueError as error:
                if number < len(lines):
                    raise InputError(
                        f"{self.path} is damaged (line {number:,} is no JSON object). "
                        f"Restore the file, or delete that line."
                    ) from error
        return [row for row in rows if kind in (None, row.get("kind"))]

    def synced_length(self) -> int:
        if not self.path.exists():
            return 0
        try:
            with self.path.open("ab") as file:
                os.fsync(file.fileno())
                return file.tell()
        except OSError as error:
            raise cannot_write(self.path, error) from error

    def rewind(self, length: int, step: int, closed: bool) -> int:
        """Keep the rows up to a checkpoint, in the form that `add` writes. Return their length.

        At the checkpoint the log had `length` bytes and the run had made `step` steps. Only an
        evaluation of that very step may have come either before or after it, and not even that
        if the run was `closed` by its last one.
        """
        lines, kept, size, unreadable = self._text().split("\n"), [], 0, False
        for number, line in enumerate(lines, 1):
            try:
                row = json_object(line)
                late = row["step"] > step
                doubtful = row["kind"] == "evaluation" and row["step"] == step and not closed
            except (ValueError, KeyError, TypeError):
                # A last line without its line end was only cut short.
                unreadable |= bool(line.strip()) and number < len(lines)
                continue
            if not (late or (doubtful and size >= length)):
                kept.append(self._line(row))
                size += len(kept[-1])
        if unreadable:
            copy_aside(self.path)
        if size < length:
            log.warning(f"{self.path} has lost some of its rows. The run goes on without them.")
        data = "".join(kept).encode()
        if self.path.exists() and self.path.read_bytes() != data:
            write_atomically(self.path, data)
        return size

    def _line(self, row: Mapping[str, Any]) -> str:
        return json.dumps(row, separators=self.separators) + "\n"

    def _text(self) -> str:
        data = self.path.read_bytes() if self.path.exists() else b""
        text = data.decode(json.detect_encoding(data), errors="replace")
        return text.replace("\r\n", "\n").replace("\r", "\n")
