"""A form as nodes: ONNX's own where they compute the same, else one of the domain "rtdet"."""

from __future__ import annotations

import math
import os
from typing import Any, Sequence

import torch

from rtdet._generated.forms import FORMS
from rtdet._generated.nodes import NODES
from rtdet._library import Array, Arrays, Entry, Library
from rtdet._onnx.graph import Edge, Graph, Value, without_absent_end
from rtdet._onnx.standard import STANDARD_FORMS

DOMAIN, VERSION = "rtdet", 1


def _as_attribute(value: Any) -> Any:
    """ONNX's floats are float32. Numbers that it would round go as a tensor of float64."""
    items = list(value) if isinstance(value, (list, tuple)) else [value]
    if not any(isinstance(item, float) for item in items):
        return list(map(int, items)) if isinstance(value, (list, tuple)) else int(value)
    wide = torch.tensor(value, dtype=torch.float64, device="cpu")
    is_exact = bool((wide.float() == wide).all()) and all(map(math.isfinite, items))
    return wide.tolist() if is_exact else wide


class _Writer(Library):
    """An array library whose calls add nodes to a graph."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(torch)
        self.graph = graph

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        return Value(None, getattr(torch, dtype) if dtype else like.dtype, shape)

    def call(self, entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> Arrays:
        node, graph = NODES[entry.__name__], self.graph
        edges = [value and value.edge for value in inputs]
        listed = len(edges) - node.single_inputs
        sizes = [graph.size(outputs[at].shape[axis]) for at, axis in node.sizes]
        attributes = dict(zip(node.options, map(_as_attribute, options)))
        attributes.pop("deterministic", None)  # which only gradients heed
        made = without_absent_end(outputs)
        results = graph.add(
            DOMAIN,
            node.name,
            without_absent_end([*edges[listed:], *sizes, *edges[:listed]]),
            len(made),
            attributes,
        )
        values = [value._replace(edge=edge) for value, edge in zip(made, results)]
        for value in values:
            graph.declare(value)
        return [*values, *outputs[len(values) :]]

    def trimmed(self, count: Array, *arrays: Array) -> tuple[Array, ...]:
        end = self.graph.op("Reshape", count.edge, [1])
        return tuple(
            array._replace(edge=self.graph.op("Slice", array.edge, [0], end, [0]))
            for array in arrays
        )


def _wants_standard_forms() -> bool:
    setting = os.environ.get("RTDET_ONNX_STANDARD", "").strip() or "1"
    if setting not in ("0", "1"):
        raise ValueError(f"RTDET_ONNX_STANDARD is {setting!r}, but must be 0 or 1")
    return setting == "1"


def write(graph: Graph, name: str, arguments: Sequence[Any]) -> list[Edge]:
    """Gives the form's results, but for those that only a gradient needs."""
    standard = STANDARD_FORMS.get(name) if _wants_standard_forms() else None
    edge = standard(graph, *arguments) if standard else None
    if edge is not None:
        return [edge]
    form = FORMS[name]
    spare = {"for_backward": False} if form.has_spare_results else {}
    results = form.run(_Writer(graph), *arguments, **spare)
    return [value.edge for value in ([results] if isinstance(results, Value) else results) if value]
