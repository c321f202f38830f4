"""Times the Python functions of code bases that have an extension, whoever serves it in this process.

Usage: extension_calls.py REGEX FILE
"""

from __future__ import annotations

import importlib
import re
import sys
from functools import lru_cache, partial
from typing import Any, Callable, NamedTuple

import point_calls
import torch
from torch import Tensor

from rtdet._benchmark import inputs
from rtdet._benchmark.measure import microseconds
from rtdet._benchmark.row import Call

DEVICE = "cuda"
SAMPLE = 100_000
# InternImage-T's: the stride, and the groups of 16 channels.
STAGES = ((4, 4), (8, 8), (16, 16), (32, 32))
_KERNEL_OF_3 = (3, 3, 1, 1, 1, 1, 1, 1)


class Workload(NamedTuple):
    name: str
    function: str  # module:attribute
    # The tensors that need a gradient have their gradient timed too.
    arguments: Callable[[], tuple[Any, ...]]
    musts: tuple[float, float] = (1, 1)  # forward and backward
    goals: tuple[float, float] = (3, 3)
    compared: int = 0  # among several results
    sorted_along: int | None = None  # before it is compared


def _normal(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.randn(shape).to(DEVICE, dtype)


def _leaves(*tensors: Tensor) -> tuple[Tensor, ...]:
    return tuple(tensor.to(DEVICE).requires_grad_() for tensor in tensors)


def _map(stride: int) -> Tensor:
    return inputs.feature_map(2, 256, stride, DEVICE).requires_grad_()


def _dcn_v3(stride: int, groups: int) -> tuple[Any, ...]:
    grid = (2, inputs.HEIGHT // stride, inputs.WIDTH // stride)
    weights = _normal(*grid, groups, 9).softmax(4).flatten(3)
    tensors = _leaves(_normal(*grid, groups * 16), _normal(*grid, groups * 18), weights)
    return (*tensors, *_KERNEL_OF_3, groups, 16, 1.0, 256)


def _dcn_v4(stride: int, groups: int) -> tuple[Any, ...]:
    grid, padded = (2, inputs.HEIGHT // stride, inputs.WIDTH // stride), -(-groups * 27 // 8) * 8
    tensors = (_normal(*grid, channels, dtype=torch.float16) for channels in (groups * 16, padded))
    return (*_leaves(*tensors), *_KERNEL_OF_3, groups, 16, 1.0, 256, False)


def _flash_attention() -> tuple[Any, ...]:
    value, shapes, starts, locations, weights = inputs.attention(None)
    packed = torch.cat([locations.flatten(3), weights.log().flatten(3)], 3)
    value, packed = _leaves(value.half(), packed.half())
    return value, shapes.to(DEVICE), starts.to(DEVICE), packed, 64, 4


def _sparse_4d() -> tuple[Any, ...]:
    """Six cameras, each of which sees a part of the anchors."""
    shapes = torch.tensor([(256 // stride, 704 // stride) for stride, _ in STAGES]).repeat(6, 1, 1)
    areas = shapes.prod(2).flatten()
    places = torch.rand(2, 900, 1, 6, 2) * torch.tensor([5, 1]) + 0.02 * torch.randn(
        2, 900, 13, 6, 2
    )
    weights = torch.randn(2, 900, 13 * 24, 8).softmax(2).view(2, 900, 13, 6, 4, 8)
    features, *points = _leaves(_normal(2, int(areas.sum()), 256), places, weights)
    tables = shapes, (areas.cumsum(0) - areas).view(6, 4)
    return (features, *(table.to(DEVICE, torch.int32) for table in tables), *points)


def _blobs() -> tuple[Tensor]:
    coarse = torch.nn.functional.interpolate(_normal(16, 1, 16, 16), (256, 256), mode="bilinear")
    return (coarse + 0.2 * _normal(16, 1, 256, 256) > 0,)


def _within(count: int, units: Tensor, seed: int = 0) -> Tensor:
    """The points of rotated boxes whose places in a square of side 1 about the origin are given."""
    x, y, width, height, angle = inputs.rotated_boxes(count, seed)[:, :, None].unbind(1)
    along, across, cos, sin = (
        units[..., 0] * width,
        units[..., 1] * height,
        angle.cos(),
        angle.sin(),
    )
    places = x + along * cos - across * sin, y + along * sin + across * cos
    return torch.stack(places, 2).flatten(1).to(DEVICE)


def _quadrilaterals(count: int, seed: int = 0) -> Tensor:
    return _within(count, torch.tensor([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]), seed)


def _point_sets(count: int) -> Tensor:
    return _within(count, 0.4 * torch.randn(count, 9, 2))


def _lanes() -> tuple[Any, ...]:
    lanes = torch.zeros(192, 77)
    lanes[:, 2], lanes[:, 4] = 0.2 * torch.rand(192), torch.randint(30, 56, (192,))
    lanes[:, 5:] = 800 * torch.rand(192, 1) + 3 * torch.randn(192, 1) * torch.arange(72)
    return lanes.to(DEVICE), inputs.distinct_scores(192).to(DEVICE), 50, 4


def _carafe() -> tuple[Any, ...]:
    weights = _normal(2, 25, inputs.HEIGHT // 4, inputs.WIDTH // 4).softmax(1)
    return (_map(8), *_leaves(weights), 5, 1, 2)


def _curves() -> tuple[Any, ...]:
    index, x1, y1, x2, y2 = inputs.rois(2, 64, 300)[:, :, None].unbind(1)
    x, bend = x1 + (x2 - x1) * torch.arange(4) / 3, (y2 - y1) * torch.tensor([0, 0.3, 0.3, 0])
    controls = torch.stack([torch.cat([x, x.flip(1)], 1), torch.cat([y1 + bend, y2 + bend], 1)], 2)
    return _map(4), torch.cat([index, controls.flatten(1)], 1).to(DEVICE), (8, 32), 0.25, 1, True


def _rotated_rois() -> tuple[Any, ...]:
    rois = torch.cat([torch.arange(1024)[:, None] // 512, inputs.rotated_boxes(1024)], 1)
    return _map(4), rois.to(DEVICE), 7, 0.25, 2, 8, True


def _refined_boxes() -> tuple[Any, ...]:
    grid = (2, inputs.HEIGHT // 8, inputs.WIDTH // 8)
    boxes = inputs.rotated_boxes(grid[0] * grid[1] * grid[2]).view(*grid, 5)
    boxes[..., :2] = 8 * (torch.ones(grid[1:]).nonzero().view(*grid[1:], 2) + torch.randn(*grid, 2))
    return _map(8), boxes.to(DEVICE), 1 / 8, 1


_V3, _V4 = "ops_dcnv3.functions:DCNv3Function", "DCNv4:DCNv4Function"
_OF_POLYGONS: dict[str, Any] = {"musts": (5, 5), "goals": (30, 30)}
WORKLOADS = [
    *(Workload(f"DCNv3 at stride {s[0]}", _V3, partial(_dcn_v3, *s), (3, 2), (5, 4)) for s in STAGES),
    *(Workload(f"DCNv4 at stride {s[0]}", _V4, partial(_dcn_v4, *s), goals=(1.5, 2)) for s in STAGES),
    Workload("DCNv4's attention", "DCNv4:FlashDeformAttnFunction", _flash_attention, goals=(1.5, 2)),
    Workload("Sparse4D's aggregation", "ops.deformable_aggregation:DeformableAggregationFunction",
             _sparse_4d),
    # Labels are arbitrary, so the areas are compared.
    Workload("Connected components", "sam2.utils.misc:get_connected_components", _blobs,
             (3, 3), (10, 10), compared=1),
    Workload("Convex IoU", "mmcv.ops:convex_iou",
             lambda: (_point_sets(21824), _quadrilaterals(50)), **_OF_POLYGONS),
    Workload("Quadrilateral IoU", "mmcv.ops:box_iou_quadri",
             lambda: (_quadrilaterals(200, 1), _quadrilaterals(21824)), **_OF_POLYGONS),
    Workload("Quadrilateral NMS", "mmcv.ops:nms_quadri",
             lambda: (_quadrilaterals(2000), inputs.distinct_scores(2000).to(DEVICE), 0.1),
             compared=1, **_OF_POLYGONS),
    Workload("Convex GIoU", "mmcv.ops:convex_giou", lambda: (_point_sets(2000), _quadrilaterals(2000))),
    Workload("Least rectangles", "mmcv.ops:min_area_polygons", lambda: (_point_sets(2000),)),
    # mmcv tests no more than 2^21 pairs.
    Workload("Points in polygons", "mmcv.ops:points_in_polygons",
             lambda: (_point_sets(2000).view(-1, 2), _quadrilaterals(100))),
    Workload("Lane NMS", "clrnet.ops:nms", _lanes),
    Workload("CARAFE", "mmcv.ops:carafe", _carafe),
    Workload("Bezier align", "mmcv.ops:bezier_align", _curves),
    Workload("Precise RoI pooling", "mmcv.ops:prroi_pool",
             lambda: (_map(16), *_leaves(inputs.rois(2, 64, 300)), (7, 7), 1 / 16)),
    Workload("Rotation-invariant RoIAlign", "mmcv.ops:riroi_align_rotated", _rotated_rois),
    Workload("Rotated feature align", "mmcv.ops:rotated_feature_align", _refined_boxes),
    *(Workload(name, function, made, **rest) for name, function, made, rest in point_calls.ROWS),
]  # fmt: skip


def _sample_of(tensor: Tensor, sorted_along: int | None) -> Tensor:
    tensor = tensor if sorted_along is None else tensor.sort(sorted_along)[0]
    return tensor.detach().flatten()[:: tensor.numel() // SAMPLE | 1].cpu().clone()


def _remember_factors() -> None:
    """DCNv4's wrappers factor the number of pixels in each call, which takes longer than any kernel."""
    for name in ("dcnv4_func", "flash_deform_attn_func"):
        wrapper = sys.modules.get(f"DCNv4.functions.{name}")
        if wrapper:
            vars(wrapper)["factors"] = lru_cache(None)(wrapper.factors)


def _ways(workload: Workload) -> list[Call]:
    """Forward, and backward if there is a gradient. Each gives the tensors to compare."""
    module, attribute = workload.function.split(":")
    found = getattr(importlib.import_module(module), attribute)
    function = getattr(found, "apply", found)
    _remember_factors()
    torch.manual_seed(0)
    arguments = workload.arguments()

    def forward() -> list[Tensor]:
        result = function(*arguments)
        return [result if torch.is_tensor(result) else result[workload.compared]]

    (output,) = forward()
    leaves = [each for each in arguments if getattr(each, "requires_grad", False)]
    if not leaves:
        return [forward]
    grad = _normal(*output.shape, dtype=output.dtype)
    return [forward, lambda: torch.autograd.grad(output, leaves, grad, retain_graph=True)]


def main(only: str, file: str) -> None:
    """Saves for each workload the time and the results of each way, or why it does not run."""
    found: dict[str, Any] = {}
    for workload in WORKLOADS:
        if re.search(only, workload.name):
            try:
                found[workload.name] = [
                    (
                        microseconds(call, DEVICE),
                        [_sample_of(t, workload.sorted_along) for t in call()],
                    )
                    for call in _ways(workload)
                ]
            except (ImportError, RuntimeError) as error:
                found[workload.name] = str(error).partition("\n")[0]
    torch.save(found, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
