"""NMS, IoU, the focal losses, and the entries that only describe the build."""

import math

import numpy as np
from shapely import affinity, box

from compat.case import EMPTY, Case, Written, f32
from compat.conv_cases import random
from support import formulas, reference
from support.samples import random_boxes

MMCV, GLIP = "mmcv._ext", "maskrcnn_benchmark._C"


def nms_cases(boxes, scores, on_gpu):
    dets = np.hstack([boxes, scores[:, None]])
    by_score = [np.int64(reference.nms(boxes, scores, 0.3, offset=offset)) for offset in (0, 1)]
    assert by_score[0].tolist() != by_score[1].tolist()
    yield Case("torchvision.ops", "nms", [boxes, scores, 0.3], returns=by_score[0])
    for offset, keep in enumerate(by_score):
        yield Case(MMCV, "nms", [boxes, scores], {"iou_threshold": 0.3, "offset": offset}, keep)

    # With inclusive pixels, these two have an IoU of exactly a half.
    halves, kept = f32([[0, 0, 1, 1, 0.9], [0, 0, 1, 0, 0.8]]), np.int64([0, 1][: 1 + on_gpu])
    for rows, threshold, keep in ((dets, 0.3, np.sort(by_score[1])), (halves, 0.5, kept)):
        for module in ("model._C", GLIP):
            yield Case(module, "nms", [rows[:, : 5 - on_gpu], rows[:, 4], threshold], returns=keep)
        for module in ("nms_cpu", "nms_cuda"):
            yield Case(f"mmdet.ops.nms.{module}", "nms", [rows, threshold], returns=keep)
    yield Case("mmdet.ops.nms.nms_cuda", "nms", [EMPTY, 0.3], returns=np.int64([]), is_native=False)

    labels = np.arange(len(boxes)) % 3
    keep = np.sort(
        np.int64(reference.nms(boxes + f32(1000 * labels[:, None]), scores, 0.3, offset=1))
    )
    for module in (GLIP, "adet._C"):
        yield Case(module, "ml_nms", [boxes, scores, f32(labels), 0.3], returns=keep)

    in_order = reference.nms(boxes, -np.arange(len(boxes), dtype=f32), 0.3, offset=1)
    keep = np.array(in_order + [-1] * (len(boxes) - len(in_order)))[:, None]
    arguments = [Written(keep, np.int32), dets, Written([len(in_order)], np.int32), 0.3]
    yield Case("model.nms._ext.nms", "nms_cuda", arguments, returns=1)


def borderline_case(on_gpu):
    """Two boxes on which mmcv's product and its quotient round apart."""
    shared, either = next(
        (shared, either)
        for either in f32(range(2, 200))
        for shared in f32(range(1, int(either)))
        if shared > (shared / either) * either
    )
    boxes, threshold = f32([[0, 0, either, 1], [0, 0, shared, 1]]), float(shared / either)
    options = {"iou_threshold": threshold, "offset": 0}
    return Case(MMCV, "nms", [boxes, f32([2, 1])], options, np.int64([0, 1][: 2 - on_gpu]))


