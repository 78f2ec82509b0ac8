"""One match of an evaluation, or a stored replay, as text, a page, a video or a replay."""

import contextlib
import html
import itertools
import json
import os
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from sparring.core.abilities import Chronicled, MadeFromFiles, ReplayPage, ability
from sparring.core.game import Table
from sparring.core.player import Turn
from sparring.display.tables import printable
from sparring.evaluation.explanations import action_names
from sparring.evaluation.replays import open_replay, play_back, record_one
from sparring.evaluation.rollout import Rollout, Spectator
from sparring.evaluation.schedules import Seat, pair_up
from sparring.registry import GameLike, PlayerLike
from sparring.reporting.decisions import Story, as_html, drops_in_words, opinion_line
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
<meta name="viewport" content="width=device-width, initial-scale=1">
<pre style="white-space: pre-wrap">{text}</pre><!--decisions--></html>
"""
_ACCOUNT = """<details class="why"><summary>The whole match in words</summary>
<pre>{text}</pre></details>
"""


@dataclass(frozen=True)
class Watched:
    match: Rollout
    text: str  # The engine's log where it keeps one, or else an account of each decision.
    files: list[Path]

    def as_json(self) -> dict[str, Any]:
        played = {key.name: getattr(self.match, key.name) for key in fields(Rollout) if key.repr}
        played["decisions"] = [
            [
                {"chosen": chosen, "moves": moves, "value": value}
                for chosen, moves, value in zip(x.chosen, x.moves, x.values.tolist(), strict=True)
            ]
            for x in self.match.decisions
        ]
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
    stories = narrator.stories(played)
    text = _account(played, narrator, stories, bare=bool(page and transcript))
    if page and transcript and suffix in (".log", *_PAGE):  # The game's own viewer reads these.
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
    elif suffix in _PAGE:
        files = _write_page(path, text, played, stories, page)
    else:
        write_atomically(path, text.encode(errors="backslashreplace"))
    for file in files:
        note_written(file)
    return Watched(played, text, files)


def _account(played: Rollout, narrator: "_Narrator", stories: Sequence[Story], bare: bool) -> str:
    """Return the match in words. With `bare`, the engine's log needs no title and no verdict."""
    told = {story.seat: story.decisions for story in stories}
    parts = [
        f"{text}\n    {opinion_line(told[seat], at)}" if seat in told else text
        for seat, at, text in narrator.entries
    ]
    parts = [narrator.transcript.rstrip()] if narrator.transcript else [*parts, *narrator.ending]
    for story in stories:
        whose = printable(f"{story.player} in seat {story.seat}")
        if narrator.transcript:
            lines = (
                printable(f"{moment}: {', '.join(chosen)}. ") + opinion_line(story.decisions, at)
                for at, (moment, chosen) in enumerate(
                    zip(story.moments, story.decisions.chosen, strict=True)
                )
            )
            parts.append("\n    ".join([f"The decisions of {whose}:", *lines]))
        if drops := drops_in_words(story):
            parts.append("\n    ".join([f"The largest drops in what {whose} expected:", *drops]))
    return "\n\n".join(parts if bare else [title(played), *parts, verdict(played)]) + "\n"


def _write_page(
    path: Path, text: str, played: Rollout, stories: Sequence[Story], page: ReplayPage | None
) -> list[Path]:
    heading, files = title(played), {}
    if page:
        whole = page.replay_page(text, heading)
        if is_replaceable(log := path.with_suffix(".log")):
            files[log] = text
    else:
        shown = f"{heading}\n\n{verdict(played)}" if stories else text
        whole = _PLAIN_PAGE.format(title=html.escape(heading), text=html.escape(shown))
    ending = "" if page or not stories else _ACCOUNT.format(text=html.escape(text))
    if stories:
        start, _, rest = whole.partition("<!--decisions-->")
        whole = f"{start}{as_html(stories)}{ending}{rest}"
    for file, content in {path: whole, **files}.items():
        write_atomically(file, content.encode(errors="backslashreplace"))
    return [path, *files]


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
        self.game, self._chronicler = table.game, ability(table, Chronicled)
        self.entries: list[tuple[int, int, str]] = []  # With the seat and its decision's number.
        self.ending: list[str] = []
        self.transcript: str | None = None
        # For each seat and decision: its moment, the position, and the number of events by then.
        self._seen: list[list[tuple[str, str, int]]] = [[] for _ in range(table.game.seats)]
        self._events: list[list[str]] = [[] for _ in self._seen]

    def note(self, turn: Turn, actions: np.ndarray) -> None:
        choices, seen = actions[0].tolist(), self._seen[turn.seat]
        if names := action_names(turn):
            starts = np.cumsum((0, *turn.space.actions[:-1]))
            choices = [names[column] for column in starts + actions[0]]
        position, moment, events = "", f"Decision {len(seen) + 1}", list[str]()
        with contextlib.suppress(InputError):  # Without a text view, the actions must do.
            position = turn.table.text(turn.seat, 0).rstrip()
        if self._chronicler:
            moment, events = self._chronicler.chronicle(turn.seat, 0)
        known = textwrap.indent(position, "    ") + "\n" * bool(position)
        entry = f"{known}Seat {turn.seat} plays {', '.join(map(str, choices))}."
        self.entries.append((turn.seat, len(seen), entry))
        seen.append((moment, position, len(events)))

    def close(self, table: Table) -> None:
        self.transcript = table.transcript(0)
        with contextlib.suppress(Exception):  # A game need not describe a match that is over.
            self.ending.append(textwrap.indent(table.text(0, 0).rstrip(), "    "))
        for seat, seen in enumerate(self._seen):
            if self._chronicler and seen:
                self._events[seat] = self._chronicler.chronicle(seat, 0)[1]

    def stories(self, played: Rollout) -> list[Story]:
        """Return one for each seat that an agent took."""
        stories = []
        for seat, decisions in enumerate(played.decisions):
            if not len(decisions) or np.isnan(decisions.probabilities).any():
                continue
            moments, texts, counts = zip(*self._seen[seat], strict=True)
            if narrated := bool(events := self._events[seat]):
                spans = itertools.pairwise([*counts, len(events)])
                texts = tuple(" ".join(events[start:stop]) for start, stop in spans)
            name, total = played.players[seat], played.returns[seat]
            stories.append(Story(seat, name, decisions, total, moments, texts, narrated))
        return stories
