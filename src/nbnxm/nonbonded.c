#include "nbnxm/nonbonded.h"

#include <stdio.h>

#include "core/memory.h"
#include "nbnxm/coulomb_fit.h"
#include "nbnxm/kernels/pair_forces.h"

typedef struct {
    PairList *list;
    Kernel *kernel[2]; // without and with energies
    PairArgs args;
    int age; // steps since the search
} Part;

struct Nonbonded {
    ListPlan plan;
    double self_energy;
    Grid *grid;
    int part_count;
    Part parts[2]; // by locality
};

Nonbonded *nonbonded_create(Device *device, Stream *stream, const System *system, KernelChoices choices, ListPlan plan,
                            bool has_halo)
{
    (void)choices;
    Nonbonded *nonbonded = NEW(Nonbonded, 1);
    *nonbonded = (Nonbonded){.plan = plan, .part_count = 1 + has_halo};
    const PairTables tables = pair_tables_create(device, system);
    nonbonded->grid = grid_create(device, stream, system, &tables, plan.outer_radius);

    const double cutoff = system->settings.cutoff;
    PairFlavour flavour = {.lj_rule = (int)tables.rule};
    PairArgs args = {
        .lj_pairs = tables.lj_pairs,
        .inner_radius_squared = (float)(plan.inner_radius * plan.inner_radius),
        .potential = {.cutoff_squared = (float)(cutoff * cutoff),
                      .half_cutoff_squared = (float)(cutoff * cutoff / 2),
                      .lj_shift = system->settings.lj_modifier == LJ_SHIFTED ? (float)pow(cutoff, -6) : 0},
    };
    const double at_zero = coulomb_fit(system, &args.potential, &flavour);
    nonbonded->self_energy =
        system_coulomb_constants(system).factor * at_zero * system_totals(system).charge_squared / 2;

    static const char *const labels[2] = {"Local pairs and pruning", "Nonlocal pairs and pruning"};
    for (int locality = 0; locality < nonbonded->part_count; locality++) {
        Part *part = &nonbonded->parts[locality];
        part->list = pair_list_create(device, stream, &tables, (Locality)locality, plan.outer_radius);
        part->args = args;
        for (flavour.energies = 0; flavour.energies < 2; flavour.energies++)
            part->kernel[flavour.energies] = device_kernel(device, &pair_forces_code, &flavour, labels[locality]);
    }
    return nonbonded;
}

void nonbonded_destroy(Nonbonded *nonbonded)
{
    if (!nonbonded)
        return;
    pair_list_destroy(nonbonded->parts[LOCAL_LIST].list);
    pair_list_destroy(nonbonded->parts[NONLOCAL_LIST].list);
    grid_destroy(nonbonded->grid);
    free(nonbonded);
}

void nonbonded_search(Nonbonded *nonbonded, const AtomBatch *batch, const Box *box, Atoms *atoms)
{
    grid_sort(nonbonded->grid, batch, box, atoms);
    for (Part *part = nonbonded->parts; part < nonbonded->parts + nonbonded->part_count; part++) {
        pair_list_build(part->list, nonbonded->grid, atoms);
        part->args.list = pair_list_arrays(part->list);
        part->args.row_count = pair_list_rows(part->list);
        part->args.lj = grid_arrays(nonbonded->grid).lj;
        part->args.atoms = *atoms;
        part->age = 0;
    }
}

void nonbonded_forces(Nonbonded *nonbonded, Stream *stream, Locality locality, bool energies)
{
    if ((int)locality >= nonbonded->part_count)
        return;
    Part *part = &nonbonded->parts[locality];
    PairArgs *args = &part->args;
    // A fresh list is pruned whole, and after that one share in each step.
    const int shares = part->age == 0 ? 1 : nonbonded->plan.prune_interval;
    const int64_t share = part->age++ % shares;
    args->first_pruned = (int)(args->row_count * share / shares);
    args->pruned_rows = (int)(args->row_count * (share + 1) / shares) - args->first_pruned;
    stream_launch_teams(stream, part->kernel[energies], args->row_count, args);
}

void nonbonded_add_constants(const Nonbonded *nonbonded, double sums[SUM_COUNT])
{
    sums[TERM_COULOMB] += nonbonded->self_energy;
}

void nonbonded_describe(const System *system, KernelChoices choices, char *text, size_t size)
{
    (void)choices;
    static const char *const rules[] = {[LJ_GEOMETRIC] = "geometric LJ",
                                        [LJ_LORENTZ_BERTHELOT] = "Lorentz-Berthelot LJ",
                                        [LJ_TABLE] = "LJ by type pair"};
    snprintf(text, size, "%dx1, %s, %s", CLUSTER,
             system->settings.coulomb == COULOMB_PME ? "analytical Ewald" : "reaction field",
             rules[pair_tables_rule(system)]);
}
