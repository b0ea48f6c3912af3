// The rows of the table of transports, for tests that ask for one.
#pragma once

#include <string.h>

#include "comm/transport.h"

static inline Transport transport_named(const char *name)
{
    Transport transport = TRANSPORT_AUTO;
    while (strcmp(transport_traits(transport)->name, name) != 0)
        transport++;
    return transport;
}

#define STAGED transport_named("staged")
#define SHARED transport_named("shared")
#define PEER transport_named("peer")
#define NCCL transport_named("nccl")
#define GPU_AWARE transport_named("gpu-aware")
