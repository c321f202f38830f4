"""Bad arguments get a status, and a message that names the operator, argument, value and rule."""

import ctypes as c

import numpy as np
import pytest

from support import c_api
from support.c_api import ARGUMENT, DTYPE, Failure, call

f32 = np.float32
HOST = c_api.Backend(on_gpu=False)


def nms_arguments(backend=HOST, **changes):
    arguments = {
        "boxes": backend.array(f32([[0, 0, 2, 2]] * 3)),
        "scores": backend.array(f32([1, 2, 3])),
        "labels": None,
        "keep": backend.empty((3,), np.int64),
        "count": backend.empty((1,), np.int64),
        "options": c_api.NmsOptions(c.sizeof(c_api.NmsOptions), 0.5),
        "queue": None,
    }
    return {**arguments, **changes}


def roi_arguments(**changes):
    arguments = {
        "input": HOST.array(np.ones((1, 2, 4, 4), f32)),
        "rois": HOST.array(f32([[0, 0, 0, 2, 2]])),
        "output": HOST.empty((1, 2, 3, 3), f32),
        "argmax": None,
        "options": HOST.roi_options(),
        "queue": None,
    }
    return {**arguments, **changes}


def refusal(function, arguments):
    with pytest.raises(Failure) as caught:
        call(function, *arguments.values())
    return caught.value.status, str(caught.value)


def changed(structure, **fields):
    for name, value in fields.items():
        setattr(getattr(structure, "tensor", structure), name, value)
    return structure


def sizes(*numbers):
    return (c.c_int64 * len(numbers))(*numbers)


def nms_options(**fields):
    return changed(nms_arguments()["options"], **fields)


NMS_MISTAKES = [
    ("boxes", lambda: None, ARGUMENT, "boxes is NULL"),
    ("boxes", lambda: HOST.empty((3, 5), f32), ARGUMENT, "boxes has shape [3, 5], but must be [n, 4]"),
    ("boxes", lambda: changed(HOST.empty((3, 4), f32), code=5), DTYPE, "boxes is complex32, but must be float16 or"),
    ("boxes", lambda: changed(HOST.empty((3, 4), f32), data=None), ARGUMENT, "its data is NULL"),
    ("boxes", lambda: changed(HOST.empty((3, 4), f32), byte_offset=2), ARGUMENT, "aligned to its 4-byte"),
    ("boxes", lambda: changed(HOST.empty((3, 4), f32), shape=sizes(-3, 4)), ARGUMENT, "shape [-3, 4]"),
    ("boxes", lambda: changed(HOST.empty((3, 4), f32), shape=None), ARGUMENT, "2 dimensions and shape"),
    ("boxes", lambda: changed(HOST.empty((3, 4), f32), strides=sizes(2**62, 1)), ARGUMENT, "no memory"),
    ("boxes", lambda: changed(HOST.empty((3, 4), f32), device_type=10), ARGUMENT, "DLPack type 10"),
    ("boxes", lambda: changed(HOST.empty((3, 4), f32), lanes=4), DTYPE, "float32 with 4 lanes"),
    ("scores", lambda: HOST.empty((2,), f32), ARGUMENT, "scores has shape [2], but must be [n] with 3"),
    ("keep", lambda: HOST.empty((3,), f32), DTYPE, "keep is float32, but must be int32 or int64"),
    ("keep", lambda: changed(HOST.empty((3,), np.int64), strides=sizes(0)), ARGUMENT, "keep has stride 0"),
    ("count", lambda: HOST.empty((2,), np.int64), ARGUMENT, "count has shape [2], but must be [] or [1]"),
    ("options", lambda: None, ARGUMENT, "options is NULL"),
    ("options", lambda: nms_options(struct_size=0), ARGUMENT, "options->struct_size is 0"),
    ("options", lambda: nms_options(offset=2), ARGUMENT, "offset is 2, but must be 0 or 1"),
    ("options", lambda: nms_options(iou_threshold=np.nan), ARGUMENT, "iou_threshold is NaN"),
]  # fmt: skip

