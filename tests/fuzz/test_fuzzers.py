"""A short, seeded run of each fuzzer. RTDET_TEST_FUZZ_RUNS makes it longer."""

import os
import subprocess

import pytest

from support import formats
from support.build import BUILD
from support.fatbin import fatbin


def seeds(name, sample, folder):
    if name == "bundle":
        ptx, cubin = sample.images[0], sample.images[-1]
        return [
            formats.write_bundle("a", sample.source, [ptx, cubin]),
            ptx.contents,
            cubin.contents,
        ]
    if name == "entry":
        entry = formats.write_entry(folder, "nms_f32", sample.key, 86, b"cubin")
        return [entry.read_bytes(), entry.name.encode()]
    if name == "fatbin":
        return [fatbin("sm_90a", "compute_75:7.1") * 2]
    return [
        b"warm\n--arch\nsm_86,9.0+PTX\n12.0a\n--driver=12.4\n--op\nnms\n--\n-x",
        b"prune\n--max-size=1.5GiB\n--older-than\n30d\n-q",
        b".version 7.8\n.target sm_50\n",
    ]


@pytest.mark.parametrize("name", ["bundle", "entry", "fatbin", "options"])
def test_parser_survives(name, sample, tmp_path):
    fuzzer = BUILD.parent / "fuzz" / "tests" / "fuzz" / f"fuzz_{name}"
    if not fuzzer.exists():
        pytest.skip("needs the build of the preset 'fuzz'")
    for index, seed in enumerate(seeds(name, sample, tmp_path)):
        (tmp_path / str(index)).write_bytes(seed)
    runs = os.environ.get("RTDET_TEST_FUZZ_RUNS", "30000")
    # The limit on one allocation is just above the largest size that a file may claim.
    command = [
        "setarch",
        "-R",
        fuzzer,
        "-seed=1",
        f"-runs={runs}",
        "-malloc_limit_mb=257",
        tmp_path,
    ]
    result = subprocess.run(
        command, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, check=False
    )
    assert result.returncode == 0, result.stderr[-4000:].decode(errors="replace")
    assert f"Done {runs} runs".encode() in result.stderr
