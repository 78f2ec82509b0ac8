"""`sparring games`."""

import importlib.util
import shutil
import textwrap
from dataclasses import fields
from typing import Annotated, Any

import typer

from sparring.cli.common import Json, print_json
from sparring.display.tables import as_text, printable
from sparring.learners import find_learner, learner_name
from sparring.learners.reward_inputs import Facts
from sparring.players.agent_file import ZOO
from sparring.registry import GAMES, PLAYERS, Kind, bots_of, make_game
from sparring.support.errors import install_hint
from sparring.support.names import SELF, parse
from sparring.training.config import LEAGUE, TRAIN
from sparring.training.resolve import defaults, setting_kinds


def command(
    game: Annotated[str | None, typer.Argument(metavar="[GAME]", help="One to describe.")] = None,
    algo: Annotated[str, typer.Option(metavar="NAME", help="Whose settings to show.")] = "ppo",
    json: Json = False,
) -> None:
    """List the games and what is missing to run them, or one game's options, bots and settings."""
    document = _listing() if game is None else _description(game, algo)
    if json:
        print_json(document)
    else:
        print(_listing_text(document) if game is None else _description_text(document))


def _entry(name: str, kind: Kind) -> dict[str, Any]:
    missing = []
    if kind.imports and importlib.util.find_spec(kind.imports) is None:
        missing.append(f"The {kind.extra} extra. {install_hint(kind.extra)}")
    if kind.program and shutil.which(kind.program) is None:
        missing.append(f"The program {kind.program}. Install it, and put it on the PATH.")
    if kind.probed and not missing:
        missing += importlib.import_module(f"sparring.games.{kind.module}").missing()
    about = {"usage": kind.usage, "about": kind.about, "options": kind.options}
    return {"name": name, **about, "missing": missing}


def _listing() -> dict[str, Any]:
    return {
        "games": [_entry(name, kind) for name, kind in GAMES.items()],
        "players": PLAYERS,
        "zoo": sorted(f"zoo:{path.stem}" for path in ZOO.glob("*.safetensors")),
    }


def _description(text: str, algo: str) -> dict[str, Any]:
    name = parse(text, GAMES)
    entry = _entry(name.kind, GAMES[name.kind]) if name.kind in GAMES else {}
    if entry and not name.variant and not name.options:
        text = GAMES[name.kind].example
    if entry and (entry["missing"] or not text):
        return entry
    game, learner, tables = make_game(text), find_learner(algo), {}
    modes = {"settings": TRAIN, "self_play_settings": SELF, "league_settings": LEAGUE}
    usual = defaults(game, learner, TRAIN)
    for title, mode in modes.items() if game.seats > 1 else [("settings", TRAIN)]:
        declared = (field for kind in setting_kinds(learner, mode) for field in fields(kind))
        about = {field.name: field.metadata.get("about", "") for field in declared}
        tables[title] = {
            key: {"default": value, "about": about.get(key, "The default of --steps.")}
            for key, value in defaults(game, learner, mode).items()
            if mode == TRAIN or usual.get(key) != value
        }
    return entry | {
        "game": game.name,
        "version": game.version,
        "rules": game.rules,
        "seats": [str(game.space(seat)) for seat in range(game.seats)],
        "bots": {f"bot:{bot}": about for bot, about in bots_of(game).items()},
        "stats": list(game.stats),
        "facts": Facts.of(game).described,
        "algo": learner_name(algo),
        **tables,
    }


def _entry_text(entry: dict[str, Any]) -> str:
    lines = [entry["usage"], f"  {entry['about']}"]
    lines += [f"  Options: {entry['options']}"] if entry["options"] else []
    return "\n".join(lines + [f"  Missing: {thing}" for thing in entry["missing"]])


def _listing_text(document: dict[str, Any]) -> str:
    players = as_text(("Players", ""), document["players"].items(), left=2)
    zoo = f"In the zoo: {', '.join(document['zoo'])}"
    more = "`sparring games GAME` shows a game's bots, facts and training settings."
    return "\n\n".join([*map(_entry_text, document["games"]), players, zoo, more])


def _description_text(document: dict[str, Any]) -> str:
    blocks = [_entry_text(document)]
    if "game" not in document:
        return blocks[0]
    rules = textwrap.shorten(f"{document['game']}: {document['rules']}", 900, placeholder=" ...")
    blocks.append(textwrap.fill(printable(rules), 100))
    blocks.append("\n".join(f"Seat {i}: {space}" for i, space in enumerate(document["seats"])))
    for title, key in (("Bots", "bots"), ("Facts, for rewards", "facts")):
        rows: list[Any] = [
            ("" if number else name, line)
            for name, about in document[key].items()
            for number, line in enumerate(textwrap.wrap(about, 100) or [""])
        ]
        blocks += [as_text((title, ""), rows, left=2)] if rows else []
    titles = {
        "settings": f"Settings of {document['algo']}",
        "self_play_settings": "With --against self",
        "league_settings": "In a league",
    }
    for key, title in titles.items():
        rows = [(k, _shown(v["default"]), v["about"]) for k, v in document.get(key, {}).items()]
        blocks += [as_text((title, "default", ""), rows, left=3)] if rows else []
    return "\n\n".join(blocks)


def _shown(value: Any) -> str:
    """Return a default as `--set` takes it."""
    if isinstance(value, tuple):
        return "+".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
