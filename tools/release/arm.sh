# Tests the Arm release under qemu, on the emulated driver. tools/dev reads this file.

arm_stage=$ship/arm-stage
# The modules that the tests below launch. The emulated driver runs each from a twin.
arm_twins='^twin\.(sample|scale|nms_f32|roi_align_forward_bf16)\.'

# install_for_arm FOLDER PYTHON PACKAGE...   PYTHON is for this machine, and of the same version.
install_for_arm() {
    [[ -d $kit/$1 ]] && return
    uv pip install --python "$2" --python-platform aarch64-manylinux_2_28 --only-binary :all: \
        --compile-bytecode --target "$kit/$1.partial" "${@:3}"
    mv "$kit/$1.partial" "$kit/$1"
}

# under_qemu SCRIPT PROGRAM SYSTEM   Writes a script that runs an Arm program, as if it were that.
under_qemu() {
    mkdir -p "$(dirname "$1")"
    # On qemu's default processor, NumPy multiplies matrices wrongly.
    printf '#!/bin/sh\nexec qemu-aarch64-static -cpu neoverse-n1 -L "%s" -0 "$0" "%s" "$@"\n' \
        "$3" "$2" >"$1"
    chmod +x "$1"
}

set_up_qemu() {
    install_system_packages libc6-arm64-cross qemu-user-static
    install_for_arm arm-packages-3.11 "$kit/python-3.11/bin/python" torch==2.10.0 \
        torchvision==0.25.0 ml_dtypes pytest scipy shapely
    install_for_arm arm-packages-3.14t "$kit/python-3.14t/bin/python" numpy pytest
    install_for_arm arm-nvidia/nvrtc11 "$bin/python" nvidia-cuda-nvrtc-cu11==11.8.89
    # torch needs a newer glibc than 2.17.
    for version in 3.11 3.14t; do
        under_qemu "$kit/arm-python-$version/bin/qemu-python" \
            "$kit/arm-python-$version/bin/python3" /usr/aarch64-linux-gnu
    done
}

# Lays out the tests' programs as in a build, around the archive's library and tool, on glibc 2.17.
stage_arm() {
    local build=$ship/arm system=$arm_stage/system
    cmake -B "$build" "${arm_options[@]}" -DRTDET_TESTS=ON >/dev/null
    # shellcheck disable=SC2046
    cmake --build "$build" --target probe emulated_nvrtc file_faults \
        $(ninja -C "$build" -t targets all | cut -d: -f1 | grep -E "$arm_twins")
    rm -rf "$arm_stage"
    mkdir -p "$arm_stage"/{archive,real} "$system"
    cp -a "$kit"/manylinux-arm/*/sysroot/{lib,lib64} "$system"
    cp "$kit"/manylinux-arm/lib/gcc/*/*/lib{gcc_s.so.1,stdc++.so.6} "$system/lib64"
    tar -xzf dist/rtdet-*-linux-aarch64.tar.gz --strip-components 1 -C "$arm_stage/archive"
    (cd "$build" && cp --parents kernels/*.bundle tests/*.{bundle,so} \
        tests/emulator/{*.so*,twins/*} "$arm_stage")
    cp "$system"/lib64/lib{gcc_s.so.1,stdc++.so.6} "$arm_stage/tests/emulator" # for the Pythons
    cp -P "$arm_stage"/archive/lib/*.so* "$arm_stage"
    cp "$build/tests/probe" "$arm_stage/real"
    under_qemu "$arm_stage/tests/probe" "$arm_stage/real/probe" "$system"
    under_qemu "$arm_stage/rtdet-cache" "$arm_stage/archive/bin/rtdet-cache" "$system"
    under_qemu "$arm_stage/embed/rtdet-pack" "$arm_stage/archive/bin/rtdet-pack" "$system"
    for example in examples/nms_example examples/own_kernels/scale; do
        under_qemu "$arm_stage/$example" "$build/$example" "$system"
    done
    "$bin/python" -m zipfile -e dist/rtdet-*-abi3-*aarch64.whl "$arm_stage/3.11"
    "$bin/python" -m zipfile -e dist/rtdet-*-cp314t-*aarch64.whl "$arm_stage/3.14t"
}

# arm_pytest VERSION ARGUMENT...
arm_pytest() {
    RTDET_TEST_BUILD=$arm_stage PYTHONPATH=$arm_stage/$1:$kit/arm-packages-$1 OMP_NUM_THREADS=1 \
        LD_LIBRARY_PATH=$arm_stage/tests/emulator "$kit/arm-python-$1/bin/qemu-python" \
        -m pytest -q -p no:cacheprovider "${@:2}"
}

# Every test that runs an operator on the host, and the library for torch.
test_arm_operators() {
    arm_pytest 3.11 tests/operators tests/python/test_libtorch.py -m "not giant" \
        -k "[host or -host] or -host- or test_alone"
}

# These start programs, so pytest itself can do without qemu. The sweep takes Orin and Thor.
test_arm_runtime() {
    RTDET_TEST_BUILD=$arm_stage RTDET_TEST_NVIDIA=$kit/arm-nvidia "$bin/python" -m pytest -q \
        tests/runtime/test_{cache,choice,contexts,format_1,known_faults,own_kernels}.py \
        "tests/runtime/test_every_machine.py::test_every_kind_of_module_gets_an_image["{87,110}"]"
}

check_arm() {
    set_up_qemu
    stage_arm
    test_arm_operators &
    local operators=$! status=0
    test_arm_runtime || status=$?
    arm_pytest 3.14t tests/python/test_threads.py || status=$?
    wait $operators
    return $status
}
