"""`python -m rtdet doctor`: `rtdet-cache doctor` on what is installed, and one next step.

Nothing that is examined gets imported, since the import may be just what fails.
"""

from __future__ import annotations

import json
import mmap
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterator

from rtdet._cache_command import PROGRAM
from rtdet._packages import START_WITH_RUN, advice_on_packages, lacks_compiled_mmcv, package_folder

_LIBRARY_SUFFIXES = (".so", ".pyd", ".dll")
# An editable install may be on no folder of sys.path.
_KNOWN_PACKAGES = (
    "torchvision", "mmcv", "mmdet", "detectron2", "dyhead", "groundingdino", "adet", "detrex",
    "maskrcnn_benchmark", "sam2",
)  # fmt: skip


def _torch_libraries(folder: Path | None) -> list[Path]:
    """Those with torch's kernels; for a build without CUDA, one that shows as much."""
    if folder is None:
        return []
    for pattern in ("*torch_cuda*", "*caffe2_gpu*", "libtorch.so", "torch.dll"):
        found = [p for p in (folder / "lib").glob(pattern) if p.suffix in _LIBRARY_SUFFIXES]
        if found:
            return sorted(p for p in found if "linalg" not in p.name)
    return []


def _has_stand_in(path: Path) -> bool:
    return path.parent.name in _KNOWN_PACKAGES and path.name.startswith(("_C", "_ext"))


def _is_extension(path: Path) -> bool:
    """By its name, if damage has left nothing else to go by."""
    if _has_stand_in(path):
        return True
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data.find(b"libc10") >= 0 or data.find(b"c10.dll") >= 0
    except (OSError, ValueError):
        return False


def _candidates(torch_folder: Path | None) -> Iterator[Path]:
    packages = {package_folder(name) for name in _KNOWN_PACKAGES}
    for entry in sys.path:
        folder = Path(entry).resolve()
        yield from folder.glob("*")
        packages.update(marker.parent for marker in folder.glob("*/__init__.py"))
    for package in packages:
        if package and package != torch_folder and package.name != "nvidia":
            yield from package.rglob("*")


def _extensions(torch_folder: Path | None) -> list[Path]:
    libraries = {p for p in _candidates(torch_folder) if p.suffix in _LIBRARY_SUFFIXES}
    return sorted(filter(_is_extension, libraries))


def _unserved(files: list[Any]) -> list[tuple[str, Any]]:
    return [(file["path"], gpu) for file in files for gpu in file["gpus"] if not gpu["served"]]


def _torch_step(files: list[Any]) -> str | None:
    """What to do if torch's own libraries cannot run on some GPU."""
    if files and not any(file["parts"] or file["damage"] for file in files):
        return "Install a CUDA build of torch. This one has no GPU kernels, and rtdet cannot cure that."
    for path, gpu in _unserved(files):
        step = (
            _driver_step(path, gpu) or f"Install a build of torch that supports sm_{gpu['arch']}."
        )
        return (
            f"{step} torch itself has no kernels that run on this GPU, and rtdet cannot cure that."
        )
    return None


def _driver_step(path: str, gpu: Any) -> str | None:
    version = gpu["driver_needed"]
    return f"Upgrade to a driver for CUDA {version}, which {path} needs." if version else None


def _next_step(report: Any, torch_paths: list[str]) -> tuple[str, bool]:
    """The one thing to do, and whether all is well."""
    for file in report["files"]:
        if file["damage"]:
            return f"{file['path']} {file['damage']}. Install its package again.", False
    if report["packages"]:
        return report["packages"][0], False
    if not report["gpus"]:
        problem = report.get("error") or report["driver"]["error"]
        return f"Get the GPU working first: {problem}", False
    step = _torch_step([file for file in report["files"] if file["path"] in torch_paths])
    if step:
        return step, False
    for path, gpu in _unserved(report["files"]):
        arch = gpu["arch"]
        return _driver_step(path, gpu) or (
            f"{path} has no kernels for sm_{arch}. {START_WITH_RUN} "
            "if rtdet stands in for that code base, or rebuild it with "
            f"TORCH_CUDA_ARCH_LIST={arch // 10}.{arch % 10}."
        ), False
    for file in report["files"]:
        if not file["parts"] and _has_stand_in(Path(file["path"])):
            return f"{file['path']} was built without CUDA. {START_WITH_RUN}.", False
    problems = [gpu["error"] for gpu in report["gpus"] if gpu["error"]] + [report.get("error")]
    for problem in filter(None, problems):
        return problem.splitlines()[-1], False
    if lacks_compiled_mmcv():
        return f"{START_WITH_RUN}: this mmcv has no compiled part.", True
    return "Nothing: all that was found has kernels for every GPU.", True


def _examine(paths: list[str], arch: str | None = None) -> subprocess.CompletedProcess[bytes]:
    options = [] if arch is None else [f"--arch={arch}"]
    command = [PROGRAM, "doctor", "--json", *options, "--", *paths]
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)


def fault_of_torch() -> str | None:
    """Why the installed torch cannot use a GPU of this machine, if that is so."""
    paths = [str(path) for path in _torch_libraries(package_folder("torch"))]
    try:
        report = json.loads(_examine(paths).stdout) if paths else {}
    except (OSError, ValueError):  # A failed check must not keep a program from running.
        return None
    return _torch_step(report["files"]) if report.get("gpus") else None


def run(arch: str | None, files: list[str], as_json: bool) -> int:
    torch_folder = package_folder("torch")
    torch_paths = [str(path) for path in _torch_libraries(torch_folder)]
    result = _examine([*torch_paths, *map(str, _extensions(torch_folder)), *files], arch)
    if result.returncode not in (0, 1):
        return result.returncode

    report = json.loads(result.stdout)
    report["packages"] = advice_on_packages()
    report["next_step"], report["ok"] = _next_step(report, torch_paths)
    if as_json:
        print(json.dumps(report))
    else:
        further = "".join(f"\nAlso: {s}" for s in report["packages"] if s != report["next_step"])
        text = f"{report['text']}{further}\nNext step: {report['next_step']}"
        print(text.encode(errors="replace").decode())
    return 0 if report["ok"] else 1
