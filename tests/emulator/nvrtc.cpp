// An NVRTC of any version that answers at once, for sweeps that real compiles would make too slow.
// Its images have the right labels and no kernels: they load, but cannot run.
//
//   EMULATED_NVRTC         the version, such as 11020
//   EMULATED_NVRTC_BROKEN  every compile fails, as when the builtins are missing
#include <algorithm>
#include <cstring>
#include <vector>

#include "exports.h"
#include "images.h"
#include "system.h"

namespace
{
enum { SUCCESS = 0, INVALID_OPTION = 5, BUILTIN_FAILURE = 7 };

struct program {
    std::string ptx, cubin;
};

int version()
{
    return std::stoi(emulator::setting("EMULATED_NVRTC", "13000"));
}

std::vector<int> targets()
{
    constexpr int NEVER = 99000;
    static const struct {
        int sm, since, until;
    } all[] = {{50, 0, 13000},      {52, 0, 13000},      {53, 0, 13000},      {60, 0, 13000},
               {61, 0, 13000},      {62, 0, 13000},      {70, 0, 13000},      {72, 9020, 13000},
               {75, 10000, NEVER},  {80, 11000, NEVER},  {86, 11010, NEVER},  {87, 11040, NEVER},
               {89, 11080, NEVER},  {90, 11080, NEVER},  {100, 12080, NEVER}, {101, 12080, 13000},
               {103, 12090, NEVER}, {107, 13040, NEVER}, {110, 13000, NEVER}, {120, 12080, NEVER},
               {121, 12090, NEVER}};
    std::vector<int> known;
    for (const auto &target : all)
        if (version() >= target.since && version() < target.until)
            known.push_back(target.sm);
    return known;
}

int cubin_size(const program *compiled, size_t *size)
{
    *size = compiled->cubin.size();
    return SUCCESS;
}

int cubin(const program *compiled, char *bytes)
{
    compiled->cubin.copy(bytes, compiled->cubin.size());
    return SUCCESS;
}

int target_count(int *count)
{
    *count = int(targets().size());
    return SUCCESS;
}

int list_targets(int *list)
{
    const std::vector<int> known = targets();
    std::copy(known.begin(), known.end(), list);
    return SUCCESS;
}
} // namespace

EXPORT_IF(version() >= 11010, nvrtcGetCUBINSize, cubin_size);
EXPORT_IF(version() >= 11010, nvrtcGetCUBIN, cubin);
EXPORT_IF(version() >= 11020, nvrtcGetNumSupportedArchs, target_count);
EXPORT_IF(version() >= 11020, nvrtcGetSupportedArchs, list_targets);

API nvrtcVersion(int *major, int *minor)
{
    *major = version() / 1000;
    *minor = version() % 1000 / 10;
    return SUCCESS;
}

extern "C" EMULATOR_EXPORT const char *nvrtcGetErrorString(int result)
{
    return result == INVALID_OPTION ? "NVRTC_ERROR_INVALID_OPTION"
                                    : "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE";
}

API nvrtcCreateProgram(program **created, const char *, const char *, int, const char *const *,
                       const char *const *)
{
    *created = new program;
    return SUCCESS;
}

API nvrtcDestroyProgram(program **doomed)
{
    delete *doomed;
    return SUCCESS;
}

API nvrtcCompileProgram(program *compiled, int count, const char *const *options)
{
    const std::string target = options[0];
    const int sm = std::stoi(target.substr(target.find('_') + 1));
    const bool wants_cubin = target.find("=sm_") != std::string::npos;
    const bool no_cache = std::strcmp(options[count - 1], "--no-cache") == 0;
    const std::vector<int> known = targets();
    if (!std::count(known.begin(), known.end(), sm) || (wants_cubin && version() < 11010) ||
        no_cache != (version() >= 12090))
        return INVALID_OPTION;
    if (!emulator::setting("EMULATED_NVRTC_BROKEN", "").empty())
        return BUILTIN_FAILURE;
    const int isa = emulator::newest_isa(version());
    compiled->ptx = "\n.version " + std::to_string(isa / 10) + "." + std::to_string(isa % 10) +
                    "\n.target sm_" + std::to_string(sm) + "\n";
    if (wants_cubin)
        compiled->cubin = emulator::make_cubin(compiled->ptx, {sm, version()});
    return SUCCESS;
}

API nvrtcGetProgramLogSize(const program *, size_t *size)
{
    *size = 1;
    return SUCCESS;
}

API nvrtcGetProgramLog(const program *, char *log)
{
    *log = '\0';
    return SUCCESS;
}

API nvrtcGetPTXSize(const program *compiled, size_t *size)
{
    *size = compiled->ptx.size() + 1;
    return SUCCESS;
}

API nvrtcGetPTX(const program *compiled, char *text)
{
    std::memcpy(text, compiled->ptx.c_str(), compiled->ptx.size() + 1);
    return SUCCESS;
}
