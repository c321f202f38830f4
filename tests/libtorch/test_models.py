"""Whole models from C++, through examples/libtorch, on other sizes than they were exported with.

The example is built against this Python's torch, as with a plain compiler; and with CMake against
each libtorch that RTDET_TEST_LIBTORCH lists, and the release's archive.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from support import dist, libtorch
from support.build import DRIVER, ROOT
from support.commands import configure, output_of
from support.deployed_models import MODELS, Deployed

pytestmark = pytest.mark.skipif(
    "RTDET_TEST_LIBTORCH" not in os.environ and DRIVER != "real",
    reason="compiles for minutes, and is left to `tools/dev release-check libtorch`",
)
DEVICE = "cuda" if DRIVER == "real" else "cpu"
EXAMPLE = ROOT / "examples" / "libtorch"
OTHER_TORCHES = [Path(p) for p in os.environ.get("RTDET_TEST_LIBTORCH", "").split(os.pathsep) if p]
# For the driver, NVIDIA's libraries and the caches.
PASSED_ON = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("LD_LIBRARY_PATH", "CUDA_", "RTDET_CACHE", "CCACHE_", "OMP_"))
}
PASSED_ON["NVIDIA_TF32_OVERRIDE"] = "0"


def build_by_hand(folder):
    home, program = Path(torch.__file__).parent, folder / "run_model"
    libraries = [home / "lib" / f"lib{name}.so" for name in ("torch", "torch_cpu", "c10")]
    # Ours comes last here and first with CMake, so that either may be started first.
    libraries.append(libtorch.LIBRARY)
    output_of(
        "g++", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-isystem", home / "include",
        EXAMPLE / "run_model.cpp", "-o", program, "-Wl,--no-as-needed", *libraries,
        *(f"-Wl,-rpath,{library.parent}" for library in libraries), **PASSED_ON,
    )  # fmt: skip
    return program


def build_with_cmake(folder, prefix):
    shutil.unpack_archive(dist.artifact(dist.LINUX_ARCHIVE), folder / "an archive")
    (ours,) = (folder / "an archive").iterdir()
    # conda's libtorch needs conda's C++ library. Ubuntu's linker drops what seems unused.
    flags = f"-DCMAKE_EXE_LINKER_FLAGS=-L{prefix}/lib -Wl,-rpath,{prefix}/lib,--as-needed"
    configure(EXAMPLE, folder / "build", f"-DCMAKE_PREFIX_PATH={prefix};{ours}", flags)
    output_of("cmake", "--build", folder / "build")
    return folder / "build" / "run_model"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """As futures, which compile while the first model does."""
    with ThreadPoolExecutor(1) as pool:
        yield [
            pool.submit(build_by_hand, tmp_path_factory.mktemp("example")),
            *(
                pool.submit(build_with_cmake, tmp_path_factory.mktemp(prefix.name), prefix)
                for prefix in OTHER_TORCHES
            ),
        ]


@pytest.fixture
def check_from_cxx(programs, tmp_path):
    def check(model_file, inputs, expected):
        torch.save(tuple(tensor.cpu() for tensor in inputs), tmp_path / "inputs")
        for at, program in enumerate(programs):
            files = tmp_path / "inputs", tmp_path / f"outputs {at}"
            assert "python" not in output_of("readelf", "-d", program.result()).partition("PATH")[0]
            output_of(program.result(), model_file, DEVICE, *files, **PASSED_ON)
            found = list(torch.load(files[1]))
            torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4, check_device=False)

    return check


@pytest.fixture(params=MODELS)
def deployed(request, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    deployed = Deployed(MODELS[request.param])
    deployed.expected = list(deployed.model(*deployed.inputs(1)))  # on the host
    deployed.model.to(DEVICE)
    return deployed


def test_aotinductor_package(deployed, check_from_cxx, tmp_path):
    program = torch.export.export(
        deployed.model, deployed.inputs(0, DEVICE), dynamic_shapes=deployed.dynamic_shapes()
    )
    package = torch._inductor.aoti_compile_and_package(
        program,
        package_path=str(tmp_path / "model.pt2"),
        inductor_configs={"aot_inductor.compile_wrapper_opt_level": "O0"},  # to save time
    )
    check_from_cxx(package, deployed.inputs(1), deployed.expected)


def test_scripted_model(deployed, check_from_cxx, tmp_path):
    torch.jit.script(deployed.model).save(tmp_path / "model.pt")
    check_from_cxx(tmp_path / "model.pt", deployed.inputs(1), deployed.expected)


def test_every_operator(check_from_cxx, tmp_path):
    calls = libtorch.example_calls(DEVICE)
    leaves, structure = tree_flatten(calls)
    inputs = [leaf.clone() for leaf in leaves if torch.is_tensor(leaf)]

    def call_all(*tensors):
        given = iter(tensors)
        own = [next(given) if torch.is_tensor(leaf) else leaf for leaf in leaves]
        results = [libtorch.in_python(*call) for call in tree_unflatten(own, structure)]
        return tuple(tree_leaves(results))

    torch.jit.trace(call_all, inputs, check_trace=False).save(str(tmp_path / "all.pt"))
    check_from_cxx(tmp_path / "all.pt", inputs, list(call_all(*inputs)))


def test_a_bad_shape_is_an_exception_that_names_it(programs, tmp_path):
    deployed = Deployed(MODELS["rotated"])
    torch.jit.script(deployed.model).save(tmp_path / "model.pt")
    features, proposals = deployed.inputs(1)
    torch.save((features, proposals[:, :4]), tmp_path / "inputs")
    for program in programs:
        arguments = tmp_path / "model.pt", DEVICE, tmp_path / "inputs", tmp_path / "outputs"
        message = output_of(program.result(), *arguments, status=1, **PASSED_ON)
        assert "roi_align_rotated: rois has shape [38, 5], but must be [k, 6]" in message
