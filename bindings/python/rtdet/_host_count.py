"""A count that a GPU writes straight into the host's memory, which saves a copy and a wake-up."""

from __future__ import annotations

import collections
import ctypes
from typing import Any, Tuple

import torch
from torch import Tensor

_CUDA, _INTEGER = 2, 0  # DLPack's numbers
_UNWRITTEN = -1
# About 0.1 ms. After that the GIL is given up, and a failed launch raises.
_LOOKS = range(3000)

_idle: dict[int, list[HostCount]] = collections.defaultdict(list)
# Never freed: after an interrupt, a GPU may yet write to one.
_pinned: list[Tensor] = []


class HostCount(Tuple[Any, ...]):
    """To `_native` it describes an int64 on the GPU."""

    cell: ctypes.c_int64
    device: int

    @staticmethod
    def beside(device: int) -> HostCount:
        try:
            count = _idle[device].pop()
        except IndexError:
            with torch.cuda.device(device):
                memory = torch.empty(1, dtype=torch.int64, device="cpu", pin_memory=True)
            _pinned.append(memory)
            count = HostCount((memory.data_ptr(), _INTEGER, 64, (), None, (_CUDA, device)))
            count.cell, count.device = ctypes.c_int64.from_address(memory.data_ptr()), device
        count.cell.value = _UNWRITTEN
        return count

    def is_floating_point(self) -> bool:
        return False

    def __int__(self) -> int:
        """Waits for the count, and gives up the cell: so it is read only once."""
        cell = self.cell
        for _ in _LOOKS:
            if cell.value != _UNWRITTEN:
                break
        else:
            torch.cuda.current_stream(self.device).synchronize()
        length = cell.value
        _idle[self.device].append(self)
        return length
