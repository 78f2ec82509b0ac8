"""A model's policy, and the VecNormalize statistics that it was trained under."""

import inspect
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from sparring.storage import sb3_files
from sparring.storage.sb3_files import STATISTICS
from sparring.support import generators, trust, user_code
from sparring.support.errors import InputError, describe
from sparring.support.mirror import locate
from sparring.support.names import Name

# Pickled functions, which play has no use for and another version of Python cannot load.
_SCHEDULES = ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")
_SAY_WHICH = f"Add {STATISTICS}=FILE.pkl to its name, or {STATISTICS}=none to play without."


@dataclass(frozen=True)
class Model:
    policy: Any
    statistics: Any = None  # A VecNormalize.
    exploration: float = 0.0  # A value-based model's epsilon, used with greedy=false.
    algorithm: Any = None


def from_file(name: Name) -> Model:
    path = sb3_files.model_file(name)
    if not path.is_file():
        raise InputError(f"There is no Stable-Baselines3 model at {path}. Check the path.")
    pickles = [*sb3_files.files_of(name), *_statistics_paths(name)]
    trust.require_code(name, pickles)  # Loading a pickle can run code.
    user_code.make_importable(str(path.with_suffix(".py")))  # A policy's own classes.
    try:
        with generators.preserved(generators.global_generators().values()):
            unused = dict.fromkeys(_SCHEDULES)
            data, weights, _ = load_from_zip_file(path, custom_objects=unused, device="cpu")
            assert data, "it has no data"
            policy = _policy(data)
        policy.load_state_dict(weights["policy"])
    except Exception as error:
        raise InputError(
            f"Cannot load {path} as a Stable-Baselines3 model: {describe(error)}. Name the file "
            f"that model.save() wrote, and install the packages that it was trained with."
        ) from error
    statistics = _from_option(name) if STATISTICS in name.options else _from_folder(path, data)
    return Model(policy, statistics, data.get("exploration_rate", 0.0))


def from_object(model: Any, name: Name) -> Model:
    if not hasattr(model, "get_vec_normalize_env"):  # A policy by itself.
        return Model(model, _from_option(name))
    statistics = _from_option(name) if STATISTICS in name.options else model.get_vec_normalize_env()
    if statistics is None and STATISTICS not in name.options and _normalised(vars(model)):
        raise InputError(
            f"{name} was trained under VecNormalize, and was loaded without its statistics. Load "
            f"it with env=, or name its file as sb3:FILE.zip."
        )
    return Model(model.policy, statistics, getattr(model, "exploration_rate", 0.0), model)


def _policy(data: Mapping[str, Any]) -> Any:
    kind, options = data["policy_class"], dict(data["policy_kwargs"])
    options.pop("device", None)
    if any("lr_schedule" in inspect.signature(base.__init__).parameters for base in kind.__mro__):
        options["lr_schedule"] = lambda progress: 0.0
    return kind(data["observation_space"], data["action_space"], **options)


def _statistics_paths(name: Name) -> list[Path]:
    text = name.options.get(STATISTICS, "none")
    return [] if text.lower() == "none" else [locate(text)]


def _from_option(name: Name) -> Any:
    if not (paths := _statistics_paths(name)):
        return None
    if name.kind != "sb3":
        trust.require_code(name, paths)
    return _read(paths[0])


def _from_folder(path: Path, data: Mapping[str, Any]) -> Any:
    """Return the statistics near a model's file, where there is no doubt that they are its own."""
    normalised, found = _normalised(data), sb3_files.statistics_near(path)
    if normalised is False or not (found or normalised):
        return None
    if not found:
        raise InputError(
            f"{path} was trained under VecNormalize, and no saved statistics lie beside it. "
            f"{_SAY_WHICH}"
        )
    alone = len(list(path.parent.glob("*.zip"))) <= 1
    if len(found) > 1 or not (normalised or alone or sb3_files.is_named_for(found[0], path)):
        raise InputError(
            f"Nothing says whether {path} was trained under the VecNormalize statistics in "
            f"{' or '.join(map(str, found[:3]))}. {_SAY_WHICH}"
        )
    return _read(found[0])


def _normalised(data: Mapping[str, Any]) -> bool | None:
    """Return whether a model was trained under VecNormalize, or None if it does not show."""
    if not data.get("num_timesteps") or (last := data.get("_last_obs")) is None:
        return True if data.get("_last_original_obs") is not None and "n_steps" in data else None
    original = data.get("_last_original_obs")
    if "buffer_size" not in data or original is None:
        return original is not None
    # An off-policy model keeps an original observation either way.
    space = data["observation_space"]
    if isinstance(space, spaces.Box) and _within(space, original) and not _within(space, last):
        return True
    return None


def _within(space: spaces.Box, values: np.ndarray) -> bool:
    return bool(((space.low <= values) & (values <= space.high)).all())


def _read(path: Path) -> Any:
    try:
        statistics = pickle.loads(path.read_bytes())
        if not isinstance(statistics, VecNormalize):
            raise TypeError(f"it holds a {type(statistics).__name__}")
    except Exception as error:
        raise InputError(
            f"Cannot load {path} as VecNormalize statistics: {describe(error)}. Name the file "
            f"that the wrapper's save() wrote."
        ) from error
    return statistics
