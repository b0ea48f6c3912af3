#include "comm/mirror.h"

#include "comm/kernels/mirror.h"
#include "core/memory.h"

enum { ALL_SUMS = SUM_STRIPES * SUM_COUNT };

Mirror *mirror_create(MirrorSide host, MirrorSide gpu, Atoms *state, bool resident)
{
    Mirror *mirror = NEW(Mirror, 1);
    *mirror = (Mirror){host, gpu, resident, .state = resident ? &mirror->gpu : &mirror->host,
                       .copy = resident ? &mirror->host : &mirror->gpu};
    mirror->state->atoms = state;
    mirror->copy->atoms = &mirror->copied;
    Atoms *on_host = mirror->host.atoms, *on_gpu = mirror->gpu.atoms;
    Cell *cell = device_reserve_pinned(gpu.device, NULL, sizeof *cell);
    stream_read(mirror->state->stream, cell, state->cell, 0, sizeof *cell);
    on_host->cell = cell;
    on_host->sums = device_reserve_pinned(gpu.device, NULL, sizeof(double[ALL_SUMS]));
    PINNED_RESERVE(gpu.device, on_host->shifts, SHIFTS);
    DEVICE_RESERVE(gpu.device, on_gpu->cell, 1);
    DEVICE_RESERVE(gpu.device, on_gpu->sums, ALL_SUMS);
    DEVICE_RESERVE(mirror->state->device, mirror->state->arrived_sums, ALL_SUMS);
    mirror->add_sums = device_kernel(mirror->state->device, &add_arrived_sums_code, NULL, "Sum of forces");
    for (AtomPart part = HOME_ATOMS; part <= HALO_ATOMS; part++)
        mirror->positions[part] = device_copy_timer(gpu.device, resident ? "Positions to host" : "Positions to device");
    for (int n = 0; n < 4; n++)
        mirror->forces[n / 2][n % 2] = device_copy_timer(gpu.device, n / 2 ? "Forces to device" : "Forces to host");
    mirror->velocities = device_copy_timer(gpu.device, "Velocities to host");
    return mirror;
}

int mirror_slots(const Mirror *mirror, AtomPart part, int *first)
{
    const Atoms *atoms = mirror->host.atoms;
    *first = part == HOME_ATOMS ? 0 : atoms_home_slots(atoms);
    return part == HOME_ATOMS ? atoms_home_slots(atoms) : atoms_slots(atoms);
}

static void copy_slots(const Mirror *mirror, Stream *stream, CopyTimer *timer, bool to_gpu, Float4 *to, Float4 *from,
                       AtomPart part)
{
    int first = 0;
    const int end = mirror_slots(mirror, part, &first);
    const size_t offset = first * sizeof *to, bytes = (end - first) * sizeof *to;
    if (bytes > 0 && to_gpu)
        stream_upload_timed(stream, timer, to, offset, from + first, bytes);
    else if (bytes > 0)
        stream_download_timed(stream, timer, to + first, from, offset, bytes);
}

void mirror_fetch_state(Mirror *mirror)
{
    if (!mirror->resident)
        return;
    mirror_send_cell(mirror, mirror->gpu.stream);
    mirror_send_positions(mirror, mirror->gpu.stream, HOME_ATOMS);
    mirror_fetch_velocities(mirror, mirror->gpu.stream);
    stream_wait(mirror->gpu.stream);
}

void mirror_reserve_host(Mirror *mirror)
{
    Device *gpu = mirror->gpu.device;
    Atoms *atoms = mirror->host.atoms;
    const int slots = atoms_slots(atoms) + atoms->constraint_halo;
    while (atoms->hash_mask < slots + slots / 2)
        atoms->hash_mask = 2 * atoms->hash_mask + 1;
    PINNED_RESERVE(gpu, atoms->xq, slots);
    PINNED_RESERVE(gpu, atoms->force, slots);
    PINNED_RESERVE(gpu, mirror->host.arrived, slots);
    PINNED_RESERVE(gpu, atoms->velocity, atoms_home_slots(atoms));
    PINNED_RESERVE(gpu, atoms->id, slots);
    PINNED_RESERVE(gpu, atoms->topology_index, slots);
    PINNED_RESERVE(gpu, atoms->global_to_local, atoms->hash_mask + 1);
}

