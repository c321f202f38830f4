// The emulated driver's devices, contexts, streams and memory.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <sstream>

#include "driver_state.h"
#include "system.h"

using namespace emulator;

namespace
{
enum { CAPTURE_GLOBAL = 0, CAPTURE_RELAXED = 2 };
thread_local context *context_stack[16];
thread_local int depth, capture_mode = CAPTURE_GLOBAL;

int injected_failure(const std::string &call)
{
    const std::string failures = "," + setting("EMULATED_FAIL", "");
    const size_t at = failures.find("," + call + "=");
    return at == std::string::npos ? SUCCESS : std::stoi(failures.substr(at + call.size() + 2));
}

bool is_device(int device)
{
    return device >= 0 && size_t(device) < state().gpus.size();
}
} // namespace

driver_state &emulator::state()
{
    static auto &only = *new driver_state;
    return only;
}

int emulator::cuda_version()
{
    return std::stoi(setting("EMULATED_CUDA", "13000"));
}

context *emulator::current_context()
{
    return depth ? context_stack[depth - 1] : nullptr;
}

int emulator::refusal(const char *call, bool needs_context)
{
    if (state().started_by != getpid())
        return NOT_INITIALIZED;
    if (needs_context && !current_context())
        return INVALID_CONTEXT;
    return needs_context && !current_context()->id ? CONTEXT_IS_DESTROYED : injected_failure(call);
}

// As on the older drivers that refuse to load a module during a capture.
bool emulator::is_capture_in_the_way()
{
    return state().captures > 0 && capture_mode != CAPTURE_RELAXED;
}

API cuInit(unsigned)
{
    const std::lock_guard<std::mutex> guard(state().lock);
    if (const int failure = injected_failure("cuInit"))
        return failure;
    if (state().started_by)
        return state().started_by == getpid() ? SUCCESS : NOT_INITIALIZED;
    std::istringstream list(setting("EMULATED_GPUS", "86"));
    for (std::string sm; std::getline(list, sm, ',');) {
        state().contexts.push_back({int(state().gpus.size()), 0, true, 0});
        state().gpus.push_back(std::stoi(sm));
    }
    state().started_by = state().gpus.empty() ? 0 : getpid();
    return state().started_by ? SUCCESS : NO_DEVICE;
}

API cuDriverGetVersion(int *version)
{
    *version = cuda_version();
    return SUCCESS;
}

API cuGetErrorName(int, const char **name)
{
    *name = "CUDA_ERROR";
    return SUCCESS;
}

API cuGetErrorString(int, const char **text)
{
    *text = "from the emulated driver";
    return SUCCESS;
}

API cuDeviceGetCount(int *count)
{
    BEGIN(false);
    *count = int(state().gpus.size());
    return SUCCESS;
}

API cuDeviceGet(int *device, int ordinal)
{
    BEGIN(false);
    *device = ordinal;
    return is_device(ordinal) ? SUCCESS : INVALID_DEVICE;
}

API cuDeviceGetName(char *name, int size, int)
{
    BEGIN(false);
    std::snprintf(name, size_t(size), "%s", setting("EMULATED_NAME", "Emulated GPU").c_str());
    return SUCCESS;
}

API cuDeviceGetAttribute(int *value, int attribute, int device)
{
    BEGIN(false);
    enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 };
    const int sm = state().gpus.at(size_t(device));
    *value = attribute == MAJOR ? sm / 10 : attribute == MINOR ? sm % 10 : 1;
    return attribute == MAJOR || attribute == MINOR || attribute == MULTIPROCESSORS ? SUCCESS
                                                                                    : INVALID_VALUE;
}

API cuDevicePrimaryCtxRetain(context **primary, int device)
{
    BEGIN(false);
    if (!is_device(device))
        return INVALID_DEVICE;
    *primary = &state().contexts[size_t(device)];
    (*primary)->retains++;
    if (!(*primary)->id)
        (*primary)->id = ++state().last_id;
    return SUCCESS;
}

