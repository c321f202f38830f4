"""The namespace torch.ops.rtdet, which librtdet_torch.so may have filled first."""

from __future__ import annotations

import ctypes
from pathlib import Path

import torch

from rtdet import _native

_IS_SHARED = hasattr(torch.ops.rtdet, "nms")
REGISTRY = torch.library.Library("rtdet", "FRAGMENT" if _IS_SHARED else "DEF")

# If that library comes later, it sees this one in the process and leaves the operators to us.
_MARK = Path(_native.__file__).with_name("librtdet_torch_mark.so")
if _MARK.exists():
    ctypes.CDLL(str(_MARK))


def define(schema: str) -> None:
    name = schema.partition("(")[0]
    if not (_IS_SHARED and hasattr(torch.ops.rtdet, name)):
        REGISTRY.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
        return
    present = getattr(torch.ops.rtdet, name).default._schema
    if present != torch._C.parse_schema(f"rtdet::{schema}"):
        raise ImportError(
            f"This process has {present} already, where rtdet.torch has {schema}. "
            "Load the librtdet_torch.so of the same release."
        )
