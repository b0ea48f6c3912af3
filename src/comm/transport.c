#include "comm/transport.h"

#include <string.h>

#include "backends/peer.h"
#include "core/memory.h"

typedef struct {
    int rank; // in the whole group
    bool exported;
    PeerHandle handle;
} Offer;

// Each rank of the node puts its number, plus 1, in its own place in every other's buffer. Sets heard[n] for those
// whose number arrived here.
static void send_test_messages(Device *device, Stream *stream, const Comm *node, const Offer *offers, int *buffer,
                               bool *heard)
{
    const int ranks = comm_size(node), me = comm_rank(node);
    for (int n = 0; n < ranks; n++) {
        void *remote =
            n != me && offers[n].exported && offers[me].exported ? peer_open(device, &offers[n].handle) : NULL;
        if (remote)
            stream_put(stream, remote, me * sizeof(int), buffer, me * sizeof(int), sizeof(int));
        peer_close(device, remote);
    }
    comm_sum(node, &(double){0}, 1); // a barrier
    int *arrived = NEW(int, ranks);
    stream_read(stream, arrived, buffer, 0, ranks * sizeof *arrived);
    for (int n = 0; n < ranks; n++)
        heard[n] = arrived[n] == n + 1;
    free(arrived);
}

bool transport_find_peers(Device *device, Stream *stream, const Comm *comm, Transport wanted, bool *peers, Error *error)
{
    memset(peers, 0, comm_size(comm) * sizeof *peers);
    if (wanted == TRANSPORT_STAGED || comm_size(comm) == 1)
        return true;
    Comm *node = comm_node(comm);
    const int ranks = comm_size(node), me = comm_rank(node);
    int *numbers = NEW(int, ranks);
    numbers[me] = me + 1;
    int *buffer = DEVICE_TABLE(device, numbers, ranks);
    Offer own = {.rank = comm_rank(comm)}, *offers = NEW(Offer, ranks);
    own.exported = peer_export(device, buffer, &own.handle);
    comm_share(node, &own, offers, sizeof own);

    bool *heard = NEW(bool, ranks), *all_heard = NEW(bool, (size_t)ranks *ranks), ok = true;
    send_test_messages(device, stream, node, offers, buffer, heard);
    comm_share(node, heard, all_heard, ranks * sizeof *heard);
    for (int n = 0; n < ranks; n++) {
        peers[offers[n].rank] = n != me && heard[n] && all_heard[n * ranks + me];
        if (ok && wanted == TRANSPORT_PEER && n != me && !peers[offers[n].rank])
            ok =
                error_set(error, STATUS_BAD_INPUT,
                          "-transport peer does not work between ranks %d and %d: it needs CUDA devices that can reach "
                          "each other's memory",
                          own.rank, offers[n].rank);
    }
    free(all_heard);
    free(heard);
    free(offers);
    free(numbers);
    comm_destroy(node);
    return comm_agree(comm, ok, error);
}
