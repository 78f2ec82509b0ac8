"""A study's jobs, as a worker does them. Each may be given a folder that is partly done."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sparring.evaluation.identity import Stored
from sparring.parallel.worker import tell
from sparring.reporting.live import Dashboards
from sparring.storage.replay import read_replay
from sparring.storage.run import Run
from sparring.storage.study import RESULT, write_json
from sparring.support.names import is_name
from sparring.training.callbacks import Callback
from sparring.training.config import Request
from sparring.workflows.train import resume_run, start_run

_NOTE_SECONDS = 0.5


def train_run(
    arguments: Mapping[str, Any],
    seed: int,
    dashboards: Dashboards,
    expected: Stored | None,
    changed: Sequence[str],
    folder: Path,
    callbacks: Sequence[Callback] = (),
) -> bool:
    """Begin or resume a run, and return whether it is finished. SIGTERM has it save and return."""
    told = 0.0

    def on_progress(_: Mapping[str, Any], done: float) -> None:
        nonlocal told
        if time.monotonic() - told > _NOTE_SECONDS:
            told = time.monotonic()
            tell(done)

    both: dict[str, Any] = {"expected": expected, "callbacks": callbacks}
    try:
        if Run(folder).config_path.exists():
            # The run has its own copy of an agent to start from.
            given = {*Run(folder).config().get("objects", ())} - {"start_from"}
            objects = {key: arguments[key] for key in given if not is_name(arguments[key])}
            training = resume_run(folder, on_progress, asdict(dashboards), objects=objects, **both)
        else:
            request = Request(**arguments, seed=seed, **asdict(dashboards))
            training = start_run(request, folder, on_progress, changed=changed, warn=False, **both)
    except KeyboardInterrupt:
        return False
    assert training.evaluation
    training.evaluation.require_measured()
    write_json(folder / RESULT, training.as_json())
    return True


def undrawn(run: Run) -> dict[int, Path]:
    return {step: path for step, path in run.replays().items() if not run.video_path(step).exists()}


def draw_run(game: str, player: str, folder: Path) -> None:
    """Draw the replays that have no video yet, with the agent shown as `player`."""
    from sparring.reporting.video import write_video

    run = Run(folder)
    for step, path in undrawn(run).items():
        replay = read_replay(path)
        seat = run.config()["seats"][0]  # The agent's, in an evaluation's first match.
        players = [player if i == seat else name for i, name in enumerate(replay.players)]
        shown = replace(replay, players=players)
        write_video(shown, run.video_path(step), game=game, note=f"step {step:,}")
        tell(step)
