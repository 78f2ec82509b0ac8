"""`sparring report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sparring.cli.common import Json, Trust, print_json
from sparring.display.tables import printable
from sparring.workflows.report import report


def command(
    folders: Annotated[
        list[str],
        typer.Argument(
            metavar="DIR...",
            help="Runs, studies, tournaments, leagues, reward searches, or folders that hold them.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="FILE.html", help="Plots and tables go in FILE_files beside it."),
    ] = Path("report.html"),
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            metavar="NAME",
            help="Rank and plot by this figure, such as gain.  [default: win_rate, mean_return]",
        ),
    ] = None,
    videos: Annotated[int, typer.Option(metavar="N", help="The most videos on the page.")] = 6,
    titles: Annotated[bool, typer.Option(help="Whether plots have titles.")] = True,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Write one web page with curves, scores, tables and videos."""
    made = report(
        folders, out=out, metrics=metrics or (), videos=videos, titles=titles, trust=trust
    )
    if as_json:
        print_json(made.as_json())
    else:
        print("\n".join(made.findings))
    beside = Path(made.files[0]).parent
    for line in (
        *made.warnings,
        f"The report is {made.out}; its plots and tables are in {beside}.",
    ):
        print(printable(line), file=sys.stderr)
