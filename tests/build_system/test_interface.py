"""What the libraries and the headers offer to C programs."""

import re

import pytest

from support import abi
from support.build import BUILD, LIBRARY, ROOT, nvidia_file
from support.commands import exported_by, output_of, run


@pytest.mark.parametrize(
    "target", ["x86_64-linux-gnu", "x86_64-windows-msvc", "x86_64-windows-gnu"]
)
def test_functions_constants_and_layouts_are_as_pinned(target):
    """A release only adds lines, and lets a struct with a struct_size grow. See support/abi.py."""
    assert sorted(abi.describe(target)) == sorted(abi.PIN.read_text().splitlines())


def test_shared_library_exports_the_api_and_links_nothing_of_nvidias():
    assert exported_by(LIBRARY) == abi.pinned_functions()
    dynamic = run("readelf", "-d", LIBRARY)
    assert "soname: [librtdet.so.0]" in dynamic
    assert not re.search("NEEDED[^]]*(cuda|nvrtc)", dynamic)


def test_static_library_hides_every_symbol_and_shows_none_of_zstds():
    table = output_of("readelf", "-sW", BUILD / "librtdet.a")
    defined = re.findall(r"(?:GLOBAL|WEAK) +(\w+) +\d+ ([a-zA-Z]\w*)$", table, re.M)
    assert {visibility for visibility, _ in defined} == {"HIDDEN"}
    names = {name for _, name in defined}
    assert names > abi.pinned_functions()
    assert not [name for name in names if re.match("ZSTD|HUF|FSE|XXH", name)]


@pytest.mark.parametrize("language", [["gcc", "-xc", "-std=c99"], ["g++", "-xc++", "-std=c++11"]])
def test_public_headers_stand_alone(language):
    strict = ["-Wall", "-Wextra", "-pedantic", "-fsyntax-only", "-I", ROOT / "include"]
    assert not run(*language, *strict, *(ROOT / "include" / "rtdet").rglob("*.h"))


def test_our_declarations_match_nvidias_headers_and_dlpacks():
    folders = [nvidia_file("headers", "cuda.h").parent, nvidia_file("nvrtc12", "nvrtc.h").parent]
    includes = [f"-I{folder}" for folder in (*folders, ROOT, ROOT / "include")]
    source = ROOT / "tests" / "build_system" / "declarations.cpp"
    assert not run("g++", "-std=c++17", "-fsyntax-only", *includes, source)


HEADERS_OF_MSVC = """aclapi assert errno float intrin inttypes limits math Python stdarg
    stdbool stddef stdint stdio stdlib string time windows xxhash zstd"""


def test_sources_avoid_what_msvc_lacks(tmp_path):
    """Preprocesses as MSVC would, with empty system headers. -Wpedantic and -Wvla see to syntax."""
    for name in HEADERS_OF_MSVC.split():
        (tmp_path / f"{name}.h").touch()
    folders = ("bindings", "embed", "examples", "kernels", "ops", "runtime", "tools/cache")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*.c")]
    files = [path for path in files if not re.search("_posix|xla_threads", path.name)]
    files = [path for path in files if "libtorch" not in path.relative_to(ROOT).parts]  # Linux only
    options = ["-E", "-P", "-undef", "-nostdinc", "-D_WIN32", "-D_MSC_VER=1930", "-DRT_TYPE=RT_F32"]
    text = run("gcc", *options, f"-I{tmp_path}", f"-I{ROOT}", f"-I{ROOT / 'include'}", *files)
    lacking = r"__attribute__|__builtin_\w+|__asm__|__typeof__|__int128|__extension__|_Atomic"
    lacking += r"|_Thread_local|_Float16|\bssize_t|\bM_PI|\bstrcasecmp|\balloca\b"
    assert "rtdet_nms_workspace" in text
    assert not set(re.findall(lacking, text))
