# Tests librtdet_torch.so from C++, with three releases of torch. tools/dev reads this file.

check_libtorch() {
    install_conda libtorch-2.10 'libtorch=2.10=cpu_generic*'
    install_conda libtorch-newest 'libtorch=*=cpu_generic*'
    RTDET_TEST_DIST=$PWD/dist RTDET_TEST_LIBTORCH=$kit/libtorch-2.10:$kit/libtorch-newest \
        TORCHINDUCTOR_CACHE_DIR=$kit/inductor-cache run_tests release tests/libtorch
}
