"""The strategies that an agent is given: those of replays' winners, by race."""

import functools
import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from json import JSONDecodeError
from pathlib import Path
from typing import Any

from sparring.games.starcraft.catalogue import buildable
from sparring.games.starcraft.replays import read_replays
from sparring.games.strategy import Strategy
from sparring.storage.tensors import FORMAT, check_format
from sparring.support.errors import InputError
from sparring.support.files import read_text

log = logging.getLogger(__name__)


def winners(source: Path) -> Mapping[str, list[Strategy]]:
    """Read a replay, a folder of them, or what `sparring strategy --json` printed."""
    return _winners(source, source.stat().st_mtime_ns)


@functools.lru_cache(maxsize=4)  # A run makes its game many times, and a replay is slow to read.
def _winners(source: Path, modified: int) -> Mapping[str, list[Strategy]]:
    found: dict[str, list[Strategy]] = {}
    unbuildable: set[str] = set()
    try:
        for side in _sides(source):
            if side["result"].strip().lower() == "win":
                given = Strategy.from_json(side)
                strategy = buildable(given)
                unbuildable |= {x for x in given.order if not buildable(Strategy((x,))).order}
                if strategy.order:  # The other player may have left at once.
                    found.setdefault(side["race"].strip().lower(), []).append(strategy)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        where = f" (line {error.lineno}: {error.msg})" if isinstance(error, JSONDecodeError) else ""
        raise InputError(
            f"{source} does not hold strategies{where}. Make it with: "
            f"sparring strategy REPLAY... --json > FILE.json"
        ) from error
    if unbuildable:
        log.warning(
            f"Left out of the build orders in {source}, as no command builds them: "
            f"{', '.join(map(repr, sorted(unbuildable)))}."
        )
    return found


def _sides(source: Path) -> Iterator[Mapping[str, Any]]:
    if source.suffix.lower() == ".json":
        document = json.loads(read_text(source, "file of strategies"))
        check_format({"format": FORMAT} | document, str(source))
        for replay in document["replays"]:
            yield from replay["players"]
        return
    replays, errors = read_replays(source)
    if not replays:
        raise errors[0]
    for replay in replays:
        yield from map(asdict, replay.players)
    if errors:
        count = f"{len(errors)} of the {len(replays) + len(errors)}"
        log.warning(f"Left out {count} replays in {source}, such as: {errors[0]}")
