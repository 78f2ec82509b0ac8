"""`sparring strategy`."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from sparring.cli.common import Json, print_json
from sparring.display.tables import printable
from sparring.games.starcraft.replays import Replay
from sparring.support.errors import InputError
from sparring.workflows.strategy import strategy


def command(
    replays: Annotated[
        list[Path], typer.Argument(metavar="REPLAY...", help=".SC2Replay files, or folders.")
    ],
    as_json: Json = False,
) -> None:
    """Read build orders, unit counts and upgrades from StarCraft II replays."""
    found = strategy(*replays)
    if as_json:
        print_json(found.as_json())
    else:
        print("\n\n".join("\n".join(map(printable, _lines(replay))) for replay in found.replays))
    if found.errors:
        count = f"{len(found.errors)} of {len(found.errors) + len(found.replays)}"
        reasons = [printable(error.reason) for error in found.errors]
        raise InputError("\n".join([f"{count} replays could not be read.", *reasons]))


def _lines(replay: Replay) -> Iterator[str]:
    yield f"{replay.file}: {replay.map}, version {replay.version}, {replay.game_loops:,} game loops"
    for side in replay.players:
        yield f"  Player {side.player} ({side.name}): {side.race}, {side.result}"
        units = [f"{kind}={count}" for kind, count in side.units.items()]
        rows = {"Build order": side.build_order, "Units": units, "Upgrades": side.upgrades}
        for title, words in rows.items():
            lead = f"    {title}:".ljust(17)
            yield from textwrap.wrap(
                ", ".join(words) or "none", 100, initial_indent=lead, subsequent_indent=" " * 17
            )
