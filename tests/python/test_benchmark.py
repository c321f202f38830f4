"""`python -m rtdet benchmark`. Without a GPU its rows run on the host."""

import dataclasses
import json
import os
import subprocess
import sys

import pytest
import torch

from rtdet._benchmark import command
from rtdet._benchmark.box_rows import nms
from rtdet._benchmark.deformable_rows import attention, convolution
from rtdet._benchmark.roi_rows import Pooling
from rtdet._benchmark.row import Row, Work, both_ways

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


def run(*words, **variables):
    return subprocess.run(
        [sys.executable, "-m", "rtdet", *words], env={**os.environ, **variables},
        capture_output=True, text=True, check=False,
    )  # fmt: skip


def test_without_a_gpu():
    result = run("benchmark", CUDA_VISIBLE_DEVICES="")
    assert (result.returncode, result.stdout) == (2, "")
    assert "torch sees no GPU" in result.stderr


def test_without_torch(tmp_path):
    (tmp_path / "torch.py").write_text("import torch_is_absent")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    result = run("benchmark", PYTHONPATH=path)
    assert result.returncode == 2
    assert "needs torch and torchvision: No module named" in result.stderr


def test_never_compares_rtdet_with_itself():
    result = run("run", sys.executable, "-m", "rtdet", "benchmark")
    assert result.returncode == 2
    assert "rtdet stands in for torchvision" in result.stderr


@pytest.mark.real_gpu
def test_whole():
    result = run("benchmark", "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    assert [row["result"] for row in json.loads(result.stdout)["rows"]] == ["same"] * len(
        command.ROWS
    )
