"""What an exporter must know of each C function, to write its node for ONNX."""

from __future__ import annotations

from generate.language import Op
from generate.model import Folder, dims_of, entries_of
from generate.python_forms import module

_RECORD = """class Node(NamedTuple):
    name: str
    single_inputs: int  # a list's tensors come before these in C, and last in ONNX
    sizes: tuple[tuple[int, int], ...]  # an output and its axis, for each size that the caller chooses
    options: tuple[str, ...]

"""


def _place_of(op: Op, size: str) -> tuple[int, int]:
    """The axis counts from the end, since a batch dimension may be absent."""
    return next(
        (at, dims.index(size) - len(dims))
        for at, dims in enumerate(map(dims_of, op.outputs))
        if size in dims
    )


def _node(op: Op) -> str:
    if any(tensor.length for tensor in op.inputs[1:]):
        raise ValueError(f"{op.name}: a list must be the first input")
    singles = sum(not tensor.length for tensor in op.inputs)
    sizes = tuple(_place_of(op, size) for size in op.sizes.split())
    options = tuple(option.name for option in op.options)
    return f"{entries_of(op)[0].name!r}: Node({op.name!r}, {singles}, {sizes}, {options}),"


def files(folders: list[Folder]) -> dict[str, str]:
    nodes = "\n".join(_node(op) for folder in folders for op in folder.ops)
    text = module(
        "The nodes of ONNX's domain `rtdet`, by C function.", "from typing import NamedTuple"
    )
    return {"nodes.py": f"{text}{_RECORD}NODES = {{{nodes}}}\n"}
