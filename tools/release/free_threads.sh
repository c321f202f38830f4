# Tests the wheel for free-threaded Python. tools/dev reads this file.

check_free_threads() {
    local python=$kit/python-3.14t/bin/python
    uv pip install --python "$python" --only-binary :all: pytest numpy ml_dtypes torch
    rm -rf "$ship/installed-3.14t"
    uv pip install --python "$python" --no-index --target "$ship/installed-3.14t" \
        dist/rtdet-*-cp314t-*x86_64.whl
    RTDET_TEST_BUILD=build/release PYTHONPATH=$ship/installed-3.14t \
        LD_LIBRARY_PATH=$PWD/build/release/tests/emulator \
        "$python" -m pytest -q tests/python/test_{arrays,threads}.py
}
