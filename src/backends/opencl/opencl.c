// Any device with OpenCL 1.2. A buffer's handle is an OpenclBuffer, and a stream's is its queue.
#include <string.h>

#include "backends/opencl/devices.h"
#include "backends/opencl/fft.h"
#include "backends/opencl/pool.h"
#include "backends/opencl/program.h"
#include "core/memory.h"

typedef struct {
    cl_device_id device;
    cl_context owner;
    cl_command_queue mapper; // of pinned memory
    Dialect dialect;
    OpenclPool pool;
} Opencl;

// An OpenCL event happens only once, so each signal makes a new one.
typedef struct {
    cl_event latest;
    bool timed;
} OpenclEvent;

typedef struct {
    cl_kernel entries[ENTRIES];
    const char *name;
    size_t args_bytes;
    int buffers, block_teams;
    bool by_blocks;
    cl_ulong bytes[]; // of the arguments, with offsets in the place of the handles
} OpenclKernel;

// Pinned memory is a mapped buffer. Its cl_mem is kept in front of what the caller gets, in a header that is long
// enough to keep the alignment.
enum { PINNED_HEADER = 256 };

// ---- Devices ----

static void opencl_open(Context *context, int index, int threads)
{
    (void)threads;
    cl_int result = CL_SUCCESS;
    cl_device_id device = opencl_device(index);
    cl_context owner = icd.clCreateContext(NULL, 1, &device, NULL, NULL, &result);
    if (!icd_check(context, "clCreateContext", result))
        return;
    cl_command_queue mapper = icd.clCreateCommandQueue(owner, device, 0, &result);
    OpenclPool pool;
    if (!icd_check(context, "clCreateCommandQueue", result) || !opencl_pool_open(context, owner, &pool)) {
        if (mapper)
            icd.clReleaseCommandQueue(mapper);
        icd.clReleaseContext(owner);
        return;
    }
    Opencl *opencl = NEW(Opencl, 1);
    *opencl = (Opencl){device, owner, mapper, opencl_dialect(device), pool};
    context->state = opencl;
}

static void opencl_close(Context *context)
{
    Opencl *opencl = context->state;
    opencl_pool_close(&opencl->pool);
    icd.clReleaseCommandQueue(opencl->mapper);
    icd.clReleaseContext(opencl->owner);
    free(opencl);
}

// ---- Objects ----

static void *opencl_create_memory(Context *context, ObjectKind kind, size_t bytes)
{
    Opencl *opencl = context->state;
    if (kind == OBJECT_BUFFER)
        return opencl_buffer_create(&opencl->pool, bytes);

    cl_mem buffer = icd.clCreateBuffer(opencl->owner, CL_MEM_ALLOC_HOST_PTR, PINNED_HEADER + bytes, NULL, NULL);
    if (!buffer)
        return NULL;
    cl_mem *header = (cl_mem *)icd.clEnqueueMapBuffer(opencl->mapper, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                                      PINNED_HEADER + bytes, 0, NULL, NULL, NULL);
    if (!header) {
        icd.clReleaseMemObject(buffer);
        return NULL;
    }
    *header = buffer;
    return (char *)header + PINNED_HEADER;
}

// The mapping must not write to the memory, which another process may be using.
static void *opencl_pin(Context *context, void *host, size_t bytes)
{
    const Opencl *opencl = context->state;
    cl_mem buffer = icd.clCreateBuffer(opencl->owner, CL_MEM_USE_HOST_PTR, bytes, host, NULL);
    if (!buffer || icd.clEnqueueMapBuffer(opencl->mapper, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0,
                                          NULL, NULL, NULL))
        return buffer;
    icd.clReleaseMemObject(buffer);
    return NULL;
}

static void opencl_unpin(Context *context, void *host, void *buffer)
{
    const Opencl *opencl = context->state;
    CALL(context, clEnqueueUnmapMemObject, opencl->mapper, buffer, host, 0, NULL, NULL);
    CALL(context, clFinish, opencl->mapper);
    CALL(context, clReleaseMemObject, buffer);
}

static void destroy_pinned(Context *context, char *pinned)
{
    void *header = pinned - PINNED_HEADER;
    opencl_unpin(context, header, *(cl_mem *)header);
}

