"""Saving prompts and replies: a line of JSON for each match."""

import json
import logging
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring.support.errors import InputError
from sparring.support.files import append
from sparring.support.mirror import working_folder


class Transcripts:
    """`where` is a .jsonl file, a folder, "none", or None for a new file in runs/transcripts/."""

    def __init__(self, where: str | None, model: str) -> None:
        self.path: Path | None = None
        if (where or "").lower() not in ("none", "off", "false", "no"):
            self.path = working_folder() / Path(where or "runs/transcripts").expanduser()
            if self.path.suffix.lower() not in (".jsonl", ".json") or self.path.is_dir():
                label = "-".join(re.findall(r"[A-Za-z0-9]+", model))[-48:] or "model"
                self.path /= f"{label}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.jsonl"

    def open(self) -> None:
        """Make sure that the file can be written, before a token is spent."""
        if self.path:
            if self.path.is_file() and self.path.stat().st_size:
                with self.path.open("rb") as file:
                    if not re.match(rb'{"game": .*"exchanges": ', file.readline(2**20)):
                        raise InputError(
                            f"{self.path} exists and holds no transcripts, so nothing is added to "
                            f"it. Give transcripts= another file."
                        )
            append(self.path, "")
            logging.getLogger(__name__).info(f"Transcripts: {self.path}")

    def add(self, match: Mapping[str, Any]) -> None:
        if self.path:
            append(self.path, json.dumps(match) + "\n")
