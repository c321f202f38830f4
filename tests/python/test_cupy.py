"""CuPy's streams. test_arrays.py has its results."""

import numpy as np
import pytest

import rtdet
from support import reference
from support.samples import f32, random_boxes

pytestmark = pytest.mark.real_gpu


def test_work_goes_to_the_current_stream():
    """A graph captures only what its own stream is given."""
    cupy, rng = pytest.importorskip("cupy"), np.random.default_rng(0)
    boxes, scores = random_boxes(rng, 300), rng.random(300).astype(f32)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        inputs = cupy.asarray(boxes), cupy.zeros(300, f32)
        rtdet.nms_padded(*inputs, 0.4, 300)
        stream.begin_capture()
        keep, count = rtdet.nms_padded(*inputs, 0.4, 300)
        graph = stream.end_capture()
        inputs[1].set(scores)
        graph.launch(stream)
        assert keep[: int(count)].tolist() == reference.nms(boxes, scores, 0.4)


def test_managed_memory_goes_with_plain_memory():
    cupy, rng = pytest.importorskip("cupy"), np.random.default_rng(0)
    boxes, scores = random_boxes(rng, 300), rng.random(300).astype(f32)
    with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
        managed = cupy.asarray(boxes), cupy.asarray(scores)
        assert managed[0].__dlpack_device__()[0] == 13
        assert rtdet.nms(*managed, 0.4).tolist() == reference.nms(boxes, scores, 0.4)
    mixed = rtdet.nms(managed[0], cupy.asarray(scores), 0.4)
    assert mixed.tolist() == reference.nms(boxes, scores, 0.4)
