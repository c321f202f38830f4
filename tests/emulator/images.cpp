#include "images.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>

#include "system.h"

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

// Windows has no elf.h.
struct elf_header {
    char magic[4];
    uint8_t bits, byte_order, elf_version, abi, abi_version, padding[7];
    uint16_t type, machine;
    uint32_t version;
    uint64_t entry, segments_at, sections_at;
    uint32_t flags;
    uint16_t header_size, segment_size, segment_count, section_size, section_count, names_section;
};
struct elf_section {
    uint32_t name_at, type;
    uint64_t flags, address, offset, size;
};
constexpr char ELF_MAGIC[] = {0x7f, 'E', 'L', 'F'};
constexpr int CUDA_MACHINE = 190;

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
    elf_header header;
    std::memcpy(&header, image, sizeof header);
    if (header.machine != CUDA_MACHINE)
        return INVALID_IMAGE;
    bytes.assign(image,
                 std::max(header.sections_at + size_t(header.section_count) * header.section_size,
                          header.segments_at + size_t(header.segment_count) * header.segment_size));
    const bool is_new_layout = header.abi_version >= 8;
    const int sm = int(header.flags >> (is_new_layout ? 8 : 0) & 0xff);
    const int toolkit = is_new_layout ? number_after(bytes, "release ") : int(header.version);
    const int driver = on.cuda / 1000 * 10 + on.cuda % 1000 / 10;
    if (toolkit >= 110 ? toolkit / 10 > driver / 10 : toolkit > driver)
        return INVALID_IMAGE;
    const bool is_tegra =
        on.sm == 53 || on.sm == 62 || on.sm == 72 || on.sm == 87 || on.sm == 101 || on.sm == 110;
    return sm == on.sm || (sm / 10 == on.sm / 10 && sm < on.sm && !is_tegra) ? 0 : NO_BINARY;
}

// Of the lines such as ".shared .align 4 .b8 name[1024];" in a kernel's text.
int shared_bytes_in_ptx(const std::string &body)
{
    int total = 0;
    for (size_t at = 0; (at = body.find("\t.shared .align ", at)) != std::string::npos; at++) {
        const std::string line = body.substr(at, body.find(';', at) - at);
        const int bits = std::atoi(line.c_str() + line.rfind('.') + 2);
        total += bits / 8 * std::max(number_after(line, "["), 1);
    }
    return total;
}

int size_of_section(const std::string &cubin, const std::string &name)
{
    elf_header header;
    std::memcpy(&header, cubin.data(), sizeof header);
    const auto section = [&](size_t index) {
        elf_section found;
        std::memcpy(&found, &cubin.at(header.sections_at + index * header.section_size),
                    sizeof found);
        return found;
    };
    for (size_t i = 0; i < header.section_count; i++)
        if (name == &cubin.at(section(header.names_section).offset + section(i).name_at))
            return int(section(i).size);
    return 0;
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
    elf_header header = {};
    std::memcpy(header.magic, ELF_MAGIC, sizeof ELF_MAGIC);
    header.abi_version = 7;
    header.machine = CUDA_MACHINE;
    header.version = unsigned(on.cuda / 1000 * 10 + on.cuda % 1000 / 10);
    header.flags = unsigned(on.sm);
    header.sections_at = sizeof header + ptx.size();
    return std::string(reinterpret_cast<const char *>(&header), sizeof header) + ptx;
}

int compile_ptx(const std::string &ptx, machine on, std::string &cubin, std::string &log)
{
    if (!setting("EMULATED_NO_JIT_LIBRARY", "").empty())
        return NO_JIT;
    if (setting("CUDA_DISABLE_PTX_JIT", "") == "1")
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
    if (isa < 83 && ptx.find("used_bytes_mask") != std::string::npos) {
        log = "Feature 'used_bytes_mask' requires PTX ISA .version 8.3 or later";
        return INVALID_PTX;
    }
    cubin = make_cubin(ptx, on);
    return 0;
}

int load_image(const void *image, machine on, std::string &bytes)
{
    const char *text = static_cast<const char *>(image);
    if (std::strncmp(text, ELF_MAGIC, sizeof ELF_MAGIC) == 0)
        return load_cubin(text, on, bytes);
    std::string log;
    return std::strstr(text, ".version") ? compile_ptx(text, on, bytes, log) : INVALID_IMAGE;
}

bool has_kernel(const std::string &bytes, const std::string &name)
{
    return bytes.find(".entry " + name + "(") != std::string::npos ||
           bytes.find(".text." + name + '\0') != std::string::npos;
}

int static_shared_bytes(const std::string &bytes, const std::string &kernel)
{
    const size_t entry = bytes.find(".entry " + kernel + "(");
    if (entry == std::string::npos)
        return size_of_section(bytes, ".nv.shared." + kernel);
    return shared_bytes_in_ptx(bytes.substr(entry, bytes.find(".entry ", entry + 1) - entry));
}
} // namespace emulator
