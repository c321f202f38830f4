"""The costs beside the kernels: import, first call, and host time for each call. Needs a GPU."""

from __future__ import annotations

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Callable, Iterator

import inputs
import torch
import torchvision

import rtdet.torch

IMPORT = "import time; t = time.perf_counter(); import rtdet; print(time.perf_counter() - t)"
# The context is live before the clock starts.
FIRST_CALLS = """
import time, torch, rtdet.torch
x = torch.ones(1, 16, 8, 8, device="cuda")
rois, g = x.new_ones(2, 5), x.new_ones(2, 16, 7, 7)
boxes, scores, ops = rois[:, 1:], rois[:, 0], torch.ops.rtdet
for call in (
    lambda: ops.nms_padded(boxes, scores, None, 2, 0.5, 0, None),
    lambda: ops.roi_align(x, rois, 7, 7, 1.0, 0, 1),
    lambda: ops.roi_align_backward(g, rois, None, x.shape, False, 1.0, 0, 1),
):
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    print(time.perf_counter() - start)
"""


def _milliseconds(code: str, **variables: str) -> list[float]:
    environment = {**os.environ, "CUDA_CACHE_DISABLE": "1", **variables}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment)
    return [1e3 * float(word) for word in output.split()]


def _host_microseconds(call: Callable[[], object]) -> float:
    """In batches short enough that the GPU's queue never fills."""
    batches = []
    for _ in range(30):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(100):
            call()
        batches.append(1e4 * (time.perf_counter() - start))
    return statistics.median(batches)


def measurements() -> Iterator[tuple[str, float, float, str]]:
    """Name, value, limit and unit."""
    yield "`import rtdet`", statistics.median(_milliseconds(IMPORT)[0] for _ in range(5)), 30, "ms"
    with tempfile.TemporaryDirectory() as cache:
        for source, limit in (("cubin", 5), ("nvrtc", 1000), ("ptx", 1000), ("cache", 5)):
            times = _milliseconds(FIRST_CALLS, RTDET_IMAGES=source, RTDET_CACHE_DIR=cache)
            for name, value in zip(("NMS", "RoIAlign forward", "RoIAlign backward"), times):
                yield f"First call from `{source}`: {name}", value, limit, "ms"

    features, rois = inputs.feature_map(1, 16, 32).cuda(), inputs.rois(1, 4, 112).cuda()
    trained, boxes, scores = (
        features.clone().requires_grad_(),
        rois[:, 1:].clone(),
        rois[:, 1].clone(),
    )
    for name, function, arguments in (
        ("`roi_align`", "roi_align", (features, rois, 7, 1 / 32)),
        ("`roi_align`, recording a gradient", "roi_align", (trained, rois, 7, 1 / 32)),
        ("`nms`, with its wait", "nms", (boxes, scores, 0.5)),
    ):
        ours, theirs = (
            _host_microseconds(functools.partial(getattr(library, function), *arguments))
            for library in (rtdet.torch, torchvision.ops)
        )
        yield f"Host time of {name}, against torchvision's", ours, theirs, "µs"


def report() -> bool:
    print("| Cost | Measured | Limit | |\n|---|--:|--:|---|")
    all_met = True
    for name, value, limit, unit in measurements():
        verdict = "met" if value <= limit else "MISSED"
        print(f"| {name} | {value:,.1f} {unit} | {limit:,.0f} {unit} | {verdict} |", flush=True)
        all_met &= value <= limit
    return all_met
