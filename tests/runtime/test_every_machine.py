"""The promise: no machine is left without an image."""

import re

import pytest

from support import formats, sweep
from support.build import BUILD, nvrtc


@pytest.fixture(scope="module")
def modules():
    return formats.read_bundle(BUILD / "kernels" / "rt_operators.bundle")


# The oldest, the one with cubins in every build, and those that the checks of Windows and Arm take.
USUAL_GPUS = (50, 61, 75, 87, 110, 120)


@pytest.mark.parametrize(
    "gpu",
    [
        pytest.param(gpu, marks=() if gpu in USUAL_GPUS else pytest.mark.thorough)
        for gpu in sweep.FIRST_DRIVER
    ],
)
def test_every_kind_of_module_gets_an_image(machine, modules, gpu):
    names = sweep.one_of_each_kind(modules)
    machine.set(ASAN_OPTIONS="detect_leaks=0")  # which would double the time
    for driver in sweep.drivers_for(gpu):
        for kind in sweep.NVRTC_KINDS:
            outcome = sweep.preload(machine, gpu, driver, kind, names)
            assert len(outcome.sources) == len(names), (driver, kind)
            # The version rules were right: nothing had to be refused.
            assert not re.search("refused|INVALID_OPTION", outcome.err), outcome.err


# From public bug reports against SOLO, DynamicHead, detectron2, mmcv and faster-rcnn.pytorch.
REPORTED_MACHINES = {
    "four TITAN Xp, CUDA 11.0": ([61] * 4, 11000),
    "an A4000, with a build moved from a GTX 1080": ([86], 11020),
    "CUDA 11.1": ([70], 11010),
    "an RTX 2080 beside a GTX 1070, CUDA 10.0": ([75, 61], 10000),
    "an RTX 3060 with no compiler, CUDA 11.1": ([86], 11010),
    "an RTX 2080 Ti, newer than its toolkit": ([75], 10000),
}


@pytest.mark.parametrize("name", REPORTED_MACHINES)
def test_reported_machine(machine, modules, name):
    gpus, driver = REPORTED_MACHINES[name]
    machine.set(",".join(map(str, gpus)), driver)
    if "toolkit" in name:
        machine.set(RTDET_NVRTC=sweep.EMULATED_NVRTC, EMULATED_NVRTC=9000)
    if "moved" in name:
        machine.probe("preload", EMULATED_GPUS=61)
    steps = " ".join(f"gpu={index} preload nms pool" for index in range(len(gpus)))
    assert len(machine.probe(steps).sources) == len(modules) * len(gpus)


def test_the_one_limit_is_a_good_error(machine):
    machine.set("130", EMULATED_NO_JIT_LIBRARY=1, RTDET_NVRTC=nvrtc(11))
    assert "Install an NVRTC of CUDA 13 that knows sm_130" in machine.probe("nms", status=1).out


def test_every_module_has_source_and_floor_ptx(modules):
    for module in modules.values():
        floor = module.images[0]
        assert module.source
        assert (floor.kind, floor.sm, floor.isa) == (formats.PTX, 50, 60)
        assert re.search(rb"^\.version +6\.0\n\.target sm_50$", floor.contents, re.M)
