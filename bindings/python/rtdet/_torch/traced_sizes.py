"""Sizes under torch.jit.trace, where `x.shape[0]` is a tensor.

The tracer takes every integer that goes to a registered operator for a constant. So the operator's
node is connected to those tensors afterwards.
"""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import Tensor

from rtdet._arguments import IntegerOfTensor

_script: Any = torch._C


def call(operator: Any, arguments: Sequence[Any]) -> Any:
    results, graph = operator(*arguments), _script._get_tracing_state().graph()
    node = _script._get_value_trace(results if isinstance(results, Tensor) else results[0]).node()
    for at, (parameter, argument) in enumerate(zip(operator._schema.arguments, arguments)):
        if isinstance(argument, IntegerOfTensor) and parameter.real_type.kind() == "SymIntType":
            size = graph.create("aten::Int", [_script._get_value_trace(argument.tensor)])
            size.insertBefore(node)
            node.replaceInput(at, size.output().setType(_script.IntType.get()))
            continue
        for item in argument if isinstance(argument, (list, tuple)) else [argument]:
            if isinstance(item, IntegerOfTensor):
                int(item.tensor)  # the tracer warns that this becomes a constant
    return results


def table(values: Any, device: torch.device) -> Tensor:
    """As `torch.tensor` of integers."""
    if isinstance(values, IntegerOfTensor):
        traced: Tensor = values.tensor.to(device, torch.int64)
        return traced.reshape(())
    if isinstance(values, (list, tuple)) and values:
        return torch.stack([table(item, device) for item in values])
    return torch.tensor(values, dtype=torch.int64, device=device)
