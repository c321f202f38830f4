"""Voxels, boxes seen from above, and BEV pooling."""

import numpy as np
import torch

from compat.box_cases import MMCV, greedy, rotated_ious
from compat.case import Case, Written, added, f32
from references import pool_points, voxelize
from support import clouds, formulas

i32 = np.int32
LAYERS = {"mmdet3d.ops.voxel.voxel_layer": -1, "bevfusion.ops.voxel.voxel_layer": 1}  # axis orders
PCDET, MMDET3D = "iou3d_nms_cuda", "mmdet3d.ops.iou3d.iou3d_cuda"


def voxel_cases(rng):
    points = f32(np.hstack([clouds.on_lattice(rng, 60), rng.random((60, 1))]))
    size, bounds = [2.0, 3.0, 4.0], [-3.0, -3.0, -2.0, 3.0, 3.0, 6.0]
    voxels, cells, sizes, _, count = voxelize.reference(points, size, bounds[:3], bounds[3:], 14, 3)
    own_cells = voxelize.cells_of(points, size, bounds[:3], bounds[3:])

    def written(order):
        return [added(voxels), Written(cells[:, ::order], i32), Written(sizes, i32)]

    grid, options = [points, f32(size), f32(bounds)], {"max_points": 3, "max_voxels": 14, "NDim": 3}
    yield Case(
        MMCV, "hard_voxelize_forward", [*grid, *written(-1), Written(count, np.int64)], options
    )
    yield Case(
        MMCV, "dynamic_voxelize_forward", [*grid, Written(own_cells[:, ::-1], i32)], {"NDim": 3}
    )
    for module, order in LAYERS.items():
        arguments = [points, *written(order), size, bounds, 3, 14, 3, False]
        yield Case(module, "hard_voxelize", arguments, returns=int(count))
        arguments = [points, Written(own_cells[:, ::order], i32), size, bounds]
        yield Case(module, "dynamic_voxelize", [*arguments, 3])
    yield Case(module, "dynamic_voxelize", [*arguments, 2], raises="must have three axes")


def scatter_cases(rng):
    features, cells = (
        f32(rng.integers(0, 3, (30, 2))),
        i32(rng.integers([-1, 0, 0], [2, 3, 3], (30, 3))),
    )
    is_kept, owners = cells[:, 0] >= 0, np.full(30, -1, i32)
    distinct, owners[is_kept], counts = np.unique(cells[is_kept], False, True, True, 0)
    grad = f32(rng.normal(size=(len(counts), 2)))
    for module, reduction in zip((MMCV, *LAYERS), ("max", "mean", "sum")):

        def pooled(leaf, reduction=reduction):
            links = None, owners[None], torch.ones(1, 30)
            return pool_points.reference(leaf[None], len(counts), *links, reduction)[0]

        output, by_features = formulas.with_gradients(pooled, [features], grad)
        results, name = [f32(output), distinct, owners, i32(counts)], "dynamic_point_to_voxel"
        for given in (np.s_[:0], ~is_kept):
            nothing = [features[:0], cells[:0], owners[given], i32([])]
            arguments = [features[given], cells[given], reduction]
            yield Case(module, f"{name}_forward", arguments, returns=nothing, is_native=False)
        yield Case(module, f"{name}_forward", [features, cells, reduction], returns=results)
        arguments = [added(by_features), grad, features, results[0], *results[2:], reduction]
        yield Case(module, f"{name}_backward", arguments)


