// Device buffers and pinned memory: their sizes, growth and release.
#include "backends/internal.h"

#include "core/memory.h"

typedef struct {
    Object object;
    size_t bytes;
    bool stand_in; // ordinary host memory, which a failed device hands out for pinned
} Block;

// Fibonacci hashing: the top bits of the product depend on all bits of an aligned address.
static Object **bucket_of(Device *device, const void *handle)
{
    return &device->memory[(uint64_t)(uintptr_t)handle * 0x9E3779B97F4A7C15U >> (64 - MEMORY_BUCKET_BITS)];
}

static Block *find(Device *device, const void *handle)
{
    for (Object *object = *bucket_of(device, handle); object; object = object->next)
        if (object->handle == handle)
            return (Block *)object;
    error_abort("%p is not memory of this device", handle);
}

static void *create(Device *device, ObjectKind kind, size_t bytes, bool for_peers)
{
    const PeerCalls *peer = device->backend->peer;
    return for_peers && peer && peer->create_buffer ? peer->create_buffer(&device->context, bytes)
                                                    : device->backend->create_memory(&device->context, kind, bytes);
}

static void *allocate(Device *device, ObjectKind kind, size_t bytes, bool for_peers)
{
    Context *context = &device->context;
    bytes = bytes ? bytes : 1;
    // Some drivers promise any size, and fail only when the buffer is first used.
    const bool hopeless = kind == OBJECT_BUFFER && bytes > device->info.memory - device->buffer_bytes;
    void *handle = context->failed || hopeless ? NULL : create(device, kind, bytes, for_peers);
    if (!handle && kind == OBJECT_BUFFER) {
        context_fail(context, "out of memory on %s: asked for %zu bytes with %.1f MB in use, of %.1f MB",
                     device->info.name, bytes, 1e-6 * (double)device->buffer_bytes, 1e-6 * (double)device->info.memory);
        return NULL;
    }
    if (!handle)
        context_fail(context, "out of page-locked host memory: asked for %zu bytes", bytes);

    Block *block = NEW(Block, 1);
    block->bytes = bytes;
    block->stand_in = !handle;
    handle = handle ? handle : memory_allocate(bytes, 1);
    Object **bucket = bucket_of(device, handle);
    block->object = (Object){*bucket, kind, handle};
    *bucket = &block->object;
    device->buffer_bytes += kind == OBJECT_BUFFER ? bytes : 0;
    return handle;
}

static void free_block(Device *device, Block *block)
{
    if (block->stand_in)
        free(block->object.handle);
    else
        device->backend->destroy(&device->context, block->object.kind, block->object.handle);
    device->buffer_bytes -= block->object.kind == OBJECT_BUFFER ? block->bytes : 0;
    free(block);
}

static void release(Device *device, Block *block)
{
    Object **link = bucket_of(device, block->object.handle);
    while (*link != &block->object)
        link = &(*link)->next;
    *link = block->object.next;
    free_block(device, block);
}

// More than asked, so that counts which wander from search to search seldom cost a wait for the device: a fifth, or
// less for the large buffers, whose counts wander least.
static size_t with_spare(size_t bytes)
{
    const size_t most = (size_t)1 << 20;
    return bytes > SIZE_MAX / 2 ? bytes : bytes + bytes / 64 + (bytes / 5 < most ? bytes / 5 : most);
}

size_t device_memory_used(const Device *device)
{
    return device->buffer_bytes;
}

static void *reserve(Device *device, ObjectKind kind, void *handle, size_t bytes, bool keep)
{
    if (!handle)
        return allocate(device, kind, with_spare(bytes), false);
    Block *old = find(device, handle);
    if (bytes <= old->bytes)
        return handle;

    device_wait(device);
    if (!keep) {
        release(device, old); // first, so that the two never need room at once
        return allocate(device, kind, with_spare(bytes), false);
    }
    void *larger = allocate(device, kind, with_spare(bytes), false);
    if (larger) {
        device->backend->copy(&device->context, device->chores->object.handle, larger, handle, old->bytes);
        device->backend->wait(&device->context, device->chores->object.handle);
    }
    release(device, old);
    return larger;
}

void *device_reserve(Device *device, void *buffer, size_t bytes, bool keep)
{
    return device->context.failed ? NULL : reserve(device, OBJECT_BUFFER, buffer, bytes, keep);
}

void *device_reserve_pinned(Device *device, void *block, size_t bytes)
{
    return reserve(device, OBJECT_PINNED, block, bytes, false);
}

void *peer_reserve(Device *device, size_t bytes)
{
    return allocate(device, OBJECT_BUFFER, bytes, true);
}

void *device_table(Device *device, const void *data, size_t bytes)
{
    void *buffer = allocate(device, OBJECT_BUFFER, bytes, false);
    if (buffer && bytes > 0) { // not by stream_write, which would give set-up a row of the timings
        device->backend->upload(&device->context, device->chores->object.handle, buffer, 0, data, bytes);
        device->backend->wait(&device->context, device->chores->object.handle);
    }
    return buffer;
}

void device_free_block(Device *device, const void *handle)
{
    release(device, find(device, handle));
}

void device_free_memory(Device *device)
{
    for (int bucket = 0; bucket < 1 << MEMORY_BUCKET_BITS; bucket++)
        while (device->memory[bucket]) {
            Object *object = device->memory[bucket];
            device->memory[bucket] = object->next;
            free_block(device, (Block *)object);
        }
}
