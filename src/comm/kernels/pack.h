// Moves atoms between their slots and the messages of an exchange.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/atoms.h"

typedef struct {
    Vec3 offset; // in cell vectors
    int end;     // of the link's part of the message
} PackLink;

typedef struct {
    GLOBAL Float4 *message;
    GLOBAL int *slots;
    GLOBAL PackLink *links;
    Atoms atoms;
    int count;
    int indexed; // if not, item n is slot n
} PackArgs;

typedef struct {
    int forces, unpack;
} PackFlavour;

DEVICE void pack_atoms(Lane lane, const PackArgs *args, PackFlavour flavour)
{
    const int item = lane_item(lane);
    if (item >= args->count)
        return;
    const int slot = args->indexed ? args->slots[item] : item;
    if (flavour.forces && flavour.unpack) {
        atomic_add_vec(&args->atoms.force[slot], xyz(args->message[item]));
    } else if (flavour.forces) {
        args->message[item] = args->atoms.force[slot];
        args->atoms.force[slot] = with_w(vec3(0, 0, 0), 0);
    } else if (flavour.unpack) {
        args->atoms.xq[slot] = args->message[item];
    } else {
        int link = 0;
        while (item >= args->links[link].end)
            link++;
        const Float4 xq = args->atoms.xq[slot];
        args->message[item] = with_w(vec_add(xyz(xq), cell_vector(*args->atoms.cell, args->links[link].offset)), xq.w);
    }
}
TUNED_KERNEL(pack_atoms, PackArgs, PackFlavour, .scratch_bytes = 0)

// Turns a list of ids into one of slots.
DEVICE void find_slots(Lane lane, const PackArgs *args)
{
    const int item = lane_item(lane);
    if (item < args->count)
        args->slots[item] = atoms_find(&args->atoms, args->slots[item]);
}
KERNEL(find_slots, PackArgs)
