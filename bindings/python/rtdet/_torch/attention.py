"""Multi-scale deformable attention."""

from __future__ import annotations

from typing import Sequence

from torch import Tensor

from rtdet import _attention, _native
from rtdet._torch.operator import TORCH, Operator, is_deterministic, require_tensors


def _backward(
    grad: Tensor,
    gradients: Sequence[Tensor | None],
    value: Tensor,
    locations: Tensor,
    weights: Tensor,
    shapes: Tensor,
    starts: Tensor,
) -> None:
    tensors = (grad, value, shapes, starts, locations, weights, *gradients)
    TORCH.call(_native.ms_deform_attn_backward, tensors, (is_deterministic(),))


_ATTENTION = Operator(
    "ms_deform_attn(Tensor value, Tensor sampling_locations, Tensor attention_weights,"
    " Tensor spatial_shapes, Tensor level_start_index) -> Tensor",
    _attention.run_attention,
    _attention.new_output,
)
_ATTENTION.add_backward(3, _backward)


def ms_deform_attn(
    value: Tensor,
    spatial_shapes: Tensor,
    level_start_index: Tensor,
    sampling_locations: Tensor,
    attention_weights: Tensor,
) -> Tensor:
    """For each query and head, the weighted sum of bilinear samples from every level of `value`."""
    require_tensors(
        "ms_deform_attn",
        value=value,
        spatial_shapes=spatial_shapes,
        level_start_index=level_start_index,
        sampling_locations=sampling_locations,
        attention_weights=attention_weights,
    )
    output: Tensor = _ATTENTION(
        value, sampling_locations, attention_weights, spatial_shapes, level_start_index
    )
    return output
