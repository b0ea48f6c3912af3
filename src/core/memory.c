#include "core/memory.h"

#include <malloc.h>

#include "core/error.h"

static void *checked(void *block, size_t count, size_t size)
{
    if (!block)
        error_abort("out of host memory while asking for %.1f MB", 1e-6 * (double)count * (double)size);
    return block;
}

void *memory_allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size), count, size);
}

void *memory_resize(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count ? count : 1, size), count, size);
}

// This is glibc's first threshold. Unless it is set, it rises to the size of each larger block that is freed.
void memory_return_large_blocks(void)
{
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
}
