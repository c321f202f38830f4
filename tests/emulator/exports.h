#ifndef EMULATOR_EXPORTS_H
#define EMULATOR_EXPORTS_H

#ifdef _WIN32
#define EMULATOR_EXPORT __declspec(dllexport)
#else
#define EMULATOR_EXPORT __attribute__((visibility("default")))
#endif
// What the driver offers to twins.
#ifdef EMULATOR_TWIN
#define FOR_TWINS __declspec(dllimport)
#else
#define FOR_TWINS EMULATOR_EXPORT
#endif
#define API extern "C" EMULATOR_EXPORT int

// The symbol is found only if the condition holds, as with a library of an older version.
// NOLINTBEGIN(bugprone-macro-parentheses): `symbol` is a declarator
#ifdef _WIN32
namespace emulator
{
// Rewrites this DLL's table of exports. A null function withdraws the name.
bool redirect_export(const char *symbol, void *function);
} // namespace emulator
#define EXPORT_IF(condition, symbol, function)                                \
    extern "C" EMULATOR_EXPORT const bool symbol = emulator::redirect_export( \
        #symbol, (condition) ? reinterpret_cast<void *>(function) : nullptr)
#else
#define EXPORT_IF(condition, symbol, function)                                          \
    extern "C" decltype(&(function)) resolve_##symbol()                                 \
    {                                                                                   \
        return (condition) ? (function) : nullptr;                                      \
    }                                                                                   \
    extern "C" EMULATOR_EXPORT decltype(function) symbol __attribute__((ifunc("resolve" \
                                                                              "_" #symbol)))
#endif
// NOLINTEND(bugprone-macro-parentheses)

#endif
