# Tests what tools/release/build.sh has put in dist/. tools/dev reads this file.

uv() {
    UV_NATIVE_TLS=1 UV_CACHE_DIR=$kit/uv-cache "$bin/uv" -q "$@"
}

# install_for_linux PYTHON_VERSION PACKAGE...
install_for_linux() {
    local python=$kit/python-$1/bin/python
    install_conda "python-$1" "python=$1" pip
    if [[ $1 == 3.7 ]]; then # too old for uv
        "$python" -m pip install -q --no-warn-script-location pytest "${@:2}"
    else
        uv pip install --python "$python" --only-binary :all: pytest pytest-xdist "${@:2}"
    fi
}

# install_for_windows FOLDER PYTHON_VERSION PACKAGE...
install_for_windows() {
    [[ -d $kit/$1 ]] && return
    uv pip install --python "$bin/python" --python-platform x86_64-pc-windows-msvc \
        --python-version "$2" --only-binary :all: --target "$kit/$1.partial" "${@:3}"
    mv "$kit/$1.partial" "$kit/$1"
}

# The oldest Python; the oldest stack that rtdet.torch serves; and the newest of both.
install_stacks() {
    install_for_linux 3.7 numpy
    install_for_linux 3.8 torch==2.4.0 torchvision==0.19.0 ml_dtypes scikit-image shapely
    # Whatever `pip install torch` gives today.
    install_for_linux 3.15 --upgrade torch torchvision ml_dtypes shapely scipy
}

check_library() {
    build threads
    build fuzz
    RTDET_TEST_THOROUGH=1 run_emulated_tests release --ignore tests/release --ignore tests/windows
}

check_gpu() {
    nvidia-smi -L 2>/dev/null | grep -q '^GPU' || echo "There is no GPU, so nothing ran on one."
    run_gpu_tests
}

check_packages() {
    install_system_packages pkg-config
    "$bin/clang-tidy" --quiet tests/release/*/*.c -- -Iinclude -std=c99
    RTDET_TEST_DIST=$PWD/dist run_emulated_tests release tests/release
}

# test_wheel_with PYTHON PYTEST_ARGUMENT...
test_wheel_with() {
    echo "The Linux wheel on $("$1" -V)"
    RTDET_TEST_BUILD=build/release PYTHONPATH=$ship/installed \
        LD_LIBRARY_PATH=$PWD/build/release/tests/emulator "$1" -m pytest -q "${@:2}"
}

check_wheel() {
    install_stacks
    rm -rf "$ship/installed"
    "$kit/python-3.7/bin/python" -m pip install -q --no-index --target "$ship/installed" \
        dist/rtdet-*-abi3-*x86_64.whl
    test_wheel_with "$kit/python-3.7/bin/python" tests/python/test_arrays.py
    # These start Python 3.7 with torch 1.4 and 1.10.
    tools/old-stacks
    test_wheel_with "$bin/python" tests/compat -n auto -k "torch1.4 or torch1.10"
    test_wheel_with "$kit/python-3.8/bin/python" tests/python -n auto
    test_wheel_with "$kit/python-3.8/bin/python" tests/compat/test_detectors.py -n auto -k torchvision
    # The demo's photographs come from scikit-image, which has no wheel for this Python.
    test_wheel_with "$kit/python-3.15/bin/python" tests/python tests/compat -n auto \
        -k "not test_demo and not torch1.4 and not torch1.10"
}

# test_detectors_on NAME PYTEST_EXPRESSION PACKAGE...
# In an environment that takes what it lacks, such as torch, from that of the tests.
test_detectors_on() {
    local folder=$kit/detectors-$1
    "$bin/python" -m venv "$folder"
    "$bin/python" -c 'import site; print(*site.getsitepackages(), sep="\n")' \
        >"$(echo "$folder"/lib/python*/site-packages)/tests.pth"
    "$folder/bin/python" -m pip install -q --upgrade "${@:3}"
    RTDET_TEST_THOROUGH=1 RTDET_TEST_BUILD=build/release PYTHONPATH=$PWD/build/release/python \
        "$folder/bin/python" -m pytest -q -n auto tests/compat/test_detectors.py -k "$2"
}

check_detectors() {
    test_detectors_on newest "not torchvision and not mmdet" transformers ultralytics rfdetr
    RTDET_TEST_OLD_LIBRARIES=1 test_detectors_on old "same and (transformers or ultralytics)" \
        transformers==4.57.3 ultralytics==8.3.240
}

release_check() {
    local parts=("$@") times=()
    (($#)) || parts=(packages wheel onnx detectors windows arm free_threads libtorch library gpu)
    for part in "${parts[@]}"; do
        [[ $(type -t "check_$part") == function ]] || { usage >&2; exit 2; }
    done
    set_up_for_tests
    set_up_for_release
    release
    build_release
    save_detections
    times+=("building: $SECONDS s")
    for part in "${parts[@]}"; do
        local start=$SECONDS
        "check_$part"
        times+=("$part: $((SECONDS - start)) s")
    done
    printf 'Done: %s\n' "${times[@]}"
}
