#include "dd/gather.h"

#include <string.h>

#include "core/memory.h"
#include "dd/internal.h"

typedef struct {
    int atom; // within its tile
    float value[3];
} Item;

struct Gather {
    const Comm *comm;
    Item *items; // those of tile t are from start[t] up to start[t + 1]
    int *start;
};

Gather *gather_create(const Domain *domain, const Box *box, const Atoms *atoms, const Float4 *array)
{
    double origin[3] = {0};
    if (array == atoms->xq)
        domain_origin(domain, box, origin);

    const int slots = atoms_home_slots(atoms);
    int *ids = stream_read_new(domain->stream, atoms->id, slots, sizeof *ids);
    Float4 *values = stream_read_new(domain->stream, array, slots, sizeof *values);

    // A counting sort, which fills each tile from its end.
    const int tiles = system_tile_count(domain->system), tile_atoms = domain->system->tile_atoms;
    Gather *gather = NEW(Gather, 1);
    *gather = (Gather){domain->comm, NEW(Item, slots), NEW(int, tiles + 1)};
    for (int s = 0; s < slots; s++)
        if (ids[s] >= 0)
            gather->start[ids[s] / tile_atoms]++;
    for (int tile = 0; tile < tiles; tile++)
        gather->start[tile + 1] += gather->start[tile];
    for (int s = 0; s < slots; s++)
        if (ids[s] >= 0)
            gather->items[--gather->start[ids[s] / tile_atoms]] = (Item){
                ids[s] % tile_atoms,
                {(float)(values[s].x + origin[0]), (float)(values[s].y + origin[1]), (float)(values[s].z + origin[2])}};
    free(values);
    free(ids);
    return gather;
}

void gather_destroy(Gather *gather)
{
    if (!gather)
        return;
    free(gather->items);
    free(gather->start);
    free(gather);
}

void gather_tile(const Gather *gather, int tile, float (*vectors)[3])
{
    if (!gather)
        return;
    const int ranks = comm_size(gather->comm);
    int *counts = NEW(int, ranks);
    counts[0] = gather->start[tile + 1] - gather->start[tile];
    Item *arrived = comm_deliver(gather->comm, gather->items + gather->start[tile], sizeof *arrived, counts);
    for (int r = 0, n = 0; r < ranks; r++)
        for (const int end = n + counts[r]; n < end; n++)
            memcpy(vectors[arrived[n].atom], arrived[n].value, sizeof *vectors);
    free(arrived);
    free(counts);
}
