"""Starts Python as the tests were started, on the same driver."""

import os
import subprocess
import sys

from rtdet.compat import _catalog

# The words by which release 0.17's conventions are known.
MMDET3D_SOURCES = {
    "iou3d/src/iou3d_kernel.cu": "angle_cos + (p.y - center.y) * angle_sin",
    "roiaware_pool3d/src/roiaware_pool3d_kernel.cu": "M_PI / 2",
    "voxel/src/voxelization_cuda.cu": "coors_offset[0] = c_z",
}


class Python:
    """Runs programs in a folder, whose packages come first."""

    def __init__(self, folder, executable=sys.executable, packages=()):
        self.folder, self.executable = folder, str(executable)
        path = [folder, *packages, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        self.environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, path))),
        }

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def add_stale_extensions(self):
        for name in [*_catalog.EXTENSIONS, "model.rpn.rpn"]:
            *packages, last = name.split(".")
            for depth in range(len(packages)):
                self.write("/".join([*packages[: depth + 1], "__init__.py"]))
            if last != "version":
                self.write("/".join([*packages, f"{last}.so"]), "built for another machine")
        self.write("external/nms.pyx", "def soft_nms_39")
        for name, words in MMDET3D_SOURCES.items():
            self.write(f"mmdet3d/ops/{name}", words)
        return self

    def __call__(self, *arguments, status=0, **variables):
        result = subprocess.run(
            [self.executable, *map(str, arguments)], env={**self.environment, **variables},
            cwd=self.folder, capture_output=True, text=True, check=False,
        )  # fmt: skip
        assert result.returncode == status, result.stdout + result.stderr
        return result
