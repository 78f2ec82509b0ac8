"""The files of a saved Stable-Baselines3 model, found without unpickling any."""

import contextlib
import os
import re
from pathlib import Path

from sparring.support.mirror import locate
from sparring.support.names import Name

STATISTICS = "vecnormalize"  # The option that names them.
_SPELLINGS = re.compile(r"vec_?norm(ali[sz]e)?|[\W_]", re.IGNORECASE)


def model_file(name: Name, start: Path | None = None) -> Path:
    """As in the library's own `save` and `load`, the suffix may be left out."""
    path = locate(name.variant, start)
    return path if os.path.isfile(path) or path.suffix == ".zip" else Path(f"{path}.zip")


def statistics_near(model: Path) -> list[Path]:
    """Return the saved VecNormalize files beside a model, or in a folder that lies beside it.

    If any is named after the model, as CheckpointCallback and the RL Zoo name them, only those.
    """
    found = []
    for path in sorted([*model.parent.glob("*.pkl"), *model.parent.glob("*/*.pkl")]):
        beside = path.parent == model.parent
        if beside or is_named_for(path, model) or not any(path.parent.glob("*.zip")):
            with contextlib.suppress(OSError), path.open("rb") as file:
                found += [path] * (b"VecNormalize" in file.read(256))
    return [path for path in found if is_named_for(path, model)] or found


def is_named_for(statistics: Path, model: Path) -> bool:
    folder = "" if statistics.parent == model.parent else statistics.parent.name
    return _SPELLINGS.sub("", folder + statistics.stem) == _SPELLINGS.sub("", model.stem)


def files_of(name: Name, start: Path | None = None) -> list[Path]:
    """Return the model's file, and the statistics that it may be given without being told."""
    model = model_file(name, start)
    return [model, *([] if STATISTICS in name.options else statistics_near(model))]
