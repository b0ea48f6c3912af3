#include "backends/peer.h"

#include "backends/internal.h"

bool peer_export(Device *device, void *buffer, PeerHandle *handle)
{
    return device->backend->peer && !device->context.failed &&
           device->backend->peer->export_buffer(&device->context, buffer, handle);
}

void *peer_open(Device *device, const PeerHandle *handle)
{
    return device->backend->peer && !device->context.failed ? device->backend->peer->open(&device->context, handle)
                                                            : NULL;
}

void peer_close(Device *device, void *remote)
{
    if (!remote)
        return;
    device_wait(device);
    device->backend->peer->close(&device->context, remote);
}
