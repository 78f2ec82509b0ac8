"""`sparring export`."""

from pathlib import Path
from typing import Annotated

import typer

from sparring.cli.common import Json, Trust, option, print_json
from sparring.display.tables import printable


def command(
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help="A run folder, an agent file or zoo:NAME.")
    ],
    out: Annotated[Path, option("FILE.onnx", "The file to write.")],
    seat: Annotated[
        int | None, option("0|1", "Where each seat has a network.  [default: its first]")
    ] = None,
    features: Annotated[
        str | None, option("NAME", "Where it has networks for several, such as pokemon/1.")
    ] = None,
    trust: Trust = False,
    as_json: Json = False,
) -> None:
    """Write an agent as one ONNX file, with its normaliser, mask and memory inside."""
    from sparring.interop.onnx import export  # It imports torch, which --help need not wait for.

    written = export(agent, out.expanduser(), seat=seat, features=features, trust=trust)
    if as_json:
        print_json(written)
        return
    print(printable(f"Wrote {written['file']}, which reads the features {written['features']}."))
    for end in ("inputs", "outputs"):
        shapes = (f"{name} [{', '.join(map(str, shape))}]" for name, shape in written[end].items())
        print(f"  {end.capitalize()}: {', '.join(shapes)}")
