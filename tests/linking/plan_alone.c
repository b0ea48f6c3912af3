// Plans a run of liquid argon on eight GPUs, in a program that has neither MPI nor a back end.
#include <stdio.h>

#include "plan/plan.h"

int main(void)
{
    const System system = {
        .settings =
            {.dt = 0.002, .cutoff = 1, .lj_cutoff = 1, .epsilon_r = 1, .epsilon_rf = 1, .buffer_tolerance = 0.005},
        .lj_types = 1,
        .topology_atoms = 1,
        .molecule_type_count = 1,
        .block_count = 1,
        .lj = &(LennardJones){6.2e-3, 9.7e-6},
        .topology = &(TopologyAtom){.mass = 39.9},
        .molecule_types = &(MoleculeType){.atoms = 1, .exclusion_start = (int[2]){0}},
        .blocks = &(MoleculeBlock){.copies = 1},
        .box = {{{11, 0, 0}, {0, 11, 0}, {0, 0, 11}}},
        .tiles = {30, 30, 30},
        .tile_atoms = 1,
        .x = (double[1][3]){{0}},
        .v = (double[1][3]){{0}}};
    const Conditions conditions = {system.box, .temperature = 90, .density = 20};
    Plan plan;
    Error error;
    const Machine machine = {.ranks = 8, .ranks_per_node = 8, .threads = 1, .gpu = true};
    Division division;
    if (!plan_divide(&division, &system, &conditions, &machine, &(DivisionRequest){.mesh_ranks = -1}, 0, &error) ||
        !plan_make(&plan, &system, &conditions, &machine, &division, 0, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const int *grid = plan.domains;
    printf("%d x %d x %d domains, lists of %.3f nm\n", grid[0], grid[1], grid[2], plan.outer_radius);
    return !(grid[0] * grid[1] * grid[2] == 8 && plan.outer_radius > plan.cutoff &&
             plan.halo_radius >= plan.outer_radius);
}
