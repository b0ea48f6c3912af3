// The CPU back end with the peer capability, so that the transport is tested without a GPU. Each buffer is a shared
// segment, with its id on the page before it.
#pragma once

#include <sched.h>
#include <string.h>
#include <sys/shm.h>

#include "backends/backend.h"

enum { ID_PAGE = 4096 };

static void *create_shared(Context *context, ObjectKind kind, size_t bytes)
{
    const int id = shmget(IPC_PRIVATE, ID_PAGE + bytes, 0600);
    char *start = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    memcpy(start, &id, sizeof id);
    return start + ID_PAGE;
}

static void close_shared(Context *context, void *buffer)
{
    cpu_backend.destroy(context, OBJECT_BUFFER, NULL); // which ends the additions that are under way
    shmdt((char *)buffer - ID_PAGE);
}

static void destroy_shared(Context *context, ObjectKind kind, void *handle)
{
    if (kind == OBJECT_BUFFER || kind == OBJECT_PINNED)
        close_shared(context, handle);
    else
        cpu_backend.destroy(context, kind, handle);
}

static bool export_shared(Context *context, void *buffer, PeerHandle *handle)
{
    memcpy(handle, (char *)buffer - ID_PAGE, sizeof(int));
    return true;
}

static void *open_shared(Context *context, const PeerHandle *handle)
{
    int id = 0;
    memcpy(&id, handle, sizeof id);
    return (char *)shmat(id, NULL, 0) + ID_PAGE;
}

static void put_shared(Context *context, void *stream, void *remote, size_t offset, const void *buffer, size_t from,
                       size_t bytes)
{
    memcpy((char *)remote + offset, (const char *)buffer + from, bytes);
}

static void raise_shared(Context *context, void *stream, void *remote, size_t offset, uint32_t value)
{
    __atomic_store_n((uint32_t *)((char *)remote + offset), value, __ATOMIC_RELEASE);
}

static void await_shared(Context *context, void *stream, void *buffer, size_t offset, uint32_t value)
{
    while (__atomic_load_n((uint32_t *)((char *)buffer + offset), __ATOMIC_ACQUIRE) != value) {
        if (context->poll)
            context->poll(context->poll_data);
        sched_yield();
    }
}

static const Backend *cpu_with_peers(void)
{
    static const PeerCalls calls = {export_shared, open_shared, close_shared, put_shared, raise_shared, await_shared};
    static Backend backend;
    backend = cpu_backend;
    backend.create_memory = create_shared;
    backend.destroy = destroy_shared;
    backend.peer = &calls;
    return &backend;
}
