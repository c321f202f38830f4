"""The operators on RoIs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from rtdet._benchmark import inputs
from rtdet._benchmark.libraries import ops_of
from rtdet._benchmark.row import Case, Row, Work, both_ways, size_of


@dataclass(frozen=True)
class Pooling:
    channels: int
    stride: int
    rois_per_image: int
    largest: float
    size: int
    images: int = 2
    ratio: int = 0
    dtype: torch.dtype = torch.float32
    layout: torch.memory_format = torch.contiguous_format
    smallest: float = 16
    is_crowded: bool = False  # all the boxes lie on one object

    def tensors(self, device: str) -> tuple[Tensor, Tensor]:
        features = inputs.feature_map(self.images, self.channels, self.stride, device)
        rois = inputs.rois(self.images, self.rois_per_image, self.largest, self.smallest)
        if self.is_crowded:
            rois[:, 1:] = torch.tensor([400, 300, 500, 400]) + rois[:, 1:] % 16
        features = features.to(self.dtype).contiguous(memory_format=self.layout)
        return features, rois.to(device, self.dtype)

    def align(self, library: str, device: str) -> Case:
        features, rois = self.tensors(device)
        arguments = (features, rois, self.size, 1 / self.stride, self.ratio, True)
        return Case(
            lambda: ops_of(library).roi_align(*arguments), [features], inputs.share_covered(rois)
        )

    def pool(self, library: str, device: str) -> Case:
        features, rois = self.tensors(device)
        return Case(
            lambda: ops_of(library).roi_pool(features, rois, self.size, 1 / self.stride),
            [features],
            inputs.share_covered(rois),
        )

    def crop(self, library: str, device: str) -> Case:
        features, rois = self.tensors(device)
        grid = inputs.grids(rois, self.size)
        if library == "rtdet":
            return Case(
                lambda: ops_of(library).roi_crop(features, grid),
                [features],
                inputs.share_covered(rois),
            )
        # The quickest way for grid_sample: an image's grids as one tall grid.
        tall = grid.flip(-1).view(self.images, -1, self.size, 2)
        return Case(
            lambda: functional.grid_sample(features, tall, align_corners=True),
            [features],
            to_ours=lambda theirs: (
                theirs.unflatten(2, (-1, self.size)).transpose(1, 2).flatten(0, 1)
            ),
            to_theirs=lambda ours: (
                ours.unflatten(0, (self.images, -1)).transpose(1, 2).flatten(2, 3)
            ),
        )


def _pyramid(library: str, device: str) -> Case:
    strides = (4, 8, 16, 32)
    features = [inputs.feature_map(2, 256, stride, device) for stride in strides]
    rois = inputs.rois(2, 512, 600).to(device)
    if library == "rtdet":
        scales = [1 / stride for stride in strides]
        # Nearly all the bytes are of the finest level, which has the boxes of under 112 pixels.
        share = inputs.share_covered(rois[(rois[:, 3:] - rois[:, 1:3]).prod(1) < 112**2])
        return Case(
            lambda: ops_of(library).multilevel_roi_align(features, rois, 7, scales, 2),
            features,
            share,
        )
    named = {str(stride): level for stride, level in zip(strides, features)}
    pooler, boxes = (
        ops_of(library).MultiScaleRoIAlign(list(named), 7, 2),
        list(rois[:, 1:].chunk(2)),
    )
    return Case(lambda: pooler(named, boxes, [(inputs.HEIGHT, inputs.WIDTH)] * 2), features)


def _rotated(library: str, device: str) -> Case:
    features = inputs.feature_map(2, 256, 4, device)
    images = torch.arange(2.0).repeat_interleave(512)[:, None]
    rois = torch.cat([images, inputs.rotated_boxes(1024)], 1).to(device)
    centres, halves = rois[:, 1:3], rois[:, 3:5] / 2
    return Case(
        lambda: ops_of(library).roi_align_rotated(features, rois, 7, 0.25, 2, angle="radians_ccw"),
        [features],
        inputs.share_covered(
            torch.cat([rois[:, :1], (centres - halves).clamp(min=0), centres + halves], 1)
        ),
    )


BOX = Pooling(256, 4, 512, 112, 7)
C4 = Pooling(512, 16, 256, 600, 7)


def _pool_for_training(library: str, device: str) -> Work:
    case = C4.pool(library, device)
    work = case.timed(is_backward=False)
    case.leaves[0].requires_grad_()
    return replace(work, moved_bytes=work.moved_bytes + size_of(case.forward()))


_BOTH = ("torchvision", "mmcv")
_THRICE_ON_HOST: dict[str, Any] = {"on_host_too": True, "host_must": (3, 1)}

ROWS = [
    *both_ways("RoIAlign box", BOX.align, (3.2, 11), (4, 14), peers=_BOTH, **_THRICE_ON_HOST),
    *both_ways(
        "RoIAlign box, channels-last",
        replace(BOX, layout=torch.channels_last).align,
        (7, 11),
        (10, 15),
    ),
    *both_ways(
        "RoIAlign box, float16",
        replace(BOX, dtype=torch.float16).align,
        (7, 17),
        (8, 25),
        peers=_BOTH,
    ),
    *both_ways(
        "RoIAlign mask",
        Pooling(256, 4, 128, 112, 14).align,
        (3.2, 4),
        (4.5, 6),
        peers=_BOTH,
        **_THRICE_ON_HOST,
    ),
    *both_ways(
        "RoIAlign C4", Pooling(1024, 16, 256, 600, 14).align, (6.5, 8), (10, 16), peers=_BOTH
    ),
    *both_ways("Multi-level RoIAlign", _pyramid, (7.5, 6.5), (10, 10), **_THRICE_ON_HOST),
    *both_ways(
        "Rotated RoIAlign",
        _rotated,
        (2.5, 5.5),
        (3.5, 8),
        (("mmcv", 392), ("mmcv", 1978)),
        may_vary=True,
        peers=("mmcv",),
    ),
    *both_ways(
        "RoIPool", C4.pool, (2, 1.5), (4, 2.5), may_vary=True, peers=_BOTH, on_host_too=True
    ),
    Row("RoIPool, forward, keeping the argmax", _pool_for_training, 1.4, 3),
    *both_ways("RoI crop", replace(C4, size=14).crop, (2.7, 9), (4, 14), may_vary=True),
]