API cuDevicePrimaryCtxRelease(int device)
{
    BEGIN(false);
    context &primary = state().contexts.at(size_t(device));
    if (primary.retains == 0)
        return INVALID_CONTEXT;
    if (--primary.retains == 0)
        primary.id = 0;
    return SUCCESS;
}

API cuDevicePrimaryCtxReset(int device)
{
    BEGIN(false);
    state().contexts.at(size_t(device)).id = 0;
    return SUCCESS;
}

API cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active)
{
    BEGIN(false);
    *flags = 0;
    *active = state().contexts.at(size_t(device)).id != 0;
    return SUCCESS;
}

API cuCtxCreate_v2(context **created, unsigned, int device)
{
    BEGIN(false);
    *created = nullptr;
    for (context &old : state().contexts)
        *created = !old.is_primary && !old.id ? &old : *created;
    if (!*created)
        *created = &state().contexts.emplace_back();
    **created = {device, ++state().last_id, false, 0};
    context_stack[depth++] = *created;
    return SUCCESS;
}

API cuCtxDestroy_v2(context *doomed)
{
    BEGIN(false);
    doomed->id = 0;
    depth -= current_context() == doomed;
    return SUCCESS;
}

API cuCtxGetCurrent(context **current)
{
    BEGIN(false);
    *current = current_context();
    return SUCCESS;
}

API cuCtxPushCurrent_v2(context *pushed)
{
    BEGIN(false);
    context_stack[depth++] = pushed;
    return SUCCESS;
}

API cuCtxPopCurrent_v2(context **popped)
{
    BEGIN(false);
    *popped = current_context();
    depth -= depth > 0;
    return *popped ? SUCCESS : INVALID_CONTEXT;
}

API cuCtxGetDevice(int *device)
{
    BEGIN(true);
    *device = current_context()->device;
    return SUCCESS;
}

API cuCtxSynchronize()
{
    BEGIN(true);
    return SUCCESS;
}

API cuStreamCreate(stream **created, unsigned)
{
    BEGIN(true);
    *created = &state().streams.emplace_back(stream{current_context()});
    return SUCCESS;
}

// Launches still run at once: of a capture, only its restrictions are emulated.
API cuStreamBeginCapture_v2(stream *, int)
{
    BEGIN(true);
    state().captures++;
    return SUCCESS;
}

API cuStreamEndCapture(stream *, void **graph)
{
    BEGIN(true);
    state().captures--;
    *graph = nullptr;
    return SUCCESS;
}

// From the heap, so that AddressSanitizer guards both ends.
API cuMemAlloc_v2(void **memory, size_t size)
{
    BEGIN(true);
    return size > 0 && (*memory = allocate_aligned(size, 256)) ? SUCCESS : INVALID_VALUE;
}

API cuMemFree_v2(void *memory)
{
    BEGIN(true);
    free_aligned(memory);
    return SUCCESS;
}

API cuMemcpy(void *to, const void *from, size_t size)
{
    BEGIN(true);
    std::memcpy(to, from, size);
    return SUCCESS;
}

namespace
{
int stream_context(stream *queue, context **owner)
{
    BEGIN(false);
    *owner = queue->owner;
    return SUCCESS;
}

int exchange_capture_mode(int *mode)
{
    std::swap(*mode, capture_mode);
    return SUCCESS;
}

int context_id(context *asked, unsigned long long *id)
{
    BEGIN(false);
    *id = asked->id;
    return *id ? SUCCESS : CONTEXT_IS_DESTROYED;
}
} // namespace

EXPORT_IF(cuda_version() >= 9020, cuStreamGetCtx, stream_context);
EXPORT_IF(cuda_version() >= 10010, cuThreadExchangeStreamCaptureMode, exchange_capture_mode);
EXPORT_IF(cuda_version() >= 12000, cuCtxGetId, context_id);
