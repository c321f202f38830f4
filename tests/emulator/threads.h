// Runs a kernel's twin on the CPU, each CUDA thread as a fiber.
//
// EMULATED_ORDER sets the order of blocks, warps and lanes, and how many blocks are in flight:
// "forward" (1), "reverse" (4) or "shuffled" (12). A warp runs as far as it can before the next one
// starts, so a missing barrier shows in one order or another. Threads that fail to meet abort the
// program. It cannot show memory ordering, a GPU's rounding, or speed.
#ifndef EMULATOR_THREADS_H
#define EMULATOR_THREADS_H

#include <cstddef>

#include "exports.h"

struct dim3 {
    unsigned x, y, z;
};
extern FOR_TWINS dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator
{
struct twin {
    void (*run)(void **arguments);
    unsigned most_threads;
    char *shared_begin, *shared_end;
};

// One launch at a time.
void run_grid(const twin &kernel, dim3 grid, dim3 block, size_t dynamic_bytes, void **arguments);

FOR_TWINS void meet_block(int line);
// Returns what each of the warp's lanes brought.
FOR_TWINS const unsigned long long *meet_warp(int line, unsigned mask, unsigned long long value);
FOR_TWINS void let_others_run();
FOR_TWINS void *dynamic_shared();
} // namespace emulator

#endif
