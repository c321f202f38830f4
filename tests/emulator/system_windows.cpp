#include "system.h"

#include <malloc.h>
#include <windows.h>

#include <cstring>

#include "exports.h"

extern "C" IMAGE_DOS_HEADER __ImageBase; // NOLINT: the linker's name for this DLL's start

namespace emulator
{
namespace
{
char *own_base()
{
    return reinterpret_cast<char *>(&__ImageBase);
}

template <typename T> T *in_own_image(DWORD offset)
{
    char *volatile base = own_base(); // or the compiler takes the image to end with its header
    return reinterpret_cast<T *>(base + offset);
}
} // namespace

// Not getenv, whose copy of the variables misses what Python changes.
std::string setting(const char *name, const char *otherwise)
{
    char value[1024] = "";
    GetEnvironmentVariableA(name, value, sizeof value);
    return GetEnvironmentVariableA(name, nullptr, 0) ? value : otherwise;
}

void *allocate_aligned(size_t size, size_t alignment)
{
    return _aligned_malloc(size, alignment);
}

void free_aligned(void *memory)
{
    _aligned_free(memory);
}

char *allocate_stack(size_t size)
{
    return static_cast<char *>(
        VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE));
}

std::filesystem::path own_file()
{
    wchar_t path[4096] = L"";
    GetModuleFileNameW(reinterpret_cast<HMODULE>(own_base()), path, DWORD(std::size(path)));
    return path;
}

void *find_symbol(const std::filesystem::path &library, const std::string &name)
{
    HMODULE loaded = LoadLibraryW(library.c_str());
    return loaded ? reinterpret_cast<void *>(GetProcAddress(loaded, name.c_str())) : nullptr;
}

bool redirect_export(const char *symbol, void *function)
{
    const auto *headers = in_own_image<IMAGE_NT_HEADERS>(DWORD(__ImageBase.e_lfanew));
    const auto *table = in_own_image<IMAGE_EXPORT_DIRECTORY>(
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress);
    for (DWORD i = 0; i < table->NumberOfNames; i++) {
        if (std::strcmp(symbol,
                        in_own_image<char>(in_own_image<DWORD>(table->AddressOfNames)[i])) != 0)
            continue;
        DWORD *entry = in_own_image<DWORD>(table->AddressOfFunctions) +
                       in_own_image<WORD>(table->AddressOfNameOrdinals)[i];
        DWORD protection;
        VirtualProtect(entry, sizeof *entry, PAGE_READWRITE, &protection);
        *entry = function ? DWORD(static_cast<char *>(function) - own_base()) : 0;
        return VirtualProtect(entry, sizeof *entry, protection, &protection);
    }
    return false;
}
} // namespace emulator
