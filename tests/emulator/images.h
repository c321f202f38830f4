// Reads real cubins and PTX, and refuses what a real driver would. Written apart from the
// runtime's own version rules, so that it can catch their mistakes.
#ifndef EMULATOR_IMAGES_H
#define EMULATOR_IMAGES_H

#include <string>

namespace emulator
{
struct machine {
    int sm, cuda;
};

// These return a CUresult.
int load_image(const void *image, machine on, std::string &bytes);
int compile_ptx(const std::string &ptx, machine on, std::string &cubin, std::string &log);

// An ELF header before the PTX: enough of a cubin for load_image.
std::string make_cubin(const std::string &ptx, machine on);
int newest_isa(int cuda);
bool has_kernel(const std::string &bytes, const std::string &name);
int static_shared_bytes(const std::string &bytes, const std::string &kernel);
} // namespace emulator

#endif
