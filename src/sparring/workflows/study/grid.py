"""From a study's file to its cells, each checked as `train` would check it."""

import contextlib
import hashlib
import itertools
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sparring.core.game import Game
from sparring.evaluation import identity
from sparring.evaluation.digests import digest_of
from sparring.evaluation.labels import contents, player_label
from sparring.learners import learner_name
from sparring.registry import GAMES, make_game, make_player
from sparring.storage.run import Run, slug
from sparring.storage.study import Cell
from sparring.support.errors import InputError
from sparring.support.names import SELF, parse
from sparring.support.privacy import each_text, without_secrets
from sparring.training import stored
from sparring.training.config import Request, TrainConfig
from sparring.training.inputs import Inputs, identity_of
from sparring.training.resolve import has_human, mode_of, pick_settings
from sparring.workflows.study.file import FIELDS, Axes, StudyFile
from sparring.workflows.train import check_trainable, prepare

MAX_CELLS, MAX_RUNS = 1_000, 10_000
Choice = dict[str, Any]  # One value for each key of the file, by its full name.
_PLAYERS = ("against", "teacher", "from", "settings.evaluate_against")
_NAMES = ("evaluate_against", "evaluate_on")  # Settings known by what they name, however spelt.
BUDGET = ("steps", "minutes")
_HASHED = {"game", "algo", "against", "seat", "teacher", "start_from", "reward", "device", *BUDGET}


@dataclass(frozen=True)
class Recipe:
    """How a cell's runs are made."""

    cell: Cell
    arguments: dict[str, Any]  # Of a `Request`, but for the seed.
    expected: dict[str, Any]  # The budget and every setting, as a run stores them.
    evaluation_game: str
    request: dict[str, Any]  # The game, the players and the learner, as the file names them.
    given: list[str]  # The keys of `expected` that the file sets. The others are defaults.
    declared: dict[str, Any]  # Each setting's default before a game's, as a run without it had.
    identity: identity.Stored
    # The folder that the cell would have with other settings and budget, and in other seats.
    folder_for: Callable[[Mapping[str, Any], Sequence[int]], str]
    has_own_seat: bool  # Whether the game has chosen the seat, as the one that is the player's.
    changed: tuple[str, ...] = ()  # Since an earlier cell of the same request was trained.

    @property
    def label(self) -> str:
        return _in_words(self.cell.factors) or self.arguments["game"]

    def check_run(self, run: Run) -> None:
        """Refuse a run that has been given another budget by hand, or had other defaults."""
        then = settings_of(run)
        for key, value in self.expected.items():
            if then.get(key, value) != value and key not in _NAMES:
                raise InputError(
                    f"{run.folder} has {key} = {then[key]}, but the study asks for {value}, so "
                    f"its results would not compare. Move that folder away, or use another --out."
                )


def settings_of(run: Run) -> dict[str, Any]:
    """Return a stored run's settings and budget."""
    config = run.config()
    return config.get("settings", {}) | {key: config.get(key) for key in BUDGET}


def recipes(file: StudyFile) -> list[Recipe]:
    """Return the grid's cells in the file's order. Paths are read from the working folder."""
    grids = [
        file.training | {"algo": [algo]} | options | file.settings[algo]
        for algo in file.training["algo"]
        for options in file.options
    ]
    _check_size(grids, file.seeds or 1)
    choices = [
        dict(zip(axes, values, strict=True))
        for axes in grids
        for values in itertools.product(*axes.values())
    ]
    names, made = _factor_names(choices), dict[str, tuple[Choice, Recipe]]()
    for choice in choices:
        recipe = _recipe(choice, file.evaluation_options, names)
        if recipe.cell.folder in made:
            raise _repeated(made[recipe.cell.folder][0], choice, grids)
        made[recipe.cell.folder] = choice, recipe
    return [recipe for _, recipe in made.values()]


