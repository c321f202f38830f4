#include "images.h"

#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

namespace emulator
{
namespace
{
enum {
    INVALID_IMAGE = 200,
    NO_BINARY = 209,
    INVALID_PTX = 218,
    NO_JIT = 221,
    PTX_TOO_NEW = 222,
    JIT_OFF = 223
};

// The number "X.Y" after a label, as 10 X + Y; or a plain number. 0 if the label is missing.
int number_after(const std::string &text, const std::string &label)
{
    const size_t at = text.find(label);
    if (at == std::string::npos)
        return 0;
    char *end;
    const int whole = int(std::strtol(text.c_str() + at + label.size(), &end, 10));
    return *end == '.' ? whole * 10 + end[1] - '0' : whole;
}

int least_isa_for(int target)
{
    return target >= 120   ? 87
           : target >= 100 ? 86
           : target >= 89  ? 78
           : target >= 86  ? 71
           : target >= 80  ? 70
           : target >= 75  ? 63
                           : 60;
}

int load_cubin(const char *image, machine on, std::string &bytes)
{
    Elf64_Ehdr header;
    std::memcpy(&header, image, sizeof header);
    if (header.e_machine != EM_CUDA)
        return INVALID_IMAGE;
    bytes.assign(image, std::max(header.e_shoff + size_t(header.e_shnum) * header.e_shentsize,
                                 header.e_phoff + size_t(header.e_phnum) * header.e_phentsize));
    const bool is_new_layout = header.e_ident[EI_ABIVERSION] >= 8;
    const int sm = int(header.e_flags >> (is_new_layout ? 8 : 0) & 0xff);
    const int toolkit = is_new_layout ? number_after(bytes, "release ") : int(header.e_version);
    const int driver = on.cuda / 1000 * 10 + on.cuda % 1000 / 10;
    if (toolkit >= 110 ? toolkit / 10 > driver / 10 : toolkit > driver)
        return INVALID_IMAGE;
    return sm / 10 == on.sm / 10 && sm <= on.sm ? 0 : NO_BINARY;
}
} // namespace

int newest_isa(int cuda)
{
    static const std::map<int, int> odd_ones = {{10000, 63}, {10010, 64}, {10020, 65},
                                                {12060, 85}, {12080, 87}, {12090, 88}};
    const auto odd = odd_ones.find(cuda);
    if (odd != odd_ones.end())
        return odd->second;
    return (cuda / 1000 - (cuda < 10000 ? 3 : 4)) * 10 + cuda % 1000 / 10;
}

std::string make_cubin(const std::string &ptx, machine on)
{
    Elf64_Ehdr header = {};
    std::memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_ident[EI_ABIVERSION] = 7;
    header.e_machine = EM_CUDA;
    header.e_version = unsigned(on.cuda / 1000 * 10 + on.cuda % 1000 / 10);
    header.e_flags = unsigned(on.sm);
    header.e_shoff = sizeof header + ptx.size();
    return std::string(reinterpret_cast<const char *>(&header), sizeof header) + ptx;
}

int compile_ptx(const std::string &ptx, machine on, std::string &cubin, std::string &log)
{
    if (std::getenv("EMULATED_NO_JIT_LIBRARY"))
        return NO_JIT;
    if (const char *off = std::getenv("CUDA_DISABLE_PTX_JIT"); off && *off == '1')
        return JIT_OFF;
    const int isa = number_after(ptx, "\n.version"), target = number_after(ptx, "\n.target sm_");
    if (isa > newest_isa(on.cuda)) {
        log = "Unsupported .version";
        return on.cuda >= 11010 ? PTX_TOO_NEW : INVALID_PTX;
    }
    if (!target || target > on.sm || isa < least_isa_for(target)) {
        log = "the .target does not suit the GPU or the .version";
        return INVALID_PTX;
    }
    cubin = make_cubin(ptx, on);
    return 0;
}

int load_image(const void *image, machine on, std::string &bytes)
{
    const char *text = static_cast<const char *>(image);
    if (std::strncmp(text, ELFMAG, SELFMAG) == 0)
        return load_cubin(text, on, bytes);
    std::string log;
    return std::strstr(text, ".version") ? compile_ptx(text, on, bytes, log) : INVALID_IMAGE;
}

bool has_kernel(const std::string &bytes, const std::string &name)
{
    return bytes.find(".entry " + name + "(") != std::string::npos ||
           bytes.find(".text." + name + '\0') != std::string::npos;
}
} // namespace emulator