def box_cases(rng):
    flat = f32(rng.uniform([0, 0, 4, 1, -3], [6, 6, 7, 3, 3], (12, 5)))
    centred = np.insert(flat, [2, 4], f32(rng.uniform(1, 9, (12, 2))), 1)
    corners = np.hstack(
        [flat[:, :2] - flat[:, 2:4] / 2, flat[:, :2] + flat[:, 2:4] / 2, flat[:, 4:]]
    )
    for module, boxes, turn, iou_entries, overlap_entry, nms_entries in (
        (MMCV, centred, 1, ["iou3d_boxes_iou3d_forward"], "iou3d_boxes_overlap_bev_forward",
         ("iou3d_nms3d_forward", "iou3d_nms3d_normal_forward")),
        (MMCV, corners, 1, ["iou3d_boxes_iou_bev_forward"], "iou3d_boxes_overlap_bev_forward",
         ("iou3d_nms_forward", "iou3d_nms_normal_forward")),
        (MMDET3D, corners, -1, ["boxes_iou_bev_gpu"], "boxes_overlap_bev_gpu", ("nms_gpu", "nms_normal_gpu")),
        (PCDET, centred, 1, ["boxes_iou_bev_gpu", "boxes_iou_bev_cpu"], "boxes_overlap_bev_gpu",
         ("nms_gpu", "nms_normal_gpu")),
    ):  # fmt: skip
        ious, returns = rotated_ious(flat, flat, turn), None if module == MMCV else 1
        areas = rotated_ious(flat, flat, turn, True) * flat[:, 2:3] * flat[:, 3:4]
        for entry, expected in (*((name, ious) for name in iou_entries), (overlap_entry, areas)):
            yield Case(module, entry, [boxes, boxes[:5], added(expected[:, :5])], returns=returns)
        for entry, own in zip(nms_entries, (ious, rotated_ious(flat, flat, 0))):
            kept = greedy(own, range(12), 0.2)
            keep = Written(np.append(kept, [0] * (12 - len(kept))), np.int64, 0)
            if module == MMCV:
                count = Written(len(kept), np.int64)
                yield Case(MMCV, entry, [boxes, keep, count], {"nms_overlap_thresh": 0.2})
            else:
                yield Case(module, entry, [boxes, keep, 0.2, *[0] * (turn < 0)], returns=len(kept))
    for entry, expected in (
        ("boxes_aligned_overlap_bev_gpu", areas),
        ("paired_boxes_overlap_bev_gpu", areas),
        ("boxes_aligned_iou_bev_cpu", ious),
    ):
        arguments = [centred, centred[::-1], added(expected[:, ::-1].diagonal()[:, None])]
        yield Case(PCDET, entry, arguments, returns=1)
    yield Case(PCDET, "nms_gpu", [corners, keep, 0.2], raises="must be [n, 7]")


def runs_of(ranks):
    """Lengths and starts, without the last run."""
    _, starts, lengths = np.unique(ranks, True, False, True)
    return [i32(lengths[:-1]), i32(starts[:-1])], ranks < ranks[-1]


def bev_cases(rng):
    shape, features = (2, 2, 3, 4), f32(rng.normal(size=(50, 3)))
    ranks, grad = np.sort(rng.integers(0, 48, 50)), f32(rng.normal(size=(*shape, 3)))
    x, y, z, image = np.unravel_index(ranks, (3, 4, 2, 2))
    (runs, is_used), output = runs_of(ranks), np.zeros(grad.shape, f32)
    np.add.at(output, (image, z, x, y), features * is_used[:, None])
    rest = [i32(np.stack([x, y, z, image], 1)), *runs, *shape]
    yield Case("bev_pool_ext", "bev_pool_forward", [features, *rest], returns=output)
    by_features = grad[image, z, x, y] * is_used[:, None]
    yield Case("bev_pool_ext", "bev_pool_backward", [grad, *rest], returns=by_features)

    depth, maps = f32(rng.random((2, 1, 5, 2, 3))), f32(rng.normal(size=(2, 1, 2, 3, 3)))
    links = i32([rng.permutation(60)[:50], rng.integers(0, 12, 50), ranks])

    def pooled(depth, maps, links):
        terms = depth.flatten()[links[0], None] * maps.flatten(0, 3)[links[1]]
        return terms.new_zeros(48, 3).index_add(0, torch.tensor(links[2]), terms).view(grad.shape)

    output = pooled(torch.tensor(depth), torch.tensor(maps), links[:, is_used]).numpy()
    yield Case(
        "bev_pool_v2_ext", "bev_pool_v2_forward", [depth, maps, added(output), *links, *runs]
    )
    links = links[:, links[1].argsort()]
    runs, is_used = runs_of(links[1])
    _, *gradients = formulas.with_gradients(
        lambda *leaves: pooled(*leaves, links[:, is_used]), [depth, maps], grad
    )
    for entry in ("bev_pool_v2_backward", "bev_pool_v2_backward_opt"):
        yield Case(
            "bev_pool_v2_ext", entry, [grad, *map(added, gradients), depth, maps, *links, *runs]
        )


def cases(rng, on_gpu):
    for family in (voxel_cases, scatter_cases, box_cases, bev_cases):
        yield from family(rng)
