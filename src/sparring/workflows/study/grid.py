"""From a study's file to its cells, each checked as `train` would check it."""

import contextlib
import hashlib
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sparring.core.game import Game
from sparring.evaluation import identity
from sparring.evaluation.labels import contents, player_label
from sparring.registry import GAMES, make_game, make_player
from sparring.storage.run import Run, slug
from sparring.storage.study import Cell
from sparring.support.errors import InputError
from sparring.support.names import parse
from sparring.support.privacy import each_text, without_secrets
from sparring.training.actor import LIVE
from sparring.training.config import Plan
from sparring.workflows.study.file import Axes, StudyFile
from sparring.workflows.train import new_trainees

MAX_CELLS, MAX_RUNS = 1_000, 10_000
Choice = dict[str, Any]  # One value for each key of the file, by its full name.
_PLAYERS = ("against", "teacher", "from", "settings.evaluate_against")
_NAMES = ("evaluate_against", "evaluate_on")  # Settings known by what they name, however spelt.
BUDGET = ("steps", "minutes")


@dataclass(frozen=True)
class Recipe:
    """How a cell's runs are made."""

    cell: Cell
    arguments: dict[str, Any]  # Of a `Plan`, but for the seed.
    expected: dict[str, Any]  # The budget and every setting, as a run stores them.
    evaluation_game: str
    request: dict[str, Any]  # The game, the players and the learner, as the file names them.
    given: list[str]  # The keys of `expected` that the file sets. The others are defaults.
    identity: identity.Stored
    # Where one seat is the player's, the folder that the cell has if it was trained in both.
    folder_in_both_seats: str | None
    changed: tuple[str, ...] = ()  # Since an earlier cell of the same request was trained.

    @property
    def label(self) -> str:
        return _in_words(self.cell.factors) or self.arguments["game"]

    def check_run(self, run: Run) -> None:
        """Refuse a run that has been given another budget by hand, or had other defaults."""
        plan = run.plan()
        stored = plan.get("settings", {}) | {key: plan.get(key) for key in BUDGET}
        for key, value in self.expected.items():
            if stored.get(key, value) != value and key not in _NAMES:
                raise InputError(
                    f"{run.folder} has {key} = {stored[key]}, but the study asks for {value}, so "
                    f"its results would not compare. Move that folder away, or use another --out."
                )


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
        if (name := (usual | choice).get(key, "")).strip().lower() not in ("", LIVE):
            with _about(key):
                if game.seats == 1 and key.endswith("against"):
                    raise InputError(f"{game.name} has one seat, so it takes no opponent.")
                players[key] = player_label(name, make_player(name, game))
    settings = {"keep_matches": True, **_section(choice, "settings")}
    if evaluation_options:
        settings["evaluate_on"] = judged.name
    arguments = {key: value for key, value in choice.items() if "." not in key}
    arguments |= {"game": game.name, "start_from": arguments.pop("from", None)}
    plan = Plan(**arguments, settings=settings)
    given = {key: value for key, value in choice.items() if key in names or "." not in key}
    with _about(f"With {_in_words(given)}"):
        plan.complete()
        if not plan.routine.final_matches:
            raise InputError(
                "final_matches is 0, but a study compares final scores. Give 1 or more."
            )
        if plan.has_human:
            raise InputError("human needs the terminal, which a study's workers lack.")
        new_trainees(plan)  # Learners refuse what they cannot train.
    if plan.shaper:
        plan.shaper.close()
    expected = json.loads(json.dumps(plan.settings | {key: getattr(plan, key) for key in BUDGET}))
    factors = {name: _factor(key, choice, expected, game) for key, name in names.items()}
    label = slug(f"{game.name.partition(',')[0][-32:]} {plan.algo}").lower()
    first, both = (
        f"runs/{label}-{_suffix(plan, players, seats)}" for seats in (plan.seats, (0, 1))
    )
    document, rests_on = plan.document(), json.loads(json.dumps(plan.identity))
    if plan.reward_source is not None:
        rests_on["roles"]["the reward"] = {
            f"the file {plan.reward}": identity.digest_of(plan.reward_source)
        }
    request = {
        key: document[key]
        for key in ("game", "algo", "against", "teacher", "start_from", "reward", "device")
    }
    return Recipe(
        cell=Cell(first, each_text(without_secrets, factors)),
        arguments=arguments | {"settings": settings},
        expected=each_text(without_secrets, expected),
        evaluation_game=plan.evaluation_rules.name,
        request=request | {"seats": list(plan.seats)},
        given=[key for key in expected if key in settings or key in arguments],
        identity=rests_on,
        folder_in_both_seats=both if plan.seat is None and game.player_seat is not None else None,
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
        return game, _with_options(
            base, {**own, **evaluation_options}
        ) if evaluation_options else game


def _with_options(game: str, options: Mapping[str, Any]) -> Game:
    name = parse(game, GAMES)
    texts = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in options.items()}
    return make_game(replace(name, options=name.options | texts).typed)


def _suffix(plan: Plan, players: Mapping[str, str | None], seats: tuple[int, ...]) -> str:
    """Return the hash that tells a new cell's folder from the others. Cells without a record of
    their request are found by it.

    It is of what a run does and not of how the file says so: a default that is spelt out, or a
    value that becomes one of a list, leaves it as it is. So does a setting new to sparring.
    """
    usual = {key: value for kind in plan.kinds for key, value in asdict(kind()).items()}
    settings = {k: v for k, v in plan.settings.items() if v != usual[k] and k not in _NAMES}
    games = (plan.rules, plan.evaluation_rules)
    names = (*(game.name for game in games), plan.settings["network"])
    parts = {
        "games": [(game.name, game.version) for game in games],
        "files": [_hash(data) for name in names for data in contents(name)],
        "players": players,
        "training": [plan.algo, plan.self_play, seats, plan.reward_source, plan.device],
        "budget": [plan.steps, plan.minutes],
        "settings": settings,
    }
    return _hash(json.dumps(parts, sort_keys=True).encode())[:10]


def _factor(key: str, choice: Choice, expected: Mapping[str, Any], game: Game) -> Any:
    """Return a choice's value for tables, in one spelling."""
    if (value := choice.get(key)) is None:
        return None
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
