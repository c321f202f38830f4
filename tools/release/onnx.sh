# Tests export to ONNX, and the packages' library for ONNX Runtime. tools/dev reads this file.

# test_export_with PYTHON PYTHONPATH
test_export_with() {
    RTDET_TEST_THOROUGH=1 RTDET_TEST_BUILD=build/release RTDET_TEST_DIST=$PWD/dist PYTHONPATH=$2 \
        "$1" -m pytest -q -n auto tests/export
}

check_onnx() {
    local wheel=$ship/installed-for-onnx oldest=$kit/onnxruntime-oldest
    rm -rf "$wheel"
    "$bin/pip" install -q --no-index --find-links dist --only-binary :all: --target "$wheel" rtdet

    # The tests' torch, with the oldest ONNX Runtime that the library serves.
    "$bin/pip" install -q --upgrade --no-deps --target "$oldest" onnxruntime==1.18.0 numpy==1.26.4 \
        ml_dtypes==0.5.4 onnxscript==0.7.2 onnx-ir==1.2.0
    test_export_with "$bin/python" "$wheel:$oldest"

    # The newest of both, since the exporter that torch.export feeds has only private hooks.
    install_for_linux 3.13 --upgrade torch torchvision onnx onnxruntime onnxscript scipy shapely
    install_conda onnxruntime-cpp 'onnxruntime-cpp=*=*cpu'
    RTDET_TEST_ONNXRUNTIME=$kit/onnxruntime-cpp test_export_with "$kit/python-3.13/bin/python" "$wheel"
}
