import pytest


@pytest.fixture(params=["CPU", pytest.param("CUDA", marks=pytest.mark.real_gpu)])
def provider(request):
    """ONNX Runtime's own CUDA runtime cannot start on the emulated driver."""
    name = f"{request.param}ExecutionProvider"
    if name not in pytest.importorskip("onnxruntime").get_available_providers():
        pytest.skip("needs onnxruntime-gpu")
    return name


@pytest.fixture(params=["tracing", pytest.param("dynamo", marks=pytest.mark.thorough)])
def exporter(request):
    if request.param == "dynamo":
        pytest.importorskip("onnxscript")
    return request.param


@pytest.fixture
def without_standard_forms(monkeypatch):
    monkeypatch.setenv("RTDET_ONNX_STANDARD", "0")
