"""Many threads at once. On free-threaded Python they run with no GIL. It runs on Python 3.7 too."""

import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rtdet
from support import reference

IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
THREADS, ROUNDS = 8, 40
RNG = np.random.default_rng(0)


def on_all_threads(work):
    """work(number) on each, starting together."""
    start = threading.Barrier(THREADS)

    def wait_and_work(number):
        start.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(wait_and_work, range(THREADS)))


def boxes_and_scores(count):
    corners = RNG.uniform(0, 30, (count, 2))
    boxes = np.hstack([corners, corners + RNG.uniform(8, 20, (count, 2))])
    return boxes.astype(np.float32), RNG.random(count).astype(np.float32)


@pytest.mark.skipif(not IS_FREE_THREADED, reason="Python has a GIL")
def test_importing_leaves_the_gil_off():
    program = (
        "import sys, rtdet, rtdet.compat; rtdet.compat.install(); print(sys._is_gil_enabled())"
    )
    assert subprocess.check_output([sys.executable, "-Werror", "-c", program]) == b"False\n"
    assert not sys._is_gil_enabled()


def test_threads_share_inputs_and_get_their_own_results():
    boxes, scores = boxes_and_scores(80)
    features = RNG.normal(size=(1, 4, 12, 14)).astype(np.float32)
    rois = np.pad(boxes[:5], [(0, 0), (1, 0)])
    scales = [0.25, 0.125]  # a list that all of them read

    def work(number):
        class Own(np.ndarray):
            """A type that rtdet has yet to meet."""

        for _ in range(ROUNDS):
            kept = rtdet.nms(boxes.view(Own), scores, 0.1 * number)
            pooled = rtdet.multilevel_roi_align([features, features], rois, 1 + number, scales)
            yield kept.tolist(), pooled

    for number, rounds in enumerate(on_all_threads(lambda number: list(work(number)))):
        expected = reference.nms(boxes, scores, 0.1 * number)
        alone = next(work(number))[1]
        assert all(kept == expected and np.array_equal(pooled, alone) for kept, pooled in rounds)


def test_each_thread_gets_its_own_error():
    boxes, scores = boxes_and_scores(20)

    def work(number):
        for _ in range(ROUNDS):
            with pytest.raises(ValueError, match=rf"scores has shape \[{number}\]"):
                rtdet.nms(boxes, scores[:number], 0.5)

    on_all_threads(work)


def test_threads_that_start_on_a_gpu_together_load_a_module_once(tmp_path, monkeypatch):
    program = f"""
import threading, rtdet
start = threading.Barrier({THREADS})
def work():
    start.wait()
    rtdet.preload("nms_f32")
for _ in range({THREADS}):
    threading.Thread(target=work).start()
"""
    monkeypatch.setenv("RTDET_LOG", "info")
    monkeypatch.setenv("RTDET_CACHE_DIR", str(tmp_path))
    log = subprocess.check_output([sys.executable, "-c", program], stderr=subprocess.STDOUT)
    assert b"Traceback" not in log
    assert log.count(b"rtdet: nms_f32 on GPU 0") == 1


def test_torch_tensors_with_gradients(device):
    torch = pytest.importorskip("torch", "2.4")
    import rtdet.torch as ops

    boxes, scores = (torch.from_numpy(array).to(device) for array in boxes_and_scores(80))
    features = torch.randn(1, 4, 12, 14, device=device)

    def work(number):
        own = features.clone().requires_grad_()
        for _ in range(ROUNDS // 4):
            kept = boxes[ops.nms(boxes, scores, 0.1 * number)]
            ops.roi_align(own, [kept], 1 + number, 0.25).square().sum().backward()
        return own.grad

    for number, gradient in enumerate(on_all_threads(work)):
        torch.testing.assert_close(gradient, work(number), rtol=1e-4, atol=1e-4)
    assert not (IS_FREE_THREADED and sys._is_gil_enabled())
