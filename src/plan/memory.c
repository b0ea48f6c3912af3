#include "plan/memory.h"

#include <limits.h>

#include "core/kernels/atoms.h"
#include "plan/costs.h"
#include "plan/layout.h"

// Home atoms and halo.
static double held_atoms(const Outline *outline)
{
    return (double)system_atom_count(outline->system) / outline->division.domain_ranks *
           layout_relative_volume(outline->box, outline->division.domains, outline->halo_width);
}

static double points_of(MeshBox box)
{
    return (double)box.extent[0] * box.extent[1] * box.extent[2];
}

// Of the last rank that transforms, which has the most, in floats.
static double pencil_floats(const Outline *outline, PencilAxis axis)
{
    const int *sides = outline->division.fft_ranks;
    const MeshBox box = division_pencil(sides, outline->system->settings.mesh, sides[0] * sides[1] - 1, axis);
    return (axis == LINES_ALONG_Z ? 1 : 2) * points_of(box);
}

// A link has an outbox and an inbox at each of its ends. The CPU ranks of a node need none for the mesh.
static double exchange_bytes(const Outline *outline, const StepTraffic *traffic, StepPhase phase, int ranks)
{
    const bool in_place = phase >= PHASE_BRICKS && !outline->machine->gpu && !outline->machine->through_mpi;
    return 4 * (in_place ? traffic->phase[phase][BETWEEN_NODES] : traffic_of_phase(traffic, phase)).bytes / ranks;
}

// A brick, the real pencil, and a spectrum after each FFT and each transpose. A single GPU keeps the charges apart from
// the potential, and that takes the pencil's place.
static double mesh_bytes(const Outline *outline, const StepTraffic *traffic)
{
    const int *sides = outline->division.fft_ranks, ranks = sides[0] * sides[1];
    const bool alone = layout_count(outline->division.mesh_grid) == 1 && ranks == 1;
    double floats = points_of(traffic_brick(outline, 0)) + pencil_floats(outline, LINES_ALONG_X), exchanges = 0;
    if (!alone || outline->machine->gpu)
        floats += pencil_floats(outline, LINES_ALONG_Z);
    if (!alone)
        floats += (sides[1] > 1 ? 2 : 1) * pencil_floats(outline, LINES_ALONG_Y);
    for (StepPhase phase = PHASE_BRICKS; phase < PHASES; phase++)
        exchanges += exchange_bytes(outline, traffic, phase, ranks);
    return sizeof(float) * floats + exchanges;
}

// An atom has a slot, a record at a search and a place in the index, and at home also a velocity and a group. The two
// lists are the larger part, and take four bytes an entry.
static double domain_bytes(const Outline *outline, const StepTraffic *traffic, double density)
{
    const int domains = outline->division.domain_ranks;
    const double home = (double)system_atom_count(outline->system) / domains, held = held_atoms(outline);
    const double row_padding = 32,
                 lists = 2 * 4 * (costs_row_entries(density, outline->list_radius) + row_padding) / CLUSTER;
    double terms = 0;
    for (InteractionType type = 0; type < INTERACTION_TYPES; type++)
        terms += (double)system_interaction_count(outline->system, type) / domains;
    return 110 * held + (36 + lists) * home + 24 * terms + exchange_bytes(outline, traffic, PHASE_HALO, domains) +
           exchange_bytes(outline, traffic, PHASE_ATOMS, domains) / 2;
}

MemoryEstimate memory_estimate(const Outline *outline, const StepTraffic *traffic, double density)
{
    const Division *division = &outline->division;
    const System *system = outline->system;
    const double spare = 1.15; // buffers are made with room to grow
    const double mesh = settings_have_mesh(&system->settings) ? mesh_bytes(outline, traffic) : 0;
    const double home = (double)system_atom_count(system) / division->domain_ranks;
    MemoryEstimate estimate = {0};
    estimate.domain.device = spare * (domain_bytes(outline, traffic, density) + (division->mesh_ranks ? 0 : mesh));
    // A PME rank has a position and a force for each of its atoms, and both once more in its messages.
    if (division->mesh_ranks > 0)
        estimate.mesh.device =
            spare * (mesh + (2 * sizeof(Float4) + 2 * sizeof(Vec3) + (outline->machine->gpu ? 0 : 24)) * home *
                                mesh_box_points(division_domains_of(division, 0)));

    // The host has one tile of the input. Beside a GPU it also holds the domain's atoms as they are first dealt out.
    const double input = sizeof(double[6]) * system->tile_atoms;
    estimate.domain.host =
        input + (outline->machine->gpu ? 33 * home : 64 * (held_atoms(outline) - home) + estimate.domain.device);
    if (division->mesh_ranks > 0)
        estimate.mesh.host = input + (outline->machine->gpu ? 0 : estimate.mesh.device);
    return estimate;
}

bool memory_fits_indices(const Outline *outline, Error *error)
{
    const double slots = 1.05 * held_atoms(outline);
    if (slots > 1 << SLOT_BITS)
        return error_set(error, STATUS_BAD_INPUT,
                         "a rank can hold %d atoms, halo included, and would have about %.0f; use more ranks",
                         1 << SLOT_BITS, slots);
    if (!settings_have_mesh(&outline->system->settings))
        return true;
    double floats = points_of(traffic_brick(outline, 0));
    for (PencilAxis axis = LINES_ALONG_Z; axis <= LINES_ALONG_X; axis++)
        floats = fmax(floats, pencil_floats(outline, axis));
    return floats <= INT_MAX ||
           error_set(error, STATUS_BAD_INPUT,
                     "a rank can hold %d PME grid points, and would have about %.0f; share the mesh between more ranks",
                     INT_MAX, floats);
}
