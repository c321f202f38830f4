// The emulated driver's modules, linker and launches.
#include <cstdint>
#include <cstdio>
#include <filesystem>

#include "driver_state.h"
#include "system.h"

using namespace emulator;

namespace
{
struct module {
    unsigned long long context_id; // 0 once unloaded
    std::string bytes;
};

struct function {
    const module *owner;
    twin kernel;
    int static_shared;
    unsigned shared_limit; // of dynamic bytes
};

struct link_state {
    char *log;
    size_t log_size;
    std::string cubin;
};

auto &modules = *new std::deque<module>;
auto &functions = *new std::deque<function>;

machine current_machine()
{
    return {state().gpus[size_t(current_context()->device)], cuda_version()};
}

// Twins lie in a folder beside this library.
bool find_twin(const std::string &name, twin &found)
{
    const auto folder = own_file().parent_path() / "twins";
    for (const auto &file : std::filesystem::directory_iterator(folder)) {
        // A twin's file begins as its kernels' names do, up to the dot.
        const std::string file_name = file.path().filename().string();
        if (name.rfind(file_name.substr(0, file_name.find('.')), 0) != 0)
            continue;
        if (void *describe = find_symbol(file.path(), "twin_" + name)) {
            found = reinterpret_cast<twin (*)()>(describe)();
            return true;
        }
    }
    std::fprintf(stderr, "emulator: %s has no twin in %s\n", name.c_str(), folder.string().c_str());
    return false;
}

// Kernels are listed as one handle that cannot be launched: enough to show that they get loaded.
int function_count(unsigned *count, const module *)
{
    *count = 1;
    return SUCCESS;
}

int list_functions(function **listed, unsigned, const module *)
{
    *listed = nullptr;
    return SUCCESS;
}

int load_function(function *)
{
    const std::lock_guard<std::mutex> guard(state().lock);
    return refusal("cuFuncLoad", true);
}
} // namespace

EXPORT_IF(cuda_version() >= 12040, cuModuleGetFunctionCount, function_count);
EXPORT_IF(cuda_version() >= 12040, cuModuleEnumerateFunctions, list_functions);
EXPORT_IF(cuda_version() >= 12040, cuFuncLoad, load_function);

API cuModuleLoadData(module **loaded, const void *image)
{
    BEGIN(true);
    if (is_capture_in_the_way())
        return CAPTURE_UNSUPPORTED;
    std::string bytes;
    const int result = load_image(image, current_machine(), bytes);
    if (result == SUCCESS)
        *loaded = &modules.emplace_back(module{current_context()->id, bytes});
    return result;
}

API cuModuleUnload(module *doomed)
{
    BEGIN(true);
    if (doomed->context_id != current_context()->id)
        return INVALID_HANDLE;
    *doomed = {};
    return SUCCESS;
}

API cuModuleGetFunction(function **found, const module *owner, const char *name)
{
    BEGIN(true);
    if (owner->context_id != current_context()->id)
        return INVALID_HANDLE;
    twin kernel;
    if (!has_kernel(owner->bytes, name) || !find_twin(name, kernel))
        return NOT_FOUND;
    const int fixed = static_shared_bytes(owner->bytes, name);
    *found = &functions.emplace_back(function{owner, kernel, fixed, unsigned((48 << 10) - fixed)});
    return SUCCESS;
}

API cuFuncGetAttribute(int *value, int attribute, const function *asked)
{
    BEGIN(true);
    enum { STATIC_SHARED = 1 };
    *value = asked->static_shared;
    return attribute == STATIC_SHARED ? SUCCESS : INVALID_VALUE;
}

API cuFuncSetAttribute(function *changed, int attribute, int value)
{
    BEGIN(true);
    enum { MAX_DYNAMIC_SHARED = 8 };
    // The least that any GPU of each generation allows.
    const int sm = current_machine().sm, kilobytes = sm == 90   ? 227
                                                     : sm >= 80 ? 99
                                                     : sm >= 70 ? 64
                                                                : 48;
    if (attribute != MAX_DYNAMIC_SHARED || changed->static_shared + value > kilobytes << 10)
        return INVALID_VALUE;
    changed->shared_limit = unsigned(value);
    return SUCCESS;
}

API cuLinkCreate_v2(unsigned count, const int *options, void **values, link_state **created)
{
    BEGIN(true);
    enum { ERROR_LOG = 5, ERROR_LOG_SIZE = 6 };
    *created = new link_state{};
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == ERROR_LOG)
            (*created)->log = static_cast<char *>(values[i]);
        if (options[i] == ERROR_LOG_SIZE)
            (*created)->log_size = reinterpret_cast<size_t>(values[i]);
    }
    return SUCCESS;
}

API cuLinkAddData_v2(link_state *link, int kind, const char *data, size_t size, const char *,
                     unsigned, int *, void **)
{
    BEGIN(true);
    enum { PTX = 1 };
    if (kind != PTX || size == 0 || data[size - 1] != '\0')
        return INVALID_VALUE;
    std::string log;
    const int result = compile_ptx(data, current_machine(), link->cubin, log);
    std::snprintf(link->log, link->log_size, "%s", log.c_str());
    return result;
}

API cuLinkComplete(link_state *link, void **cubin, size_t *size)
{
    BEGIN(true);
    *cubin = link->cubin.data();
    *size = link->cubin.size();
    return SUCCESS;
}

API cuLinkDestroy(link_state *link)
{
    delete link;
    return SUCCESS;
}

API cuLaunchKernel(const function *launched, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   const stream *queue, void **arguments, void **)
{
    BEGIN(true);
    const bool is_real_stream = reinterpret_cast<uintptr_t>(queue) > 2;
    if (launched->owner->context_id != current_context()->id ||
        (is_real_stream && queue->owner != current_context()))
        return INVALID_HANDLE;
    const unsigned long long threads = 1ull * block_x * block_y * block_z;
    if (!grid_x || !grid_y || !grid_z || grid_x > INT32_MAX || grid_y > 65535 || grid_z > 65535 ||
        !threads || threads > launched->kernel.most_threads ||
        shared_bytes > launched->shared_limit)
        return INVALID_VALUE;
    run_grid(launched->kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes,
             arguments);
    return SUCCESS;
}
