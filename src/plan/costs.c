#include "plan/costs.h"

#include "core/kernels/atoms.h"
#include "plan/layout.h"

// Rounded from the log's timings of water and of proteins in water, on an H200 and on a Xeon with AVX-512.
Costs costs_of(bool gpu, int ranks)
{
    // clang-format off
    if (gpu)
        return (Costs){.pair = 0.01, .prune = 0.005, .search = 0.03, .sort = 10, .stall = ranks == 1 ? 2.5e5 : 8e5,
                       .atom = 0.06, .mesh_atom = 0.19, .mesh_point = 0.024,
                       .message = 5000, .byte = 0.012, .staged_byte = 0.12};
    return (Costs){.pair = 6, .prune = 1.7, .search = 7, .sort = 1500, .stall = 0,
                   .atom = 30, .mesh_atom = 70, .mesh_point = 13,
                   .message = 1500, .byte = 0.25, .staged_byte = 0.25};
    // clang-format on
}

// Half of the atoms within the radius of a cluster, which is about a sphere 0.42 of the cluster's side larger.
double costs_row_entries(double density, double radius)
{
    return 2.1 * density * pow(radius + 0.42 * cbrt(CLUSTER / density), 3);
}

// The mesh on several ranks crosses between them four times, and in two of those each rank with planes of the grid
// has a message for every other.
static double mesh_cost(const Costs *costs, const System *system, int ranks)
{
    const int *size = system->settings.mesh, with_planes = int_min(ranks, size[0]);
    const double points = (double)size[0] * size[1] * size[2] / with_planes;
    const double travel = 4 * points * sizeof(float) * costs->staged_byte + 2 * with_planes * costs->message;
    return costs->mesh_atom * system_atom_count(system) / ranks + costs->mesh_point * points + (ranks > 1 ? travel : 0);
}

double costs_of_step(const Costs *costs, const System *system, double reach, int domain_ranks, int mesh_ranks)
{
    const Settings *settings = &system->settings;
    const double radius = settings_least_list_radius(settings);
    int grid[3];
    if (!layout_choose(&system->box, domain_ranks, reach, grid))
        return INFINITY;
    const double atoms = system_atom_count(system), home = atoms / domain_ranks,
                 round_trip = 2 * sizeof(Vec3) * costs->byte;
    const double halo = home * (layout_relative_volume(&system->box, grid, radius) - 1);
    const double entries = costs_row_entries(atoms / box_volume(&system->box), radius);
    const double domain = home * (costs->pair * entries / CLUSTER + costs->atom) + halo * round_trip;
    if (!settings_have_mesh(settings))
        return domain;
    if (mesh_ranks == 0)
        return domain + mesh_cost(costs, system, domain_ranks);
    return fmax(domain + home * round_trip, mesh_cost(costs, system, mesh_ranks) + atoms / mesh_ranks * round_trip);
}
