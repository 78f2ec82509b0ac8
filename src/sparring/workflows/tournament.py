"""A tournament: a cross-play table that is kept in a folder, and grows as players are added."""

import contextlib
import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.evaluation.crossplay import MATCHES, cross_play
from sparring.evaluation.standings import CrossPlay
from sparring.parallel.pool import count_workers
from sparring.registry import GameLike, PlayerLike, make_game
from sparring.reporting.crossplay_files import stored_table, write_table
from sparring.reporting.folders import output_folder
from sparring.storage.inputs import inputs_of
from sparring.storage.mix_origins import TABLE
from sparring.storage.outputs import refuse_inputs
from sparring.storage.run import Run, slug
from sparring.support.errors import InputError
from sparring.support.names import FILE, PLAYER_KINDS, is_name, parse
from sparring.support.trust import storing, takes_trust
from sparring.training.inputs import name_of

MAX_PLAYERS = 512
_MIXES = ("nash.toml", "nash-seat-0.toml", "nash-seat-1.toml")
_FILES = (TABLE, "crossplay.csv", "ratings.csv", "crossplay.png", *_MIXES)


@takes_trust
def tournament(
    game: GameLike,
    players: Sequence[PlayerLike],
    *,
    matches: int = MATCHES,
    seed: int = 0,
    by: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    out: str | os.PathLike[str] | None = None,
    fresh: bool = False,
    trust: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
) -> CrossPlay:
    """Play `matches` matches between each two of `players`, and return the table.

    "RUN,at=all" stands for all of a run's snapshots, and so does a run folder given alone. With
    `out`, each pair's result is kept there as it finishes, and is not played again unless `fresh`;
    the table is written beside them as JSON, CSV and a picture, and its Nash mixture as a mix.
    `workers` is 1 by default, and with `ray`, the address of a cluster, all of its cores. The table
    is ranked and solved `by` "wins" or "returns": by default, returns if the game is not zero-sum.
    """
    entrants = _expand([players] if isinstance(players, str | os.PathLike) else players)
    workers = count_workers(workers, ray)
    folder = output_folder(out)
    if folder:
        _check_folder(folder, [game, *entrants])
    with storing() if folder else contextlib.nullcontext():
        table = cross_play(
            game,
            entrants,
            matches=matches,
            seed=seed,
            by=by,
            workers=workers,
            ray=ray,
            keep=folder and folder / "pairs",
            fresh=fresh,
            on_progress=on_progress,
        )
    if folder:
        named = all(map(is_name, entrants))
        # Old mixes are moved aside, as they may be in use. So is the table of another tournament.
        keep = _MIXES if _extends_stored(folder, table.game, entrants) else _FILES
        write_table(folder, table, named, int(seed), _names(entrants), keep)
    return table


def default_folder(game: GameLike, players: Sequence[PlayerLike]) -> Path:
    """Return the folder of the tournament that these players continue, or else a new one."""
    name, entrants = make_game(game).name, _expand(players)
    stem, inputs = f"tournament-{slug(name.lower())}", inputs_of(entrants)
    folders = (Path("runs", stem + f"-{count}" * (count > 1)) for count in itertools.count(1))
    return next(
        folder
        for folder in folders
        if _extends_stored(folder, name, entrants)
        and inputs.isdisjoint((folder / file).resolve() for file in _MIXES)
    )


def _check_folder(folder: Path, names: Sequence[Any]) -> None:
    refuse_inputs((folder / file for file in _FILES), inputs_of(names))
    if (run := Run(folder)).config_path.exists() and run.config().get("bots") is not None:
        raise InputError(f"{folder} is a league, with a table of its own; choose another --out.")


def _extends_stored(folder: Path, game: str, entrants: Sequence[PlayerLike]) -> bool:
    """Return whether a folder holds no table, or one of some of these players."""
    if not (earlier := stored_table(folder)):
        return True
    entered = set(map(str, earlier.get("entered", earlier["players"])))
    return earlier["game"] == game and entered <= set(_names(entrants))


def _names(entrants: Sequence[PlayerLike]) -> list[str]:
    return [
        str(parse(player, PLAYER_KINDS)) if is_name(player) else name_of(player)
        for player in entrants
    ]


def _expand(players: Sequence[PlayerLike]) -> list[PlayerLike]:
    """Return the players with each run replaced by its snapshots, and without repeats."""
    entrants: dict[str | int, PlayerLike] = {}
    for player in players:
        for entry in _snapshots(player, alone=len(players) == 1) or [player]:
            key = parse(entry, PLAYER_KINDS).typed if is_name(entry) else id(entry)
            entrants.setdefault(key, entry)
    if len(entrants) > MAX_PLAYERS:
        raise InputError(
            f"{len(entrants):,} players make {len(entrants) * (len(entrants) - 1) // 2:,} pairs. "
            f"Name at most {MAX_PLAYERS}, choosing snapshots by at=STEP."
        )
    return list(entrants.values())


def _snapshots(player: PlayerLike, alone: bool) -> list[PlayerLike]:
    if not is_name(player):
        return []
    name = parse(player, PLAYER_KINDS)
    if name.kind != FILE or name.options.get("at", "all" if alone else "").lower() != "all":
        return []
    run = Run(name.variant)
    if not os.path.isdir(run.folder):
        return []
    run.find_agent()  # Raises an error that explains a folder without agents.
    return [str(replace(name, options=name.options | {"at": str(step)})) for step in run.agents()]
