// What the emulated libcuda.so.1 keeps. For tests only; it never ships.
//
//   EMULATED_GPUS    the devices, such as "86,61"; empty for none. Default: 86.
//   EMULATED_NAME    that of every device
//   EMULATED_CUDA    the driver's version, such as 11000. Default: 13000.
//   EMULATED_FAIL    calls that fail, such as "cuLaunchKernel=719,cuLinkCreate_v2=801"
//   EMULATED_NO_JIT_LIBRARY, CUDA_DISABLE_PTX_JIT   as a driver that compiles no PTX
//   EMULATED_ORDER   see threads.h
#ifndef EMULATOR_DRIVER_STATE_H
#define EMULATOR_DRIVER_STATE_H

#include <deque>
#include <mutex>
#include <vector>

#include "images.h"
#include "threads.h"

namespace emulator
{
enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    NOT_INITIALIZED = 3,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    CONTEXT_IS_DESTROYED = 709,
    CAPTURE_UNSUPPORTED = 900
};

struct context {
    int device;
    unsigned long long id; // 0 once destroyed. The address is used again, as a real driver's is.
    bool is_primary;
    int retains;
};

struct stream {
    context *owner;
};

struct driver_state {
    std::mutex lock;
    int started_by = 0; // a process ID
    std::vector<int> gpus;
    std::deque<context> contexts; // first the primary ones
    std::deque<stream> streams;
    unsigned long long last_id = 0;
    int captures = 0;
};

driver_state &state();
int cuda_version();
// Why a call cannot begin, or SUCCESS.
int refusal(const char *call, bool needs_context);
context *current_context();
bool is_capture_in_the_way();
} // namespace emulator

#define BEGIN(needs_context)                                            \
    const std::lock_guard<std::mutex> guard(emulator::state().lock);    \
    if (const int refused = emulator::refusal(__func__, needs_context)) \
    return refused

#endif
