"""Contexts, streams, threads and processes. The probe checks that its context is left as found."""

import os
import re
import signal
from pathlib import Path

import pytest

from support.build import BUILD, nvrtc
from support.machine import FILE_FAULTS

REAL = pytest.param("real", marks=pytest.mark.real_gpu)


@pytest.fixture(params=["13000", "11080", "9000", REAL])
def any_driver(request, machine):
    """Drivers with context IDs, without them, and without cuStreamGetCtx; and the real one."""
    if request.param != "real":
        return machine.set("70", request.param)
    return machine.on_real_driver().set(RTDET_IMAGES="cache,ptx")


since_cuda_10_1 = pytest.mark.parametrize("any_driver", ["13000", "10010", REAL], indirect=True)


def test_each_context_gets_its_own_module(any_driver):
    assert len(any_driver.probe("nms context nms nms pop primary nms").sources) == 2


@pytest.mark.parametrize("steps", ["context nms destroy context nms", "nms reset nms"])
def test_context_made_anew_at_the_same_address(any_driver, steps):
    assert len(any_driver.probe(steps).sources) == 2


def test_forgotten_context(any_driver):
    assert len(any_driver.probe("context nms forget nms").sources) == 2


def test_stream_of_the_current_context(any_driver):
    assert len(any_driver.probe("context stream nms pool").sources) == 2


@since_cuda_10_1
def test_stream_decides_the_context(any_driver):
    assert len(any_driver.probe("context nms stream pop nms").sources) == 1


@since_cuda_10_1
def test_first_call_inside_graph_capture(any_driver):
    assert len(any_driver.probe("context stream capture nms pool").sources) == 2


@pytest.mark.parametrize(
    ("steps", "gpu"),
    [
        ("managed=1 nms", 1),
        ("managed=4 nms", 1),
        ("managed=7 context nms", 1),
        ("managed=7 context stream pop nms", 1),
        ("managed=7 nms", 0),
    ],
)
def test_managed_memory_follows_the_other_tensors_the_stream_or_the_context(machine, steps, gpu):
    assert f"nms_f32 on GPU {gpu} " in machine.set("75,86").probe(f"gpu=1 {steps}").err


def test_preload_serves_a_driver_that_cannot_load_during_capture(machine):
    machine.set("75", 10000)
    assert "rtdet_preload" in machine.probe("context stream capture nms", status=1).out
    machine.probe("context stream preload=nms capture nms")


def test_exit_with_work_in_flight(any_driver):
    any_driver.set(ASAN_OPTIONS="protect_shadow_gap=0:detect_leaks=0")  # the job's memory stays
    assert len(any_driver.probe("in-flight nms nms").sources) == 1


@pytest.mark.linux("fork")
def test_fork_before_first_use(any_driver):
    assert len(any_driver.probe("host fork nms").sources) == 2


@pytest.mark.linux("fork")
def test_fork_after_compiling_for_another_machine(any_driver):
    any_driver.set(RTDET_NVRTC=nvrtc(12))
    assert len(any_driver.probe("warm=89 fork nms").sources) == 2


@pytest.mark.linux("fork")
def test_fork_after_first_use_is_explained_to_the_child(any_driver):
    outcome = any_driver.probe("nms fork preload=nms_f32")
    assert outcome.out.count("error 3: ") == 1
    assert "forked after its parent used CUDA" in outcome.out


def test_two_different_gpus(machine):
    outcome = machine.set("75,61", 10000).probe("nms gpu=1 nms gpu=0 nms gpu=1 nms")
    assert re.findall(r"on GPU (\d) \(.*?sm_(\d+)\)", outcome.err) == [("0", "75"), ("1", "61")]


def test_default_stream_leaves_another_gpus_context(machine):
    outcome = machine.set("86,86").probe("context primary gpu=1 nms")
    assert "on GPU 1" in outcome.err


def test_stream_of_another_gpu_is_refused(machine):
    outcome = machine.set("86,86").probe("context stream primary gpu=1 nms", status=1)
    assert "the stream is on GPU 0, but the tensors are on GPU 1" in outcome.out


def test_missing_gpu(machine):
    assert "there is no GPU 3: the driver sees 1" in machine.probe("gpu=3 preload", status=1).out


def test_16_threads_compile_once(any_driver):
    assert len(any_driver.probe("threads=16").sources) == 1


@pytest.mark.parametrize("steps", ["threads=16", "warm=61,70,86 threads=16"])
@pytest.mark.linux("ThreadSanitizer")
def test_16_threads_under_thread_sanitizer(machine, steps):
    build = Path(os.environ.get("RTDET_TEST_THREADS_BUILD", BUILD.parent / "threads"))
    if not (build / "tests" / "probe").exists():
        pytest.skip("needs the build of the preset 'threads'")
    machine.set(LD_LIBRARY_PATH=build / "tests" / "emulator", RTDET_NVRTC=nvrtc(11))
    # ThreadSanitizer cannot start under the address randomisation of newer kernels.
    outcome = machine.finish(
        machine.start("setarch", "-R", build / "tests" / "probe", *steps.split())
    )
    assert outcome.sources == ["nvrtc"]
    assert "ThreadSanitizer" not in outcome.err


@pytest.mark.linux("LD_PRELOAD")
def test_16_cold_processes_on_one_cache_some_killed_while_writing(machine):
    machine.set(RTDET_IMAGES="cache,ptx", LD_PRELOAD=FILE_FAULTS)
    # The doomed ones skip the cache, so that each of them gets as far as writing.
    doomed = [
        machine.start_probe("nms", FILE_FAULT="write=kill", RTDET_IMAGES="ptx") for _ in range(5)
    ]
    for process in [machine.start_probe("nms pool") for _ in range(11)]:
        machine.finish(process)
    for process in doomed:
        machine.finish(process, status=-signal.SIGKILL)
    assert len(list(machine.cache.glob("*.tmp"))) == 5
    assert machine.tool("verify", "--json").json["sound"] == 2
    assert machine.probe("nms pool").sources == ["cache"] * 2
