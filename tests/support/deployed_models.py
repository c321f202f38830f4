"""Three small detectors to export. Each has seeded weights, and inputs in two sets of sizes.

`inputs(0)` is for tracing and `inputs(1)` for running. `dynamic` names the dimensions in which they
differ, as `dynamic_axes` would.
"""

import inspect

import torch
from torch import nn
from torch.nn import functional

import rtdet.torch as ops


def _boxes(count, side):
    corner = torch.rand(count, 2) * side * 0.6
    return torch.cat([corner, corner + 3 + torch.rand(count, 2) ** 2 * side * 0.4], 1)


class MaskHead(nn.Module):
    """As Mask R-CNN's: NMS of proposals, boxes from a pyramid, NMS by class, and pasted masks."""

    dynamic = (
        ("fine", {2: "height", 3: "width"}),
        ("coarse", {2: "coarse_height", 3: "coarse_width"}),
        ("proposals", {0: "proposals"}),
        ("objectness", {0: "proposals"}),
    )

    def __init__(self):
        super().__init__()
        self.predict, self.segment = nn.Linear(8 * 3 * 3, 3 + 4), nn.Conv2d(8, 1, 3, padding=1)

    def make_inputs(self, variant):
        height, width, count = [(12, 16, 20), (18, 14, 47)][variant]
        maps = [torch.randn(1, 8, height // stride, width // stride) for stride in (1, 2)]
        return (*maps, _boxes(count, 4 * height), torch.rand(count))

    def forward(self, fine, coarse, proposals, objectness):
        boxes = proposals[ops.nms(proposals, objectness, 0.6)]
        pooled = ops.multilevel_roi_align(
            [fine, coarse], [boxes], 3, [1 / 4, 1 / 8], 2, canonical_size=24
        )
        predicted = self.predict(pooled.flatten(1))
        scores, labels = predicted[:, :3].softmax(1).max(1)
        boxes = boxes + predicted[:, 3:].tanh()
        keep = ops.batched_nms(boxes, scores, labels, 0.2)
        masks = self.segment(ops.roi_align(fine, [boxes[keep]], 6, 1 / 4, 2, True)).sigmoid()
        image_size = 4 * fine.shape[2], 4 * fine.shape[3]
        pasted = ops.paste_masks(masks[:, 0], boxes[keep], image_size)
        return boxes[keep], scores[keep], labels[keep], pasted


class Decoder(nn.Module):
    """Two layers of Deformable DETR's cross-attention, with 2 heads, 2 levels and 3 points."""

    dynamic = (("memory", {0: "batch", 1: "pixels"}), ("queries", {0: "batch", 1: "queries"}))

    def __init__(self):
        super().__init__()
        self.values, self.points, self.outputs = (
            nn.ModuleList(nn.Linear(16, size) for _ in range(2)) for size in (16, 36, 16)
        )
        self.reference, self.box = nn.Linear(16, 2), nn.Linear(16, 4)

    def make_inputs(self, variant):
        batch, count, shapes = [(2, 5, [[6, 8], [3, 4]]), (3, 11, [[9, 7], [5, 4]])][variant]
        shapes = torch.tensor(shapes)
        sizes = shapes.prod(1)
        memory = torch.randn(batch, int(sizes.sum()), 16)
        return memory, torch.randn(batch, count, 16), shapes, sizes.cumsum(0) - sizes

    def forward(self, memory, queries, shapes, starts):
        batch, count = queries.shape[0], queries.shape[1]
        reference = self.reference(queries).sigmoid().reshape(batch, count, 1, 1, 1, 2)
        for values, points, output in zip(self.values, self.points, self.outputs):
            chosen = points(queries).reshape(batch, count, 2, 6, 3)
            locations = reference + 0.2 * chosen[..., :2].reshape(batch, count, 2, 2, 3, 2)
            weights = chosen[..., 2].softmax(-1).reshape(batch, count, 2, 2, 3)
            value = values(memory).reshape(batch, -1, 2, 8)
            queries = queries + output(
                ops.ms_deform_attn(value, shapes, starts, locations, weights)
            )
        return queries, self.box(queries).sigmoid()


class RotatedDetector(nn.Module):
    """As Oriented R-CNN's second stage, after a deformable convolution."""

    dynamic = (("features", {2: "height", 3: "width"}), ("proposals", {0: "proposals"}))

    def __init__(self):
        super().__init__()
        self.offsets = nn.Conv2d(4, 27, 3, padding=1)
        self.deform, self.predict = ops.DeformConv2d(4, 8, 3, padding=1), nn.Linear(8 * 2 * 2, 6)

    def make_inputs(self, variant):
        height, width, count = [(10, 12, 15), (15, 11, 38)][variant]
        low, high = torch.tensor([[4, 4, 6, 6, -1.5], [4 * width, 4 * height, 30, 20, 1.5]])
        return torch.randn(1, 4, height, width), low + (high - low) * torch.rand(count, 5)

    def forward(self, features, proposals):
        offsets = self.offsets(features)
        features = self.deform(features, offsets[:, :18], offsets[:, 18:].sigmoid())
        rois = functional.pad(proposals, (1, 0))
        pooled = ops.roi_align_rotated(features, rois, 2, 1 / 4, 2, angle="radians_cw")
        predicted = self.predict(pooled.flatten(1))
        boxes, scores = proposals + predicted[:, :5].tanh(), predicted[:, 5].sigmoid()
        keep = ops.nms_rotated(boxes, scores, 0.1, angle="radians_cw")
        return boxes[keep], scores[keep]


class Deployed:
    def __init__(self, kind):
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            self.model = kind().eval().requires_grad_(False)
            self._inputs = [self.model.make_inputs(variant) for variant in (0, 1)]
        self.names = list(inspect.signature(self.model.forward).parameters)
        self.dynamic = dict(kind.dynamic)

    def inputs(self, variant, device="cpu"):
        return tuple(tensor.to(device) for tensor in self._inputs[variant])

    def dynamic_shapes(self):
        """For torch.export."""
        axes = [self.dynamic.get(name, ()) for name in self.names]
        return tuple(dict.fromkeys(each, torch.export.Dim.DYNAMIC) for each in axes)


MODELS = {"mask_head": MaskHead, "decoder": Decoder, "rotated": RotatedDetector}
