"""The costs beside the kernels: import, first call, and host time for each call. Needs a GPU."""

from __future__ import annotations

import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator

import torch
import torchvision

import rtdet.torch
from rtdet._benchmark import inputs
from rtdet._benchmark.measure import microseconds
from rtdet._cache_command import PROGRAM

IMPORT = "import time; t = time.perf_counter(); import rtdet; print(time.perf_counter() - t)"
# The context is live before the clock starts. Each float32 module in turn is loaded as a call would.
FIRST_USES = """
import sys, time, torch, rtdet
torch.ones(1, device="cuda")
for module in sys.argv[1:]:
    start = time.perf_counter()
    rtdet.preload(module)
    print(time.perf_counter() - start)
"""


def _float32_modules(cache: str) -> list[str]:
    command = [PROGRAM, "warm", "--check", "--json", "--cache-dir", cache]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return sorted({m["module"] for m in report["modules"] if m["module"].endswith("_f32")})


def _milliseconds(code: str, *arguments: str, **variables: str) -> list[float]:
    environment = {**os.environ, "CUDA_CACHE_DISABLE": "1", **variables}
    output = subprocess.check_output([sys.executable, "-c", code, *arguments], env=environment)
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


class _OneLaunch(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: torch.Tensor) -> torch.Tensor:
        return -values

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> torch.Tensor:
        return -grad


def _least_calls() -> Iterator[tuple[str, float, None, str]]:
    """What the benchmark shows for a call that has no work, on this host."""
    leaf = torch.ones(1, device="cuda", requires_grad=True)
    grad = leaf.detach()
    yield "A launch and a wait for its result", microseconds(lambda: (-grad).item()), None, "µs"
    recorded = _OneLaunch.apply(leaf)  # type: ignore[no-untyped-call]
    for language, output in (("C++", -leaf), ("Python", recorded)):
        backward = functools.partial(torch.autograd.grad, output, leaf, grad, retain_graph=True)
        yield f"A backward pass of one launch, from {language}", microseconds(backward), None, "µs"


def measurements(call_cost: Path) -> Iterator[tuple[str, float, float | None, str]]:
    """Name, value, limit and unit."""
    yield "`import rtdet`", statistics.median(_milliseconds(IMPORT)[0] for _ in range(5)), 30, "ms"
    with tempfile.TemporaryDirectory() as cache:
        modules = _float32_modules(cache)
        for source in ("cubin", "nvrtc", "ptx", "cache"):
            times = _milliseconds(FIRST_USES, *modules, RTDET_IMAGES=source, RTDET_CACHE_DIR=cache)
            for is_convolution, limit in ((False, 1000), (True, 3000)):
                value, name = max(
                    pair for pair in zip(times, modules) if ("conv" in pair[1]) == is_convolution
                )
                allowed = limit if source in ("nvrtc", "ptx") else 5
                yield f"Slowest first use from `{source}`: {name}", value, allowed, "ms"

    for line in subprocess.check_output([call_cost], text=True).splitlines():
        name, ours, bare = line.split()
        yield f"Host time of `{name}`, over its bare launches", float(ours) - float(bare), 1, "µs"

    features, rois = inputs.feature_map(1, 16, 32, "cuda"), inputs.rois(1, 4, 112).cuda()
    trained, boxes, scores = (
        features.clone().requires_grad_(),
        rois[:, 1:].clone(),
        rois[:, 1].clone(),
    )
    for name, function, arguments in (
        ("`roi_align`", "roi_align", (features, rois, 7, 1 / 32)),
        ("`roi_align`, recording a gradient", "roi_align", (trained, rois, 7, 1 / 32)),
        ("`roi_pool`", "roi_pool", (features, rois, 7, 1 / 32)),
        (
            "`deform_conv2d`",
            "deform_conv2d",
            (features, features.new_zeros(1, 2, 25, 42), features.new_ones(4, 16, 1, 1)),
        ),
        ("`nms`, with its wait", "nms", (boxes, scores, 0.5)),
    ):
        own, theirs = (
            _host_microseconds(functools.partial(getattr(library, function), *arguments))
            for library in (rtdet.torch, torchvision.ops)
        )
        yield f"Host time of {name}, against torchvision's", own, theirs, "µs"
    yield from _least_calls()
