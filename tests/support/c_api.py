"""librtdet through ctypes, on host memory or a GPU's, with any strides."""

import ctypes as c
import functools
from typing import NamedTuple

import numpy as np

from support.build import DRIVER_NAME, LIBRARY

ARGUMENT, DTYPE, NO_DRIVER, NO_IMAGE, DRIVER = 1, 2, 3, 4, 5
CONVENTIONS = {"unaligned": 0, "aligned": 1, "plus_one": 2}
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "b": 6}  # NumPy sees bfloat16 as kind V
POISON = 0xFF  # NaN in every float type, and -1 in every integer type


def structure(**fields):
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


i32, sizes = c.c_int32, c.POINTER(c.c_int64)
Tensor = structure(
    data=c.c_void_p, device_type=i32, device_id=i32, ndim=i32, code=c.c_uint8, bits=c.c_uint8,
    lanes=c.c_uint16, shape=sizes, strides=sizes, byte_offset=c.c_uint64,
)  # fmt: skip
# As first released; and with the threads that it can lend.
Queue = structure(struct_size=c.c_size_t, stream=c.c_void_p, workspace=c.c_void_p, size=c.c_size_t)
Task = c.CFUNCTYPE(None, c.c_void_p, c.c_int64)
ParallelFor = c.CFUNCTYPE(None, c.c_void_p, c.c_int64, Task, c.c_void_p)
LendingQueue = structure(first=Queue, parallel_for=ParallelFor, pool=c.c_void_p)
NmsOptions = structure(
    struct_size=c.c_size_t, iou_threshold=c.c_double, score_threshold=c.c_double,
    use_score_threshold=i32, offset=i32, cross_multiply=i32,
)  # fmt: skip
RoiAlignOptions = structure(
    struct_size=c.c_size_t, spatial_scale=c.c_double, sampling_ratio=i32, convention=i32, pool=i32,
    deterministic=i32,
)  # fmt: skip

f64 = c.c_double
# The fields after struct_size.
OPTION_FIELDS = {
    "box_iou": {"mode": i32, "aligned": i32, "offset": i32, "format": i32},
    "box_iou_rotated": {"angle": i32, "mode": i32, "aligned": i32},
    "deform_conv": {"stride": i32 * 2, "padding": i32 * 2, "dilation": i32 * 2, "allow_tf32": i32,
                    "flat_at_edge": i32, "deterministic": i32},
    "deform_roi_pool": {"spatial_scale": f64, "offset_scale": f64, "group_size": i32,
                        "sampling_ratio": i32, "deterministic": i32},
    "focal_loss": {"alpha": f64, "gamma": f64, "reduction": i32, "first_label": i32,
                   "negative_is_background": i32, "normalized": i32},
    "ms_deform_attn": {"deterministic": i32},
    "multilevel_roi_align": {"spatial_scales": c.POINTER(f64), "canonical_size": f64, "roi_scale": f64,
                             "levels": i32, "rule": i32, "canonical_level": i32, "sampling_ratio": i32,
                             "convention": i32, "deterministic": i32},
    "nms_rotated": {"iou_threshold": f64, "score_threshold": f64, "use_score_threshold": i32, "angle": i32},
    "nms_match": {"iou_threshold": f64, "offset": i32},
    "roi_align_lattice": {"spatial_scale": f64, "deterministic": i32},
    "roi_align_rotated": {"spatial_scale": f64, "sampling_ratio": i32, "aligned": i32, "angle": i32,
                          "deterministic": i32},
    "roi_crop": {"deterministic": i32},
    "roi_pool": {"spatial_scale": f64, "convention": i32, "deterministic": i32},
    "soft_nms": {"iou_threshold": f64, "sigma": f64, "min_score": f64, "method": i32, "offset": i32,
                 "strict": i32},
}  # fmt: skip


def options(kind, **values):
    """An rtdet_KIND_options."""
    assert set(values) <= set(OPTION_FIELDS[kind])
    layout = structure(struct_size=c.c_size_t, **OPTION_FIELDS[kind])
    return layout(struct_size=c.sizeof(layout), **values)


class Result(NamedTuple):
    """Stands for a tensor that a call is to write."""

    shape: tuple
    dtype: type


def like(values):
    return None if values is None else Result(values.shape, values.dtype)