void mirror_upload_atoms(Mirror *mirror)
{
    MirrorSide *gpu = &mirror->gpu;
    const Atoms *from = mirror->host.atoms, old = *gpu->atoms;
    const int slots = atoms_slots(from) + from->constraint_halo;
    Atoms *to = gpu->atoms;
    *to = *from;
    to->sums = old.sums;
    to->force = device_reserve(gpu->device, old.force, slots * sizeof *to->force, false);
    DEVICE_RESERVE(gpu->device, gpu->arrived, slots);
    stream_fill(gpu->stream, to->force, 0, slots * sizeof *to->force);
#define UPLOAD(array, count)                                                                \
    to->array = device_reserve(gpu->device, old.array, (count) * sizeof *to->array, false); \
    stream_upload(gpu->stream, to->array, 0, from->array, (count) * sizeof *to->array)
    UPLOAD(xq, slots);
    UPLOAD(velocity, mirror->resident ? atoms_home_slots(from) : 0);
    UPLOAD(id, slots);
    UPLOAD(topology_index, slots);
    UPLOAD(global_to_local, from->hash_mask + 1);
    UPLOAD(cell, 1);
    UPLOAD(shifts, SHIFTS);
#undef UPLOAD
}

// Only the GPU has a use for the shifts.
void mirror_send_cell(const Mirror *mirror, Stream *stream)
{
    const Atoms *host = mirror->host.atoms, *gpu = mirror->gpu.atoms;
    if (mirror->resident) {
        stream_download(stream, host->cell, gpu->cell, 0, sizeof(Cell));
        return;
    }
    stream_upload(stream, gpu->cell, 0, host->cell, sizeof(Cell));
    stream_upload(stream, gpu->shifts, 0, host->shifts, SHIFTS * sizeof(Float4));
}

void mirror_send_positions(const Mirror *mirror, Stream *stream, AtomPart part)
{
    copy_slots(mirror, stream, mirror->positions[part], !mirror->resident, mirror->copy->atoms->xq,
               mirror->state->atoms->xq, part);
}

void mirror_send_forces(const Mirror *mirror, Stream *stream, const MirrorSide *from, AtomPart part)
{
    const bool to_gpu = from == &mirror->host;
    copy_slots(mirror, stream, mirror->forces[to_gpu][part], to_gpu,
               to_gpu ? mirror->gpu.arrived : mirror->host.arrived, from->atoms->force, part);
}

void mirror_replace_forces(const Mirror *mirror, Stream *stream, AtomPart part)
{
    copy_slots(mirror, stream, mirror->forces[mirror->resident][part], mirror->resident, mirror->state->atoms->force,
               mirror->copied.force, part);
}

void mirror_fetch_velocities(const Mirror *mirror, Stream *stream)
{
    copy_slots(mirror, stream, mirror->velocities, false, mirror->host.atoms->velocity, mirror->gpu.atoms->velocity,
               HOME_ATOMS);
}

void mirror_clear_forces(const Mirror *mirror)
{
    stream_fill(mirror->copy->stream, mirror->copied.force, 0, atoms_slots(&mirror->copied) * sizeof(Float4));
}

void mirror_clear_sums(const Mirror *mirror)
{
    stream_fill(mirror->copy->stream, mirror->copied.sums, 0, sizeof(double[ALL_SUMS]));
}

void mirror_add_sums(const Mirror *mirror)
{
    const MirrorSide *state = mirror->state;
    if (mirror->resident)
        stream_upload(state->stream, state->arrived_sums, 0, mirror->copied.sums, sizeof(double[ALL_SUMS]));
    else
        stream_read(mirror->gpu.stream, state->arrived_sums, mirror->copied.sums, 0, sizeof(double[ALL_SUMS]));
    stream_launch(state->stream, mirror->add_sums, ALL_SUMS, &(AddSumsArgs){state->atoms->sums, state->arrived_sums});
}
