"""Bundles and code from memory."""

import struct

import pytest

from support import formats
from support.build import BUILD, ROOT, nvrtc

SOURCE = ROOT / "tests" / "probe" / "sample.cu"
BUNDLE = BUILD / "tests" / "sample_bundle.bundle"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "code"


def test_example_project_runs(machine):
    outcome = machine.finish(machine.start(BUILD / "examples" / "own_kernels" / "scale"))
    assert (outcome.out, outcome.sources) == ("5 10 15 20\n", ["cubin"])


def test_c_example_runs_with_no_driver(machine):
    process = machine.start(BUILD / "examples" / "nms_example", LD_LIBRARY_PATH=None)
    assert machine.finish(process).out == "kept box 1\nkept box 2\n"


@pytest.mark.parametrize("ending", [b"", b"\0"])
def test_ptx_from_memory_is_cached(machine, sample, file, ending):
    file.write_bytes(sample.images[0].contents + ending)
    assert machine.probe(f"ptx={file} sample ptx={file} sample").sources == ["ptx", "cache"]


def test_cubin_for_another_gpu(machine, sample, file):
    file.write_bytes(sample.images[-1].contents)
    message = machine.probe(f"cubin={file} sample", status=1).out
    assert "the program's own cubin: refused with CUDA_ERROR (209" in message
    assert "The module has no source" in message


def test_compile_error_reaches_the_caller(machine, file):
    file.write_text(SOURCE.read_text().replace("a + b", "a + misspelt"))
    message = machine.probe(f"source={file} sample", status=1, RTDET_NVRTC=nvrtc(11)).out
    assert 'sample.cu(4): error: identifier "misspelt" is undefined' in message


def test_missing_kernel(machine, file):
    file.write_text(SOURCE.read_text().replace('extern "C" ', ""))
    message = machine.probe(f"source={file} sample", status=1, RTDET_NVRTC=nvrtc(11)).out
    assert 'module sample has no extern "C" kernel named sample_add' in message


@pytest.mark.parametrize(
    ("kind", "make", "words"),
    [
        ("cubin", lambda sample: sample.images[-1].contents[:-40], "the cubin is cut short"),
        ("ptx", lambda sample: SOURCE.read_bytes(), "lacks a .version or a .target"),
        ("source", lambda sample: sample.images[-1].contents, "must be text"),
        ("source", lambda sample: b"", "the code has 0 bytes"),
        ("bundle", lambda sample: SOURCE.read_bytes(), "not an rtdet bundle"),
        (
            "bundle",
            lambda sample: BUNDLE.read_bytes()[:-1],
            "its size is not the one that it states",
        ),
        (
            "bundle",
            lambda sample: BUNDLE.read_bytes().replace(b"sample", b"simple"),
            "fails the checksum",
        ),
        ("bundle", lambda sample: formats.write_bundle("a", b"", [], version=3), "Upgrade rtdet"),
        ("bundle", lambda sample: formats.write_bundle("../a", b"", []), "makes no sense"),
        (
            "bundle",
            lambda sample: b"RTDETBND" + struct.pack("<IIIIQ", 1, 2**31, 0, 0, 0),
            "impossible",
        ),
    ],
)
def test_bad_code_is_refused(machine, sample, file, kind, make, words):
    file.write_bytes(make(sample))
    assert words in machine.probe(f"{kind}={file}", status=1).out


def test_damaged_image_gives_way_to_the_next(machine, sample, file):
    data = bytearray(formats.write_bundle("sample", b"", [sample.images[0], sample.images[-2]]))
    data[-20] ^= 1
    file.write_bytes(data)
    outcome = machine.set("75").probe(f"bundle={file} sample")
    assert outcome.sources == ["ptx"]
    assert "its bytes in the bundle are damaged" in outcome.err


def test_warm_by_a_c_call_and_by_the_command(machine):
    machine.set("61,89", 12020)
    machine.probe("warm=6.1", RTDET_NVRTC=nvrtc(11))
    machine.tool("warm", "--bundle", BUNDLE, "--arch", "89", RTDET_NVRTC=nvrtc(11))
    assert machine.probe("sample gpu=1 sample", RTDET_IMAGES="cache").tiers == [50, 80]


def test_large_shared_memory_is_asked_for(machine):
    machine.probe("sample", PROBE_SHARED_BYTES=60_000)
    assert (
        "the launch failed"
        in machine.set("61").probe("sample", status=1, PROBE_SHARED_BYTES=60_000).out
    )


WITH_STATIC_MEMORY = """extern "C" __global__ void sample_add(int *sum, int a, int b)
{
    __shared__ volatile int fixed[5000];
    fixed[a] = a;
    *sum = fixed[a] + b;
}"""


@pytest.mark.parametrize("driver", ["emulated", pytest.param("real", marks=pytest.mark.real_gpu)])
@pytest.mark.parametrize("dynamic_bytes", [49_152 - 20_000, 49_152 - 19_996, 40_000, 60_000])
def test_static_shared_memory_counts_towards_the_opt_in(machine, file, driver, dynamic_bytes):
    file.write_text(WITH_STATIC_MEMORY)
    if driver == "real":
        machine.on_real_driver()
    machine.set(RTDET_NVRTC=nvrtc(13 if driver == "real" else 11), PROBE_SHARED_BYTES=dynamic_bytes)
    machine.probe(f"source={file} sample")


@pytest.mark.parametrize("gpu", [86, 130], ids=["cubin", "ptx"])
def test_static_shared_memory_counts_towards_the_limit(machine, file, gpu):
    """The emulated driver reads it from either kind of image."""
    file.write_text(WITH_STATIC_MEMORY)
    machine.set(gpu, RTDET_NVRTC=nvrtc(11))
    machine.probe(f"source={file} sample", PROBE_SHARED_BYTES=101_376 - 20_000)
    machine.probe(f"source={file} sample", status=1, PROBE_SHARED_BYTES=101_376 - 19_996)


def test_stored_ptx_with_hints_above_its_label_still_loads(machine, sample, file):
    """As rtdet 0.1.0 packed it with NVRTC 12.9."""
    floor = sample.images[0]
    text = floor.contents.replace(b"\tret;", b'\t.pragma "used_bytes_mask 4095";\n\tret;')
    file.write_bytes(text)
    assert "used_bytes_mask" in machine.probe(f"ptx={file} sample", status=1).out
    image = floor._replace(contents=text, cuda=12090)
    file.write_bytes(formats.write_bundle("sample", b"", [image]))
    assert machine.probe(f"bundle={file} sample").sources == ["ptx"]
