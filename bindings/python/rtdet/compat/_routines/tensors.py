"""What the routines share: making padded batches and small tables, with no wait for the GPU."""

from __future__ import annotations

import functools
import struct
from typing import Any, Callable, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from rtdet import _derivatives

_WIDE = (torch.float32, torch.float64)
# A CUDA graph has their addresses.
_captured: dict[int, Any] = {}


def require(condition: object, what: str) -> None:
    """Hands the call over unless it holds."""
    if not condition:
        raise ValueError(f"rtdet needs {what}")


def require_constant(*tensors: Tensor) -> None:
    require(not _derivatives.needs_gradient(tensors), "tensors that ask for no gradient")


def is_autocasting(tensor: Tensor) -> bool:
    return torch.is_autocast_enabled(tensor.device.type)


def require_wide(*tensors: Tensor) -> None:
    require(all(tensor.dtype in _WIDE for tensor in tensors), "float32 or float64")


def loss_type(tensor: Tensor) -> torch.dtype:
    """That of torch's losses. Without autocast, 16 bits would stay 16 bits."""
    if not is_autocasting(tensor):
        require_wide(tensor)
    return torch.promote_types(tensor.dtype, torch.float32)


def exp_type(tensor: Tensor) -> torch.dtype:
    """That of exp and of resizing, which autocast widens only on a GPU."""
    return loss_type(tensor) if tensor.is_cuda and is_autocasting(tensor) else tensor.dtype


def _is_capturing(device: torch.device) -> bool:
    require(device.type in ("cpu", "cuda"), "the host or an NVIDIA GPU")
    return device.type == "cuda" and torch.cuda.is_current_stream_capturing()


def table(values: Any, device: torch.device, dtype: torch.dtype = torch.int64) -> Tensor:
    require(not _is_capturing(device), "to copy from the host, which a CUDA graph cannot")
    return torch.tensor(values, dtype=dtype, device="cpu").to(device, non_blocking=True)


@functools.lru_cache(128)
def _made(make: Callable[..., Any], device: torch.device, *arguments: Any) -> Any:
    require(not _is_capturing(device), "a call before the CUDA graph's capture")
    with torch.inference_mode(False):
        made = make(device, *arguments)
    if device.type == "cuda":  # since any stream may use it
        torch.cuda.current_stream(device).synchronize()
    return made


def kept(make: Callable[..., Any], device: torch.device, *arguments: Any) -> Any:
    """make(device, *arguments), which is small and is never to be changed."""
    made = _made(make, device, *arguments)
    if _is_capturing(device):
        _captured[id(made)] = made
    return made


def _range(device: torch.device, count: int) -> Tensor:
    return torch.arange(count, device=device)


def as_classes(labels: Tensor, classes: int) -> Tensor:
    """Indexing fails on a label that is out of range, as it does in the libraries."""
    return kept(_range, labels.device, classes)[labels]  # type: ignore[no-any-return]


def padded(tensors: Sequence[Tensor]) -> Tensor:
    """[images, longest, ...] with zeros, and with at least one row."""
    if not any(map(len, tensors)):
        return tensors[0].new_zeros(len(tensors), 1, *tensors[0].shape[1:])
    require(len({tensor.dtype for tensor in tensors if len(tensor)}) == 1, "tensors of one type")
    longest = max(tensors, key=len)
    # People make empty tensors in any shape and type.
    return pad_sequence([t if len(t) else longest[:0] for t in tensors], batch_first=True)


def padded_boxes(boxes: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """And their counts."""
    require_constant(*boxes)
    batch = padded([each if each.numel() else each.reshape(0, 4) for each in boxes])
    return batch, table([each.numel() // 4 for each in boxes], batch.device)


def rows_at(batch: Tensor, places: Tensor) -> Tensor:
    """Of `batch` [images, rows, columns], each image's rows `places`."""
    return batch.gather(1, places[..., None].expand(-1, -1, batch.shape[2]))


def cut(batch: Tensor, lengths: Sequence[int]) -> list[Tensor]:
    return [batch[image, :length] for image, length in enumerate(lengths)]


def on_host(*tensors: Tensor) -> list[Tensor]:
    """With one wait for them all."""
    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors[:-1]]
    return [*copies, tensors[-1].cpu()]


@functools.lru_cache(128)
def rounded(number: float, dtype: torch.dtype) -> float:
    """A number as torch compares it with a tensor of `dtype`."""
    return float(torch.tensor(number, dtype=dtype, device="cpu"))


def next_float32(number: float, step: int) -> float:
    """The neighbour above or below a number that is not negative. It turns > into >=, or back."""
    (bits,) = struct.unpack("i", struct.pack("f", number))
    return float(struct.unpack("f", struct.pack("i", bits + step))[0])
