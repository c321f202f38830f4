"""rtdet's operators for PyTorch, under torchvision's names and with its arguments and results.

They work with autograd, autocast, `torch.func`, `torch.compile`, `torch.export`, ONNX and CUDA graphs.
"""

import functools as _functools
import importlib as _importlib

from rtdet import _onnx
from rtdet._generated import torch as _functions
from rtdet._generated.torch import *  # noqa: F403
from rtdet._torch import modules as _modules
from rtdet._torch.modules import *  # noqa: F403

# By this way round, a type checker takes its list from the imports.
globals()["__all__"] = sorted([*_functions.__all__, *_modules.__all__])


def _for_torchscript(name: str) -> object:
    """Imported late, since a newer torch has no TorchScript."""
    for module in ("rtdet._generated.scripted", "rtdet._torch.scripted"):
        if hasattr(_importlib.import_module(module), name):
            return getattr(_importlib.import_module(module), name)
    raise NotImplementedError(f"rtdet.torch.{name} cannot be scripted; torch.export takes it")


for _name in _functions.__all__:
    globals()[_name].__prepare_scriptable__ = _functools.partial(_for_torchscript, _name)

_onnx.teach_exporters()
