#include "nbnxm/nonbonded.h"

#include <stdio.h>

#include "backends/cpu/simd_sets.h"
#include "core/memory.h"
#include "nbnxm/kernels/pair_forces.h"
#include "nbnxm/potential.h"

// The pair kernel, without and with energies, and the pruning that goes before it unless it does its own.
typedef struct {
    Kernel *pairs[2], *prune;
} StepKernels;

typedef struct {
    PairList *list;
    StepKernels rolling, first; // the same code, timed apart: the first step after a search prunes every row
    PairArgs args;
    int age; // steps since the search
} Part;

struct Nonbonded {
    Device *device;
    ListPlan plan;
    FittedPotential potential;
    PairTables tables;
    Grid *grid;
    int searches, phase; // the phase is added to a list's age, to give the share that is pruned
    bool held;
    int part_count;
    Part parts[2]; // by locality
};

static Kernel *labelled_kernel(Device *device, const KernelCode *code, const void *flavour, Locality locality,
                               const char *work)
{
    char label[32];
    snprintf(label, sizeof label, "%s %s", locality == LOCAL_LIST ? "Local" : "Nonlocal", work);
    return device_kernel(device, code, flavour, label);
}

static void replace_kernels(Device *device, StepKernels *kernels, PairFlavour flavour, PruneForm form,
                            Locality locality, bool first)
{
    static const char *const work[2][2] = {{"pair forces", "pair energies"},
                                           {"forces, first prune", "energies, first prune"}};
    const bool separate = form == PRUNE_SEPARATE;
    for (flavour.energies = 0; flavour.energies < 2; flavour.energies++) {
        device_release(device, kernels->pairs[flavour.energies]);
        kernels->pairs[flavour.energies] = labelled_kernel(device, BEST_CODE(device, pair_forces), &flavour, locality,
                                                           work[first && !separate][flavour.energies]);
    }
    device_release(device, kernels->prune);
    kernels->prune = NULL;
    if (separate)
        kernels->prune = labelled_kernel(device, BEST_CODE(device, prune_rows), NULL, locality,
                                         first ? "first prune" : "rolling prune");
}

void nonbonded_configure(Nonbonded *nonbonded, const System *system, KernelChoices choices, ListPlan plan)
{
    Device *device = nonbonded->device;
    nonbonded->potential = potential_of(system, choices);
    const PairFlavour flavour = nonbonded->potential.flavour;
    pair_tables_release(device, &nonbonded->tables);
    nonbonded->tables = pair_tables_create(device, system, flavour);
    grid_configure(nonbonded->grid, system, &nonbonded->tables);
    for (int locality = 0; locality < nonbonded->part_count; locality++) {
        Part *part = &nonbonded->parts[locality];
        part->args = (PairArgs){.tables = nonbonded->tables.potential, .potential = nonbonded->potential.constants};
        replace_kernels(device, &part->rolling, flavour, choices.prune, (Locality)locality, false);
        replace_kernels(device, &part->first, flavour, choices.prune, (Locality)locality, true);
    }
    nonbonded_set_lists(nonbonded, plan);
}

void nonbonded_set_lists(Nonbonded *nonbonded, ListPlan plan)
{
    nonbonded->plan = plan;
}

Nonbonded *nonbonded_create(Device *device, Stream *stream, const System *system, KernelChoices choices, ListPlan plan,
                            bool has_halo)
{
    Nonbonded *nonbonded = NEW(Nonbonded, 1);
    *nonbonded = (Nonbonded){.device = device, .grid = grid_create(device, stream), .part_count = 1 + has_halo};
    for (int locality = 0; locality < nonbonded->part_count; locality++)
        nonbonded->parts[locality].list = pair_list_create(device, stream, (Locality)locality);
    nonbonded_configure(nonbonded, system, choices, plan);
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
    const ListPlan *plan = &nonbonded->plan;
    nonbonded->held = false;
    grid_sort(nonbonded->grid, batch, box, plan->outer_radius, atoms);
    for (Part *part = nonbonded->parts; part < nonbonded->parts + nonbonded->part_count; part++) {
        pair_list_build(part->list, nonbonded->grid, &nonbonded->tables, atoms, plan->outer_radius);
        part->args.inner_radius_squared = (float)(plan->inner_radius * plan->inner_radius);
        part->args.list = pair_list_arrays(part->list);
        part->args.row_count = pair_list_rows(part->list);
        part->args.lj = grid_arrays(nonbonded->grid).lj;
        part->args.lj_atoms = grid_arrays(nonbonded->grid).lj_atoms;
        part->args.atoms = *atoms;
        part->age = 0;
    }
}

