"""Sparse4D's aggregation: attention whose levels are those of every camera."""

from __future__ import annotations

from rtdet.compat._bridge import Tensor, run

_OFF_THE_MAP = -2.0


def _as_attention(
    features: Tensor, shapes: Tensor, starts: Tensor, places: Tensor, weights: Tensor
) -> tuple[Tensor, ...]:
    if features.dim() != 3 or shapes.dim() != 3 or places.dim() != 5 or weights.dim() != 6:
        raise ValueError("deformable_aggregation: the tensors have other shapes than Sparse4D v3's")
    images, anchors, points, cameras, scales, groups = weights.shape
    unseen = ((places <= 0) | (places >= 1)).any(4, keepdim=True)
    seen = places.masked_fill(unseen, _OFF_THE_MAP).transpose(2, 3)
    by_level = seen[:, :, :, None].expand(images, anchors, cameras, scales, points, 2).flatten(2, 3)
    return (
        features.reshape(*features.shape[:2], groups, features.shape[2] // groups),
        by_level[:, :, None].expand(-1, -1, groups, -1, -1, -1),
        weights.flatten(3, 4).transpose(2, 4),
        shapes.flatten(0, 1),
        starts.flatten(),
    )


def _forward(*tensors: Tensor) -> Tensor:
    return run("ms_deform_attn", *_as_attention(*tensors))


def _backward(*tensors: Tensor) -> None:
    grad, by_features, by_places, by_weights = tensors[5:]
    found = run("ms_deform_attn_backward", grad, *_as_attention(*tensors[:5]), [True] * 3)
    images, anchors, points, cameras, scales, _ = by_weights.shape
    by_features.copy_(found[0].flatten(2))
    by_level = found[1].sum(2).view(images, anchors, cameras, scales, points, 2)
    by_places.copy_(by_level.sum(3).transpose(2, 3))
    by_weights.copy_(found[2].transpose(2, 4).reshape(by_weights.shape))


EXTENSION = {
    "deformable_aggregation_forward": _forward,
    "deformable_aggregation_backward": _backward,
}
