// Chooses the atoms that a rank sends at a search: those that have left its domain, its neighbours' halos, and
// their guests.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/atoms.h"

typedef struct {
    AtomRecord atom;
    int step[3]; // from this domain to the one that gets the atom
} Parcel;

typedef struct {
    int kept, parcels; // the parcels may outnumber their room, and the host then tries again with more
    int broken;        // 1 + the id of an atom that shows the system to have blown up, or 0
} SelectCounts;

typedef struct {
    GLOBAL AtomRecord *records; // the atoms that are at home here
    GLOBAL Parcel *parcels;
    GLOBAL SelectCounts *counts;
    GLOBAL int *leader_offset; // by kind
    GLOBAL float *guest_reach; // by kind
    Atoms atoms;
    Vec3 domains;
    int parcel_room;
    float group_radius;

    int record_count, first_guest; // in `records`
    Vec3 step;                     // to the neighbour that is served
    Vec3 limit; // for a halo, of the fractions in the neighbour's frame; for guests, the cell's heights
} SelectArgs;

// An atom's position as seen from the domain that lies `step` from this one.
DEVICE Vec3 seen_from(const SelectArgs *args, Vec3 x, Vec3 step)
{
    const Vec3 cells = vec3(step.x / args->domains.x, step.y / args->domains.y, step.z / args->domains.z);
    return vec_sub(x, cell_vector(*args->atoms.cell, cells));
}

DEVICE void post_parcel(Lane lane, const SelectArgs *args, bool wanted, AtomRecord atom, Vec3 step)
{
    const int place = team_append(lane, &args->counts->parcels, wanted);
    if (wanted && place < args->parcel_room) {
        const Parcel parcel = {atom, {(int)step.x, (int)step.y, (int)step.z}};
        args->parcels[place] = parcel;
    }
}

// How many domains a position lies from this one. Along an axis that is not split, every step leads back to the same
// rank. There the position is brought into a brick rather than a parallelepiped, which suits the pair search.
DEVICE Vec3 steps_to_home(const SelectArgs *args, Vec3 x)
{
    const Cell cell = *args->atoms.cell;
    const int split = args->atoms.split_axes;
    const Vec3 fraction = cell_fractions(cell, x);
    Vec3 step = vec3(split & 1 ? rintf(fraction.x * args->domains.x) : 0,
                     split & 2 ? rintf(fraction.y * args->domains.y) : 0, rintf(fraction.z * args->domains.z));
    if (!(split & 2))
        step.y = rintf(seen_from(args, x, step).y * cell.inverse.y);
    if (!(split & 1))
        step.x = rintf(seen_from(args, x, step).x * cell.inverse.x);
    return step;
}

// Takes the home atoms out of their slots. Each goes where its group's leader is.
DEVICE void select_leavers(Lane lane, const SelectArgs *args)
{
    const Atoms *atoms = &args->atoms;
    const int slot = lane_item(lane);
    AtomRecord atom = {{0, 0, 0}, slot < atoms_home_slots(atoms) ? atoms->id[slot] : -1, {0, 0, 0}, 0};
    Vec3 step = vec3(0, 0, 0);
    if (atom.id >= 0) {
        atom.kind = atoms->kind[slot];
        atom.v = xyz(atoms->velocity[slot]);
        const Vec3 x = xyz(atoms->xq[slot]);
        const Vec3 leader = xyz(atoms->xq[atoms_find(atoms, atom.id + args->leader_offset[atom.kind])]);
        const Vec3 arm = vec_sub(x, leader), wanted = steps_to_home(args, leader);
        // Written so that NaN fails. Nothing in a sound system crosses a hundred domains between two searches.
        if (vec_dot(arm, arm) <= args->group_radius * args->group_radius && vec_dot(wanted, wanted) < 1e4F)
            step = wanted;
        else
            args->counts->broken = 1 + atom.id;
        atom.x = seen_from(args, x, step);
    }
    const int split = atoms->split_axes;
    const bool leaves = (split & 1 && step.x != 0) || (split & 2 && step.y != 0) || (split & 4 && step.z != 0);
    const bool stays = atom.id >= 0 && !leaves;
    const int place = team_append(lane, &args->counts->kept, stays);
    if (stays)
        args->records[place] = atom;
    post_parcel(lane, args, leaves, atom, step);
}
KERNEL(select_leavers, SelectArgs)

// Copies the home atoms that one neighbour needs.
DEVICE void select_halo(Lane lane, const SelectArgs *args)
{
    AtomRecord atom = args->records[int_min(lane_item(lane), args->record_count - 1)];
    atom.x = seen_from(args, atom.x, args->step);
    const Vec3 fraction = cell_fractions(*args->atoms.cell, atom.x);
    const bool near = fraction.x < args->limit.x && fraction.y < args->limit.y && fraction.z < args->limit.z;
    post_parcel(lane, args, near && lane_item(lane) < args->record_count, atom, args->step);
}
KERNEL(select_halo, SelectArgs)

// How far a fraction lies outside a domain at the origin, going round the cell if that is nearer.
DEVICE float outside(float fraction, float domains)
{
    return fabsf(fraction - rintf(fraction)) - 0.5F / domains;
}

// Copies the home atoms that one neighbour needs as guests.
DEVICE void select_guests(Lane lane, const SelectArgs *args)
{
    AtomRecord atom = args->records[int_min(lane_item(lane), args->record_count - 1)];
    atom.x = seen_from(args, atom.x, args->step);
    const Vec3 fraction = cell_fractions(*args->atoms.cell, atom.x), height = args->limit;
    const float reach = args->guest_reach[atom.kind];
    const float distance =
        fmaxf(outside(fraction.x, args->domains.x) * height.x,
              fmaxf(outside(fraction.y, args->domains.y) * height.y, outside(fraction.z, args->domains.z) * height.z));
    post_parcel(lane, args, reach > 0 && distance < reach + args->group_radius && lane_item(lane) < args->record_count,
                atom, args->step);
}
KERNEL(select_guests, SelectArgs)

DEVICE void seat_guests(Lane lane, const SelectArgs *args)
{
    const Atoms *atoms = &args->atoms;
    if (lane_item(lane) >= atoms->guests)
        return;
    const AtomRecord atom = args->records[args->first_guest + lane_item(lane)];
    const int slot = atoms_slots(atoms) + lane_item(lane);
    atoms->xq[slot] = with_w(atom.x, 0);
    atoms->force[slot] = with_w(vec3(0, 0, 0), 0);
    atoms->id[slot] = guest_key(atom.id);
    atoms->kind[slot] = atom.kind;
    int attempt = 0;
    while (!atomic_claim(&atoms->directory[directory_probe(atoms, guest_key(atom.id), attempt)], slot))
        attempt++;
}
KERNEL(seat_guests, SelectArgs)