// A GPU always has one share of the rows at its oldest, and it is another with each search.
void nonbonded_set_lifetime(Nonbonded *nonbonded, int steps)
{
    const int shares = nonbonded->plan.prune_interval;
    nonbonded->phase =
        (shares - steps % shares + (simd_suits(nonbonded->device) ? 0 : nonbonded->searches++ % shares)) % shares;
}

void nonbonded_hold_lists(Nonbonded *nonbonded)
{
    nonbonded->held = true;
}

void nonbonded_release_lists(Nonbonded *nonbonded)
{
    for (int locality = 0; locality < nonbonded->part_count; locality++)
        pair_list_release(nonbonded->parts[locality].list);
}

const PairList *nonbonded_list(const Nonbonded *nonbonded, Locality locality)
{
    return nonbonded->parts[locality].list;
}

// A fresh list is pruned whole. After that a GPU prunes one share in each step, and a CPU all shares in one step.
static RowSpan rows_to_prune(const Nonbonded *nonbonded, const Part *part, int age)
{
    const int shares = nonbonded->plan.prune_interval, rows = part->args.row_count;
    const int64_t share = (age + nonbonded->phase) % shares;
    if (age == 0 || simd_suits(nonbonded->device))
        return (RowSpan){0, age == 0 || share == 0 ? rows : 0, 1, int_min(age, shares)};
    const int first = (int)(rows * share / shares);
    return (RowSpan){first, (int)(rows * (share + 1) / shares) - first, 1.0 / shares, int_min(age, shares)};
}

PairFlavour nonbonded_flavour(const Nonbonded *nonbonded)
{
    return nonbonded->potential.flavour;
}

const PairArgs *nonbonded_args(const Nonbonded *nonbonded, Locality locality)
{
    return (int)locality < nonbonded->part_count ? &nonbonded->parts[locality].args : NULL;
}

RowSpan nonbonded_oldest_rows(const Nonbonded *nonbonded, Locality locality)
{
    const Part *part = &nonbonded->parts[locality];
    return rows_to_prune(nonbonded, part, part->age + 1);
}

void nonbonded_forces(Nonbonded *nonbonded, Stream *stream, Locality locality, bool energies)
{
    if ((int)locality >= nonbonded->part_count)
        return;
    Part *part = &nonbonded->parts[locality];
    PairArgs *args = &part->args;
    const StepKernels *kernels = part->age == 0 ? &part->first : &part->rolling;
    const RowSpan pruned = rows_to_prune(nonbonded, part, part->age++);
    args->first_pruned = pruned.first;
    args->pruned_rows = nonbonded->held ? 0 : pruned.count;
    if (kernels->prune) {
        stream_launch_teams(stream, kernels->prune, args->pruned_rows, args);
        args->pruned_rows = 0;
    }
    stream_launch_teams(stream, kernels->pairs[energies], args->row_count, args);
}

void nonbonded_add_constants(const Nonbonded *nonbonded, double sums[SUM_COUNT])
{
    sums[TERM_COULOMB] += nonbonded->potential.coulomb_self_energy;
    sums[TERM_LJ] += nonbonded->potential.lj_self_energy;
}

void nonbonded_describe(const System *system, KernelChoices choices, char *text, size_t size)
{
    static const char *const methods[] = {[COULOMB_REACTION_FIELD] = "reaction field",
                                          [COULOMB_PME] = "analytical Ewald",
                                          [COULOMB_CUTOFF] = "plain cut-off"};
    static const char *const rules[] = {[LJ_GEOMETRIC] = "geometric LJ",
                                        [LJ_LORENTZ_BERTHELOT] = "Lorentz-Berthelot LJ",
                                        [LJ_TABLE] = "LJ by type pair"};
    static const char *const switches[] = {
        [SWITCH_NONE] = "", [SWITCH_FORCE] = ", force switch", [SWITCH_POTENTIAL] = ", potential switch"};
    static const char *const meshes[] = {[LJ_MESH_NONE] = "",
                                         [LJ_MESH_GEOMETRIC] = ", geometric LJ-PME",
                                         [LJ_MESH_LORENTZ_BERTHELOT] = ", Lorentz-Berthelot LJ-PME"};
    const PairFlavour flavour = potential_of(system, choices).flavour;
    snprintf(text, size, "%dx1, %s%s, %s%s%s, %s pruning", CLUSTER,
             flavour.tabulated ? "tabulated Ewald" : methods[system->settings.coulomb],
             flavour.twin_cutoff ? ", twin cut-off" : "", rules[flavour.lj_rule], switches[flavour.lj_switch],
             meshes[system->settings.lj_mesh], choices.prune == PRUNE_SEPARATE ? "separate" : "fused");
}