def _check_size(grids: list[Axes], seeds: int) -> None:
    cells = sum(math.prod(map(len, axes.values())) for axes in grids)
    if cells > MAX_CELLS:
        longest = {key: len(values) for axes in grids for key, values in axes.items()}
        lists = [f"{key} ({count:,})" for key, count in longest.items() if count > 1]
        raise InputError(
            f"The grid has over {MAX_CELLS:,} combinations, the most for one study. Shorten "
            f"{', '.join(lists[:12]) or 'options'}, or share them out among several files."
        )
    if cells * seeds > MAX_RUNS:
        raise InputError(
            f"seeds is {seeds:,}, which makes {cells * seeds:,} runs, and a study has at most "
            f"{MAX_RUNS:,}. Choose at most {MAX_RUNS // cells:,}, and go on from there with "
            f"first_seed in another folder."
        )


def _factor_names(choices: list[Choice]) -> dict[str, str]:
    """Return the keys in which the choices differ, each with its name in tables."""
    varying = []
    for key in dict.fromkeys(key for choice in choices for key in choice):
        # That only one learner is given a setting is told by `algo` already.
        among = [c for c in choices if key in c or not key.startswith("settings.")]
        if len({repr(choice.get(key)) for choice in among}) > 1:
            varying.append(key)
    short = Counter(map(_short, varying))
    return {key: _short(key) if short[_short(key)] == 1 else key for key in varying}


def _recipe(choice: Choice, evaluation_options: Mapping[str, Any], names: dict[str, str]) -> Recipe:
    game, judged = _games(choice, evaluation_options)
    players, usual = {}, {"against": "random"} if game.seats == 2 else {}
    for key in _PLAYERS:
        if (name := (usual | choice).get(key, "")).strip().lower() not in ("", SELF):
            with _about(key):
                if game.seats == 1 and key.endswith("against"):
                    raise InputError(f"{game.name} has one seat, so it takes no opponent.")
                players[key] = player_label(name, make_player(name, game))
    settings = {"keep_matches": True, **_section(choice, "settings")}
    if evaluation_options:
        settings["evaluate_on"] = judged.name
    arguments = {FIELDS[key]: value for key, value in choice.items() if key in FIELDS}
    arguments["game"] = game.name
    given = {key: value for key, value in choice.items() if key in names or "." not in key}
    given["algo"] = learner_name(choice["algo"])
    with _about(f"With {_in_words(given)}"):
        config, inputs, rests_on = prepare(Request(**arguments, settings=settings))
        if not config.settings["final_matches"]:
            raise InputError(
                "final_matches is 0, but a study compares final scores. Give 1 or more."
            )
        if has_human(config):
            raise InputError("human needs the terminal, which a study's workers lack.")
        check_trainable(config, inputs)
    expected = _as_json({**config.settings, **{key: getattr(config, key) for key in BUDGET}})
    factors = {name: _factor(key, choice, expected, game) for key, name in names.items()}
    document, rests_on = stored.document(config, inputs), _as_json(rests_on)
    if config.reward_source is not None:
        digest = digest_of(config.reward_source)
        rests_on["roles"]["the reward"] = {f"the file {config.reward}": digest}
    request = {key: document[key] for key in FIELDS.values() if key not in ("seat", *BUDGET)}
    folder_for = partial(_folder, config, inputs, players)
    return Recipe(
        cell=Cell(folder_for(expected, config.seats), each_text(without_secrets, factors)),
        arguments=arguments | {"settings": settings},
        expected=each_text(without_secrets, expected),
        evaluation_game=inputs.evaluation_game.name,
        request=request | {"seats": list(config.seats)},
        given=[key for key in expected if key in settings or key in arguments],
        declared=declared_defaults(config, inputs),
        identity=rests_on,
        folder_for=folder_for,
        has_own_seat=config.seat is None and game.player_seat is not None,
    )


