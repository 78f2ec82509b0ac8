"""Arguments and output that several commands share."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

GameName = Annotated[
    str, typer.Argument(metavar="GAME", help="Such as evoman:2 or rps; see `sparring games`.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Seed = Annotated[int, typer.Option(metavar="S", help="Fixes every random draw.")]
Seat = Annotated[
    Any,
    typer.Option(
        metavar="0|1|both",
        parser=lambda text: int(text) if text.strip().isdecimal() else text.strip().lower(),
        help="The seat to take.  [default: both in turn; with a team of its own, that team's]",
    ),
]
Workers = Annotated[int, typer.Option(metavar="N", help="Processes that play the matches.")]
Trust = Annotated[
    bool,
    typer.Option("--trust", help="Run the code, and use the hosts, that stored files name."),
]
AllowChanges = Annotated[
    bool,
    typer.Option("--allow-changes", help="Go on although a game, a player or a file has changed."),
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT, or auto."),
]


def option(metavar: str, about: str, *names: str) -> object:
    return typer.Option(*names, metavar=metavar, help=about)


def print_json(document: Mapping[str, Any]) -> None:
    print(json.dumps(document, allow_nan=False))
