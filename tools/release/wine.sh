# Tests the Windows release under wine, on an emulated nvcuda.dll. tools/dev reads this file.
#
# All that is tested, and every temporary folder, lies below a name with spaces and non-ASCII letters.

odd_name="Zoë Ångström 缓存"
wine_prefix=$ship/wine
stage=$wine_prefix/drive_c/$odd_name

# wine's own C runtime lacks functions that NumPy calls, so Python's is preferred. torch's OpenMP
# asks about processors in a way that wine lacks too.
in_wine() {
    env -u PYTHONPATH -u LD_LIBRARY_PATH WINEPREFIX="$wine_prefix" WINEDEBUG=-all LC_ALL=C.UTF-8 \
        WINEDLLOVERRIDES="ucrtbase=n,b;winedbg.exe,mscoree,mshtml=d" KMP_AFFINITY=disabled "$@"
}

set_up_wine() {
    install_system_packages g++-mingw-w64-x86-64-posix wine wine64
    install_windows_python 3.11
    install_for_windows windows-packages-3.7 3.7 numpy pytest
    install_for_windows windows-packages-3.11 3.11 torch==2.11.0 numpy ml_dtypes pytest \
        pytest-xdist scipy shapely torchvision==0.26.0 xxhash zstandard
    install_for_windows windows-nvrtc/nvrtc11 3.11 nvidia-cuda-nvrtc-cu11==11.8.89
    install_for_windows windows-nvrtc/nvrtc12 3.11 nvidia-cuda-nvrtc-cu12==12.9.86
    [[ -d $wine_prefix ]] || in_wine wine winecfg -v win10
}

# Lays out the tests' programs as in a build, around the library and the tool from the archive.
stage_build() {
    local tests=$ship/windows/tests system=$wine_prefix/drive_c/windows/system32
    cmake -B "$ship/windows" "${windows_options[@]}" -DRTDET_TESTS=ON >/dev/null
    cmake --build "$ship/windows"
    mkdir -p "$stage/Build"
    (cd "$stage" && cmake -E tar xf "$OLDPWD"/dist/rtdet-*-windows-x86_64.zip && mv rtdet-* Archive)
    cp "$stage"/Archive/bin/* "$stage/Build"
    (cd "$ship/windows" && cp --parents kernels/*.bundle tests/{probe.exe,*.bundle} \
        tests/emulator/*.dll examples/*.exe examples/own_kernels/*.exe "$stage/Build")
    cp "$tests/emulator/nvcuda.dll" "$system"
    ln -sfn "$tests/emulator/twins" "$system/twins"
    cp -rL "$kit/windows-nvrtc" "$stage/Nvidia"

    cmake -GNinja -S tests/release/consumer -B "$stage/Build/consumer" --toolchain \
        "$PWD/cmake/mingw-w64.cmake" "-DCMAKE_PREFIX_PATH=$stage/Archive" >/dev/null
    cmake --build "$stage/Build/consumer"
}

# windows_python VERSION ARGUMENT...
windows_python() {
    local odd=C:\\$odd_name
    # Python fails under wine if its standard streams are files. PATH is as conda's activation sets it.
    : | in_wine RTDET_TEST_BUILD="$odd\\Build" RTDET_TEST_NVIDIA="$odd\\Nvidia" \
        WINEPATH="$odd\\Python $1;$odd\\Python $1\\Library\\bin" \
        PYTHONIOENCODING=utf-8 wine "$odd\\Python $1\\python.exe" "${@:2}" 2>&1 | cat
}

stage_python() {
    cp -r "$kit/windows-python-$1" "$stage/Python $1"
    echo "Z:$kit/windows-packages-$1" \
        >"$stage/Python $1/Lib/site-packages/for-tests.pth"
    windows_python "$1" -m ensurepip >/dev/null
    windows_python "$1" -m pip install -q --no-index --no-warn-script-location \
        --disable-pip-version-check dist/rtdet-*-win_amd64.whl
}

stage_windows() {
    set_up_wine
    rm -rf "$stage"
    stage_build
    stage_python 3.7
    stage_python 3.11
}

# windows_pytest VERSION ARGUMENT...
windows_pytest() {
    windows_python "$1" -m pytest -q -p no:cacheprovider --basetemp "C:\\$odd_name\\Tests" "${@:2}"
}

# The lint of a Linux build never sees these files.
tidy_windows_sources() {
    local cxx options=(--target=x86_64-w64-mingw32 -I. -Iinclude -DMARKER=marker)
    cxx=$(x86_64-w64-mingw32-g++-posix -print-file-name=include/c++)
    "$bin/clang-tidy" --quiet runtime/*_windows*.c -- "${options[@]}" -std=c11
    "$bin/clang-tidy" --quiet tests/emulator/{system_windows,shared_marker,fused_multiply_add}.cpp \
        -- "${options[@]}" -std=c++17 -isystem "$cxx" -isystem "$cxx/x86_64-w64-mingw32"
}

check_windows() {
    stage_windows
    tidy_windows_sources
    windows_pytest 3.7 tests/windows/test_wheel.py
    # A process is slow to start under wine, so the sweep over drivers takes one old and one new GPU.
    windows_pytest 3.11 -n 2 tests/{windows,operators,runtime,tools} \
        -k "not test_every_kind_of_module or [61] or [120]"
    in_wine wineserver --wait
}