def _games(choice: Choice, evaluation_options: Mapping[str, Any]) -> tuple[Game, Game]:
    """Return the game of training, and that of the evaluations."""
    options = _section(choice, "options")
    with _about("game"):
        name = parse(choice["game"], GAMES)
        if not options:
            game = make_game(choice["game"])
    for key in options.keys() & name.options.keys():
        raise InputError(f"options.{key} is also given in the game {name}; keep one.")
    if options:
        with _about("game and options"):
            game = _with_options(choice["game"], options)
    with _about("evaluation_options"):
        base = choice.get("settings.evaluate_on") or choice["game"]
        own = {} if choice.get("settings.evaluate_on") else options
        judged = _with_options(base, {**own, **evaluation_options}) if evaluation_options else game
    return game, judged


def _with_options(game: str, options: Mapping[str, Any]) -> Game:
    name = parse(game, GAMES)
    texts = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in options.items()}
    return make_game(replace(name, options=name.options | texts).typed)


def _folder(
    config: TrainConfig,
    inputs: Inputs,
    players: Mapping[str, str | None],
    settings: Mapping[str, Any],
    seats: Sequence[int],
) -> str:
    """Return a new cell's folder. Format 1 has cells without a record, which are known by it.

    Its hash is of what a run does and not of how the file says so: a default that is spelt out,
    or a value that becomes one of a list, leaves it as it is. So does a setting new to sparring.
    """
    usual = declared_defaults(config, inputs)
    games, algo = (inputs.game, inputs.evaluation_game), learner_name(config.algo)
    names = (*(game.name for game in games), config.settings["network"])
    parts = {
        "games": [(game.name, game.version) for game in games],
        "files": [_hash(data) for name in names for data in contents(name)],
        "players": players,
        "training": [algo, config.self_play, seats, config.reward_source, config.device],
        "budget": [settings.get(key) for key in BUDGET],
        "settings": {k: v for k, v in settings.items() if v != usual.get(k, v) and k not in _NAMES},
    }
    # An opponent's label covers only what evaluations meet, and a function has no source.
    roles = identity_of(config, inputs)["roles"]
    parts |= {key: [*roles[key].values()] for key in ("the stages", "the reward") if key in roles}
    # Any other option counts only where it is set, so that a new one renames no cell.
    for key in {*FIELDS.values()} - _HASHED:
        parts |= {key: x} if (x := getattr(config, key)) != getattr(Request, key) else {}
    label = slug(f"{inputs.game.name.partition(',')[0][-32:]} {algo.rpartition(':')[2]}").lower()
    return f"runs/{label}-{_hash(json.dumps(parts, sort_keys=True).encode())[:10]}"


def declared_defaults(config: TrainConfig, inputs: Inputs) -> dict[str, Any]:
    return dict(_as_json(pick_settings(inputs.learner, mode_of(config, inputs), {})))


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value))


def _factor(key: str, choice: Choice, expected: Mapping[str, Any], game: Game) -> Any:
    """Return a choice's value for tables, in one spelling."""
    if (value := choice.get(key)) is None:
        return None
    if key == "algo":
        return learner_name(value)
    if key.startswith("settings.") or key in BUDGET:
        value = expected[_short(key)]
        return "+".join(map(str, value)) if isinstance(value, list) else value
    if isinstance(value, str) and (key == "game" or key.startswith("options.")):
        return value if value in game.name else value.lower()  # A game keeps a path's case.
    return value


def _repeated(first: Choice, second: Choice, grids: list[Axes]) -> InputError:
    keys = [key for key in first | second if repr(first.get(key)) != repr(second.get(key))]
    lists = {key: list(map(repr, values)) for axes in grids for key, values in axes.items()}
    keys = keys or [key for key, values in lists.items() if len(set(values)) < len(values)]
    return InputError(
        f"Two values of {' and '.join(keys) or 'options'} make the same runs, "
        f"which would be counted twice. Keep one."
    )


@contextlib.contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error


def _section(choice: Choice, name: str) -> dict[str, Any]:
    prefix = f"{name}."
    return {key.removeprefix(prefix): x for key, x in choice.items() if key.startswith(prefix)}


def _short(key: str) -> str:
    return key.partition(".")[2] or key


def _in_words(values: Mapping[str, Any]) -> str:
    shown = each_text(without_secrets, values)
    return ", ".join(f"{key}={value}" for key, value in shown.items() if value is not None)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
