#ifndef EMULATOR_EXPORTS_H
#define EMULATOR_EXPORTS_H

#define EMULATOR_EXPORT __attribute__((visibility("default")))
#define API extern "C" EMULATOR_EXPORT int

// dlsym finds the symbol only if the condition holds, as with a library of an older version.
// NOLINTBEGIN(bugprone-macro-parentheses): `symbol` is a declarator
#define EXPORT_IF(condition, symbol, function)                                          \
    extern "C" decltype(&(function)) resolve_##symbol()                                 \
    {                                                                                   \
        return (condition) ? (function) : nullptr;                                      \
    }                                                                                   \
    extern "C" EMULATOR_EXPORT decltype(function) symbol __attribute__((ifunc("resolve" \
                                                                              "_" #symbol)))
// NOLINTEND(bugprone-macro-parentheses)

#endif
