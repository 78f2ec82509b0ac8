"""`sparring tune`."""

import contextlib
import shlex
import sys
from typing import Annotated, Any

import typer

from sparring.cli.common import GameName, Json, Ray, Seed, Trust, option, print_json
from sparring.cli.study import stages_progress
from sparring.cli.train import Sets, read_sets, with_flags
from sparring.display.tables import as_text, printable
from sparring.support.errors import InputError
from sparring.support.settings import plain_key
from sparring.training.config import STUDY, options
from sparring.training.process import Interrupted
from sparring.workflows.tune import tune

_VARY = "A setting's range, as learning_rate=1e-4..1e-2, or its choices, as epochs=1,2,4."
_OWN = ("game", "vary", "trials", "seeds", "metric", "seed", "workers", "ray", "out", "trust")


@with_flags(STUDY)
def command(
    game: GameName,
    *,
    vary: Annotated[list[str] | None, option("KEY=VALUES", _VARY)] = None,
    trials: Annotated[int, option("N", "Trials in all.")] = 20,
    seeds: Annotated[int, option("N", "New seeds for the best trial and the baseline.")] = 5,
    metric: Annotated[str, option("NAME", "What to raise, such as win_rate.")] = "mean_return",
    sets: Sets = None,
    seed: Seed = 0,
    workers: Annotated[int | None, option("N", "Runs at once.  [default: each core]")] = None,
    ray: Ray = None,
    out: Annotated[str | None, option("DIR", "Its folder.  [default: new, in runs/]")] = None,
    trust: Trust = False,
    json: Json = False,
    **given: Any,
) -> None:
    """Search for better settings, and check the best on new seeds. Run again, it goes on."""
    settings: dict[str, Any] = read_sets(sets)
    for key in {*map(plain_key, settings)} & {*_OWN, *options(STUDY), "on_progress"}:
        raise InputError(f"{key} is not a setting; see `sparring tune --help` for its flag.")
    ranges = dict(pair.partition("=")[::2] for pair in vary or ())
    if len(ranges) < len(vary or ()):
        raise InputError("--vary names a setting twice; give its choices as KEY=A,B.")
    own: dict[str, Any] = {"trials": trials, "seeds": seeds, "metric": metric, "seed": seed}
    own |= {"workers": workers, "ray": ray, "out": out, "trust": trust}
    try:
        with stages_progress() as on_progress, contextlib.redirect_stdout(sys.stderr):
            result = tune(game, vary=ranges, on_progress=on_progress, **own | given | settings)
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(130) from None
    if json:
        print_json(result.as_json())
        return
    verdict, header, rows, left = result.summary()
    report = f"For curves: sparring report {shlex.quote(result.out)} --out report.html"
    print(as_text(header, rows, left), "", printable(verdict), printable(report), sep="\n")
