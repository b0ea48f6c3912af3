// The CPU's instruction sets, and the choice among them.
#include <stdio.h>
#include <string.h>

#include "backends/forms.h"

// In the order of SIMD_EACH. A processor that has one also has those after it.
static const char *const sets[] = {
#if defined(__x86_64__)
    "avx512",
    "avx2",
#elif defined(__aarch64__)
    "neon",
#endif
    "portable",
};

enum { SET_COUNT = sizeof sets / sizeof *sets };

static int chosen = -1;

// The features are those that cmake/Simd.cmake compiles for.
static int best(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 2;
#ifndef HALYARD_EMULATE_AVX512
    if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512bw"))
        return 1;
#endif
#endif
    return 0;
}

bool simd_choose(const char *name, Error *error)
{
    char usable[64] = "";
    for (int set = best(), length = 0; set < SET_COUNT; set++) {
        if (!name || strcmp(name, sets[set]) == 0) {
            chosen = set;
            return true;
        }
        length += snprintf(usable + length, sizeof usable - length, "%s%s", length ? ", " : "", sets[set]);
    }
    return error_set(error, STATUS_BAD_INPUT, "this processor cannot run the instruction set %s; it has %s", name,
                     usable);
}

int simd_host_index(void)
{
    return chosen < 0 ? best() : chosen;
}

const char *simd_name(void)
{
    return sets[simd_host_index()];
}

int simd_index(const Device *device)
{
    return device_info(device)->threaded && device_info(device)->team == 1 ? simd_host_index() : -1;
}
