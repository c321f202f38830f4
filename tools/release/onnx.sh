# Tests the wheel's and the archive's library for ONNX Runtime. tools/dev reads this file.

# install_over_tests FOLDER PACKAGE...   Ahead of the tests' own packages, and with none that they need.
install_over_tests() {
    "$bin/pip" install -q --upgrade --no-deps --target "$kit/$1" "${@:2}"
}

# test_export_with FOLDER PYTEST_ARGUMENT...
test_export_with() {
    RTDET_TEST_THOROUGH=1 RTDET_TEST_BUILD=build/release RTDET_TEST_DIST=$PWD/dist \
        PYTHONPATH=$ship/installed-for-onnx:$kit/$1:$kit/onnxscript \
        "$bin/python" -m pytest -q -n auto tests/export "${@:2}"
}

check_onnx() {
    rm -rf "$ship/installed-for-onnx"
    "$bin/pip" install -q --no-index --find-links dist --only-binary :all: \
        --target "$ship/installed-for-onnx" rtdet
    install_over_tests onnxscript onnxscript onnx-ir
    install_over_tests onnxruntime-newest onnxruntime
    install_over_tests onnxruntime-oldest onnxruntime==1.18.0 numpy==1.26.4 ml_dtypes==0.5.4
    install_conda onnxruntime-cpp 'onnxruntime-cpp=*=*cpu'
    RTDET_TEST_ONNXRUNTIME=$kit/onnxruntime-cpp test_export_with onnxruntime-newest
    test_export_with onnxruntime-oldest -k "not taught and not under_run"
}
