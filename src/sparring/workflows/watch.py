"""One match of an evaluation, or a stored replay, as text, a page, a video or a replay."""

import contextlib
import html
import json
import os
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core.abilities import MadeFromFiles, ReplayPage, ability
from sparring.core.game import DEFAULT_VIEW, Table
from sparring.core.player import Turn
from sparring.evaluation.replays import open_replay, play_back, record_one
from sparring.evaluation.rollout import Rollout, Spectator
from sparring.evaluation.schedules import Seat, pair_up
from sparring.registry import GameLike, PlayerLike
from sparring.reporting.folders import output_folder
from sparring.reporting.video import SUFFIXES, Camera
from sparring.storage.inputs import inputs_of
from sparring.storage.outputs import is_replaceable, note_written, refuse_inputs, taken
from sparring.storage.replay import Replay
from sparring.support.errors import InputError
from sparring.support.files import write_atomically

_TEXT, _PAGE, _REPLAY = ("", ".txt", ".log"), (".html", ".htm"), ".json"
_PLAIN_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<body><pre style="white-space: pre-wrap">{text}</pre></body></html>
"""


@dataclass(frozen=True)
class Watched:
    match: Rollout
    text: str  # The engine's log where it keeps one, or else an account of each decision.
    files: list[Path]

    def as_json(self) -> dict[str, Any]:
        played = {key.name: getattr(self.match, key.name) for key in fields(Rollout) if key.repr}
        # A failed match may hold a NaN, which JSON does not have.
        plain = json.loads(json.dumps(played), parse_constant=lambda _: None)
        return {**plain, "files": list(map(str, self.files)), "text": self.text}


def watch(
    game: GameLike,
    player: PlayerLike,
    opponent: PlayerLike | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int = 0,
    match: int = 0,
    seat: Seat = None,
    scale: float = 1.0,
) -> Watched:
    """Play match `match` of the evaluation with these arguments, and write it to `out`.

    The end of that name says as what: text, a page, a video (of size `scale`) or a replay.
    """

    def play(spectators: Sequence[Spectator]) -> tuple[Rollout, Replay]:
        pairing = pair_up(game, player, opponent, seat, warn=True)
        return record_one(pairing, seed=seed, match=match, spectators=spectators)

    return _show(play, out, scale, (game, player, opponent))


def watch_replay(
    source: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    game: GameLike | None = None,
    scale: float = 1.0,
) -> Watched:
    """Play a stored replay back, on `game` if it is given, and write it as `watch` does."""
    replay = open_replay(source)
    return _show(
        lambda spectators: (play_back(replay, game, spectators), replay),
        out,
        scale,
        (Path(source), game),
    )


def _show(
    play: Callable[[Sequence[Spectator]], tuple[Rollout, Replay]],
    out: str | os.PathLike[str] | None,
    scale: float,
    inputs: Sequence[Any],
) -> Watched:
    path = None if out is None else _checked(Path(out).expanduser())
    if path:
        refuse_inputs([path], inputs_of(inputs))
        if not is_replaceable(path):
            raise taken(path, "watch")
    narrator, suffix = _Narrator(), path.suffix.lower() if path else ""
    camera = Camera(path, scale) if path and suffix in SUFFIXES else None
    if scale != 1 and not camera:
        raise InputError("--scale is for videos; give --out a file ending in .mp4 or .gif.")
    played, replay = play([camera, narrator] if camera else [narrator])
    transcript, page = narrator.transcript, ability(narrator.game, ReplayPage)
    account = [transcript.rstrip()] if transcript else narrator.entries
    text = "\n\n".join([title(played), *account, verdict(played)]) + "\n"
    if page and transcript:  # It stays bare, as the game's own viewer reads it.
        text = transcript
    if path is None:
        return Watched(played, text, [])
    if made := ability(narrator.game, MadeFromFiles):
        refuse_inputs([path], {Path(file).resolve() for file in made.source_files()})
    files = [path]
    if camera:
        camera.write(played)
    elif suffix == _REPLAY:
        replay.save(path)
    else:
        files = _write_text(path, text, title(played), page)
    for file in files:
        note_written(file)
    return Watched(played, text, files)


def _write_text(path: Path, text: str, heading: str, page: ReplayPage | None) -> list[Path]:
    files: dict[Path, str] = {}
    if path.suffix.lower() not in _PAGE:
        files[path] = text
    elif page:
        files[path] = page.replay_page(text, heading)
        if is_replaceable(log := path.with_suffix(".log")):
            files[log] = text
    else:
        files[path] = _PLAIN_PAGE.format(title=html.escape(heading), text=html.escape(text))
    for file, content in files.items():
        write_atomically(file, content.encode(errors="backslashreplace"))
    return list(files)


def title(match: Rollout) -> str:
    players = " against ".join(match.players)
    return f"{players} on {match.game}, seed {match.seed}, match {match.match}"


def verdict(match: Rollout) -> str:
    if match.error and -1 in match.outcomes:
        return f"The match ended in a forfeit: {match.error}"
    if None in match.outcomes:
        return f"The match ended in an error: {match.error}"
    words = {1: "won", 0: "drew", -1: "lost"}
    results = (
        f"Seat {seat} ({name}) {words[outcome or 0]}, with a return of {total:g}."
        for seat, (name, outcome, total) in enumerate(
            zip(match.players, match.outcomes, match.returns, strict=True)
        )
    )
    return " ".join(["Time ran out."] * match.time_limit + list(results))


def _checked(path: Path) -> Path:
    suffix = path.suffix.lower()
    kinds = "Give --out a file ending in .mp4, .gif, .txt, .log, .html or, for a replay, .json."
    if os.path.isdir(path):
        raise InputError(f"{path} is a folder. {kinds}")
    if suffix not in (*_TEXT, *_PAGE, *SUFFIXES, _REPLAY):
        raise InputError(f"watch cannot write a {suffix} file. {kinds}")
    output_folder(path.parent)
    return path


class _Narrator(Spectator):
    """Writes down what each seat knew, in the game's own words, and what it chose."""

    def open(self, table: Table) -> None:
        self.game = table.game
        self.entries: list[str] = []
        self.transcript: str | None = None

    def note(self, turn: Turn, actions: np.ndarray) -> None:
        names = turn.space.action_names
        if turn.view == DEFAULT_VIEW or (
            names and names == self.game.space(turn.seat).action_names
        ):
            names = turn.table.action_names(turn.seat, 0)
        choices = actions[0].tolist()
        if len(names) == turn.space.choices:
            starts = np.cumsum((0, *turn.space.actions[:-1]))
            choices = [names[column] for column in starts + actions[0]]
        known = ""
        with contextlib.suppress(InputError):  # Without a text view, the actions must do.
            known = textwrap.indent(turn.table.text(turn.seat, 0).rstrip(), "    ") + "\n"
        self.entries.append(f"{known}Seat {turn.seat} plays {', '.join(map(str, choices))}.")

    def close(self, table: Table) -> None:
        self.transcript = table.transcript(0)
        with contextlib.suppress(Exception):  # A game need not describe a match that is over.
            self.entries.append(textwrap.indent(table.text(0, 0).rstrip(), "    "))
