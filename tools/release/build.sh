# Builds the release into dist/, with no GPU and no CUDA toolkit. tools/dev reads this file.
#
# The builds under build/ship take their images from one store, so each module compiles once. With
# ccache, so does the host code that a platform's wheels and archive share.

kit=$tools/release
ship=$PWD/build/ship
version=$(sed -n 's/^#define RTDET_VERSION_[A-Z]* //p' include/rtdet/core.h | paste -sd.)

# install_conda FOLDER [OPTION...] PACKAGE...
install_conda() {
    local folder=$kit/$1
    [[ -e $folder/.complete ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "A release needs micromamba on the PATH, for its old glibc and its Pythons." >&2
        exit 1
    fi
    rm -rf "$folder"
    micromamba create -q -y -p "$folder" --override-channels -c conda-forge "${@:2}"
    touch "$folder/.complete"
}

install_windows_python() {
    install_conda "windows-python-$1" --platform win-64 "python=$1"
    # micromamba puts pip where Linux would have it, and wine would take that folder for Lib.
    rm -rf "${kit:?}/windows-python-$1/lib"
}

# For Windows and for the sdist. These source packages hold the two libraries unchanged.
zstd_package=zstd-1.5.7.2
xxhash_package=xxhash-4.1.0

install_source() {
    [[ -d $kit/sources/$1 ]] && return
    mkdir -p "$kit/sources"
    "$bin/pip" download -q --no-deps --no-binary "${1%-*}" -d "$kit/sources" "${1%-*}==${1##*-}"
    tar -xzf "$kit/sources/$1.tar.gz" -C "$kit/sources"
}

set_up_for_release() {
    set_up release
    install_system_packages ccache gcc-mingw-w64-x86-64-win32
    export CCACHE_DIR=$kit/ccache CCACHE_BASEDIR=$PWD
    install_nvidia nvrtc12 nvidia-cuda-nvrtc-cu12==12.9.86
    install_conda manylinux gcc_linux-64=12 sysroot_linux-64=2.17
    install_conda manylinux-arm {gcc,gxx}_impl_linux-aarch64=14 sysroot_linux-aarch64=2.17
    # All that conda's settings add is a run-time path to the compiler's own folder.
    rm -f "$kit"/manylinux{,-arm}/lib/gcc/*/*/specs
    install_conda python-3.11 python=3.11 # older ones include a crypt.h that the sysroot lacks
    install_conda python-3.14t python=3.14 python-freethreading
    install_conda arm-python-3.11 --platform linux-aarch64 python=3.11
    install_conda arm-python-3.14t --platform linux-aarch64 python=3.14 python-freethreading
    install_conda patchelf patchelf # Debian 12 has one that auditwheel refuses
    install_windows_python 3.7
    install_source $zstd_package
    install_source $xxhash_package
}

source_options=(
    "-DFETCHCONTENT_SOURCE_DIR_ZSTD=$kit/sources/$zstd_package/zstd"
    "-DFETCHCONTENT_SOURCE_DIR_XXHASH=$kit/sources/$xxhash_package/deps/xxhash"
)
shared_options=(
    --preset=release --no-warn-unused-cli "-DRTDET_BUILD_NVRTC=$nvrtcs" "-DRTDET_IMAGE_STORE=$store"
    "${source_options[@]}" -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
)
linux_options=(
    "${shared_options[@]}" "-DCMAKE_C_COMPILER=$kit/manylinux/bin/x86_64-conda-linux-gnu-gcc"
    "-DRTDET_PYTHON_INCLUDE=$kit/python-3.11/include/python3.11" -DCMAKE_INSTALL_LIBDIR=lib
)
arm_options=(
    "${shared_options[@]}" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    "-DCMAKE_C_COMPILER=$kit/manylinux-arm/bin/aarch64-conda-linux-gnu-gcc"
    "-DCMAKE_CXX_COMPILER=$kit/manylinux-arm/bin/aarch64-conda-linux-gnu-g++"
    "-DRTDET_PYTHON_INCLUDE=$kit/arm-python-3.11/include/python3.11" -DCMAKE_INSTALL_LIBDIR=lib
    "-DRTDET_HOST_BUILD=$ship/linux"
)
windows_options=(
    "${shared_options[@]}" "-DCMAKE_TOOLCHAIN_FILE=$PWD/cmake/mingw-w64.cmake"
    "-DRTDET_PYTHON_INCLUDE=$kit/windows-python-3.7/include" "-DRTDET_HOST_BUILD=$ship/linux"
)

# build_archive BUILD PLATFORM CMAKE_OPTION...
build_archive() {
    local name=rtdet-$version-$2 out=$PWD/dist
    cmake -B "$ship/$1" "${@:3}" -DRTDET_TESTS=OFF >/dev/null
    cmake --build "$ship/$1"
    rm -rf "${ship:?}/$name"
    cmake --install "$ship/$1" --strip --prefix "$ship/$name" >/dev/null
    if [[ $2 == windows-* ]]; then
        (cd "$ship" && cmake -E tar cf "$out/$name.zip" --format=zip "$name")
    else
        tar -czf "$out/$name.tar.gz" --owner=0 --group=0 -C "$ship" "$name"
    fi
}

# build_wheel BUILD CMAKE_OPTION...   The wheel goes to $ship/wheels/BUILD.
build_wheel() {
    local settings=("-Cbuild-dir=$ship/$1-wheel")
    for option in "${@:2}"; do
        # A list in this setting is split at each semicolon, so values go by another.
        case $option in
        -D*) settings+=("-Ccmake.define.${option#-D}") ;;
        *) settings+=("-Ccmake.args=$option") ;;
        esac
    done
    rm -rf "$ship/wheels/$1"
    "$bin/python" -m build --wheel --no-isolation --skip-dependency-check \
        --outdir "$ship/wheels/$1" "${settings[@]}"
}

