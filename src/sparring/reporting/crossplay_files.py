"""The files that a tournament or a league keeps of its cross-play table."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sparring.evaluation.standings import CrossPlay
from sparring.reporting import crossplay as report
from sparring.storage import tensors
from sparring.storage.mix_origins import TABLE, paths_from
from sparring.storage.mixes import paths_in
from sparring.storage.outputs import Outputs
from sparring.storage.run import versions
from sparring.support.documents import json_object, json_text

_LEDGER = ".tournament.written.json"


def write_table(
    folder: Path,
    table: CrossPlay,
    mixes: bool,
    seed: int,
    entered: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> None:
    """Write a table as JSON, CSV and a picture, and with `mixes` its Nash mixture for each seat.

    Earlier files among `keep` are moved aside, and not replaced.
    """
    document = {"format": tensors.FORMAT, **table.as_json(), "seed": seed, "entered": entered}
    names = [entrant.name for entrant in table.entrants] if mixes else []
    document["paths"] = paths_from(folder, paths_in(names))
    files = {TABLE: json_text(document | {"versions": versions()}), **report.files(table)}
    outputs = Outputs(folder, _LEDGER)
    if not outputs.ledger.exists() and (earlier := stored_table(folder)):
        with contextlib.suppress(LookupError, TypeError, ValueError):
            then = CrossPlay.from_json(earlier)
            outputs.adopt({TABLE: folder / TABLE, **report.files(then), **then.mix_files()})
    outputs.write(files | (table.mix_files() if mixes else {}), keep)


def stored_table(folder: Path) -> dict[str, Any] | None:
    """Return the table in a folder, if it is one that sparring wrote."""
    try:
        document = json_object((folder / TABLE).read_bytes())
    except (OSError, ValueError):
        return None
    return document if document.keys() >= {"format", "game", "players", "pairs"} else None
