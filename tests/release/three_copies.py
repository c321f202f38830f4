"""Runs NMS on the GPU through `import rtdet` and through each framework:  three_copies.py LIBRARY..."""

import ctypes
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import rtdet
from support import c_api

BOXES = np.float32([[10, 10, 60, 60], [12, 11, 61, 62], [100, 40, 150, 90]])
SCORES = np.float32([0.8, 0.9, 0.7])


def copy_in(path, prefix):
    # Globally, so that any symbol that leaks would stand in for the next library's.
    library = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
    names = ("nms", "nms_workspace", "last_error")
    copy = SimpleNamespace(**{f"rtdet_{n}": getattr(library, f"{prefix}_{n}") for n in names})
    copy.rtdet_last_error.restype = ctypes.c_char_p
    return copy


def main(*frameworks):
    own = copy_in(Path(rtdet.__file__).with_name("librtdet.so"), "rtdet")
    copies = [*(copy_in(path, "framework") for path in frameworks), own]
    for copy in copies * 2:
        c_api.library = lambda copy=copy: copy
        print(c_api.Backend(on_gpu=True).nms(BOXES, SCORES, 0.5))
    rtdet.preload("nms_f32")
    print(rtdet.nms(BOXES, SCORES, 0.5).tolist())

    copies[0].rtdet_nms_workspace(None, None, None)
    print([bool(copy.rtdet_last_error()) for copy in copies])


if __name__ == "__main__":
    main(*sys.argv[1:])
