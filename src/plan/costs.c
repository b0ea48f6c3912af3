#include "plan/costs.h"

#include "core/kernels/atoms.h"
#include "plan/layout.h"

// Rounded from the log's timings of water and of proteins in water, on an H200 and on one core of a Xeon with AVX-512.
static Costs costs_of_rows(const Machine *machine)
{
    const double share = 1.0 / machine->threads;
    // clang-format off
    if (machine->gpu)
        return (Costs){.pair = 0.01, .prune = 0.005, .search = 0.03, .sort = 10,
                       .stall = machine->ranks == 1 ? 2.5e5 : 8e5, .atom = 0.06, .mesh_atom = 0.19, .mesh_point = 0.024,
                       .step = 2e4, .phase = 8000, .latency = 0, .message = 1500, .byte = 0.012, .staged_byte = 0.12};
    return (Costs){.pair = 6 * share, .prune = 1.7 * share, .search = 7 * share, .sort = 1500 * share,
                   .stall = 0, .atom = 30 * share, .mesh_atom = 70 * share, .mesh_point = 13 * share,
                   .step = 5000, .phase = 1000, .latency = 500, .message = 500, .byte = 0.25 * share, .staged_byte = 0.25};
    // clang-format on
}

// Cluster pairs compute more pairs than rows do, and the host's threads search for them.
Costs costs_of(const Machine *machine)
{
    Costs costs = costs_of_rows(machine);
    if (machine->cluster_pairs) {
        costs.pair = 0.04;
        costs.prune = 0.015;
        costs.search = 0.03 + 1.0 / machine->threads;
        costs.sort = 50 + 1000.0 / machine->threads;
    }
    costs.prune = ldexp(costs.prune, machine->prune_bias);
    costs.search = ldexp(costs.search, machine->search_bias);
    costs.sort = ldexp(costs.sort, machine->search_bias);
    costs.stall = ldexp(costs.stall, machine->search_bias);
    return costs;
}

// On several nodes, about half of a halo comes from other nodes.
double costs_of_halo_byte(const Machine *machine)
{
    const Costs costs = costs_of(machine);
    const double carried =
        machine_nodes(machine) > 1 ? 0.5e9 * machine->ranks_per_node / machine->network.between.bandwidth : 0;
    return (machine->through_mpi ? costs.staged_byte : costs.byte) + carried;
}

// Half of the atoms within the radius of a cluster, which is about a sphere 0.42 of the cluster's side larger.
double costs_row_entries(double density, double radius)
{
    return 2.1 * density * pow(radius + 0.42 * cbrt(CLUSTER / density), 3);
}

// One way of a phase, for one of the `ranks` that share its links. Its messages follow each other at half the latency,
// as in the LogGP model (Alexandrov et al., 1995), and their bytes are copied and then carried. What leaves the nodes
// shares their bandwidth.
static double one_way(const Machine *machine, const Costs *costs, const Volume volumes[2], double ranks)
{
    const Volume inside = volumes[INSIDE_NODE], between = volumes[BETWEEN_NODES];
    if (inside.links + between.links == 0)
        return 0;
    const NetworkPath near = machine->network.inside, far = machine->network.between;
    const double near_latency = machine->through_mpi ? 1e9 * near.latency : costs->latency;
    double time =
        costs->phase +
        (inside.links * (costs->message + near_latency / 2) + (inside.bytes + between.bytes) * costs->byte) / ranks;
    if (machine->through_mpi && inside.links > 0)
        time += 1e9 * inside.bytes / near.bandwidth / ranks;
    if (between.links == 0)
        return time + near_latency;
    const double nodes = fmin(ranks, machine_nodes(machine));
    return time + 1e9 * far.latency + between.links * (costs->message + 1e9 * far.latency / 2) / ranks +
           1e9 * between.bytes / far.bandwidth / nodes;
}

// The largest of the parts into which `parts` cut `count`.
static double largest_part(int count, int parts)
{
    return ceil((double)count / parts);
}

// Each axis takes a third of the FFTs' work. The rank with the most points sets the pace, and it copies them all in
// each transpose.
static double transform_cost(const Outline *outline, const Costs *costs)
{
    const int *size = outline->system->settings.mesh, *sides = outline->division.fft_ranks, stored = size[2] / 2 + 1;
    const double planes = largest_part(size[0], sides[0]), waves = 2 * largest_part(stored, sides[1]);
    const double points = (planes * largest_part(size[1], sides[1]) * size[2] + planes * size[1] * waves +
                           size[0] * largest_part(size[1], sides[0]) * waves) /
                          3;
    const int transposes = sides[1] > 1 ? 2 : sides[0] > 1;
    return points * (costs->mesh_point + transposes * sizeof(float) * costs->byte);
}

// From the positions of the busiest mesh rank's atoms to their forces. Mesh rank 0 has the most domains.
static double mesh_cost(const Outline *outline, const StepTraffic *traffic, const Costs *costs, double atoms)
{
    const Division *division = &outline->division;
    const int transforming = division->fft_ranks[0] * division->fft_ranks[1];
    double pass = costs->mesh_atom * atoms + transform_cost(outline, costs);
    for (StepPhase phase = PHASE_BRICKS; phase < PHASES; phase++) {
        const int ranks =
            phase == PHASE_BRICKS ? int_min(transforming, layout_count(division->mesh_grid)) : transforming;
        pass += 2 * one_way(outline->machine, costs, traffic->phase[phase], ranks);
    }
    return traffic_mesh_passes(&outline->system->settings) * pass;
}

double costs_of_step(const Outline *outline, const StepTraffic *traffic)
{
    const Machine *machine = outline->machine;
    const Division *division = &outline->division;
    const Settings *settings = &outline->system->settings;
    const Costs costs = costs_of(machine);
    const double atoms = system_atom_count(outline->system), home = atoms / division->domain_ranks;
    const double entries = costs_row_entries(atoms / box_volume(outline->box), settings_least_list_radius(settings));
    const double pairs = home * costs.pair * entries / CLUSTER +
                         2 * one_way(machine, &costs, traffic->phase[PHASE_HALO], division->domain_ranks);
    const double update = costs.step + home * costs.atom; // which waits for all forces
    if (!settings_have_mesh(settings))
        return pairs + update;
    const double held = home * mesh_box_points(division_domains_of(division, 0));
    const double mesh = mesh_cost(outline, traffic, &costs, held);
    if (division->mesh_ranks == 0)
        return pairs + mesh + update;
    const Volume *sent = traffic->phase[PHASE_ATOMS];
    return fmax(pairs + 2 * one_way(machine, &costs, sent, division->domain_ranks),
                mesh + 2 * one_way(machine, &costs, sent, atoms / held)) +
           update;
}
