#include "comm/shared_window.h"

#include <string.h>

#include "backends/segment.h"
#include "comm/transports/internal.h"
#include "core/memory.h"

struct SharedWindow {
    Device *device;
    const Comm *comm;
    const Transport *routes;
    float *buffer;     // the array, if it is private
    int *ids;          // of each rank's segment, or NO_SEGMENT
    Segment *segments; // by rank: this one's own, and those that it has open
};

SharedWindow *shared_window_create(Device *device, const Comm *comm, const Transport *routes)
{
    SharedWindow *window = NEW(SharedWindow, 1);
    *window = (SharedWindow){device, comm, routes, NULL, NEW(int, comm_size(comm)), NEW(Segment, comm_size(comm))};
    for (int rank = 0; rank < comm_size(comm); rank++)
        window->ids[rank] = NO_SEGMENT;
    return window;
}

void shared_window_destroy(SharedWindow *window)
{
    for (int rank = 0; rank < comm_size(window->comm); rank++)
        segment_close(window->device, &window->segments[rank]);
    device_release(window->device, window->buffer);
    free(window->segments);
    free(window->ids);
    free(window);
}

static bool has_visitors(const SharedWindow *window)
{
    bool shares = false;
    for (int rank = 0; rank < comm_size(window->comm); rank++)
        shares |= transport_table[window->routes[rank]]->shared_form;
    return shares && device_info(window->device)->host_addressable;
}

// Tells all ranks of this one's segment, and closes those that their owners have given up. An outgrown segment thus
// lasts until no rank can still be about to open it. Returns whether any rank's has changed.
static bool publish(SharedWindow *window, Segment own)
{
    const int ranks = comm_size(window->comm);
    int *ids = NEW(int, ranks);
    comm_share(window->comm, &(int){segment_id(&own)}, ids, sizeof *ids);
    const bool changed = memcmp(ids, window->ids, ranks * sizeof *ids) != 0;
    free(window->ids);
    window->ids = ids;
    for (int rank = 0; rank < ranks; rank++)
        if (segment_id(&window->segments[rank]) != ids[rank])
            segment_close(window->device, &window->segments[rank]);
    window->segments[comm_rank(window->comm)] = own;
    return changed;
}

static bool open_others(SharedWindow *window)
{
    bool opened = true;
    for (int rank = 0; opened && rank < comm_size(window->comm); rank++)
        if (rank != comm_rank(window->comm) && shared_window_reaches(window, rank))
            opened = segment_follow(window->device, window->ids[rank], &window->segments[rank]);
    return opened;
}

float *shared_window_reserve(SharedWindow *window, size_t floats)
{
    const Segment *own = &window->segments[comm_rank(window->comm)];
    const size_t bytes = (floats + 1) * sizeof(float); // a segment cannot be empty
    Segment next = *own;
    if (has_visitors(window) && bytes > own->bytes && segment_create(window->device, bytes, &next))
        memset(next.address, 0, bytes); // before any visitor, so that the pages are in this rank's NUMA node
    if (publish(window, next))          // then a rank that cannot open another's segment withdraws its own
        publish(window, open_others(window) ? next : (Segment){0});
    return own->address ? own->address : DEVICE_RESERVE(window->device, window->buffer, floats);
}

bool shared_window_reaches(const SharedWindow *window, int rank)
{
    const int me = comm_rank(window->comm);
    return rank == me || (transport_table[window->routes[rank]]->shared_form && window->ids[rank] != NO_SEGMENT &&
                          window->ids[me] != NO_SEGMENT);
}

Transport shared_window_route(const SharedWindow *window, int rank)
{
    return shared_window_reaches(window, rank) ? NOTICES : window->routes[rank];
}

long shared_window_detour(const SharedWindow *window, int rank)
{
    const Segment *own = &window->segments[comm_rank(window->comm)], *other = &window->segments[rank];
    return (long)((uintptr_t)other->address - (uintptr_t)own->address) / (long)sizeof(float);
}
