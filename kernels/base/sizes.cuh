// What differs between GPUs of one tier. A cubin, or NVRTC at run time, compiles for the very GPU.
// The embedded PTX is for sm_50 or sm_80 and serves all, so it gets the data centres' values.
// These may change a kernel's speed, but neither its launch nor what it computes.
#ifndef RT_SIZES_CUH
#define RT_SIZES_CUH

#ifdef __CUDA_ARCH__
#define RT_ARCH __CUDA_ARCH__
#else
#define RT_ARCH 900
#endif

// Turing has 64 KB of shared memory, so two blocks must make do with 32 each. Its code also takes a
// few more registers.
constexpr bool RT_IS_TURING = RT_ARCH == 750;

// Blocks to a multiprocessor, which cap the registers. Elsewhere a data centre's cap would spill,
// and shared memory would not hold that many blocks anyway.
#define RT_BLOCKS(in_data_centres, elsewhere)                                                      \
    (RT_ARCH == 500 || RT_ARCH == 800 || RT_ARCH == 900 || RT_ARCH / 100 == 10 ? (in_data_centres) \
                                                                               : (elsewhere))

#endif
