#include "backends/segment.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>

#include "backends/internal.h"

static bool refuse(Device *device, const char *call, const char *cause)
{
    if (!*device->segment_refusal.message)
        error_set(&device->segment_refusal, STATUS_FAILED, "%s failed: %s", call, cause);
    return false;
}

static bool attach(Device *device, int id, Segment *segment)
{
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0)
        return refuse(device, "shmctl", strerror(errno));
    void *address = shmat(id, NULL, 0);
    if ((intptr_t)address == -1)
        return refuse(device, "shmat", strerror(errno));
    *segment = (Segment){address, status.shm_segsz, id, NULL};
    return true;
}

static bool pin(Device *device, Segment *segment)
{
    if (!device->backend->pin || device->context.failed)
        return true;
    segment->pin = device->backend->pin(&device->context, segment->address, segment->bytes);
    if (segment->pin)
        return true;
    segment_close(device, segment);
    return refuse(device, "pinning", "the device does not take this shared memory");
}

bool segment_create(Device *device, size_t bytes, Segment *segment)
{
    *segment = (Segment){0};
    const int id = shmget(IPC_PRIVATE, bytes + bytes / 4, 0600);
    if (id < 0)
        return refuse(device, "shmget", strerror(errno));
    const bool attached = attach(device, id, segment);
    shmctl(id, IPC_RMID, NULL); // Linux still lets others attach it
    return attached && pin(device, segment);
}

bool segment_follow(Device *device, int id, Segment *segment)
{
    if (segment_id(segment) == id)
        return id != NO_SEGMENT;
    segment_close(device, segment);
    return id != NO_SEGMENT && attach(device, id, segment) && pin(device, segment);
}

Error segment_take_refusal(Device *device)
{
    const Error refusal = device->segment_refusal;
    device->segment_refusal = (Error){0};
    return refusal;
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