// OpenCL 1.2 has no priorities.
static void *opencl_create_stream(Context *context, const char *name, bool urgent)
{
    (void)name, (void)urgent;
    const Opencl *opencl = context->state;
    cl_int result = CL_SUCCESS;
    cl_command_queue queue =
        icd.clCreateCommandQueue(opencl->owner, opencl->device, CL_QUEUE_PROFILING_ENABLE, &result);
    return icd_check(context, "clCreateCommandQueue", result) ? queue : NULL;
}

static void *opencl_create_event(Context *context, const char *name, bool timed)
{
    (void)context, (void)name;
    OpenclEvent *event = NEW(OpenclEvent, 1);
    event->timed = timed;
    return event;
}

static void forget_signal(Context *context, OpenclEvent *event)
{
    if (event->latest)
        CALL(context, clReleaseEvent, event->latest);
    event->latest = NULL;
}

static void destroy_kernel(OpenclKernel *kernel)
{
    for (EntryPoint entry = ENTRY_GENERAL; entry < ENTRIES && kernel->entries[entry]; entry++)
        icd.clReleaseKernel(kernel->entries[entry]);
    free(kernel);
}

static void *opencl_create_kernel(Context *context, const KernelCode *code, const void *flavour)
{
    const Opencl *opencl = context->state;
    Error error;
    KernelSource source;
    cl_program program = NULL;
    if (opencl_source(code, flavour, opencl->dialect, &source, &error)) {
        program = opencl_program(opencl->owner, opencl->device, code->name, source.text, source.options, &error);
        free(source.text);
    }
    if (!program) {
        context_fail(context, "%s", error.message);
        return NULL;
    }
    OpenclKernel *kernel = memory_allocate(1, sizeof *kernel + code->args_bytes);
    *kernel = (OpenclKernel){{0}, code->name, code->args_bytes, source.buffers, source.block_teams, code->by_blocks};
    cl_int result = CL_SUCCESS;
    for (EntryPoint entry = ENTRY_GENERAL; entry < ENTRIES && result == CL_SUCCESS; entry++)
        kernel->entries[entry] = icd.clCreateKernel(program, source.entries[entry], &result);
    icd.clReleaseProgram(program); // it lives as long as its kernels
    if (icd_check(context, "clCreateKernel", result))
        return kernel;
    destroy_kernel(kernel);
    return NULL;
}

static void *opencl_create_fft(Context *context, FftKind kind, const int size[3])
{
    const Opencl *opencl = context->state;
    return opencl_fft_create(context, opencl->owner, opencl->device, kind, size);
}

static void opencl_destroy(Context *context, ObjectKind kind, void *handle)
{
    switch (kind) {
    case OBJECT_BUFFER:
        opencl_buffer_destroy(context, &((Opencl *)context->state)->pool, handle);
        break;
    case OBJECT_PINNED:
        destroy_pinned(context, handle);
        break;
    case OBJECT_STREAM:
        CALL(context, clReleaseCommandQueue, handle);
        break;
    case OBJECT_EVENT:
        forget_signal(context, handle);
        free(handle);
        break;
    case OBJECT_KERNEL:
        destroy_kernel(handle);
        break;
    case OBJECT_FFT:
        opencl_fft_destroy(handle);
        break;
    }
}

// ---- Work ----

static void opencl_fill(Context *context, void *stream, void *handle, unsigned char byte, size_t bytes)
{
    const OpenclBuffer *buffer = handle;
    const unsigned char word[] = {byte, byte, byte, byte};
    CALL(context, clEnqueueFillBuffer, stream, buffer->memory, word, bytes % sizeof word ? 1 : sizeof word,
         buffer->offset, bytes, 0, NULL, NULL);
}

static void opencl_copy(Context *context, void *stream, void *to, const void *from, size_t bytes)
{
    const OpenclBuffer *source = from, *target = to;
    CALL(context, clEnqueueCopyBuffer, stream, source->memory, target->memory, source->offset, target->offset, bytes, 0,
         NULL, NULL);
}

static void opencl_upload(Context *context, void *stream, void *handle, size_t offset, const void *host, size_t bytes)
{
    const OpenclBuffer *buffer = handle;
    CALL(context, clEnqueueWriteBuffer, stream, buffer->memory, CL_FALSE, buffer->offset + offset, bytes, host, 0, NULL,
         NULL);
}

static void opencl_download(Context *context, void *stream, void *host, const void *handle, size_t offset, size_t bytes)
{
    const OpenclBuffer *buffer = handle;
    CALL(context, clEnqueueReadBuffer, stream, buffer->memory, CL_FALSE, buffer->offset + offset, bytes, host, 0, NULL,
         NULL);
}

