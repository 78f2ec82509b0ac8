"""Choosing a report's few videos, and drawing them."""

import io
import itertools
import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sparring.display.tables import count
from sparring.evaluation.replays import record
from sparring.evaluation.schedules import BOTH
from sparring.registry import GAMES
from sparring.reporting.page.blocks import Block, Figure, Gallery, Page, Text
from sparring.reporting.page.groups import Group
from sparring.reporting.page.runs import RunRecord
from sparring.reporting.video import write_video
from sparring.storage.replay import Replay, read_replay
from sparring.storage.run import Run
from sparring.storage.study import FINISHED
from sparring.support.errors import SparringError, require
from sparring.support.names import PLAYER_KINDS, parse
from sparring.support.privacy import publishable

MAX_VIDEOS = 64
MAX_VIDEO_BYTES = 16 * 2**20  # Of all videos together, so that a page can still be mailed.
_PER_GROUP = 3
_SCALE = 0.75
# A run without replays gets a new match, if playing it runs none of the folder's code and
# calls no server.
_OWN_PLAYERS = ("random", "bot", "zoo")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Clip:
    group: Group
    run: RunRecord
    step: int
    replay: Path | None  # None for a match that is still to be played.


def add_videos(page: Page, groups: Sequence[Group], metric: str, limit: int) -> None:
    kept = sum(len(Run(run.folder).replays()) for group in groups for run in group.runs)
    offered = [clips for group in groups if (clips := _clips(group, metric))]
    if not offered or not limit:
        return
    figures: list[Figure] = []
    faults: dict[str, str] = {}  # By game: what fails for one of its matches will for the next.
    room = MAX_VIDEO_BYTES
    chosen = list(_spread(offered, limit))
    if len(chosen) > 1:
        log.info(f"Drawing {len(chosen)} videos; --videos 0 skips them.")
    for clip in chosen:
        if clip.group.game in faults:
            continue
        try:
            data, poster = _draw(clip)
        except SparringError as error:
            own = str(clip.run.folder) in str(error)  # A damaged file spoils no other run's video.
            faults[clip.run.name if own else clip.group.game] = str(error)
            page.warnings += [f"{clip.run.name} has no video: {error}"] * own
            continue
        if (room := room - len(data)) < 0:
            faults[""] = f"A page holds at most {MAX_VIDEO_BYTES >> 20} MB of video."
            break
        words = f"{clip.group.game}: {clip.group.setup}, seed {clip.run.seed}, step {clip.step:,}"
        figures.append(Figure(page.file(words, ".mp4", data), words, poster=poster))
    blocks: list[Block] = []
    if figures:
        note = f"The page holds {count(len(figures), 'video')}, of at most {limit} (--videos). "
        if any(len(group.runs) > 1 for group in groups):
            note += "Each is of its setup's median seed, not its best. "
        if kept > len(figures):
            note += f"The runs keep {count(kept, 'replay')}, which sparring watch draws."
        blocks += [Gallery(figures), Text(note.strip(), "note")]
    start = "Some videos are missing." if figures else "There are no videos."
    blocks += [Text(f"{start} {fault}") for fault in list(dict.fromkeys(faults.values()))[:3]]
    page.section("Videos", *blocks)


def _clips(group: Group, metric: str) -> list[_Clip]:
    """Return the matches that the group's median run can show, in order."""
    runs = sorted(group.finished, key=lambda run: np.nan_to_num(run.final(metric)))
    run = runs[(len(runs) - 1) // 2] if runs else max(group.runs, key=lambda run: run.step)
    if replays := Run(run.folder).replays():
        return [_Clip(group, run, step, path) for step, path in replays.items()]
    if run.status != FINISHED or not (task := run.task):
        return []
    own = task.opponent is None or _kind(task.opponent) in _OWN_PLAYERS
    kind = GAMES.get(_kind(task.game))
    return [_Clip(group, run, run.step, None)] if own and kind and kind.drawn else []


def _kind(name: str) -> str:
    try:
        return parse(name, [*GAMES, *PLAYER_KINDS]).kind
    except SparringError:
        return ""


def _spread(offered: Sequence[list[_Clip]], limit: int) -> Iterator[_Clip]:
    """Show groups from all over the study at their end; a few groups, also on their way."""
    each = min(max(1, limit // len(offered)), _PER_GROUP)
    for index in np.linspace(0, len(offered) - 1, min(limit, len(offered))).round().astype(int):
        clips = offered[index]
        places = np.linspace(len(clips) - 1, 0, each).round().astype(int)
        yield from (clips[place] for place in np.unique(places))


def _draw(clip: _Clip) -> tuple[bytes, bytes]:
    """Return the video, and a still from a third of the way in."""
    av, still = require("av", "video"), io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        replay = _renamed(read_replay(clip.replay) if clip.replay else _play(clip), clip)
        path = Path(folder, "clip.mp4")
        frames = write_video(replay, path, scale=_SCALE, note=f"step {clip.step:,}")
        with av.open(str(path)) as video:
            frame = next(itertools.islice(video.decode(video=0), frames // 3, None))
            frame.to_image().save(still, "jpeg", quality=80)
        return path.read_bytes(), still.getvalue()


def _play(clip: _Clip) -> Replay:
    """Return the first match of the run's last evaluation."""
    run, task = clip.run, clip.run.task
    assert task
    game, agent = str(parse(task.game).without("record")), Run(run.folder).find_agent()
    return record(
        game,
        agent,
        task.opponent,
        seed=run.last["seed"],
        seat=BOTH if task.seat is None else task.seat,
    )


def _renamed(replay: Replay, clip: _Clip) -> Replay:
    """Call the agent by its setup: its own name is a path."""
    if not (task := clip.run.task):
        return replay
    names = map(publishable, replay.players)
    players = [name if name == task.opponent else clip.group.setup for name in names]
    return replace(replay, players=players)
