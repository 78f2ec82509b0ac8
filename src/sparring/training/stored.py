"""A run's config as `run.json`, and back."""

import contextlib
import secrets
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

from sparring.evaluation.identity import Stored
from sparring.learners import find_learner, learner_name
from sparring.registry import load
from sparring.storage.run import Run
from sparring.support import trust
from sparring.support.errors import InputError
from sparring.support.mirror import origin, working_folder
from sparring.support.names import is_name
from sparring.support.privacy import each_text, without_secrets
from sparring.training.config import TrainConfig
from sparring.training.inputs import Inputs, name_of, open_evaluation, open_inputs
from sparring.training.resolve import mode_of, pick_settings

_FIELDS = [field.name for field in fields(TrainConfig) if field.name != "ray"]
_AGENTS = ("start", "guide")  # The run keeps copies of these, as they may move or change.


def document(config: TrainConfig, inputs: Inputs) -> dict[str, Any]:
    """Return the config as plain data. `objects` lists what was given as a Python object."""
    plain = {name: getattr(config, name) for name in _FIELDS}
    opened = {
        "game": inputs.game,
        "against": inputs.opponent,
        "teacher": inputs.teacher or inputs.guide,
        "start_from": inputs.start,
        "reward": config.reward,
        "matchmaking": config.matchmaking,
    }
    objects = [key for key in (*opened, "algo") if not (plain[key] is None or is_name(plain[key]))]
    for key, made in opened.items():
        if plain[key] is not None:
            plain[key] = name_of(made if key in objects else plain[key])
    if "against" in objects and inputs.opponents and not inputs.opponents.is_plain:
        plain["against"] = ", then ".join(stage.name for stage in inputs.opponents.stages)
    if config.bots is not None:
        pairs = zip(config.bots, inputs.bots, strict=True)
        plain["bots"] = [name_of(given if is_name(given) else made) for given, made in pairs]
        objects += [] if all(map(is_name, config.bots)) else ["bots"]
    plain["algo"] = learner_name(config.algo)
    return each_text(without_secrets, plain) | {
        "reward_source": config.reward_source,
        "imitates": inputs.learner.imitates,
        "game_version": inputs.game.version,
        "objects": objects,
        "working_folder": str(origin(working_folder())),
    }


def write(run: Run, config: TrainConfig, inputs: Inputs, identity: Stored) -> None:
    run.write_config(document(config, inputs) | {"id": secrets.token_hex(8), "identity": identity})
    for name in _AGENTS:
        if agent := getattr(inputs, name):
            agent.save(run.folder / f"{name}.safetensors")
    if not is_name(config.algo):  # Approve its name, by which `resume` will look for it.
        with trust.storing(), contextlib.suppress(InputError):
            find_learner(learner_name(config.algo))


def read(run: Run, shown: Path, objects: Mapping[str, Any]) -> tuple[TrainConfig, Inputs]:
    """Return a run's config with its inputs opened. `objects` are those that it was given.

    A field or a setting that the file lacks takes its declared default.
    """
    stored = run.config()
    for key in {"game", "seats"} - stored.keys():
        raise InputError(f"run.json in {shown} lacks {key!r}; restore it.")
    values = {name: stored[name] for name in _FIELDS if name in stored}
    values |= _objects(stored, shown, objects) | {"seats": tuple(stored["seats"])}
    config, paths = TrainConfig(**values), (run.folder / f"{name}.safetensors" for name in _AGENTS)
    start, guide = (load(path) if path.exists() else None for path in paths)
    start_from, teacher = start or config.start_from, None if guide else config.teacher
    inputs = open_inputs(replace(config, start_from=start_from, teacher=teacher))
    if inputs.game.version != stored.get("game_version"):
        raise InputError(
            f"{shown} began under version {stored.get('game_version')} of {stored['game']}, "
            f"and this is {inputs.game.version}. Go on in a new run, with --from {shown}."
        )
    settings = pick_settings(inputs.learner, mode_of(config, inputs), config.settings)
    config = replace(config, settings=MappingProxyType(settings))
    return config, open_evaluation(config, replace(inputs, guide=guide or inputs.guide))


def _objects(stored: Mapping[str, Any], shown: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    needed, found = [key for key in stored.get("objects", ()) if key != "start_from"], dict(given)
    for key in given.keys() - needed:
        raise InputError(
            f"resume takes no {key}= for {shown}. It takes steps or minutes, and whatever the run "
            f"was given as a Python object: {', '.join(needed) or 'nothing'}."
        )
    if "algo" in needed and "algo" not in found:
        try:
            found["algo"] = find_learner(stored["algo"])
        except trust.Untrusted:
            raise
        except InputError:
            pass  # It was defined in a script, a notebook or a function.
    if missing := [key for key in needed if key not in found]:
        keywords = ", ".join(f"{key}=..." for key in missing)
        raise InputError(
            f"{shown} was given its {' and '.join(missing)} as a Python object, which is not "
            f"stored. Give it again, as in sparring.resume({str(shown)!r}, {keywords}). A run "
            f"that names your code as py:MODULE:ATTR resumes by itself."
        )
    return found