class Failure(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


@functools.lru_cache(None)
def library():
    loaded = c.CDLL(str(LIBRARY))
    loaded.rtdet_last_error.restype = c.c_char_p
    return loaded


def call(name, *arguments):
    """Passes each Array or structure by pointer, and raises Failure for a bad status."""
    values = [a.tensor if isinstance(a, Array) else a for a in arguments]
    status = getattr(library(), name)(*(None if v is None else c.byref(v) for v in values))
    if status:
        raise Failure(status, library().rtdet_last_error().decode())


@functools.lru_cache(None)
def _driver():
    driver, context = c.CDLL(DRIVER_NAME), c.c_void_p()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(c.byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    return driver


def cuda(name, *arguments):
    result = getattr(_driver(), name)(*arguments)
    assert result == 0, f"{name} gave {result}"


def forget_modules():
    """The next call chooses its image anew."""
    context = c.c_void_p()
    cuda("cuCtxGetCurrent", c.byref(context))
    library().rtdet_forget_context(context)


class GpuMemory:
    def __init__(self, contents):
        self.address = c.c_void_p()
        if contents.size:
            cuda("cuMemAlloc_v2", c.byref(self.address), c.c_size_t(contents.size))
            self._copy(self.address, c.c_void_p(contents.ctypes.data), contents.size)

    def read_into(self, contents):
        self._copy(c.c_void_p(contents.ctypes.data), self.address, contents.size)

    def _copy(self, to, source, size):
        if size:
            cuda("cuMemcpy", to, source, c.c_size_t(size))
        cuda("cuCtxSynchronize")

    def __del__(self, release=_driver):
        if self.address:
            release().cuMemFree_v2(self.address)


def _lay_out(shape, layout):
    """(strides, first element, elements to allocate)."""
    order = list(range(len(shape)))
    if layout == "channels_last" and len(shape) >= 4:
        order = [0, *order[2:], 1]
    if layout == "transposed" and len(shape) == 3:
        order = [0, 2, 1]
    if layout == "scattered":
        order.reverse()
    strides, step = [0] * len(shape), 2 if layout == "scattered" else 1
    for dimension in reversed(order):
        strides[dimension] = step
        step *= max(shape[dimension], 1) + (layout == "scattered")
    elements = int(np.prod(shape))
    if layout != "scattered" or not elements or not shape:
        return strides, 0, elements
    # Also backwards along the last dimension, and off any 16-byte boundary.
    strides[-1] *= -1
    return strides, 1 - strides[-1] * (shape[-1] - 1), step + 1


class Array:
    """An array in memory of just its own size, so that a sanitizer sees any overrun.

    `layout` is "contiguous", "channels_last", "transposed" ([b, n, c] as [b, c, n]) or "scattered"
    (transposed, with gaps, one dimension reversed). Without values it is poisoned.
    """

    def __init__(self, on_gpu, shape, dtype, layout="contiguous", values=None):
        dtype = np.dtype(dtype)
        strides, first, elements = _lay_out(shape, layout)
        self.bytes = np.full(elements * dtype.itemsize, POISON, np.uint8)
        self.view = np.lib.stride_tricks.as_strided(
            self.bytes.view(f"u{dtype.itemsize}")[first:],
            shape,
            [stride * dtype.itemsize for stride in strides],
        ).view(dtype)
        if values is not None:
            self.view[...] = values
        self.gpu = GpuMemory(self.bytes) if on_gpu else None
        numbers = c.c_int64 * len(shape)
        self.tensor = Tensor(
            self.gpu.address if on_gpu else self.bytes.ctypes.data, 2 if on_gpu else 1, 0,
            len(shape), TYPE_CODES[dtype.kind], 8 * dtype.itemsize, 1, numbers(*shape),
            numbers(*strides), first * dtype.itemsize,
        )  # fmt: skip

    def read(self):
        """The values, having checked that nothing was written between them."""
        if self.gpu:
            self.gpu.read_into(self.bytes)
        values = self.view.copy()
        self.view.view(f"i{self.view.itemsize}")[...] = -1
        assert (self.bytes == POISON).all(), "written outside the tensor"
        return values


class Backend:
    """The operators on NumPy arrays, through the C API."""

    def __init__(self, on_gpu):
        self.on_gpu = on_gpu

    def array(self, values, layout="contiguous"):
        if values is None:
            return None
        return Array(self.on_gpu, values.shape, values.dtype, layout, values)

    def empty(self, shape, dtype, layout="contiguous"):
        return Array(self.on_gpu, shape, dtype, layout)

    def queue(self, query, *arguments):
        size = c.c_size_t()
        call(query, *arguments, size)
        return self.queue_with(size)

    def queue_with(self, size, parallel_for=None):
        if not self.on_gpu:
            return parallel_for and LendingQueue(
                Queue(c.sizeof(LendingQueue)), ParallelFor(parallel_for)
            )
        noise = np.random.default_rng(0).integers(256, size=size.value, dtype=np.uint8)
        noise[: size.value // 16 * 16].reshape(-1, 16)[::3] = POISON
        memory = GpuMemory(noise)
        queue = Queue(c.sizeof(Queue), None, memory.address, size)
        queue.memory = memory
        return queue

    def run(self, name, tensors, settings, layouts=("contiguous",) * 2):
        """Calls rtdet_NAME on arrays, Nones and Results, and returns the results.

        `layouts` are those of the inputs and of the results.
        """
        arrays = [
            self.empty(*t, layouts[1]) if isinstance(t, Result) else self.array(t, layouts[0])
            for t in tensors
        ]
        queue = self.queue(f"rtdet_{name}_workspace", *arrays, settings)
        call(f"rtdet_{name}", *arrays, settings, queue)
        return [a.read() for a, t in zip(arrays, tensors) if isinstance(t, Result)]

    def nms_padded(self, boxes, scores, iou_threshold, max_output, labels=None, offset=0,
                   score_threshold=None, layout="contiguous", index_type=np.int64):  # fmt: skip
        options = NmsOptions(
            c.sizeof(NmsOptions), iou_threshold, score_threshold or 0, score_threshold is not None,
            offset,
        )  # fmt: skip
        inputs = [self.array(values, layout) for values in (boxes, scores, labels)]
        keep = self.array(np.full((*boxes.shape[:-2], max_output), -7, index_type), layout)
        count = self.empty(boxes.shape[:-2], index_type, layout)
        queue = self.queue("rtdet_nms_workspace", inputs[0], options)
        call("rtdet_nms", *inputs, keep, count, options, queue)
        return keep.read(), count.read()

    def nms(self, boxes, scores, iou_threshold, **options):
        keep, count = self.nms_padded(boxes, scores, iou_threshold, len(boxes), **options)
        assert (keep[count:] == -1).all()
        return keep[:count].tolist()

    @staticmethod
    def roi_options(scale=1.0, ratio=0, convention="aligned", mode="avg", deterministic=True):
        size = c.sizeof(RoiAlignOptions)
        return RoiAlignOptions(
            size, scale, ratio, CONVENTIONS[convention], mode == "max", deterministic
        )

    def roi_align(self, features, rois, size, layouts=("contiguous",) * 2, **options):
        """(output, argmax or None)."""
        shape = (len(rois), features.shape[1], *size)
        inputs = self.array(features, layouts[0]), self.array(rois, layouts[0])
        output, argmax = self.empty(shape, features.dtype, layouts[1]), None
        if options.get("mode") == "max":
            real = np.float64 if features.dtype == np.float64 else np.float32
            argmax = self.empty((*shape, 2), real, layouts[1])
        options = self.roi_options(**options)
        queue = self.queue("rtdet_roi_align_forward_workspace", *inputs, output, options)
        call("rtdet_roi_align_forward", *inputs, output, argmax, options, queue)
        return output.read(), argmax and argmax.read()

    def roi_align_backward(self, grad, rois, shape, argmax=None, layouts=("contiguous",) * 2,
                           **options):  # fmt: skip
        inputs = self.array(grad, layouts[1]), self.array(rois, layouts[0])
        winners, result = self.array(argmax, layouts[1]), self.empty(shape, grad.dtype, layouts[0])
        options = self.roi_options(**options)
        queue = self.queue("rtdet_roi_align_backward_workspace", *inputs, result, options)
        call("rtdet_roi_align_backward", *inputs, winners, result, options, queue)
        return result.read()
