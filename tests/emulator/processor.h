// What the fibers need of x86-64 or 64-bit Arm. Only threads.cpp includes this.
#ifndef EMULATOR_PROCESSOR_H
#define EMULATOR_PROCESSOR_H

#include <cstddef>

#if defined(__x86_64__)
// On Windows too it takes the System V convention, so that the caller saves the rest.
#define SWITCH_CONVENTION __attribute__((sysv_abi))
// A new fiber's stack: six registers, where to go on, and a word that keeps the alignment.
constexpr size_t FRAME_WORDS = 8, RETURN_WORD = 6;
asm(R"(
    .text
emulator_switch:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret
)");
#elif defined(__aarch64__)
#define SWITCH_CONVENTION
// x19 to x30, which says where to go on; then d8 to d15.
constexpr size_t FRAME_WORDS = 20, RETURN_WORD = 11;
asm(R"(
    .macro move_frame instruction
    .set offset, 0
    .irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30, d8, d9, d10, d11, d12, d13, d14, d15
    \instruction \register, [sp, offset]
    .set offset, offset + 8
    .endr
    .endm

    .text
    .balign 4
emulator_switch:
    sub sp, sp, 160
    move_frame str
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    move_frame ldr
    add sp, sp, 160
    ret
)");
#else
#error "The emulated driver runs on x86-64 and 64-bit Arm."
#endif

// Saves the registers that a call must keep, and changes stacks. swapcontext is 30 times slower.
extern "C" SWITCH_CONVENTION void emulator_switch(void **save, void *resume);

// Shared memory lies among the sanitizer's red zones, so memcpy would be stopped.
inline void copy_unchecked(void *to, const void *from, size_t size)
{
#ifdef __x86_64__
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
    for (size_t at = 0; at < size; at++)
        static_cast<volatile char *>(to)[at] = static_cast<const char *>(from)[at];
#endif
}

#endif
