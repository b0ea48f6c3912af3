#include "nbnxm/cluster_atoms.h"

#include "core/memory.h"
#include "nbnxm/kernels/cluster_order.h"
#include "nbnxm/shifts.h"

ClusterAtoms *cluster_atoms_create(Mirror *mirror)
{
    Device *gpu = mirror->gpu.device;
    ClusterAtoms *atoms = NEW(ClusterAtoms, 1);
    atoms->mirror = mirror;
    atoms->reorder = device_kernel(gpu, &reorder_positions_code, NULL, "Reorder positions");
    atoms->host.sum = device_kernel(mirror->host.device, &sum_forces_code, NULL, "Sum of forces");
    atoms->gpu.sum = device_kernel(gpu, &sum_forces_code, NULL, "Sum of forces");
    atoms->download = device_copy_timer(gpu, "Cluster forces to host");
    DEVICE_RESERVE(gpu, atoms->gpu.shifts, SHIFTS);
    return atoms;
}

void cluster_atoms_destroy(ClusterAtoms *atoms)
{
    if (!atoms)
        return;
    cluster_grid_free(&atoms->grid);
    free(atoms->homes);
    free(atoms);
}

// The places from `*first` up to the one returned.
static int places_of(const ClusterAtoms *atoms, AtomPart part, int *first)
{
    const int *zone_end = atoms->grid.zone_end;
    *first = part == HOME_ATOMS ? 0 : zone_end[0] * SUPER_ATOMS;
    return zone_end[part == HOME_ATOMS ? 0 : ZONES - 1] * SUPER_ATOMS;
}

static int all_places(const ClusterAtoms *atoms)
{
    return atoms->grid.zone_end[ZONES - 1] * SUPER_ATOMS;
}

// ---- At a search ----

// A zone's slots are whole clusters. Sets `offset` to what a zone's slots have more than its records.
static void reserve_host(ClusterAtoms *atoms, const UnsortedAtoms *unsorted, int offset[ZONES])
{
    Device *gpu = atoms->mirror->gpu.device;
    int *zone_end = atoms->mirror->host.atoms->zone_end;
    for (int z = 0; z < ZONES; z++) {
        offset[z] = z ? zone_end[z - 1] - unsorted->zone_end[z - 1] : 0;
        zone_end[z] = (unsorted->zone_end[z] + offset[z] + CLUSTER - 1) / CLUSTER * CLUSTER;
    }
    mirror_reserve_host(atoms->mirror);
    ClusterSide *host = &atoms->host;
    const int places = all_places(atoms);
    PINNED_RESERVE(gpu, host->force, 3 * places);
    PINNED_RESERVE(gpu, host->lj, places);
    PINNED_RESERVE(gpu, host->id, places);
    PINNED_RESERVE(gpu, host->slot, places);
    PINNED_RESERVE(gpu, host->place, zone_end[ZONES - 1]);
    RESIZE(atoms->homes, unsorted->zone_end[ZONES - 1]);
}

static void fill_column(ClusterAtoms *atoms, const UnsortedAtoms *unsorted, const PairAtom *topology,
                        const int offset[ZONES], int column)
{
    const ClusterGrid *grid = &atoms->grid;
    const ClusterSide *host = &atoms->host;
    const bool by_id = !atoms->mirror->host.atoms->split_axes;
    const int first = grid->first_atom[column], own_offset = offset[zone_of(unsorted->zone_end, first)];
    int place = grid->first_super_cluster[column] * SUPER_ATOMS;
    for (int n = first; n < grid->first_atom[column + 1]; n++, place++) {
        const AtomRecord *record = &unsorted->records[grid->atoms[n].record];
        host->slot[place] = by_id ? record->id : n + own_offset;
        host->id[place] = record->id;
        host->lj[place] = topology[record->topology_index].lj;
        atoms->homes[grid->atoms[n].record] = (AtomHome){host->slot[place], place};
    }
    for (; place % SUPER_ATOMS; place++) {
        host->slot[place] = host->id[place] = -1;
        host->lj[place] = topology->lj;
    }
}

static void fill_slot(const ClusterAtoms *atoms, AtomHome home, AtomRecord record, float charge)
{
    const Atoms *state = atoms->mirror->host.atoms;
    state->xq[home.slot] = with_w(record.x, charge);
    state->force[home.slot] = (Float4){0};
    if (home.slot < atoms_home_slots(state))
        state->velocity[home.slot] = with_w(record.v, 0);
    state->id[home.slot] = record.id;
    state->topology_index[home.slot] = record.topology_index;
    atoms->host.place[home.slot] = home.place;
    for (int attempt = 0; record.id >= 0; attempt++)
        if (atomic_set_if_empty(&state->global_to_local[hash_probe(state, record.id, attempt)], home.slot))
            break;
}

