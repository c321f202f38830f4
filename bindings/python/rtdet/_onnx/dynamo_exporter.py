"""For `torch.onnx.export(..., dynamo=True)`."""

from __future__ import annotations

import importlib
from typing import Any, Sequence

import torch

from rtdet._onnx import nodes
from rtdet._onnx.graph import ELEMENT_TYPES, Edge, Graph, Value, Varying

_ir = importlib.import_module("onnxscript").ir
_exporter = importlib.import_module("torch.onnx._internal.exporter._core")
_DTYPES = {number: dtype for dtype, number in ELEMENT_TYPES.items()}


class _RecordedGraph(Graph):
    def __init__(self) -> None:
        self.recorder = _exporter.current_tracer
        self.opset = self.recorder.opset.version

    def add(
        self,
        domain: str,
        kind: str,
        inputs: Sequence[Edge],
        outputs: int,
        attributes: dict[str, Any],
    ) -> list[Edge]:
        converted = {
            name: _ir.tensor(value.numpy()) if isinstance(value, torch.Tensor) else value
            for name, value in attributes.items()
        }
        node = _ir.Node(
            domain,
            kind,
            inputs,
            _ir.convenience.convert_attributes(converted),
            num_outputs=outputs,
            version=nodes.VERSION if domain else self.opset,
        )
        self.recorder.nodes.append(node)
        return list(node.outputs)

    def declare(self, value: Value) -> None:
        value.edge.dtype = _ir.DataType(ELEMENT_TYPES[value.dtype])
        value.edge.shape = _ir.Shape([s if isinstance(s, int) else None for s in value.shape])

    def value_of(self, edge: Edge) -> Value:
        fixed = tuple(size if isinstance(size, int) else None for size in edge.shape)
        shape = [self.varying_size(edge, at) if s is None else s for at, s in enumerate(fixed)]
        return Value(edge, _DTYPES[edge.dtype], tuple(shape), fixed)


def _read(graph: _RecordedGraph, name: str, parameter: Any, argument: Any) -> Any:
    kind = str(parameter.real_type)
    if isinstance(argument, (list, tuple)):
        return [_read(graph, name, parameter, item) for item in argument]
    if not isinstance(argument, _ir.Value):
        return float(argument) if "float" in kind and argument is not None else argument
    if "Tensor" in kind:
        return graph.value_of(argument)
    if parameter.real_type.kind() == "SymIntType":
        return Varying(lambda: argument)
    raise ValueError(f"{name}: {parameter.name} varies, but must be a constant in ONNX")


def translate(name: str, *arguments: Any) -> Any:
    graph, schema = _RecordedGraph(), getattr(torch.ops.rtdet, name).default._schema
    values = [_read(graph, name, *pair) for pair in zip(schema.arguments, arguments)]
    results = nodes.write(graph, name, values)
    return results[0] if len(schema.returns) == 1 else results
