"""Times models in ONNX Runtime, with rtdet's nodes and with standard ones only.

python tools/benchmark/onnx_runtime.py [--cuda] [--threads N]
"""

from __future__ import annotations

import argparse
import io
import os
import statistics
import time
import warnings
from typing import Any, Callable, Sequence

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional

import rtdet
import rtdet.torch as ops

# Of an 800 x 1088 image.
LEVELS = [(100, 136), (50, 68), (25, 34), (13, 17)]
SIZES = [height * width for height, width in LEVELS]
WIDTH, HEADS, POINTS = 256, 8, 4
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


def by_rtdet(value: Tensor, locations: Tensor, weights: Tensor) -> Tensor:
    starts = [sum(SIZES[:level]) for level in range(len(SIZES))]
    return ops.ms_deform_attn(value, LEVELS, starts, locations, weights)


def by_grid_sample(value: Tensor, locations: Tensor, weights: Tensor) -> Tensor:
    """As models export it when they have no node for it."""
    grids, samples = (2 * locations[0] - 1).permute(2, 1, 0, 3, 4), []
    for level, pixels in enumerate(value[0].split(SIZES)):
        maps = pixels.permute(1, 2, 0).reshape(HEADS, -1, *LEVELS[level])
        samples.append(functional.grid_sample(maps, grids[level], align_corners=False))
    weighted = torch.cat(samples, 3) * weights[0].flatten(2).transpose(0, 1)[:, None]
    return weighted.sum(3).reshape(1, WIDTH, -1).transpose(1, 2)


class Layers(nn.Module):
    """Six of Deformable DETR's: attention to the memory, and a feed-forward network."""

    def __init__(self, attend: Attention) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.attend, samples = attend, HEADS * len(LEVELS) * POINTS
        sizes = [(WIDTH, size) for size in (WIDTH, 2 * samples, samples, WIDTH, 1024)]
        self.linears = nn.ModuleList(nn.Linear(*pair) for pair in 6 * [*sizes, (1024, WIDTH)])

    def forward(self, memory: Tensor, queries: Tensor, centres: Tensor) -> Tensor:
        shape = (1, -1, HEADS, len(LEVELS), POINTS)
        for layer in range(6):
            values, offsets, weights, output, widen, narrow = self.linears[
                6 * layer : 6 * layer + 6
            ]
            attended = self.attend(
                values(memory).reshape(1, -1, HEADS, WIDTH // HEADS),
                centres + 0.03 * offsets(queries).reshape(*shape, 2),
                weights(queries).reshape(*shape[:3], 4 * POINTS).softmax(-1).reshape(shape),
            )
            queries = functional.layer_norm(queries + output(attended), [WIDTH])
            queries = functional.layer_norm(queries + narrow(widen(queries).relu()), [WIDTH])
        return queries


class Proposals(nn.Module):
    """NMS of 5,000 boxes, and RoIAlign of the first 1,000 that are kept."""

    def forward(self, features: Tensor, boxes: Tensor, scores: Tensor) -> Tensor:
        kept = boxes[ops.nms(boxes, scores, 0.7)[:1000]]
        return ops.roi_align(features, [kept], 7, 1 / 8, 2, aligned=True)


def exported(model: nn.Module, inputs: Sequence[Tensor]) -> bytes:
    file: Any = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(model.eval(), tuple(inputs), file, dynamo=False, opset_version=18)
    return bytes(file.getvalue())


def timed(
    model: bytes, inputs: Sequence[Tensor], settings: argparse.Namespace
) -> tuple[float, Any]:
    """The median in milliseconds, and the result. Inputs and outputs stay on the device."""
    options, device = onnxruntime.SessionOptions(), "cuda" if settings.cuda else "cpu"
    options.intra_op_num_threads, options.log_severity_level = settings.threads, 3
    options.register_custom_ops_library(rtdet.onnxruntime_library())
    provider = f"{device.upper()}ExecutionProvider"
    session = onnxruntime.InferenceSession(model, options, [provider])
    if session.get_providers()[0] != provider:
        raise SystemExit(f"This ONNX Runtime cannot start its {provider}.")
    binding = session.io_binding()
    for declared, tensor in zip(session.get_inputs(), inputs):
        value = onnxruntime.OrtValue.ortvalue_from_numpy(tensor.numpy(), device, 0)
        binding.bind_ortvalue_input(declared.name, value)
    binding.bind_output(session.get_outputs()[0].name, device)
    times = []
    for _ in range(32 if settings.cuda else 5):
        start = time.perf_counter()
        session.run_with_iobinding(binding)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[2:]), binding.copy_outputs_to_cpu()[0]


def compare(
    name: str, ours: bytes, plain: bytes, inputs: Sequence[Tensor], settings: argparse.Namespace
) -> None:
    (our_time, found), (plain_time, expected) = (timed(m, inputs, settings) for m in (ours, plain))
    difference = np.abs(found - expected).max()
    print(f"| {name} | {our_time:.2f} | {plain_time:.2f} | {difference:.0e} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times models in ONNX Runtime.")
    parser.add_argument("--cuda", action="store_true")
    parser.add_argument("--threads", type=int, default=0, help="0: ONNX Runtime's choice")
    settings = parser.parse_args()
    print("| Model | With rtdet's nodes, ms | Standard nodes only, ms | Largest difference |")
    torch.manual_seed(0)
    memory = torch.randn(1, sum(SIZES), WIDTH)
    # On a host the encoder would take minutes.
    for name, count in [("Decoder", 300), *[("Encoder", sum(SIZES))] * settings.cuda]:
        inputs = [memory, torch.randn(1, count, WIDTH), torch.rand(1, count, 1, 1, 1, 2)]
        ours, plain = (exported(Layers(attend), inputs) for attend in (by_rtdet, by_grid_sample))
        compare(name, ours, plain, inputs, settings)

    starts = torch.rand(5000, 2) * 600
    boxes = torch.cat([starts, starts + 16 + 180 * torch.rand(5000, 2)], 1)
    inputs = [torch.randn(1, WIDTH, *LEVELS[0]), boxes, torch.randperm(5000) / 5000]
    plain = exported(Proposals(), inputs)
    os.environ["RTDET_ONNX_STANDARD"] = "0"
    ours = exported(Proposals(), inputs)
    compare("Proposals", ours, plain, inputs, settings)


if __name__ == "__main__":
    main()