void cluster_atoms_sort(ClusterAtoms *atoms, const UnsortedAtoms *unsorted, const System *system,
                        const PairAtom *topology, const Box *box, double list_radius)
{
    const MirrorSide *host = &atoms->mirror->host;
    const Atoms *state = host->atoms;
    const int threads = device_info(host->device)->processors;
    cluster_grid_sort(&atoms->grid, unsorted, system_atom_count(system) / box_volume(box), system->settings.cutoff,
                      threads);
    int offset[ZONES];
    reserve_host(atoms, unsorted, offset);
    stream_fill(host->stream, state->global_to_local, 0xFF, (state->hash_mask + 1) * sizeof(int));
#pragma omp parallel num_threads(threads)
    {
#pragma omp for schedule(static)
        for (int column = 0; column < atoms->grid.column_count; column++)
            fill_column(atoms, unsorted, topology, offset, column);
#pragma omp for schedule(static)
        for (int n = 0; n < unsorted->zone_end[ZONES - 1]; n++)
            fill_slot(atoms, atoms->homes[n], unsorted->records[n],
                      topology[unsorted->records[n].topology_index].charge);
    }
    for (int z = 0; z < ZONES; z++)
        for (int slot = unsorted->zone_end[z] + offset[z]; slot < state->zone_end[z]; slot++)
            fill_slot(atoms, (AtomHome){slot, -1}, (AtomRecord){.x = {FAR_AWAY, FAR_AWAY, FAR_AWAY}, .id = -1}, 0);
    const BoundingBox bounds = cluster_grid_bounds(&atoms->grid);
    atoms->shift_count =
        shifts_in_range(box, vec_sub(bounds.upper, bounds.lower), list_radius, state->split_axes, state->shifts);
}

void cluster_atoms_upload(ClusterAtoms *atoms, Stream *stream)
{
    const Mirror *mirror = atoms->mirror;
    Device *device = mirror->gpu.device;
    const int places = all_places(atoms);
    DEVICE_RESERVE(device, atoms->gpu.xq, places);
    DEVICE_RESERVE(device, atoms->gpu.force, 3 * places);
    cluster_atoms_clear_forces(atoms, stream);
#define UPLOAD(array, count)                         \
    DEVICE_RESERVE(device, atoms->gpu.array, count); \
    stream_upload(stream, atoms->gpu.array, 0, atoms->host.array, (count) * sizeof *atoms->host.array)
    UPLOAD(lj, places);
    UPLOAD(id, places);
    UPLOAD(slot, places);
    UPLOAD(place, atoms_slots(mirror->host.atoms));
#undef UPLOAD
}

// ---- In a step ----

void cluster_atoms_take_positions(const ClusterAtoms *atoms, Stream *stream, AtomPart part)
{
    const Atoms *slots = atoms->mirror->gpu.atoms;
    ReorderArgs args = {atoms->gpu.xq, atoms->gpu.shifts, slots->xq, slots->shifts, .slot = atoms->gpu.slot};
    args.end = places_of(atoms, part, &args.first);
    stream_launch(stream, atoms->reorder, int_max(args.end - args.first, part == HOME_ATOMS ? SHIFTS : 0), &args);
}

void cluster_atoms_follow_state(const ClusterAtoms *atoms, Stream *stream)
{
    if (!atoms->mirror->resident)
        mirror_send_cell(atoms->mirror, stream);
    for (AtomPart part = HOME_ATOMS; part <= HALO_ATOMS; part++) {
        if (!atoms->mirror->resident)
            mirror_send_positions(atoms->mirror, stream, part);
        cluster_atoms_take_positions(atoms, stream, part);
    }
}

void cluster_atoms_download_forces(const ClusterAtoms *atoms, Stream *stream)
{
    const int places = places_of(atoms, HOME_ATOMS, &(int){0});
    stream_download_timed(stream, atoms->download, atoms->host.force, atoms->gpu.force, 0, places * sizeof(Vec3));
}

void cluster_atoms_add_forces(const ClusterAtoms *atoms, const MirrorSide *side, Stream *stream, AtomPart part,
                              bool arrived)
{
    const ClusterSide *own = side == &atoms->mirror->gpu ? &atoms->gpu : &atoms->host;
    ForceSumArgs args = {side->atoms->force, side->arrived, own->force, own->place, .has_arrived = arrived};
    args.end = mirror_slots(atoms->mirror, part, &args.first);
    stream_launch(stream, own->sum, args.end - args.first, &args);
}

void cluster_atoms_clear_forces(const ClusterAtoms *atoms, Stream *stream)
{
    stream_fill(stream, atoms->gpu.force, 0, all_places(atoms) * sizeof(Vec3));
}
