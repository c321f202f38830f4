// Lets a C++ compiler build kernel source into a "twin" that the emulated driver can run.
#ifndef EMULATOR_CUDA_SHIM_H
#define EMULATOR_CUDA_SHIM_H

#include <cstring>
#include <type_traits>
#include <utility>

#include "threads.h"

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
// A twin has no other static variables, so its .bss is one block's shared memory.
#define __shared__ static

#define __syncthreads() emulator::meet_block(__LINE__)
#define __threadfence() emulator::let_others_run()
#define __syncwarp() (void)emulator::meet_warp(__LINE__, 0xffffffffu, 0)
#define __ballot_sync(mask, vote) emulator::ballot(__LINE__, mask, vote)
#define __shfl_sync(mask, value, lane) emulator::shuffle(__LINE__, mask, value, lane)
#define __shfl_xor_sync(mask, value, bits) __shfl_sync(mask, value, (threadIdx.x % 32) ^ (bits))
#define __shfl_up_sync(mask, value, by) \
    __shfl_sync(mask, value, threadIdx.x % 32 - (threadIdx.x % 32 >= unsigned(by) ? (by) : 0))

#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __clz(bits) ((bits) ? __builtin_clz(bits) : 32)
#define __umulhi(a, b) unsigned((unsigned long long)(a) * (b) >> 32)
#define __fdividef(a, b) ((a) / (b))

#ifdef _WIN32
extern "C" char emulator_shared_begin[], emulator_shared_end[]; // see shared_marker.cpp
#define SHARED_MEMORY emulator_shared_begin, emulator_shared_end
#else
extern "C" char __bss_start[] __attribute__((visibility("hidden")));
extern "C" char _end[] __attribute__((visibility("hidden")));
#define SHARED_MEMORY __bss_start, _end
#endif
// NOLINTEND(bugprone-reserved-identifier)

// Threads take turns only where they meet, so plain updates are atomic.
template <typename T> T atomicAdd(T *target, std::common_type_t<T> value)
{
    return std::exchange(*target, *target + value);
}

template <typename T> T atomicOr(T *target, std::common_type_t<T> value)
{
    return std::exchange(*target, *target | value);
}

template <typename T> T atomicMax(T *target, std::common_type_t<T> value)
{
    return std::exchange(*target, *target > value ? *target : value);
}

inline int atomicCAS(int *target, int expected, int value)
{
    // Others may come between a thread's reading and its swap.
    emulator::let_others_run();
    return std::exchange(*target, *target == expected ? value : *target);
}

namespace emulator
{
inline unsigned ballot(int line, unsigned mask, bool vote)
{
    const unsigned long long *votes = meet_warp(line, mask, vote);
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < 32; lane++)
        lanes |= unsigned(votes[lane]) << lane;
    return lanes;
}

template <typename T> T shuffle(int line, unsigned mask, T value, unsigned lane)
{
    unsigned long long bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    std::memcpy(&value, &meet_warp(line, mask, bits)[lane % 32], sizeof value);
    return value;
}

template <typename T> const T *const *addresses_of_lanes(int line, const T *own)
{
    return reinterpret_cast<const T *const *>(
        meet_warp(line, 0xffffffffu, reinterpret_cast<unsigned long long>(own)));
}

template <typename... Parameters, size_t... Index>
void call(void (*kernel)(Parameters...), void **arguments, std::index_sequence<Index...>)
{
    kernel(*static_cast<Parameters *>(arguments[Index])...);
}

template <typename... Parameters> void call(void (*kernel)(Parameters...), void **arguments)
{
    call(kernel, arguments, std::index_sequence_for<Parameters...>());
}
} // namespace emulator

// Offers a declared kernel to the emulated driver, which looks for twin_SYMBOL.
#define EMULATE(symbol, most_threads)                                                      \
    extern "C" EMULATOR_EXPORT emulator::twin twin_##symbol()                              \
    {                                                                                      \
        return {[](void **arguments) { emulator::call(symbol, arguments); }, most_threads, \
                SHARED_MEMORY};                                                            \
    }

#define RT_DEFINE_KERNEL(symbol, threads, blocks_per_sm, parameters) \
    static void symbol(parameters);                                  \
    EMULATE(symbol, threads)                                         \
    static void symbol(parameters)
#define rt_let_others_run emulator::let_others_run
// For the twins of instructions that take a whole warp.
#define rt_addresses_of_lanes(own) emulator::addresses_of_lanes(__LINE__, own)
#define rt_dynamic_shared emulator::dynamic_shared

#endif
