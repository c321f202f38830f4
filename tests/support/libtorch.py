"""librtdet_torch.so, and a call of each of its operators with the result that Python gives."""

from pathlib import Path

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import rtdet
import rtdet.torch as ops
from support.build import BUILD
from support.calls import CALLS
from support.inputs import Inputs

IN_WHEEL = Path(rtdet.__file__).with_name("librtdet_torch.so")
LIBRARY = IN_WHEEL if IN_WHEEL.exists() else BUILD / "librtdet_torch.so"


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.namespace == "rtdet":
            self.calls.append((function.__name__.partition(".")[0], list(args)))
        return function(*args, **(kwargs or {}))


def example_calls(device, dtype=torch.float32):
    """The name and the arguments of each operator that the examples of the functions reach."""
    with torch.no_grad(), _Recorder() as recorder:
        for name, make in CALLS.items():
            if device == "cpu" or name != "nms_match":  # which runs only on the host
                make(Inputs(device, dtype)).converted(torch.Tensor.detach)(ops)
    return recorder.calls


def in_python(name, arguments):
    results = getattr(torch.ops.rtdet, name)(*arguments)
    return results if isinstance(results, tuple) else (results,)
