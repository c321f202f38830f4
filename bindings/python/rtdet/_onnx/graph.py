"""An ONNX graph that is being written, by either exporter."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence, Union

import torch

Edge = Any  # an exporter's own object for a tensor of the graph

ELEMENT_TYPES = {
    torch.float32: 1, torch.uint8: 2, torch.int8: 3, torch.uint16: 4, torch.int16: 5, torch.int32: 6,
    torch.int64: 7, torch.bool: 9, torch.float16: 10, torch.float64: 11, torch.uint32: 12,
    torch.uint64: 13, torch.bfloat16: 16,
}  # fmt: skip


class Varying:
    """A size that is known only when the graph runs. `edge()` adds the nodes that find it.

    A form may compute other sizes from it, but those only describe results, and no node takes them.
    """

    def __init__(self, edge: Callable[[], Edge]) -> None:
        self.edge = edge

    def _derived(self, other: object) -> Varying:
        return Varying(_refuse_derived)

    __mul__ = __rmul__ = __floordiv__ = __rfloordiv__ = _derived

    def __lt__(self, other: object) -> bool:
        """For `max(divisor, 1)`."""
        return False


def _refuse_derived() -> Edge:
    raise NotImplementedError("rtdet cannot give a node a size that it derives from others")


Size = Union[int, Varying]


class Value(NamedTuple):
    """What a form takes for an array."""

    edge: Edge
    dtype: torch.dtype
    shape: tuple[Size, ...]
    example: tuple[int | None, ...] = ()  # its sizes in the exported call, where they are known

    @property
    def ndim(self) -> int:
        return len(self.shape)


class Graph:
    opset: int

    def add(
        self,
        domain: str,
        kind: str,
        inputs: Sequence[Edge],
        outputs: int,
        attributes: dict[str, Any],
    ) -> list[Edge]:
        """An absent input is None. An attribute is a number, a list of them, a text or a tensor."""
        raise NotImplementedError

    def declare(self, value: Value) -> None:
        """Records the type of a node's output, which no exporter can infer for our domain."""
        raise NotImplementedError

    def op(self, kind: str, *inputs: Edge, outputs: int = 1, **attributes: Any) -> Edge:
        """A standard operator. A list among its inputs becomes a constant of int64."""
        edges = [self.constant(each) if isinstance(each, list) else each for each in inputs]
        results = self.add("", kind, without_absent_end(edges), outputs, attributes)
        return results[0] if outputs == 1 else results

    def constant(self, values: Any, dtype: torch.dtype = torch.int64) -> Edge:
        return self.op("Constant", value=torch.tensor(values, dtype=dtype, device="cpu"))

    def cast(self, edge: Edge, dtype: torch.dtype) -> Edge:
        return self.op("Cast", edge, to=ELEMENT_TYPES[dtype])

    def as_type(self, value: Value, dtype: torch.dtype) -> Edge:
        return value.edge if value.dtype == dtype else self.cast(value.edge, dtype)

    def size(self, size: Size) -> Edge:
        return size.edge() if isinstance(size, Varying) else self.constant(size)

    def varying_size(self, edge: Edge, axis: int) -> Varying:
        return Varying(lambda: self.op("Gather", self.op("Shape", edge), self.constant(axis)))


def without_absent_end(items: Sequence[Any]) -> list[Any]:
    present = [at for at, item in enumerate(items) if item is not None]
    return list(items[: present[-1] + 1]) if present else []
