// An optional capability: writing to a buffer of another process on the same node, in stream order and with no help
// from either host. Offsets are in bytes.
#pragma once

#include "backends/device.h"

typedef struct {
    unsigned char bytes[64];
} PeerHandle;

// A new buffer for other processes to write to. It is freed as any other, but does not grow.
void *peer_reserve(Device *device, size_t bytes);

// Names a buffer for other processes. False if the device cannot. The buffer must not grow or be freed while any of
// them has it open.
bool peer_export(Device *device, void *buffer, PeerHandle *handle);

// The buffer's address, to which kernels may write too. NULL if this device cannot reach it, which is not a failure of
// the device.
void *peer_open(Device *device, const PeerHandle *handle);
void peer_close(Device *device, void *remote);

void stream_put(Stream *stream, void *remote, size_t offset, const void *buffer, size_t from, size_t bytes);

// A flag is a uint32_t. A stream waits until it has exactly that value, and then also sees what was written before it
// was raised.
void stream_raise_flag(Stream *stream, void *remote, size_t offset, uint32_t value);
void stream_await_flag(Stream *stream, void *buffer, size_t offset, uint32_t value);
