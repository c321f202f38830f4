"""`python -m rtdet benchmark`. Without a GPU its rows run on the host."""

import dataclasses
import json
import sys

import pytest
import torch

from rtdet._benchmark import command
from rtdet._benchmark.box_rows import nms
from rtdet._benchmark.deformable_rows import attention, convolution
from rtdet._benchmark.roi_rows import Pooling
from rtdet._benchmark.row import Row, Work, both_ways
from support.python import Python

BENCHMARK = ("-m", "rtdet", "benchmark")
NMS = Row("NMS", nms(50, 0.5))


def report(capsys, rows, device="cpu"):
    status = command.report(rows, device, "a device", as_json=True)
    return status, json.loads(capsys.readouterr().out)["rows"]


def spoiled(library, call):
    def prepare(name, device):
        return Work(call, 0) if name == library else NMS.prepare(name, device)

    return dataclasses.replace(NMS, prepare=prepare)


def failing(message):
    def call():
        raise RuntimeError(f"{message}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

    return call


def test_each_kind_of_row_is_checked_and_timed(capsys, device):
    rows = [
        NMS,
        *both_ways("RoIAlign", Pooling(4, 32, 3, 200, 2, dtype=torch.float16).align),
        *both_ways("RoI crop", Pooling(4, 32, 3, 200, 2).crop),
        *both_ways("Convolution", convolution(4, 128, torch.float32)),
        *both_ways("Attention", attention(3, images=1, channels=1)),
    ]
    status, outcomes = report(capsys, rows, device)
    assert [(o["name"], o["result"]) for o in outcomes] == [(row.name, "same") for row in rows]
    assert all(o["rtdet_microseconds"] > 0 < o["torchvision_microseconds"] for o in outcomes)
    assert status == 0


@pytest.mark.parametrize(
    ("library", "call", "status", "result", "reason"),
    [
        ("rtdet", lambda: torch.arange(3), 1, "differs", None),
        ("rtdet", failing("no image"), 1, "failed", "rtdet: no image"),
        ("rtdet", failing("CUDA out of memory. Tried"), 0, "unchecked", "rtdet: out of memory"),
        ("torchvision", failing("no kernel image"), 0, "unchecked", "torchvision: no kernel image"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_go_on(capsys, library, call, status, result, reason):
    found, (bad, good) = report(capsys, [spoiled(library, call), NMS])
    assert (found, bad["result"], bad["reason"], good["result"]) == (status, result, reason, "same")
    command.report([spoiled(library, call)], "cpu", "a device", as_json=False)
    assert capsys.readouterr().out.splitlines()[-1].endswith(reason or result)


def test_without_a_gpu(tmp_path):
    result = Python(tmp_path)(*BENCHMARK, status=2, CUDA_VISIBLE_DEVICES="")
    assert result.stdout == ""
    assert "torch sees no GPU" in result.stderr


def test_without_torch(tmp_path):
    python = Python(tmp_path)
    python.write("torch.py", "import torch_is_absent")
    assert "needs torch and torchvision: No module named" in python(*BENCHMARK, status=2).stderr


def test_never_compares_rtdet_with_itself(tmp_path):
    result = Python(tmp_path)("-m", "rtdet", "run", sys.executable, *BENCHMARK, status=2)
    assert "rtdet stands in for torchvision" in result.stderr


@pytest.mark.real_gpu
def test_whole(tmp_path):
    result = Python(tmp_path)(*BENCHMARK, "--json")
    assert [row["result"] for row in json.loads(result.stdout)["rows"]] == ["same"] * len(
        command.ROWS
    )
