#include "backends/opencl/loader.h"

#include <dlfcn.h>
#include <string.h>

#include "core/memory.h"

Icd icd;

#define SYMBOL(name) {#name, (void *)&icd.name},

bool icd_load(Error *error)
{
    static const struct {
        const char *name;
        void *member;
    } symbols[] = {ICD_FUNCTIONS(SYMBOL)};
    void *library = dlopen("libOpenCL.so.1", RTLD_LAZY);
    if (!library)
        return error_set(error, STATUS_BAD_INPUT, "OpenCL's loader is missing (%s)", dlerror());
    for (int i = 0; i < LENGTH(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return error_set(error, STATUS_BAD_INPUT, "OpenCL's loader is older than OpenCL 1.2 (%s)", dlerror());
        memcpy(symbols[i].member, (const void *)&address, sizeof address);
    }
    return true;
}

bool icd_check(Context *context, const char *call, cl_int result)
{
    const bool full = result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_HOST_MEMORY;
    if (result != CL_SUCCESS)
        context_fail(context, "OpenCL error %d in %s%s", result, call, full ? ": out of memory" : "");
    return result == CL_SUCCESS;
}
