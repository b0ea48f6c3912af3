// With the linker's --wrap=NAME, other files' calls of NAME go to wrapped_NAME, and real_NAME is the original.
//
// The linker silently misses calls from NAME's own file. So a wrapper begins with WRAPPER_RAN(NAME), and a program that
// would end with status 0 fails if one of its wrappers has never run.
#pragma once

#include <stdbool.h>

#include "comm/comm.h"

typedef struct Wrapper {
    const char *name;
    _Atomic bool ran;
    struct Wrapper *next;
} Wrapper;

void wrapper_declare(Wrapper *wrapper);

// Lets a wrapper that has run on any rank count on all. A `partial` run, of tests that a pattern has picked, need not
// reach every wrapper. Collective.
void wrappers_pool(const Comm *world, bool partial);

#define WRAP(name)                                                \
    static Wrapper wrapper_##name = {#name};                      \
    __attribute__((constructor)) static void declare_##name(void) \
    {                                                             \
        wrapper_declare(&wrapper_##name);                         \
    }                                                             \
    __typeof__(name) real_##name __asm__("__real_" #name);        \
    __typeof__(name) wrapped_##name __asm__("__wrap_" #name)

#define WRAPPER_RAN(name) (wrapper_##name.ran = true)
