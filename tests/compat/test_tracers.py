"""The stand-ins under ONNX export, torch.compile and dispatch modes. See also trace_entries.py."""

import pytest

PROGRAM = """
import io, warnings, torch, rtdet.compat
warnings.simplefilter("ignore")
rtdet.compat.install()
import MultiScaleDeformableAttention as extension

def attend(value):
    where, weights = torch.full((1, 1, 1, 1, 1, 2), 0.5), torch.ones(1, 1, 1, 1, 1)
    shapes, starts = torch.tensor([[2, 2]]), torch.tensor([0])
    return extension.ms_deform_attn_forward(value, shapes, starts, where, weights, 64)

class Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value):
        return attend(value)

class Model(torch.nn.Module):
    def forward(self, value):
        return Attention.apply(value) + 1

value = torch.arange(4.0).view(1, 4, 1, 1)

def nodes_in_onnx(model):
    import onnx
    file = io.BytesIO()
    torch.onnx.export(model, (value,), file, dynamo=False)
    return {node.op_type for node in onnx.load_from_string(file.getvalue()).graph.node}
"""


@pytest.fixture
def exporting(python):
    pytest.importorskip("onnx")
    if not hasattr(pytest.importorskip("torch").jit, "trace"):
        pytest.skip("this torch has no exporter that traces")
    return lambda text, **options: python("-c", PROGRAM + text, **options)


@pytest.mark.parametrize("model", ["Model()", "torch.jit.trace(Model(), value)"])
def test_onnx_export_is_refused_rather_than_made_without_the_operator(exporting, model):
    error = exporting(f"nodes_in_onnx({model})", status=1).stderr
    assert "ms_deform_attn_forward cannot be traced or exported" in error


def test_a_function_with_a_symbolic_exports(exporting):
    program = """
Attention.symbolic = staticmethod(lambda graph, value: graph.op("mmcv::Attention", value))
print("Attention" in nodes_in_onnx(Model()))
"""
    assert exporting(program).stdout == "True\n"


def test_a_module_that_falls_back_on_torch_exports_that(python):
    """As Mask2Former's does, which is what torch.export gets of it without rtdet."""
    program = """
class Careful(torch.nn.Module):
    def forward(self, value):
        try:
            return Attention.apply(value)
        except RuntimeError:
            return value.mean(1)

print(torch.export.export(Careful(), (value,), strict=False).module()(2 * value).item())
"""
    assert python("-c", PROGRAM + program).stdout == "3.0\n"


def test_compiling_and_counting_flops_work_as_with_a_compiled_extension(python):
    program = """
from torch.utils.flop_counter import FlopCounterMode
compiled = torch.compile(Model(), backend="aot_eager")
with FlopCounterMode(display=False):
    print(Model()(value).item())
print(compiled(value).item(), compiled(2 * value).item())
try:
    torch.fx.symbolic_trace(attend)
except Exception:
    print("refused")
"""
    assert python("-c", PROGRAM + program).stdout == "2.5\n2.5 4.0\nrefused\n"


def test_a_recorded_gradient_is_right_or_refused(any_python):
    program = """
import time, torch
from rtdet.compat._faster_rcnn import RoIAlignFunction, RoICropFunction, RoIPoolFunction

def refused(step):
    try:
        step()
    except RuntimeError as error:
        print("inplace" in str(error) or "no second derivative" in str(error))

for function in (RoIAlignFunction(2, 2, 1.0), RoIPoolFunction(2, 2, 1.0), RoICropFunction()):
    features = torch.rand(1, 1, 6, 6, requires_grad=True)
    is_crop = isinstance(function, RoICropFunction)
    where = torch.zeros(1, 2, 2, 2) if is_crop else torch.tensor([[0.0, 0, 0, 2, 2]])
    loss = (function(features, where) ** 2).sum()
    (gradient,) = torch.autograd.grad(loss, features, create_graph=True)
    refused(lambda: (gradient.sum() + features.sum()).backward(retain_graph=True))
    where[..., 1:] += 0.5
    refused(loss.backward)
time.sleep(0.5)  # torch 1.4 aborts if Python exits while its engine still holds a failed graph
"""
    assert any_python("-c", program).stdout == "True\n" * 6