# repair_wheel BUILD PROCESSOR
repair_wheel() {
    local platform=manylinux_2_17_$2
    [[ $2 == x86_64 ]] || platform=auto # auditwheel takes no other processor's by name
    PATH=$kit/patchelf/bin:$PATH "$bin/auditwheel" repair --plat "$platform" --only-plat \
        -w dist "$ship/wheels/$1"/*
}

# build_for_linux BUILD PROCESSOR FREE_THREADED_PYTHON CMAKE_OPTION...
build_for_linux() {
    build_archive "$1" "linux-$2" "${@:4}"
    SKBUILD_WHEEL_TAGS=cp37-abi3-linux_$2 build_wheel "$1" "${@:4}"
    repair_wheel "$1" "$2"
    # In the same folder, where only the extension compiles again.
    local options=() option
    for option in "${@:4}"; do
        [[ $option == -DRTDET_PYTHON_INCLUDE=* ]] || options+=("$option")
    done
    SKBUILD_WHEEL_TAGS=cp314-cp314t-linux_$2 build_wheel "$1" "${options[@]}" \
        "-DRTDET_PYTHON_INCLUDE=$kit/$3/include/python3.14t"
    repair_wheel "$1" "$2"
}

release() {
    rm -f dist/rtdet-*
    mkdir -p dist
    "$bin/python" -m build -q --sdist --no-isolation --skip-dependency-check --outdir dist \
        "${source_options[@]/#-D/-Ccmake.define.}"
    rm -r third_party

    build_for_linux linux x86_64 python-3.14t "${linux_options[@]}"
    build_for_linux arm aarch64 arm-python-3.14t "${arm_options[@]}"

    build_archive windows windows-x86_64 "${windows_options[@]}"
    _PYTHON_HOST_PLATFORM=win-amd64 build_wheel windows "${windows_options[@]}"
    cp "$ship"/wheels/windows/* dist
    ls -l dist
}
