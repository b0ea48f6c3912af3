#include "backends/cuda_hip/libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

bool library_load(const char *what, const char *stem, int version, const Symbol *symbols, Error *error)
{
    char soname[64];
    snprintf(soname, sizeof soname, "%s.so.%d", stem, version);
    void *library = dlopen(soname, RTLD_LAZY);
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