// backends/opencl/source.h describes the entry points.
static void opencl_launch(Context *context, void *stream, void *handle, int teams, const void *args)
{
    const Opencl *opencl = context->state;
    OpenclKernel *kernel = handle;
    memcpy(kernel->bytes, args, kernel->args_bytes);
    cl_kernel entry = kernel->entries[ENTRY_POOLED];
    for (int i = 0; i < kernel->buffers; i++) {
        const OpenclBuffer *buffer = NULL;
        memcpy((void *)&buffer, &kernel->bytes[i], sizeof kernel->bytes[i]);
        const bool apart = buffer && buffer->offset == 0;
        kernel->bytes[i] = buffer ? buffer->offset : 0;
        CALL(context, clSetKernelArg, kernel->entries[ENTRY_GENERAL], 3 + i, sizeof(cl_mem),
             apart ? &buffer->memory : NULL);
        entry = apart ? kernel->entries[ENTRY_GENERAL] : entry;
    }
    CALL(context, clSetKernelArg, entry, 0, kernel->args_bytes, kernel->bytes);
    CALL(context, clSetKernelArg, entry, 1, sizeof teams, &teams);
    CALL(context, clSetKernelArg, entry, 2, sizeof(cl_mem), &opencl->pool.head.memory);
    const size_t group = (size_t)kernel->block_teams * (size_t)opencl->dialect.team;
    const size_t lanes = (size_t)(kernel->by_blocks ? teams : (teams - 1) / kernel->block_teams + 1) * group;
    if (!context->failed)
        icd_check(context, kernel->name,
                  icd.clEnqueueNDRangeKernel(stream, entry, 1, NULL, &lanes, &group, 0, NULL, NULL));
}

static void opencl_transform(Context *context, void *stream, void *fft, bool forward, void *grid, void *spectrum)
{
    opencl_fft_run(context, stream, fft, forward, opencl_buffer_alone(context, grid),
                   opencl_buffer_alone(context, spectrum));
}

static void opencl_signal(Context *context, void *stream, void *handle)
{
    OpenclEvent *event = handle;
    forget_signal(context, event);
    // Another queue may wait only for what has been flushed.
    if (CALL(context, clEnqueueMarkerWithWaitList, stream, 0, NULL, &event->latest) && !event->timed)
        CALL(context, clFlush, stream);
}

static void opencl_await(Context *context, void *stream, void *handle)
{
    const OpenclEvent *event = handle;
    if (event->latest)
        CALL(context, clEnqueueBarrierWithWaitList, stream, 1, &event->latest, NULL);
}

static void opencl_wait(Context *context, void *stream)
{
    CALL(context, clFinish, stream);
}

// A negative status is that of a command that has failed, which the next wait reports.
static bool opencl_reached(Context *context, void *handle)
{
    const OpenclEvent *event = handle;
    cl_int status = CL_QUEUED;
    CALL(context, clGetEventInfo, event->latest, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status <= CL_COMPLETE;
}

// The device's clock, in nanoseconds, if the signal has run.
static bool signal_time(Context *context, OpenclEvent *event, cl_ulong *time)
{
    return opencl_reached(context, event) &&
           CALL(context, clGetEventProfilingInfo, event->latest, CL_PROFILING_COMMAND_END, sizeof *time, time, NULL);
}

static bool opencl_elapsed(Context *context, void *start, void *stop, double *seconds)
{
    cl_ulong from = 0, to = 0;
    if (!signal_time(context, stop, &to) || !signal_time(context, start, &from))
        return false;
    *seconds = 1e-9 * (double)(cl_long)(to - from);
    return true;
}

const Backend opencl_backend = {
    .name = "opencl",
    .device_count = opencl_device_count,
    .device_info = opencl_device_info,
    .open = opencl_open,
    .close = opencl_close,
    .create_memory = opencl_create_memory,
    .create_stream = opencl_create_stream,
    .create_event = opencl_create_event,
    .create_kernel = opencl_create_kernel,
    .create_fft = opencl_create_fft,
    .destroy = opencl_destroy,
    .fill = opencl_fill,
    .copy = opencl_copy,
    .upload = opencl_upload,
    .download = opencl_download,
    .launch = opencl_launch,
    .transform = opencl_transform,
    .signal = opencl_signal,
    .await = opencl_await,
    .wait = opencl_wait,
    .elapsed = opencl_elapsed,
    .reached = opencl_reached,
    .pin = opencl_pin,
    .unpin = opencl_unpin,
};
