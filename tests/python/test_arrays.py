"""The `rtdet` package, on arrays other than torch's. It runs on Python 3.7 too."""

import collections
import ctypes
import subprocess
import sys

import numpy as np
import pytest

import rtdet
from support import reference

f32 = np.float32
RNG = np.random.default_rng(0)
CORNERS = RNG.uniform(0, 30, (60, 2))
BOXES = np.hstack([CORNERS, CORNERS + RNG.uniform(8, 20, (60, 2))]).astype(f32)
SCORES, LABELS = RNG.random(60).astype(f32), RNG.integers(3, size=60)
FEATURES = RNG.normal(size=(2, 3, 12, 14)).astype(f32)
ROIS = np.hstack([LABELS[:6, None] % 2, BOXES[:6]]).astype(f32)
KEPT_ALIVE = collections.deque(maxlen=100)  # stands in for a capsule's hold on the memory


class Foreign:
    """A GPU array of a library that rtdet does not know. It offers only the standards."""

    def __init__(self, array):
        self.array, self.device = array, "gpu"
        KEPT_ALIVE.append(array)
        self.shape, self.dtype, self.ndim = array.view.shape, array.view.dtype, array.view.ndim

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        assert stream == 1
        make = ctypes.pythonapi.PyCapsule_New
        make.restype = ctypes.py_object
        return make(ctypes.byref(self.array.tensor), b"dltensor", None)

    def __array_namespace__(self):
        return ForeignLibrary

    def __int__(self):
        return int(self.array.read())

    def __getitem__(self, index):
        return self.array.read()[index]


class ForeignLibrary:
    int64, uint8, backend = np.int64, np.uint8, None

    @classmethod
    def empty(cls, shape, dtype, device):
        return Foreign(cls.backend.empty(shape, dtype))


@pytest.fixture(params=["numpy", "foreign_gpu", pytest.param("cupy", marks=pytest.mark.real_gpu)])
def convert(request, gpu):
    """To the library's array, and back to NumPy's."""
    if request.param == "numpy":
        return np.asarray, np.asarray
    if request.param == "cupy":
        cupy = pytest.importorskip("cupy")
        return cupy.asarray, cupy.asnumpy
    ForeignLibrary.backend = gpu
    return lambda values: Foreign(gpu.array(values)), lambda array: array[...]


def test_nms(convert):
    to, back = convert
    kept = back(rtdet.nms(to(BOXES), to(SCORES), 0.3, offset=1, score_threshold=0.2))
    assert kept.dtype == np.int64
    assert kept.tolist() == reference.nms(BOXES, SCORES, 0.3, offset=1, score_threshold=0.2)
    kept = back(rtdet.batched_nms(to(BOXES), to(SCORES), to(LABELS), 0.3))
    assert kept.tolist() == reference.nms(BOXES, SCORES, 0.3, LABELS)


def test_nms_padded(convert):
    to, back = convert
    boxes, scores = BOXES.reshape(2, 30, 4), SCORES.reshape(2, 30)
    keep, counts = map(back, rtdet.nms_padded(to(boxes), to(scores), 0.1, 25))
    for image in range(2):
        expected = reference.nms(boxes[image], scores[image], 0.1)
        assert keep[image].tolist() == expected + [-1] * (25 - counts[image])


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("convention", ["unaligned", "aligned", "plus_one"])
def test_roi_align(convert, mode, convention):
    to, back = convert
    flags = {} if convention == "unaligned" else {convention: True}
    output = back(rtdet.roi_align(to(FEATURES), to(ROIS), (2, 3), 0.25, mode=mode, **flags))
    expected, _ = reference.roi_align(FEATURES, ROIS, (2, 3), output, 0.25, 0, convention, mode)
    np.testing.assert_allclose(output, expected, atol=1e-5)


def test_read_only_reversed_and_broadcast_arrays():
    boxes = BOXES[::-1]
    boxes.flags.writeable = False
    scores = np.broadcast_to(f32(1), (60,))
    assert rtdet.nms(boxes, scores, 0.3).tolist() == reference.nms(boxes, scores, 0.3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (
            lambda: rtdet.nms(BOXES.tolist(), SCORES, 0.5),
            TypeError,
            "boxes is a list, but must be an array",
        ),
        (
            lambda: rtdet.nms(BOXES, SCORES.astype("i8"), 0.5),
            TypeError,
            "scores is int64, but must be",
        ),
        (lambda: rtdet.nms(BOXES.astype(">f4"), SCORES, 0.5), TypeError, "dtype >f4"),
        (lambda: rtdet.nms(BOXES, SCORES[:5], 0.5), ValueError, "scores has shape [5]"),
        (lambda: rtdet.nms(BOXES[None], SCORES[None], 0.5), ValueError, "nms_padded takes a batch"),
        (lambda: rtdet.nms(BOXES, SCORES, "half"), TypeError, "number"),
        (lambda: rtdet.nms(BOXES, SCORES, 0.5, offset=2**40), ValueError, "out of range"),
        (lambda: rtdet.nms_padded(BOXES, SCORES, 0.5, -1), ValueError, "max_output is -1"),
        (lambda: rtdet.roi_align(FEATURES, ROIS[:, 1:], 2), ValueError, "must be [k, 5]"),
        (lambda: rtdet.roi_align(FEATURES[0, 0, 0], ROIS, 2), ValueError, "must be [n, c, h, w]"),
        (
            lambda: rtdet.roi_align(FEATURES, ROIS, (1, 2, 3)),
            ValueError,
            "output_size is (1, 2, 3)",
        ),
        (lambda: rtdet.roi_align(FEATURES, ROIS, 2.5), TypeError, "output_size is 2.5"),
        (lambda: rtdet.roi_align(FEATURES, ROIS, 2, mode="mean"), ValueError, "mode is 'mean'"),
        (
            lambda: rtdet.roi_align(FEATURES, ROIS, 2, aligned=True, plus_one=True),
            ValueError,
            "exclude",
        ),
        (lambda: rtdet.preload("nmss"), ValueError, 'no operator "nmss"'),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error) as caught:
        call()
    assert words in str(caught.value)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)


def test_failure_at_run_time_is_an_rtdet_error(monkeypatch):
    monkeypatch.setenv("RTDET_IMAGES", "cache")
    assert issubclass(rtdet.Error, RuntimeError)
    assert (
        "rtdet.Error: preload: no image of nms_f64"
        in python(
            "import os, rtdet; os.environ['RTDET_CACHE_DIR'] += '/none'; rtdet.preload('nms_f64')"
        ).stderr
    )


def test_import_loads_no_framework_and_no_driver():
    result = python("import sys, rtdet; print(*sys.modules, open('/proc/self/maps').read())")
    assert "librtdet" in result.stdout
    assert not {"numpy", "torch", "cupy"} & set(result.stdout.split())
    assert "libcuda" not in result.stdout