def host_cases(boxes, scores):
    for method in range(3):
        keep, lowered = reference.soft_nms(boxes, scores, None, 0.3, 0.4, 0.2, method, 1, False)
        dets = np.full((len(boxes), 5), -7.0)
        dets[: len(keep)] = np.hstack([boxes[keep], lowered[:, None]])
        options = {
            "iou_threshold": 0.3,
            "sigma": 0.4,
            "min_score": 0.2,
            "method": method,
            "offset": 1,
        }
        arguments = [boxes, scores, Written(dets)]
        yield Case(MMCV, "softnms", arguments, options, np.int64(keep), memory="host")

        keep, lowered = reference.soft_nms(boxes, scores, None, 0.3, 0.4, 0.2, method, 1, True)
        yield Case(
            "mmdet.ops.nms.soft_nms_cpu", "soft_nms_cpu", [np.hstack([boxes, scores[:, None]]), 0.3],
            {"method": method, "sigma": 0.4, "min_score": 0.2},
            [np.hstack([boxes[keep], lowered[:, None]]), np.int64(keep)],
            memory="numpy", is_native=False,
        )  # fmt: skip
        rows = np.hstack([boxes, scores[:, None]])
        after = np.vstack([rows[keep], np.delete(rows, keep, 0)])
        after[:, 4] = [*lowered, *[0] * (len(rows) - len(keep))]
        yield Case(
            "external.nms", ("soft_nms", "soft_nms_39")[method % 2], [Written(after, arrives_as=rows)],
            {"method": method, "sigma": 0.4, "Nt": 0.3, "threshold": 0.2}, list(range(len(keep))),
            memory="numpy", is_native=False,
        )  # fmt: skip
    keep, lowered = reference.soft_nms(boxes, scores, None, 0, 0.4, 0.2, 2, 1, False)
    yield Case(
        GLIP,
        "soft_nms",
        [boxes, scores, 0.2, 0.4],
        returns=[np.int64(keep), lowered],
        memory="host",
    )
    groups, dets = reference.nms_match(boxes, scores, 0.3), np.hstack([boxes, scores[:, None]])
    yield Case(MMCV, "nms_match", [dets], {"iou_threshold": 0.3}, groups, memory="host")


def iou_cases(boxes):
    for dtype, mode, aligned, offset in ((f32, 0, False, 0), (np.float16, 1, True, 1)):
        first, second = boxes[:12].astype(dtype), boxes[12:24].astype(dtype)
        ious = formulas.box_iou(
            formulas.tensor(first), formulas.tensor(second), mode, aligned, offset
        )
        options = {"mode": mode, "aligned": aligned, "offset": offset}
        yield Case(MMCV, "bbox_overlaps", [first, second, Written(ious.numpy(), dtype)], options)
    first, second = np.float64(boxes[:12]), np.float64(boxes[12:20])
    ious = formulas.box_iou(formulas.tensor(first), formulas.tensor(second), offset=1).numpy()
    yield Case(
        "model.utils.cython_bbox", "bbox_overlaps", [first, second], returns=ious, memory="numpy",
        is_native=False,
    )  # fmt: skip


def rotated_ious(first, second, clockwise_radians, over_first=False):
    def polygon(x, y, width, height, angle):
        upright = box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        return affinity.rotate(upright, angle * clockwise_radians, use_radians=True)

    def iou(a, b):
        return a.intersection(b).area / (a.area if over_first else a.union(b).area)

    return np.array(
        [[iou(polygon(*a), polygon(*b)) for b in second.tolist()] for a in first.tolist()]
    )


def greedy(ious, order, threshold):
    keep = []
    for index in order:
        if not (ious[index, keep] > threshold).any():
            keep.append(index)
    return np.int64(keep)


def rotated_cases(rng, on_gpu):
    boxes = f32(rng.uniform([0, 0, 12, 2, -60], [15, 15, 20, 8, 60], (20, 5)))
    scores = f32(rng.random(20))
    order = np.argsort(-scores)
    halves, kept = f32([[0, 0, 4, 2, 0], [0, 0, 2, 2, 0]]), np.int64([0, 1][: 1 + on_gpu])

    ious = rotated_ious(boxes, boxes, -math.pi / 180)
    rows = boxes if on_gpu else np.hstack([boxes, scores[:, None]])  # as mmrotate evaluates
    for module in ("detectron2._C", "torch.ops.detectron2"):
        yield Case(module, "box_iou_rotated", [rows, boxes[:7]], returns=f32(ious[:, :7]))
        yield Case(module, "nms_rotated", [rows, scores, 0.2], returns=greedy(ious, order, 0.2))
        yield Case(module, "nms_rotated", [halves, f32([2, 1]), 0.5], returns=kept)

    ious, iofs = rotated_ious(boxes, boxes, 1), rotated_ious(boxes, boxes[::-1], 1, True)
    arguments = [rows, rows[:7], Written(ious[:, :7].ravel())]
    yield Case(MMCV, "box_iou_rotated", arguments, {"mode_flag": 0, "aligned": False})
    arguments = [boxes, boxes[::-1], Written(iofs.diagonal())]
    yield Case(MMCV, "box_iou_rotated", arguments, {"mode_flag": 1, "aligned": True})
    labels, keep = f32(np.arange(20) % 3), greedy(ious, order, 0.2)
    labelled = np.hstack([boxes, labels[:, None]])
    yield Case(MMCV, "nms_rotated", [boxes, scores, order, boxes[order], 0.2, False], returns=keep)
    arguments = [labelled, scores, order, labelled[order], labels, 0.2, True]
    yield Case(MMCV, "nms_rotated", arguments, returns=keep)


