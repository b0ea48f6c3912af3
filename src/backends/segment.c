#include "backends/segment.h"

#include <sys/shm.h>

#include "backends/internal.h"

static bool attach(int id, Segment *segment)
{
    struct shmid_ds status;
    void *address = shmctl(id, IPC_STAT, &status) == 0 ? shmat(id, NULL, 0) : NULL;
    *segment = address && (intptr_t)address != -1 ? (Segment){address, status.shm_segsz, id, NULL} : (Segment){0};
    return segment->address != NULL;
}

static bool pin(Device *device, Segment *segment)
{
    if (!device->backend->pin || device->context.failed)
        return true;
    segment->pin = device->backend->pin(&device->context, segment->address, segment->bytes);
    if (!segment->pin)
        segment_close(device, segment);
    return segment->pin != NULL;
}

bool segment_create(Device *device, size_t bytes, Segment *segment)
{
    const int id = shmget(IPC_PRIVATE, bytes, 0600);
    const bool attached = attach(id, segment);
    shmctl(id, IPC_RMID, NULL); // Linux still lets others attach it
    return attached && pin(device, segment);
}

bool segment_open(Device *device, int id, Segment *segment)
{
    return attach(id, segment) && pin(device, segment);
}

Segment segment_with_spare(Device *device, size_t bytes)
{
    Segment segment;
    if (!segment_create(device, bytes + bytes / 4, &segment))
        error_abort("cannot get %.1f MB of pinned memory that ranks share; try -noshm", 1e-6 * (double)bytes);
    return segment;
}

void segment_close(Device *device, Segment *segment)
{
    if (!segment->address)
        return;
    device_wait(device);
    if (segment->pin)
        device->backend->unpin(&device->context, segment->address, segment->pin);
    shmdt(segment->address);
    *segment = (Segment){0};
}
