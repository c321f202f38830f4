"""What needs ONNX Runtime's headers and C++ library. RTDET_TEST_ONNXRUNTIME is their prefix."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from support import dist
from support.build import BUILD, ROOT
from support.commands import PLAIN, configure, run
from support.deployed_models import MODELS, Deployed
from support.onnx_files import exported

PREFIX = os.environ.get("RTDET_TEST_ONNXRUNTIME")
pytestmark = pytest.mark.skipif(not PREFIX, reason="needs ONNX Runtime for C++, as in check_onnx")


def test_our_declarations_match_onnx_runtimes_header():
    (header,) = Path(PREFIX, "include").rglob("onnxruntime_c_api.h")
    source = Path(__file__).with_name("ort_declarations.cpp")
    run("g++", "-std=c++17", "-fsyntax-only", "-w", source, f"-I{ROOT}", f"-I{header.parent}")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The program, and the library of the C archive if there is one."""
    folder = tmp_path_factory.mktemp("example")
    # conda's build needs the newer libstdc++ that lies beside it.
    linking = f"-L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib"
    options = f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DCMAKE_EXE_LINKER_FLAGS={linking}"
    configure(ROOT / "examples" / "onnx_cpp", folder, *options)
    run("cmake", "--build", folder)
    if not dist.DIST:
        return folder / "run_model", BUILD / "librtdet_onnxruntime.so"
    shutil.unpack_archive(dist.artifact(dist.LINUX_ARCHIVE), folder / "archive")
    (library,) = (folder / "archive").glob("*/lib/librtdet_onnxruntime.so")
    return folder / "run_model", library


def as_numbers(tensor):
    return [*tensor.shape, *tensor.flatten().tolist()]


@pytest.mark.parametrize("name", MODELS)
def test_the_example_gives_torchs_results_at_other_sizes(example, name, tmp_path):
    deployed, file = Deployed(MODELS[name]), tmp_path / "model.onnx"
    varying = [deployed.dynamic.get(each, ()) for each in deployed.names]
    model = exported(deployed.model, deployed.inputs(0), "tracing", varying)
    file.write_bytes(model.SerializeToString())
    text = " ".join(str(number) for each in deployed.inputs(1) for number in as_numbers(each))
    lines = subprocess.check_output([*example, file], input=text, text=True, env=PLAIN).splitlines()
    found = [torch.tensor(list(map(float, line.split()))) for line in lines]
    expected = [
        torch.tensor(as_numbers(each)).float() for each in deployed.model(*deployed.inputs(1))
    ]
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
