"""What `doctor` can tell of the installed Python packages from their files, without importing them."""

from __future__ import annotations

import importlib.util
import operator
import re
from pathlib import Path

START_WITH_RUN = "Start your program with `python -m rtdet run`"
# Each asserts a range of mmcv's versions when it is imported.
_USERS_OF_MMCV = ("mmdet", "mmdet3d", "mmrotate", "mmyolo", "mmseg", "mmpose", "mmocr")


def package_folder(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return (
        Path(spec.origin).resolve().parent if spec and spec.has_location and spec.origin else None
    )


def _find(pattern: str, file: Path) -> str | None:
    match = re.search(pattern, file.read_text(errors="replace") if file.exists() else "", re.I)
    return match.group(1) if match else None


def _numbers(version: str) -> list[int]:
    """Of "2.0.0rc4", those of 2.0.0."""
    return [int(part) for part in re.findall(r"\d+", f"{version}.0.0")[:3]]


def _mmcv_step(user: str, folder: Path, mmcv: Path | None) -> str | None:
    least, most = (
        _find(rf"mmcv_{end}\w* = ['\"](.+)['\"]", folder / "__init__.py") for end in ("min", "max")
    )
    version = _find(r"__version__ = ['\"](.+)['\"]", mmcv / "version.py") if mmcv else None
    if not (least and most):
        # The onedl forks assert no range, and do not install their mmcv.
        return None if mmcv else f"{user} needs mmcv. `pip install onedl-mmcv` compiles nothing."
    below = _find(r"mmcv_version (<=?) ", folder / "__init__.py")
    is_below = operator.le if below == "<=" else operator.lt
    if (
        version
        and _numbers(least) <= _numbers(version)
        and is_below(_numbers(version), _numbers(most))
    ):
        return None
    # Before 2.0, the package with nothing to compile was the one called mmcv.
    package = "mmcv-lite" if _numbers(least)[0] >= 2 else "mmcv"
    found = f"refuses the mmcv {version} that is installed" if version else "needs mmcv"
    first = "Uninstall that, then run" if version else "Run"
    return (
        f'{user} {found}. {first} `pip install "{package}>={least},{below or "<"}{most}"`, which '
        "compiles nothing. Leave any other requirement on mmcv out, or install its package with "
        "--no-deps."
    )


def _has_library(folder: Path, stem: str) -> bool:
    return any(path.suffix in (".so", ".pyd") for path in folder.glob(f"{stem}*"))


def _torchvision_step(folder: Path, torch: Path | None) -> str | None:
    if not _has_library(folder, "_C"):
        return f"torchvision has no compiled part. {START_WITH_RUN}."
    version = _find(r"__version__ = ['\"]([\d.]+)", torch / "version.py") if torch else None
    for metadata in folder.parent.glob("torchvision-*.dist-info/METADATA"):
        wanted = _find(r"Requires-Dist: torch *\(?([>=]=[\d.]+)", metadata)
        if version and wanted:
            ours, theirs = _numbers(version)[:2], _numbers(wanted[2:])[:2]
            if ours < theirs or (wanted[0] == "=" and ours != theirs):
                return (
                    f"torchvision is for torch{wanted}, not {version}, so its compiled part may not "
                    f"load. {START_WITH_RUN}, or install the torchvision for this torch."
                )
    return None


def advice_on_packages() -> list[str]:
    """A sentence or two on each fault, those that `run` cannot cure first."""
    mmcv, vision = package_folder("mmcv"), package_folder("torchvision")
    users = {name: package_folder(name) for name in _USERS_OF_MMCV}
    steps = [_mmcv_step(name, folder, mmcv) for name, folder in users.items() if folder]
    if vision:
        steps.append(_torchvision_step(vision, package_folder("torch")))
    return [step for step in steps if step]


def lacks_compiled_mmcv() -> bool:
    mmcv = package_folder("mmcv")
    return mmcv is not None and not _has_library(mmcv, "_ext")
