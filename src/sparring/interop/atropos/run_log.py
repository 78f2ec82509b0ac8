"""What an environment leaves behind: in its folder and, if asked, in Weights & Biases."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from sparring.interop.atropos.matches import Played
from sparring.interop.wandb import start_wandb
from sparring.storage.run import Run
from sparring.storage.tensors import FORMAT
from sparring.support.documents import write_json
from sparring.support.errors import require
from sparring.support.files import append

_SECTIONS = {"group": "train", "evaluation": "eval"}  # Each kind of row, by its section there.


class RunLog:
    def __init__(self, run: Run, plan: Mapping[str, Any], project: str) -> None:
        self.run = run
        write_json(run.folder / "atropos.json", {"format": FORMAT, **plan})
        options = {"name": run.folder.name, "dir": os.fspath(run.folder.absolute())}
        self._wandb = start_wandb(project, plan, **options) if project else None

    def log(self, kind: str, row: Mapping[str, Any]) -> None:
        self.run.log({"kind": kind, **row})
        if self._wandb:
            numbers = {key: x for key, x in row.items() if isinstance(x, int | float)}
            self._wandb.log({f"{_SECTIONS[kind]}/{key}": x for key, x in numbers.items()})

    def sample(self, title: str, matches: Sequence[Played]) -> None:
        """Keep the best and the worst of these matches, in a form for reading."""
        ranked = sorted(matches, key=lambda match: -match.score)
        rows = [(title, m.score, _in_words(m)) for m in ranked[:1] + ranked[1:][-1:]]
        for _, score, words in rows:
            heading = f"===== {title}, score {score:g} ====="
            append(self.run.folder / "samples.txt", f"{heading}\n{words}\n\n")
        if self._wandb and rows:
            columns, wandb = ["from", "score", "rollout"], require("wandb", "wandb")
            self._wandb.log({"samples": wandb.Table(columns, data=list(map(list, rows)))})

    def keep(self, name: str, groups: Sequence[Mapping[str, Any]]) -> None:
        lines = (json.dumps(group, allow_nan=False) + "\n" for group in groups)
        append(self.run.folder / name, "".join(lines))

    def close(self, summary: Mapping[str, Any]) -> None:
        write_json(self.run.folder / "summary.json", summary)
        if self._wandb:
            self._wandb.finish()


def _in_words(match: Played) -> str:
    return "\n".join(
        f"--- prompt\n{exchange.messages[-1]['content']}\n--- reply\n{exchange.reply.text}"
        for exchange in match.record.exchanges
    )
