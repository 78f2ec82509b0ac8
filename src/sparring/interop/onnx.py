"""An agent as one ONNX file, with its normaliser, mask and memory inside."""

import contextlib
import io
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from sparring.players.agent_module import AgentModule
from sparring.registry import load
from sparring.storage.inputs import inputs_of
from sparring.storage.outputs import is_replaceable, note_written, refuse_inputs, taken
from sparring.support.errors import InputError, describe, install_hint, require
from sparring.support.files import write_atomically
from sparring.support.trust import takes_trust

OPSET = 18
_EXAMPLE_ROWS = 3  # Tracing takes an axis of length 0 or 1 for a constant.

log = logging.getLogger(__name__)


@takes_trust
def export(
    source: str,
    out: Path,
    *,
    seat: int | None = None,
    features: str | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Write the agent that `source` names, and return what the file takes and gives."""
    if out.suffix.lower() != ".onnx" or os.path.isdir(out):
        raise InputError(f"--out is {out}; name a file that ends in .onnx.")
    require("onnxscript", "onnx")
    if torch.__version__ < "2.13":  # It compares as a version.
        raise InputError(f"Exporting needs torch 2.13 or later. {install_hint('onnx')}")
    agent = load(source)
    refuse_inputs([out], inputs_of([source]))
    if not is_replaceable(out):
        raise taken(out, "export")
    module = agent.module(seat, features=features)
    if len(agent.networks) > 1 and seat is features is None:
        log.info(
            f"{agent.name} has networks for {' and '.join(map(str, agent.networks))}. "
            f"Choose another by --seat or --features."
        )
    model = to_onnx(module, agent.name)
    write_atomically(out, model.SerializeToString())
    note_written(out)
    ends = {"inputs": _shapes(model.graph.input), "outputs": _shapes(model.graph.output)}
    return {"file": str(out), "features": module.space.features, **ends}


def to_onnx(module: AgentModule, name: str) -> Any:
    """Return a module as an `onnx.ModelProto`, whose inputs and outputs have a batch axis."""
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    examples, outputs = _examples(module), ["probabilities", "values"]
    try:
        with _quiet():
            batch = torch.export.Dim("batch")
            axes = {key: {0: batch} for key in examples}
            # torch.onnx would trace by itself, but may then fix the batch's size without a word.
            traced = torch.export.export(module, (), examples, dynamic_shapes=axes, strict=False)
            program = torch.onnx.export(
                traced,
                dynamic_shapes=axes,
                output_names=outputs + ["next_memory"] * bool(module.memory_size),
                opset_version=OPSET,
                custom_translation_table={torch.ops.aten.squeeze.default: _squeeze},
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        reason = describe(error.__cause__ or error).strip().splitlines()[0][:300]
        raise InputError(
            f"torch cannot export the network of {name}: {reason}\nIts forward must use torch "
            f"operations alone, with no `if` or `.item()` on a tensor's values, and x.shape[0] "
            f"for len(x). sparring.load(...).module() works without exporting."
        ) from error
    assert program
    # The exporter notes each node's stack trace, with the paths of this machine.
    ClearMetadataAndDocStringPass()(program.model)
    program.model.metadata_props["parts"] = ",".join(map(str, module.space.actions))
    return program.model_proto


def _squeeze(x: Any) -> Any:
    """Keep the batch axis, as the traced graph does. ONNX's own would drop it in a batch of one."""
    from onnxscript import opset18

    axes: Any = [axis for axis, length in enumerate(x.shape) if length == 1]
    return opset18.Squeeze(x, axes) if axes else opset18.Identity(x)


def _examples(module: AgentModule) -> dict[str, torch.Tensor]:
    space, rows = module.space, _EXAMPLE_ROWS
    examples = {
        "observations": torch.zeros(rows, *space.shape),
        "legal": torch.ones(rows, space.choices, dtype=torch.bool),
    }
    if module.memory_size:
        examples["memory"] = torch.zeros(rows, module.memory_size)
    if module.autoregressive:
        examples["choices"] = torch.zeros(rows, len(space.actions), dtype=torch.int64)
    return examples


def _shapes(values: Any) -> dict[str, list[int | str]]:
    return {
        value.name: [axis.dim_param or axis.dim_value for axis in value.type.tensor_type.shape.dim]
        for value in values
    }


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Hide the exporter's warnings and partial graphs, which concern torch's own workings."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
