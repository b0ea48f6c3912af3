// The buffers of a device. A driver spends time on every cl_mem that a kernel is given, and NVIDIA's spends as much on
// twenty as on the launch itself. So the small buffers, which are those of the short kernels, are parts of one: the
// pool.
#pragma once

#include "backends/opencl/loader.h"

typedef struct OpenclBuffer {
    cl_mem memory;             // the pool, or its own
    size_t offset, bytes;      // the offset is 0 only in memory of its own
    cl_mem view;               // see opencl_buffer_alone
    struct OpenclBuffer *next; // in the pool, by offset
} OpenclBuffer;

// The pool is the head of the list of its parts.
typedef struct {
    cl_context owner;
    OpenclBuffer head;
} OpenclPool;

bool opencl_pool_open(Context *context, cl_context owner, OpenclPool *pool);
void opencl_pool_close(OpenclPool *pool);

// NULL if memory is short. A buffer may be destroyed only when no queued command uses it.
OpenclBuffer *opencl_buffer_create(OpenclPool *pool, size_t bytes);
void opencl_buffer_destroy(Context *context, OpenclPool *pool, OpenclBuffer *buffer);

// A cl_mem that begins with the buffer, for a library that takes no offsets. It lasts as long as the buffer.
cl_mem opencl_buffer_alone(Context *context, OpenclBuffer *buffer);
