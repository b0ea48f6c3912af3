// Chooses the atoms that a rank sends at a search: those that have left its domain, its neighbours' halos, and
// their constraint halos.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/atoms.h"

typedef struct {
    AtomRecord atom;
    int step[3]; // from this domain to the one that gets the atom
} OutgoingAtom;

typedef struct {
    int outgoing, kept; // backends/retry.h takes the first for the length of their list
    int broken;         // 1 + the id of an atom that shows the system to have blown up, or 0
} SelectCounts;

// A layer of domains along one axis, in fractions of the cell from the origin of the atoms' positions.
typedef struct {
    float lower, centre;
} Layer;

typedef struct {
    GLOBAL AtomRecord *records; // the atoms that are at home here
    GLOBAL OutgoingAtom *outgoing;
    GLOBAL SelectCounts *counts;
    GLOBAL int *leader_offset;      // by topology index
    GLOBAL float *constraint_reach; // by topology index
    GLOBAL Layer *layers;           // along x, then y, then z. Of n along an axis, this domain's is number n/2
    Atoms atoms;
    int domains[3];
    int outgoing_room;
    float group_radius, reach_scale;

    int record_count, constraint_halo_start; // in `records`
    Vec3 heights;                            // of the cell

    // The neighbour that is served, with its centre and half of its size in fractions of the cell.
    Vec3 step, offset, extent;
    Vec3 limit; // of the fractions of a halo's atoms, in the neighbour's frame
} SelectArgs;

// An atom's position as seen from a point, which is given in fractions.
DEVICE Vec3 seen_from(const SelectArgs *args, Vec3 x, Vec3 offset)
{
    return vec_sub(x, cell_vector(*args->atoms.cell, offset));
}

DEVICE void add_outgoing(Lane lane, const SelectArgs *args, bool wanted, AtomRecord atom, Vec3 step)
{
    const int place = team_append(lane, &args->counts->outgoing, wanted);
    if (wanted && place < args->outgoing_room) {
        const OutgoingAtom outgoing = {atom, {(int)step.x, (int)step.y, (int)step.z}};
        args->outgoing[place] = outgoing;
    }
}

// Returns the centre of the layer that holds a fraction, and sets `step` to the number of layers from this one to it.
DEVICE float find_layer(const GLOBAL Layer *layers, int count, float fraction, float *step)
{
    const float cells = floorf(fraction - layers[0].lower);
    int k = 0;
    while (k + 1 < count && fraction - cells >= layers[k + 1].lower)
        k++;
    const int own = count / 2;
    *step = (float)(k - own);
    return cells + layers[k].centre;
}

// The centre of the domain that holds a position. Along an axis that is not split, every image is the same rank's.
// There the position is brought into a brick rather than a parallelepiped, which suits the pair search.
DEVICE Vec3 find_home(const SelectArgs *args, Vec3 x, Vec3 *step)
{
    const Cell cell = *args->atoms.cell;
    const Vec3 fraction = cell_fractions(cell, x);
    const int nx = args->domains[0], ny = args->domains[1];
    Vec3 centre = vec3(0, 0, find_layer(args->layers + nx + ny, args->domains[2], fraction.z, &step->z));
    if (nx > 1)
        centre.x = find_layer(args->layers, nx, fraction.x, &step->x);
    if (ny > 1)
        centre.y = find_layer(args->layers + nx, ny, fraction.y, &step->y);
    else
        centre.y = rintf(seen_from(args, x, centre).y * cell.inverse.y);
    if (nx == 1)
        centre.x = rintf(seen_from(args, x, centre).x * cell.inverse.x);
    return centre;
}

