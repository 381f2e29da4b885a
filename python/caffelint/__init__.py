"""Checks or exports a Caffe net or solver from Python, by running the caffelint program.

Each function takes a NetSpec, a protobuf message such as a NetParameter, prototxt text or a path, and returns the data
of the command's JSON. Options are the command's flags: vram="8GiB", batch_size=4, target=["opencv"],
shape={"data": "Nx3x224x224"}, weights=["base.caffemodel", "head.caffemodel"].
"""

import json
import subprocess
import warnings
from typing import TYPE_CHECKING, Any, List, Tuple, cast

from ._arguments import flags, path_and_text
from ._program import ToolError, find_program

if TYPE_CHECKING:
    from ._arguments import Net, Option, Text
    from .results import Check, Diagnostic, Export, Memory, Summary

__all__ = ["ModelError", "ToolError", "check", "export", "memory", "summary"]

_FOUND_ERRORS = 1


class ModelError(Exception):
    """The model has errors, which `diagnostics` holds."""

    def __init__(self, diagnostics: "List[Diagnostic]") -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        line = "{file}:{line}:{column}: {severity}[{rule}] {message}. {help}"
        return "\n".join(line.format(**diagnostic) for diagnostic in self.diagnostics)


def check(net: "Net", *, raise_on_error: bool = False, **options: "Option") -> "Check":
    """The findings. With deny_warnings=True, raise_on_error raises for a warning too."""
    data, has_failed = _run("check", net, flags(options))
    result = cast("Check", data)
    if has_failed and raise_on_error:
        failing = ("error", "warning") if options.get("deny_warnings") else ("error",)
        raise ModelError([found for found in result["diagnostics"] if found["severity"] in failing])
    return result


def summary(net: "Net", *, raise_on_error: bool = False, **options: "Option") -> "Summary":
    """Each layer's shapes, weights and multiply-adds. What is unknown is None."""
    data, has_failed = _run("summary", net, flags(options))
    if has_failed and raise_on_error:
        check(net, raise_on_error=True, **options)
    return cast("Summary", data)


def memory(net: "Net", *, raise_on_error: bool = False, **options: "Option") -> "Memory":
    """The GPU memory of a run, and with vram or gpu, the largest batch that fits."""
    data, has_failed = _run("memory", net, flags(options))
    if has_failed and raise_on_error:
        check(net, raise_on_error=True, **options)
    return cast("Memory", data)


def export(net: "Net", output: "Text", **options: "Option") -> "Export":
    """Writes the net and its weights=... to the ONNX file `output`, and returns the file's inputs and outputs.

    Raises ModelError, and writes nothing, if the model has errors or cannot be exported exactly.
    """
    data, is_refused = _run("export", net, flags({"output": output, **options}))
    if is_refused:
        raise ModelError(data["diagnostics"])
    return cast("Export", data)


def _run(command: str, net: "Net", arguments: List[str]) -> Tuple[Any, bool]:
    """The command's JSON, and whether it found errors."""
    path, text = path_and_text(net)
    done = subprocess.run(
        [find_program(), command, "--format=json", *arguments, "--", path],
        input=text,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    remarks = done.stderr.decode("utf-8", "replace").strip()
    if done.returncode not in (0, _FOUND_ERRORS):
        raise ToolError(remarks or "caffelint ended with status {}".format(done.returncode))
    for remark in remarks.splitlines():
        warnings.warn(remark, stacklevel=3)
    return json.loads(done.stdout.decode("utf-8")), done.returncode == _FOUND_ERRORS