ROI_MISTAKES = [
    ("input", lambda: HOST.empty((2, 4, 4), f32), ARGUMENT, "input has shape [2, 4, 4], but must be [n, c, h, w]"),
    ("rois", lambda: HOST.empty((1, 4), f32), ARGUMENT, "rois has shape [1, 4], but must be [k, 5]"),
    ("output", lambda: HOST.empty((1, 3, 3, 3), f32), ARGUMENT, "with 2 in dimension 1"),
    ("output", lambda: HOST.empty((1, 2, 3, 3), np.float16), DTYPE, "output is float16, but must be float32"),
    ("argmax", lambda: HOST.empty((1, 2, 3, 3, 2), f32), ARGUMENT, "only max pooling has one"),
    ("options", lambda: HOST.roi_options(scale=0), ARGUMENT, "spatial_scale is 0, but must be positive"),
    ("options", lambda: HOST.roi_options(ratio=5000), ARGUMENT, "sampling_ratio is 5000, but must be at most"),
    ("options", lambda: changed(HOST.roi_options(), convention=-1), ARGUMENT, "convention is -1"),
    ("options", lambda: changed(HOST.roi_options(), pool=2), ARGUMENT, "pool is 2"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "make", "status", "words"), NMS_MISTAKES)
def test_nms_mistake(name, make, status, words):
    found, message = refusal("rtdet_nms", nms_arguments(**{name: make()}))
    assert (found, message[:5]) == (status, "nms: ")
    assert words in message


@pytest.mark.parametrize(("name", "make", "status", "words"), ROI_MISTAKES)
def test_roi_align_mistake(name, make, status, words):
    found, message = refusal("rtdet_roi_align_forward", roi_arguments(**{name: make()}))
    assert (found, message[:11]) == (status, "roi_align: ")
    assert words in message


def test_max_backward_needs_argmax():
    with pytest.raises(Failure, match="roi_align backward: argmax is NULL"):
        HOST.roi_align_backward(
            np.ones((1, 1, 2, 2), f32), f32([[0, 0, 0, 2, 2]]), (1, 1, 4, 4), mode="max"
        )


def test_tensors_must_share_a_device(gpu):
    arguments = nms_arguments(gpu, scores=HOST.array(f32([1, 2, 3])))
    message = "nms: scores is on the host, but must be with boxes, on GPU 0"
    assert refusal("rtdet_nms", arguments) == (ARGUMENT, message)


def test_workspace_is_checked(gpu):
    arguments = nms_arguments(gpu)
    assert "the workspace has 0 bytes, but this call needs" in refusal("rtdet_nms", arguments)[1]
    queue = gpu.queue("rtdet_nms_workspace", arguments["boxes"], arguments["options"])
    queue.workspace += 16
    assert "256-byte aligned" in refusal("rtdet_nms", {**arguments, "queue": queue})[1]


def test_null_strides_mean_contiguous():
    arguments = nms_arguments(boxes=changed(HOST.array(f32([[0, 0, 2, 2]] * 3)), strides=None))
    call("rtdet_nms", *arguments.values())
    assert arguments["keep"].read().tolist() == [2, -1, -1]


def test_options_of_a_later_release_work_until_they_use_a_new_field():
    later = c_api.structure(known=c_api.NmsOptions, added=c.c_int64)()
    later.known = nms_options(struct_size=c.sizeof(later))
    call("rtdet_nms", *nms_arguments(options=later).values())
    later.added = 1
    assert "a field that rtdet" in refusal("rtdet_nms", nms_arguments(options=later))[1]


@pytest.mark.parametrize("boxes", [1, 100_000, 10**9])
def test_nms_workspace_is_linear_and_needs_no_data(boxes):
    tensor = c_api.Tensor(None, 0, 0, 2, 2, 64, 1, sizes(boxes, 4))
    size = c.c_size_t()
    call("rtdet_nms_workspace", tensor, nms_options(), size)
    assert 0 < size.value <= 80 * boxes + 4096
