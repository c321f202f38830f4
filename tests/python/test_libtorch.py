"""librtdet_torch.so gives what Python's kernels give. tests/libtorch has whole models, from C++."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from rtdet._generated.forms import FORMS
from support import libtorch
from support.commands import exported_by, output_of

pytestmark = [
    pytest.mark.linux("librtdet_torch"),
    pytest.mark.skipif(torch.__version__ < "2.10", reason="librtdet_torch needs torch 2.10"),
]


def unusual_calls(device):
    """What the examples of the functions leave out."""
    generator = torch.Generator().manual_seed(0)

    def uniform(*shape):
        return torch.rand(shape, generator=generator).to(device)

    boxes = torch.cat([uniform(40, 2), 1 + uniform(40, 2)], 1)
    last = uniform(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    rois = torch.nn.functional.pad(2 * boxes, (1, 0))
    return [
        ("nms", [boxes, uniform(80)[::2], (3 * uniform(40)).long(), 0.5, 1, 0.4]),
        ("nms", [boxes[:0], uniform(0), None, 0.5, 0, None]),
        ("roi_align", [last.half(), rois[3:], 2, 3, 1.0, 2, 1]),
        ("roi_align", [last.bfloat16(), rois[:0], 2, 3, 1.0, 2, 1]),
        ("roi_pool", [last.double(), rois.double(), 1, 2, 1.0, 0]),
        ("roi_align", [torch._neg_view(last), rois, 2, 3, 1.0, 2, 1]),
        ("paste_masks", [uniform(40, 3, 3), 2 * boxes, 5, 6, 0, 0.5]),
        ("sigmoid_focal_loss", [last, uniform(2, 3, 4, 5), None, 0.25, 2.0, 0, 0, False]),
    ]


def mistakes(device):
    boxes, scores, rois = (torch.ones(s, device=device) for s in [(3, 4), (3,), (3, 5)])
    maps = torch.ones(1, 2, 4, 4, device=device)
    pyramid = [224.0, 1.0, 0, 4, 2, 0]
    convolution = [maps, maps, torch.ones(1, 2, 1, 1, device=device), None, None]
    return [
        ("nms", [rois, scores, scores, 0.5, 0, 0.1], "nms: boxes has shape [3, 5], but must be [n, 4]"),
        ("nms", [scores, scores, None, 0.5, 0, None], "nms: boxes has shape [3], but must be"),
        ("nms", [boxes[None], scores[None], None, 0.5, 0, None], "nms_padded takes a batch"),
        ("nms", [boxes, scores.long(), None, 0.5, 0, None], "scores is int64, but must be"),
        ("nms", [boxes.cfloat(), scores, None, 0.5, 0, None], "boxes has a dtype that no operator takes"),
        ("nms", [boxes, scores.to("meta"), None, 0.5, 0, None], "scores must be on the host or an NVIDIA GPU"),
        ("nms", [boxes, scores, None, 0.5, 2**32, None], "offset is 4294967296, which is out of range"),
        ("roi_align", [maps, rois, -1, 2, 1.0, 2, 0], "height is -1, but must be from 0"),
        ("roi_align", [maps, rois, 2, 2, 0.0, 2, 0], "spatial_scale is 0, but must be positive"),
        ("deform_conv2d", [*convolution, [1, 1, 0, 0, 1], False], "dilation has 1 items, but must have 2"),
        ("multilevel_roi_align", [[], rois, 2, 2, [], *pyramid], "features is empty"),
        ("multilevel_roi_align", [[maps], rois, 2, 2, [1.0, 0.5], *pyramid], "features has a length of 1"),
        ("multilevel_roi_align", [[maps] * 17, rois, 2, 2, [1.0], *pyramid], "features has 17 items"),
    ]  # fmt: skip


def sound_calls(device):
    return libtorch.example_calls(device) + unusual_calls(device)


def check_results(calls, outcomes):
    assert len(outcomes) == len(calls)
    for (name, arguments), (results, has_let_go) in zip(calls, outcomes):
        assert not isinstance(results, str), results
        expected = libtorch.in_python(name, arguments)
        torch.testing.assert_close(
            results, list(expected), check_stride=True, msg=lambda text, n=name: f"{n}: {text}"
        )
        assert has_let_go, name


def test_alone_and_then_with_rtdet_torch(device, tmp_path):
    """One test, because starting torch takes longer than all of it."""
    sound, wrong = sound_calls(device), mistakes(device)
    untried = {n for n in FORMS if not n.endswith("_backward")} - {name for name, _ in sound}
    assert untried == ({"nms_match"} if device == "cuda" else set())
    torch.save([*sound, *(mistake[:2] for mistake in wrong)], tmp_path / "calls")
    program = Path(__file__).with_name("without_python_kernels.py")
    files = [libtorch.LIBRARY, tmp_path / "calls", tmp_path / "found"]
    child = subprocess.run([sys.executable, program, *files], capture_output=True, check=False)
    assert child.returncode == 0, child.stderr.decode()
    assert b"rtdet" not in child.stderr
    found = torch.load(tmp_path / "found")

    check_results(sound, found["calls"][: len(sound)])
    if device == "cuda":
        check_results(sound, found["streamed"])
    for (_, _, words), (message, has_let_go) in zip(wrong, found["calls"][len(sound) :]):
        assert words in message
        assert has_let_go, message

    gradient, (warning,) = found["gradient"]
    assert gradient is None
    assert "rtdet::roi_align: an autograd kernel was not registered" in warning
    gradient, warnings = found["gradient after import"]
    assert (gradient.sum().item(), warnings) == (pytest.approx(4), [])
    assert found["fake shape"] == [3, 2, 7, 7]


def test_after_rtdet_torch_it_quietly_leaves_the_operators_alone(capfd):
    before = torch._C._dispatch_dump("rtdet::nms")
    torch.ops.load_library(libtorch.LIBRARY)
    assert torch._C._dispatch_dump("rtdet::nms") == before
    assert capfd.readouterr().err == ""


def test_without_torch_it_says_so():
    program = f"import ctypes; ctypes.CDLL({str(libtorch.LIBRARY)!r})"
    child = subprocess.run([sys.executable, "-S", "-c", program], capture_output=True, check=True)
    assert b"Load torch 2.10 or later first" in child.stderr


def test_it_exports_nothing_and_needs_no_torch_to_link():
    assert exported_by(libtorch.LIBRARY) <= {"_init", "_fini", "_edata", "_end"}
    assert "torch" not in output_of("nm", "-D", "--undefined-only", libtorch.LIBRARY)
