// What the emulated libraries need from Linux or Windows.
#ifndef EMULATOR_SYSTEM_H
#define EMULATOR_SYSTEM_H

#include <filesystem>
#include <string>

namespace emulator
{
// An environment variable, as it is now.
std::string setting(const char *name, const char *otherwise);

void *allocate_aligned(size_t size, size_t alignment);
void free_aligned(void *memory);
// Never freed.
char *allocate_stack(size_t size);

std::filesystem::path own_file();
// Loads the library for good. Null if it, or the symbol, is missing.
void *find_symbol(const std::filesystem::path &library, const std::string &name);
} // namespace emulator

#endif
