"""For `torch.onnx.export(..., dynamo=False)`, which translates a graph of TorchScript."""

from __future__ import annotations

from typing import Any, Sequence

import torch

from rtdet._onnx import nodes
from rtdet._onnx.graph import Edge, Graph, Value, Varying

_SUFFIXES = {int: "i", float: "f", str: "s", torch.Tensor: "t"}
_LEAST_OPSET = 11
_LIST = "prim::ListConstruct"


class _ScriptGraph(Graph):
    def __init__(self, context: Any) -> None:
        self.context, self.opset = context, context.opset

    def add(
        self,
        domain: str,
        kind: str,
        inputs: Sequence[Edge],
        outputs: int,
        attributes: dict[str, Any],
    ) -> list[Edge]:
        named = {
            f"{name}_{_SUFFIXES[type(value[0] if isinstance(value, list) else value)]}": value
            for name, value in attributes.items()
        }
        edges = [self._absent() if edge is None else edge for edge in inputs]
        results = self.context.op(f"{domain or 'onnx'}::{kind}", *edges, outputs=outputs, **named)
        return [results] if outputs == 1 else list(results)

    def _absent(self) -> Edge:
        return self.context.op("prim::Constant").setType(torch._C.OptionalType.ofTensor())

    def declare(self, value: Value) -> None:
        sizes = [size if isinstance(size, int) else None for size in value.shape]
        # The exporter drops a type that has no device.
        model: Any = torch._C.TensorType.create_from_tensor(torch.empty(0, dtype=value.dtype))
        value.edge.setType(model.with_sizes(sizes))

    def value_of(self, label: str, edge: Edge, traced: Edge) -> Value:
        """No size counts as fixed: where the exporter cannot infer one, it keeps the example's."""
        for kind in (traced.type(), edge.type()):
            if kind.kind() == "TensorType" and kind.dtype() and kind.dim() is not None:
                example = tuple(kind.varyingSizes() or ())
                shape = tuple(self.varying_size(edge, axis) for axis in range(kind.dim()))
                return Value(edge, kind.dtype(), shape, example)
        raise ValueError(
            f"{label} is of a type or rank that the exporter cannot tell; export the module unscripted"
        )


def _constant(label: str, edge: Edge) -> Any:
    node = edge.node()
    if node.kind() == _LIST:
        return [_constant(label, item) for item in node.inputs()]
    if node.kind() != "onnx::Constant":
        raise ValueError(f"{label} varies, but must be a constant in ONNX")
    return node.t("value").tolist()


def _read(graph: _ScriptGraph, name: str, parameter: Any, edge: Edge, traced: Edge) -> Any:
    label, kind = f"{name}: {parameter.name}", str(parameter.real_type)
    if edge.node().mustBeNone():
        return None
    if kind == "List[Tensor]":
        if traced.node().kind() != _LIST:
            raise ValueError(f"{label} must be a list of a fixed length in ONNX")
        items = zip(edge.node().inputs(), traced.node().inputs())
        return [graph.value_of(label, *item) for item in items]
    if "Tensor" in kind:
        return graph.value_of(label, edge, traced)
    if parameter.real_type.kind() == "SymIntType" and edge.node().kind() != "onnx::Constant":
        return Varying(lambda: graph.cast(edge, torch.int64))
    value, convert = _constant(label, edge), float if "float" in kind else int
    return list(map(convert, value)) if isinstance(value, list) else convert(value)


def translate(name: str, context: Any, *edges: Edge) -> Any:
    if context.opset < _LEAST_OPSET:
        raise ValueError(f"{name} needs opset {_LEAST_OPSET} or later, not {context.opset}")
    if name == "nms_match":
        raise ValueError("nms_match cannot be exported: a trace would fix the sizes of its groups")
    graph, schema = _ScriptGraph(context), getattr(torch.ops.rtdet, name).default._schema
    arguments = zip(schema.arguments, edges, context.original_node.inputs())
    results = nodes.write(graph, name, [_read(graph, name, *each) for each in arguments])
    return (*results, *[None] * (len(schema.returns) - len(results)))