// Takes a home atom out of its slot, and says whether it stays. It goes where its group's leader is.
DEVICE bool take_atom(Lane lane, const SelectArgs *args, int slot, AtomRecord *taken)
{
    const Atoms *atoms = &args->atoms;
    AtomRecord atom = {{0, 0, 0}, slot < atoms_home_slots(atoms) ? atoms->id[slot] : -1, {0, 0, 0}, 0};
    Vec3 step = vec3(0, 0, 0);
    if (atom.id >= 0) {
        atom.topology_index = atoms->topology_index[slot];
        atom.v = xyz(atoms->velocity[slot]);
        const Vec3 x = xyz(atoms->xq[slot]);
        const Vec3 leader = xyz(atoms->xq[atoms_find(atoms, atom.id + args->leader_offset[atom.topology_index])]);
        const Vec3 arm = vec_sub(x, leader), home = find_home(args, leader, &step);
        // Written so that NaN fails. Nothing in a sound system crosses a hundred cells between two searches.
        if (!(vec_dot(arm, arm) <= args->group_radius * args->group_radius && vec_dot(home, home) < 1e4F))
            args->counts->broken = 1 + atom.id;
        atom.x = seen_from(args, x, home);
    }
    const bool leaves = step.x != 0 || step.y != 0 || step.z != 0;
    add_outgoing(lane, args, leaves, atom, step);
    *taken = atom;
    return atom.id >= 0 && !leaves;
}

// A team makes one atomic addition for all that it keeps. A lane that is a team by itself takes many slots, or a CPU's
// threads would queue for the counter.
#define SLOTS_PER_LANE_OF(team) ((team) == 1 ? 128 : 1)

DEVICE void select_leavers(Lane lane, const SelectArgs *args)
{
    AtomRecord kept[SLOTS_PER_LANE_OF(TEAM)];
    int count = 0;
    for (int n = 0; n < SLOTS_PER_LANE_OF(TEAM); n++)
        count += take_atom(lane, args, lane_item(lane) * SLOTS_PER_LANE_OF(TEAM) + n, &kept[count]);
    const int first = team_append(lane, &args->counts->kept, count);
    for (int n = 0; n < count; n++)
        args->records[first + n] = kept[n];
}
KERNEL(select_leavers, SelectArgs)

// Copies the home atoms that one neighbour needs.
DEVICE void select_halo(Lane lane, const SelectArgs *args)
{
    AtomRecord atom = args->records[int_min(lane_item(lane), args->record_count - 1)];
    atom.x = seen_from(args, atom.x, args->offset);
    const Vec3 fraction = cell_fractions(*args->atoms.cell, atom.x);
    const bool near = fraction.x < args->limit.x && fraction.y < args->limit.y && fraction.z < args->limit.z;
    add_outgoing(lane, args, near && lane_item(lane) < args->record_count, atom, args->step);
}
KERNEL(select_halo, SelectArgs)

// How far a fraction lies outside a domain at the origin, going round the cell if that is nearer.
DEVICE float outside(float fraction, float extent)
{
    return fabsf(fraction - rintf(fraction)) - extent;
}

// Copies the home atoms that one neighbour needs in its constraint halo.
DEVICE void select_constraint_halo(Lane lane, const SelectArgs *args)
{
    AtomRecord atom = args->records[int_min(lane_item(lane), args->record_count - 1)];
    atom.x = seen_from(args, atom.x, args->offset);
    const Vec3 fraction = cell_fractions(*args->atoms.cell, atom.x), height = args->heights;
    const float reach = args->reach_scale * args->constraint_reach[atom.topology_index];
    const float distance =
        fmaxf(outside(fraction.x, args->extent.x) * height.x,
              fmaxf(outside(fraction.y, args->extent.y) * height.y, outside(fraction.z, args->extent.z) * height.z));
    add_outgoing(lane, args, reach > 0 && distance < reach + args->group_radius && lane_item(lane) < args->record_count,
                 atom, args->step);
}
KERNEL(select_constraint_halo, SelectArgs)

DEVICE void place_constraint_halo(Lane lane, const SelectArgs *args)
{
    const Atoms *atoms = &args->atoms;
    if (lane_item(lane) >= atoms->constraint_halo)
        return;
    const AtomRecord atom = args->records[args->constraint_halo_start + lane_item(lane)];
    const int slot = atoms_slots(atoms) + lane_item(lane), key = constraint_halo_key(atom.id);
    atoms->xq[slot] = with_w(atom.x, 0);
    atoms->force[slot] = with_w(vec3(0, 0, 0), 0);
    atoms->id[slot] = key;
    atoms->topology_index[slot] = atom.topology_index;
    int attempt = 0;
    while (!atomic_set_if_empty(&atoms->global_to_local[hash_probe(atoms, key, attempt)], slot))
        attempt++;
}
KERNEL(place_constraint_halo, SelectArgs)
