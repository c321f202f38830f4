#include "system.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdlib>

namespace emulator
{
std::string setting(const char *name, const char *otherwise)
{
    const char *value = std::getenv(name);
    return value ? value : otherwise;
}

void *allocate_aligned(size_t size, size_t alignment)
{
    void *memory;
    return posix_memalign(&memory, alignment, size) == 0 ? memory : nullptr;
}

void free_aligned(void *memory)
{
    std::free(memory);
}

char *allocate_stack(size_t size)
{
    return static_cast<char *>(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

std::filesystem::path own_file()
{
    Dl_info self;
    dladdr(reinterpret_cast<void *>(own_file), &self);
    return self.dli_fname;
}

void *find_symbol(const std::filesystem::path &library, const std::string &name)
{
    void *loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    return loaded ? dlsym(loaded, name.c_str()) : nullptr;
}
} // namespace emulator
