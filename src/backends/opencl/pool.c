#include "backends/opencl/pool.h"

#include "core/memory.h"

// The largest part holds the positions of 250,000 atoms. Every device accepts a sub-buffer that begins on a page.
enum { POOL_BYTES = 64 << 20, LARGEST_PART = 4 << 20, PAGE = 4096 };

bool opencl_pool_open(Context *context, cl_context owner, OpenclPool *pool)
{
    cl_int result = CL_SUCCESS;
    *pool = (OpenclPool){owner, {icd.clCreateBuffer(owner, CL_MEM_READ_WRITE, POOL_BYTES, NULL, &result), .bytes = 1}};
    return icd_check(context, "clCreateBuffer", result);
}

void opencl_pool_close(OpenclPool *pool)
{
    icd.clReleaseMemObject(pool->head.memory);
}

// Puts the buffer into the first gap that is wide enough, if there is one.
static bool take_part(OpenclPool *pool, OpenclBuffer *buffer)
{
    for (OpenclBuffer *before = &pool->head; before; before = before->next) {
        const size_t start = (before->offset + before->bytes + PAGE - 1) / PAGE * PAGE;
        if (start + buffer->bytes <= (before->next ? before->next->offset : POOL_BYTES)) {
            *buffer = (OpenclBuffer){pool->head.memory, start, buffer->bytes, .next = before->next};
            before->next = buffer;
            return true;
        }
    }
    return false;
}

// A driver may put off finding the memory, and then reports its lack when the buffer is first used.
OpenclBuffer *opencl_buffer_create(OpenclPool *pool, size_t bytes)
{
    OpenclBuffer *buffer = NEW(OpenclBuffer, 1);
    buffer->bytes = bytes;
    if (bytes > LARGEST_PART || !take_part(pool, buffer))
        buffer->memory = buffer->view = icd.clCreateBuffer(pool->owner, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    if (buffer->memory)
        return buffer;
    free(buffer);
    return NULL;
}

void opencl_buffer_destroy(Context *context, OpenclPool *pool, OpenclBuffer *buffer)
{
    for (OpenclBuffer *before = &pool->head; before; before = before->next)
        if (before->next == buffer)
            before->next = buffer->next;
    if (buffer->view)
        CALL(context, clReleaseMemObject, buffer->view);
    free(buffer);
}

cl_mem opencl_buffer_alone(Context *context, OpenclBuffer *buffer)
{
    cl_int result = CL_SUCCESS;
    if (!buffer->view)
        buffer->view = icd.clCreateSubBuffer(buffer->memory, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                             &(cl_buffer_region){buffer->offset, buffer->bytes}, &result);
    icd_check(context, "clCreateSubBuffer", result);
    return buffer->view;
}
