"""What only a real GPU shows: streams, graphs, threads, ranks and giant tensors."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torchvision.ops as tv

import rtdet.torch as ops
from support.machine import LOG_LINE

pytestmark = pytest.mark.real_gpu


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    corner, size = 40 * torch.rand(2, 3000, 2, device="cuda")
    features = torch.randn(1, 32, 20, 20, device="cuda", requires_grad=True)
    return features, torch.cat([corner, corner + size + 4], 1), torch.rand(3000, device="cuda")


def step(features, boxes, scores, library=ops):
    keep = (
        ops.nms_padded(boxes, scores, 0.5, 20)[0]
        if library is ops
        else tv.nms(boxes, scores, 0.5)[:20]
    )
    output = library.roi_align(features, [boxes[keep]], 7, 0.25)
    return keep, output, torch.autograd.grad(output.square().sum(), features)[0]


def check(found, inputs):
    torch.testing.assert_close(found, step(*inputs, library=tv), atol=1e-3, rtol=1e-4)


def test_cuda_graph(inputs):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = step(*inputs)
    for _ in range(2):
        inputs[2].uniform_()
        graph.replay()
        check(results, inputs)


def test_side_stream_behind_slow_work(inputs):
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        inputs[2].uniform_()
        results = step(*inputs)
        assert not torch.cuda.current_stream().query(), "something waited"
    torch.cuda.synchronize()
    check(results, inputs)


def test_fresh_threads(inputs):
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(lambda _: step(*inputs), range(8)):
            check(results, inputs)


@pytest.mark.parametrize("delay", [0, 20_000_000])
def test_each_thread_waits_for_its_own_count(inputs, delay):
    _, boxes, scores = inputs

    def keep_among(count):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(delay)
            return ops.nms(boxes[:count], scores[:count], 0.5).cpu()

    torch.cuda.synchronize()
    counts = range(0, 3000, 150)
    with ThreadPoolExecutor(4) as pool:
        for count, keep in zip(counts, pool.map(keep_among, counts)):
            assert torch.equal(keep, tv.nms(boxes[:count].cpu(), scores[:count].cpu(), 0.5))


def test_an_abandoned_count_reaches_no_later_call(inputs, monkeypatch):
    _, boxes, scores = inputs
    ops.nms(boxes, scores, 0.5)
    torch.cuda._sleep(20_000_000)
    with monkeypatch.context() as patch:
        patch.setattr("rtdet._host_count.HostCount.__int__", lambda _: 1 // 0)
        with pytest.raises(ZeroDivisionError):
            ops.nms(boxes, scores, 0.5)
    assert ops.nms(boxes[:1], scores[:1], 0.5).tolist() == [0]


def test_tensor_left_on_the_host(inputs):
    with pytest.raises(ValueError, match="scores is on the host, but must be with boxes, on GPU 0"):
        ops.nms(inputs[1], inputs[2].cpu(), 0.5)
    check(step(*inputs), inputs)


@pytest.mark.giant
def test_over_2_to_the_31_outputs():
    features = torch.ones(1, 256, 16, 16, dtype=torch.float16, device="cuda", requires_grad=True)
    rois = torch.tensor([0.0, 1, 1, 15, 15], device="cuda").repeat(43_000, 1)
    output = ops.roi_align(features, rois, 14, 1.0, 1, True)
    assert output.numel() == 2_157_568_000
    assert output.min() == output.max() == 1
    grad = torch.zeros_like(output)
    grad[-1] = 1
    (gradient,) = torch.autograd.grad(output, features, grad)
    assert (gradient[..., 1:15, 1:15] == 1).all()
    assert gradient.float().sum() == 256 * 14 * 14


@pytest.mark.giant
@pytest.mark.parametrize("shape", [(3, 16, 7000, 7000), (1, 2, 46_400, 46_400)])
def test_over_2_to_the_31_inputs(shape):
    """The second has a stride between channels that needs over 32 bits."""
    features = torch.zeros(shape, dtype=torch.float16, device="cuda")
    corner = torch.randn(shape[1], 8, 8, dtype=torch.float16, device="cuda")
    features[-1, :, -8:, -8:] = corner
    side = shape[-1]
    rois = torch.tensor([[shape[0] - 1.0, side - 8, side - 8, side, side]], device="cuda")
    output = ops.roi_align(features.requires_grad_(), rois, 8, 1.0, 1, True)
    assert torch.equal(output[0], corner)
    assert torch.equal(torch.autograd.grad(output, features, output)[0], features)


RANK = """
import torch, rtdet.torch as ops
boxes = torch.tensor([[0.0, 0, 9, 9], [20, 0, 29, 9], [1, 0, 9, 9]], device="cuda")
assert ops.nms(boxes, torch.tensor([1.0, 2, 3], device="cuda"), 0.5).tolist() == [2, 1]
"""


@pytest.mark.giant
def test_torchrun_ranks_on_one_cold_cache(tmp_path):
    (tmp_path / "rank.py").write_text(RANK)
    settings = {"RTDET_IMAGES": "cache,nvrtc,ptx", "RTDET_LOG": "info", "CUDA_CACHE_DISABLE": "1"}
    variables = {**os.environ, **settings, "RTDET_CACHE_DIR": str(tmp_path / "cache")}
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=6",
        "--master-addr=127.0.0.1",
    ]
    result = subprocess.run(
        [*launcher, tmp_path / "rank.py"],
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    assert len(LOG_LINE.findall(result.stderr)) == 6
    assert len(list((tmp_path / "cache").iterdir())) == 1
