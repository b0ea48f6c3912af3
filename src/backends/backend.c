// The list of back ends.
#include "backends/backend.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backends/sycl/loader.h"
#include "core/memory.h"

#ifndef HALYARD_CUDA
static int count_without_cuda(Error *why)
{
    error_set(why, STATUS_BAD_INPUT, "this program was built without CUDA");
    return 0;
}

const Backend cuda_backend = {.name = "cuda", .device_count = count_without_cuda};
#endif

#ifndef HALYARD_OPENCL
static int count_without_opencl(Error *why)
{
    error_set(why, STATUS_BAD_INPUT, "this program was built without OpenCL");
    return 0;
}

const Backend opencl_backend = {.name = "opencl", .device_count = count_without_opencl};
#endif

const Backend *backend_at(int index)
{
    static const Backend *const backends[] = {&cuda_backend, &hip_backend, &cpu_backend, &opencl_backend,
                                              &sycl_backend};
    return index < LENGTH(backends) ? backends[index] : NULL;
}

const Backend *backend_named(const char *name)
{
    int index = 0;
    while (backend_at(index) && strcmp(backend_at(index)->name, name) != 0)
        index++;
    return backend_at(index);
}

const char *backend_name(const Backend *backend)
{
    return backend->name;
}

int backend_device_count(const Backend *backend, Error *why)
{
    return backend->device_count(why);
}

DeviceInfo backend_device_info(const Backend *backend, int index)
{
    return backend->device_info(index, 0);
}

void context_fail(Context *context, const char *format, ...)
{
    if (context->failed)
        return;
    va_list values;
    va_start(values, format);
    vsnprintf(context->failure.message, sizeof context->failure.message, format, values);
    va_end(values);
    context->failure.status = STATUS_FAILED;
    context->failed = true;
}