def focal_cases(rng):
    logits, grad = random(rng, (6, 4), (6, 4))
    labels, weight = np.int64([0, 1, 4, -1, 3, 2]), f32(rng.uniform(0.5, 2, 4))
    loss, by_logits = formulas.with_gradients(
        lambda x: formulas.labelled_focal_loss(x, labels, None, 0.3, 1.5, 1), [logits], grad
    )
    for module, prefix, targets in (
        ("mmdet.ops.sigmoid_focal_loss.sigmoid_focal_loss_cuda", "", labels),
        ("dyhead._C", "sigmoid_focalloss_", np.int32(labels)),
        (GLIP, "sigmoid_focalloss_", np.int32(labels)),
    ):
        yield Case(module, f"{prefix}forward", [logits, targets, 4, 1.5, 0.3], returns=loss)
        arguments = [logits, targets, grad, 4, 1.5, 0.3]
        yield Case(module, f"{prefix}backward", arguments, returns=by_logits)
        yield Case(module, f"{prefix}forward", [logits, targets, 5, 1.5, 0.3], raises="be [n, 5]")

    options, softmax = {"gamma": 1.5, "alpha": 0.3}, np.exp(logits) / np.exp(logits).sum(1)[:, None]
    for weights, given in ((None, EMPTY), (weight, weight)):
        loss, by_logits = formulas.with_gradients(
            lambda x, w=weights: formulas.labelled_focal_loss(x, labels, w, 0.3, 1.5, 0, True),
            [logits], np.ones((6, 4)),
        )  # fmt: skip
        inputs = [logits, labels, given]
        yield Case(MMCV, "sigmoid_focal_loss_forward", [*inputs, Written(loss)], options)
        yield Case(MMCV, "sigmoid_focal_loss_backward", [*inputs, Written(by_logits)], options)
        loss, by_logits = formulas.with_gradients(
            lambda x, w=weights: formulas.softmax_focal_loss(x, labels, w, 0.3, 1.5),
            [logits], np.ones(6),
        )  # fmt: skip
        inputs = [softmax, labels, given]
        yield Case(MMCV, "softmax_focal_loss_forward", [*inputs, Written(loss)], options)
        arguments = [*inputs, np.zeros(6, f32), Written(by_logits)]
        yield Case(MMCV, "softmax_focal_loss_backward", arguments, options)


def description_cases():
    def described(module, entry, start):
        return Case(module, entry, [], returns=lambda text: text.startswith(start), is_native=False)

    for module in (MMCV, "mmdet.ops.utils.compiling_info"):
        yield described(module, "get_compiler_version", "rtdet 0.")
        yield described(module, "get_compiling_cuda_version", ("1", "not available"))
    yield described("detectron2._C", "get_compiler_version", "rtdet 0.")
    yield described("detectron2._C", "get_cuda_version", ("CUDA 1", "not available"))
    yield Case("detectron2._C", "has_cuda", [], returns=True, is_native=False)
    yield Case(MMCV, "upfirdn2d", [], raises="NotImplementedError: mmcv._ext.upfirdn2d ")


def cases(rng, on_gpu):
    boxes, scores = random_boxes(rng, 60, side=40), f32(rng.random(60))
    yield from nms_cases(boxes, scores, on_gpu)
    yield borderline_case(on_gpu)
    yield from host_cases(boxes, scores)
    yield from iou_cases(random_boxes(rng, 24, side=15))
    yield from rotated_cases(rng, on_gpu)
    yield from focal_cases(rng)
    yield from description_cases()
