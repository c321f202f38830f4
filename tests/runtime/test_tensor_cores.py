"""Which GPUs multiply on tensor cores. Each also launches its largest tile, within its shared memory."""

import re

import pytest

from support.build import DRIVER, ROOT
from support.python import Python

PROGRAM = """
import sys
import numpy as np
from support.c_api import Backend, Result, options
ones = np.ones((136, 16, 1, 1), sys.argv[1])
settings = options("deform_conv", stride=(1, 1), dilation=(1, 1))
tensors = [ones[:1], 0 * ones[:1, :2], None, ones, None, Result((1, 136, 1, 1), ones.dtype)]
assert (Backend(on_gpu=True).run("deform_conv_forward", tensors, settings)[0] == 16).all()
"""


@pytest.mark.skipif(DRIVER == "real", reason="needs other GPUs than the real one")
@pytest.mark.parametrize(
    ("gpu", "name", "dtype", "module", "tier"),
    [
        (61, "NVIDIA GeForce GTX 1080", "float16", "f16", 50),
        (70, "Tesla V100-SXM2-16GB", "float16", "f16", 70),
        (75, "Tesla T4", "float16", "f16", 75),
        (75, "NVIDIA GeForce GTX 1660 SUPER", "float16", "plain_f16", 50),
        (75, "Quadro T1000", "float16", "plain_f16", 50),
        (80, "NVIDIA A100-PCIE-40GB", "float32", "split_f32", 80),
        (89, "NVIDIA GeForce RTX 4090", "float32", "f32", 50),
        (90, "NVIDIA H100 80GB HBM3", "float32", "split_f32", 80),
        (90, "NVIDIA H100 80GB HBM3", "float16", "f16", 90),
        (100, "NVIDIA B200", "float16", "f16", 80),
        (100, "NVIDIA B200", "float32", "split_f32", 80),
        (120, "NVIDIA GeForce RTX 5090", "float32", "f32", 50),
    ],
)
def test_choice(gpu, name, dtype, module, tier):
    variables = {
        "EMULATED_GPUS": str(gpu),
        "EMULATED_NAME": name,
        "RTDET_IMAGES": "ptx",
        "RTDET_LOG": "info",
    }
    result = Python(ROOT / "tests")("-c", PROGRAM, dtype, **variables)
    assert re.search(f"deform_conv_forward_{module} on .* tier={tier}", result.stderr)


@pytest.mark.skipif(DRIVER == "real", reason="the operator's own tests cover the real GPU")
def test_hoppers_products():
    """A process keeps the emulated GPU that it starts with."""
    test = "operators/test_deform_conv.py::test_large_tiles_with_an_edge"
    result = Python(ROOT / "tests")(
        "-m", "pytest", "-s", test, EMULATED_GPUS="90", RTDET_LOG="info"
    )
    assert re.search("deform_conv_backward_f16 on .* tier=90", result.stderr)
