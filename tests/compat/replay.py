"""Makes recorded calls to the stand-ins, in any Python from 3.7 with any torch from 1.4.

usage: replay.py PLACE CALLS RESULTS, where PLACE is "host", "emulated" or "cuda".
"""

import ctypes
import functools
import importlib
import pickle
import sys

import numpy as np
import torch

import rtdet.compat
from rtdet._libraries import Writable
from rtdet._torch_library import Torch
from rtdet.compat import _bridge


def plain(value):
    """Arrays as dicts, which every NumPy can read."""
    if isinstance(value, torch.Tensor):
        value = value.detach().cpu().numpy()
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.name, "shape": value.shape, "items": value.ravel().tolist()}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value


def arrays(value, convert=lambda array: array):
    if isinstance(value, dict):
        return convert(np.array(value["items"], value["dtype"]).reshape(value["shape"]))
    return [arrays(item, convert) for item in value] if isinstance(value, list) else value


def as_tensor(array, device, channels_last):
    tensor = torch.from_numpy(array).to(device)
    if channels_last and tensor.dim() == 4:
        return tensor.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
    return tensor


def export_as_gpu_memory(library, tensor, export=Torch.export):
    """torch cannot start on the emulated driver, but to that driver host memory is a GPU's."""
    exported, pointer_in = export(library, tensor), ctypes.pythonapi.PyCapsule_GetPointer
    capsule = torch._C._to_dlpack(exported) if torch.is_tensor(exported) else exported
    pointer_in.restype, pointer_in.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    ctypes.c_int32.from_address(pointer_in(capsule, b"dltensor") + 8).value = 2
    return capsule


class Spy:
    """Notes whether a call reached rtdet."""

    def __init__(self):
        self.calls, call = 0, Torch.call

        def counted(*arguments):
            self.calls += 1
            # Torch's own way skips `export`, which stands in for a GPU.
            return (call if Torch.export is EXPORT else Writable.call)(*arguments)

        Torch.call = counted


def find(module, entry):
    if module == "torch.ops.detectron2":
        importlib.import_module("detectron2._C")
        return getattr(torch.ops.detectron2, entry)
    if module == "_ext":  # which is served only to a program that names this entry
        assert importlib.import_module(module).dcn_v2_forward
    return getattr(importlib.import_module(module), entry)


def make(call, place, channels_last):
    """What the call returns (and then its gradients), and its arguments afterwards."""
    is_on_host = place == "host" or call["memory"] != "any"
    Torch.export = export_as_gpu_memory if place == "emulated" and not is_on_host else EXPORT
    _bridge.is_on_gpu = lambda tensor: not is_on_host
    device = "cuda" if place == "cuda" and not is_on_host else "cpu"
    convert = functools.partial(as_tensor, device=device, channels_last=channels_last)
    arguments = arrays(call["arguments"], *[convert] * (call["memory"] != "numpy"))

    function = find(call["module"], call["entry"])
    if call["constructed_with"] is not None:
        function = function(*call["constructed_with"])
    leaves = [arguments[at].requires_grad_() for at in call["trainable"]]
    if channels_last and call["module"] == "mmcv._ext":  # some releases name no argument
        result = function(*arguments, *call["keywords"].values())
    else:
        result = function(*arguments, **call["keywords"])
    if leaves:
        result = [result, *torch.autograd.grad(result, leaves, arrays(call["grad"], convert))]
    return plain(result), plain(arguments)


def main(place, calls, results):
    rtdet.compat.install()
    import torchvision

    if place != "cuda":
        importlib.import_module("rtdet.compat._torchvision").take_over(torchvision, "cpu")
    spy, outcomes = Spy(), []
    with open(calls, "rb") as file:
        for call in pickle.load(file):
            for channels_last in (False, True):
                spy.calls = 0
                try:
                    outcomes.append((*make(call, place, channels_last), spy.calls))
                except Exception as error:
                    outcomes.append((f"{type(error).__name__}: {error}", None, spy.calls))
    with open(results, "wb") as file:
        pickle.dump(outcomes, file, 4)


EXPORT = Torch.export
if __name__ == "__main__":
    main(*sys.argv[1:])
