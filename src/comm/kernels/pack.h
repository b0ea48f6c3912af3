// Moves atoms between their slots and the messages of an exchange.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/atoms.h"
#include "core/kernels/tally.h"

typedef struct {
    Vec3 offset; // in cell vectors
    int end;     // of the link's part of the messages
} PackLink;

typedef struct {
    GLOBAL Float4 *array; // by slot
    GLOBAL Vec3 *outbox, *inbox;
    GLOBAL int *slots;
    GLOBAL PackLink *links;
    Atoms atoms;
    int count;
    int indexed;       // if not, item n is slot n
    int shifts, moves; // positions are shifted; forces are moved rather than copied
    int charges;       // w travels, in the place of x
} PackArgs;

DEVICE void pack_atoms(Lane lane, const PackArgs *args)
{
    const int item = lane_item(lane);
    if (item >= args->count)
        return;
    const int slot = args->indexed ? args->slots[item] : item;
    const Float4 held = args->array[slot];
    Vec3 value = args->charges ? vec3(held.w, 0, 0) : xyz(held);
    if (args->moves)
        args->array[slot] = with_w(vec3(0, 0, 0), 0);
    if (args->shifts) {
        int link = 0;
        while (item >= args->links[link].end)
            link++;
        value = vec_add(value, cell_vector(*args->atoms.cell, args->links[link].offset));
    }
    args->outbox[item] = value;
}
KERNEL(pack_atoms, PackArgs)

DEVICE void unpack_atoms(Lane lane, const PackArgs *args)
{
    const int item = lane_item(lane);
    if (item >= args->count)
        return;
    const int slot = args->indexed ? args->slots[item] : item;
    const Vec3 value = args->inbox[item];
    if (args->moves)
        tally_vec(args->array, atoms_slots(&args->atoms) + args->atoms.guests, slot, value);
    else if (args->charges)
        args->array[slot].w = value.x;
    else
        args->array[slot] = with_w(value, args->array[slot].w);
}
KERNEL(unpack_atoms, PackArgs)

// Turns a list of ids into one of slots.
DEVICE void find_slots(Lane lane, const PackArgs *args)
{
    const int item = lane_item(lane);
    if (item < args->count)
        args->slots[item] = atoms_find(&args->atoms, args->slots[item]);
}
KERNEL(find_slots, PackArgs)
