"""rtdet/ops.h: every operator as data."""

import ctypes as c
import re

import numpy as np
import pytest
from torch.utils._pytree import tree_leaves

from support import abi, c_api
from support.c_api import Failure
from support.calls import CALLS, DIFFERENTIABLE
from support.inputs import Inputs
from support.samples import TOLERANCE, f32
from support.through_c import Op, ThroughC, checked, find_op, pointers

HOST = c_api.Backend(on_gpu=False)
Shape = c_api.structure(
    code=c.c_uint8, bits=c.c_uint8, lanes=c.c_uint16, ndim=c_api.i32, sizes=c.c_int64 * 8
)


def results_of(library, name):
    call = CALLS[name](Inputs("cpu")).converted(lambda tensor: tensor.detach().numpy())
    results = tree_leaves(library.result_of(call.function, *call.arguments, **call.keywords))
    return results + (library.gradients(np.ones_like(results[0])) if name in DIFFERENTIABLE else [])


def test_it_has_every_function_and_the_examples_call_each():
    at, names = c_api.library().rtdet_op_at, []
    at.restype = c.POINTER(Op)
    while at(len(names)):
        names.append(at(len(names))[0].name.decode())
    queries = [re.fullmatch(r"rtdet_(\w+)_workspace", name) for name in abi.pinned_functions()]
    assert set(names) == {query[1] for query in queries if query} - {"op"}
    assert not at(-1)
    assert not find_op("nmss")
    library = ThroughC(HOST)
    for name in CALLS:
        results_of(library, name)
    assert {op[0].name.decode() for op, *_ in library.made} == set(names)


@pytest.mark.parametrize("name", [name for name in CALLS if name != "nms_match"])
def test_an_example_gives_on_a_gpu_what_it_gives_on_the_host(gpu, name):
    found = results_of(ThroughC(gpu, ("scattered", "channels_last")), name)
    for ours, expected in zip(found, results_of(ThroughC(HOST), name)):
        np.testing.assert_allclose(ours, expected, atol=TOLERANCE[f32][1])


@pytest.mark.parametrize("name", CALLS)
def test_infer_gives_the_shapes_that_python_allocates(name):
    library = ThroughC(HOST)
    results_of(library, name)
    op, given, settings, outputs = library.made[0]
    sized = outputs[name == "select_detections"].shape
    places = {b"height": -2, b"max_voxels": 0, b"max_points": 1, b"bins_x": -4, b"bins_y": -3,
              b"bins_z": -2, b"size": -1 - (name in ("pool_points", "pool_runs"))}  # fmt: skip
    sizes = [sized[places.get(size, -1)] for size in op[0].sizes[: op[0].size_count]]
    shapes, infer = (Shape * len(outputs))(), c_api.library().rtdet_op_infer
    checked(
        infer(op, pointers(given), len(given), (c.c_int64 * len(sizes))(*sizes), settings, shapes)
    )
    for shape, output in zip(shapes, outputs):
        if output is not None:
            assert tuple(shape.sizes[: shape.ndim]) == output.shape
            assert (shape.code, shape.bits) == (
                c_api.TYPE_CODES[output.dtype.kind],
                8 * output.itemsize,
            )


def test_mistakes():
    library, api = ThroughC(HOST), c_api.library()
    results_of(library, "multilevel_roi_align")
    (op, given, settings, _), (backward, *_) = library.made
    shapes, sizes = (Shape * 2)(), (c.c_int64 * 2)(2, 2)
    run, infer, tensors, wrong = (
        api.rtdet_op_run,
        api.rtdet_op_infer,
        pointers(given),
        (c.c_int64 * 2)(-1, 2),
    )
    mistakes = {
        "its array of tensors is NULL": (run, op, None, 4, settings, None),
        "nms: there are 3 tensors, but must be 5": (run, find_op("nms"), tensors, 3, settings, None),
        "features has a length of 1, but must have 2": (infer, op, pointers(given[1:]), 2, sizes, settings, shapes),
        "height is -1": (infer, op, tensors, 3, wrong, settings, shapes),
        "sizes or outputs is NULL": (infer, op, tensors, 3, None, settings, shapes),
        "a gradient has its tensor's shape": (infer, backward, tensors, 2, sizes, settings, shapes),
    }  # fmt: skip
    for words, (function, *arguments) in mistakes.items():
        with pytest.raises(Failure, match=words):
            checked(function(*arguments))
