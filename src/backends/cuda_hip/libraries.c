#include "backends/cuda_hip/libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

void *library_open(const char *stem, int version)
{
    char soname[64];
    snprintf(soname, sizeof soname, "%s.so.%d", stem, version);
    return dlopen(soname, RTLD_LAZY);
}

bool library_load(const char *what, const char *stem, int version, const Symbol *symbols, Error *error)
{
    void *library = library_open(stem, version);
    if (!library)
        return error_set(error, STATUS_BAD_INPUT, "%s is missing (%s)", what, dlerror());
    for (const Symbol *symbol = symbols; symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);
        if (!address)
            return error_set(error, STATUS_BAD_INPUT, "%s is too old for this build (%s)", what, dlerror());
        memcpy(symbol->pointer, (const void *)&address, sizeof address);
        if (symbol->naming)
            *symbol->naming = symbol->name;
    }
    return true;
}
