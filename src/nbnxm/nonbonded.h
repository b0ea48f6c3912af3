// A rank's short-range forces: the grid, the two pair lists, and the pair kernel.
#pragma once

#include "core/choices.h"
#include "nbnxm/kernels/pair_args.h"
#include "nbnxm/pair_list.h"

// The outer list lasts from search to search. Each row of the inner list is pruned from it every prune_interval steps.
typedef struct {
    double outer_radius, inner_radius;
    int prune_interval;
} ListPlan;

typedef struct Nonbonded Nonbonded;

// Searches on `stream`. Without `has_halo` the nonlocal list stays empty.
Nonbonded *nonbonded_create(Device *device, Stream *stream, const System *system, KernelChoices choices, ListPlan plan,
                            bool has_halo);
void nonbonded_destroy(Nonbonded *nonbonded);

// Changes the cut-offs, the Ewald coefficients, the flavour and the lists' radii to those given. The atoms must be the
// same, and a search must come before the next forces. Waits for the device.
void nonbonded_configure(Nonbonded *nonbonded, const System *system, KernelChoices choices, ListPlan plan);

// Changes the lists' radii alone. A search must come before the next forces.
void nonbonded_set_lists(Nonbonded *nonbonded, ListPlan plan);

// Sorts the batch into `atoms`, and builds both lists. Blocks.
void nonbonded_search(Nonbonded *nonbonded, const AtomBatch *batch, const Box *box, Atoms *atoms);

// After a search: says for how many steps its lists will be used. The pruning is then timed so that the last of them
// has inner rows at their oldest.
void nonbonded_set_lifetime(Nonbonded *nonbonded, int steps);

// Makes the next forces come from the very rows that the latest did, with no pruning. A search must follow.
void nonbonded_hold_lists(Nonbonded *nonbonded);

// Frees both lists, which are a rank's largest buffers. A search must come before the next forces.
void nonbonded_release_lists(Nonbonded *nonbonded);

// As of the latest search. NULL for a nonlocal list without a halo.
const PairList *nonbonded_list(const Nonbonded *nonbonded, Locality locality);

// Queues the forces of one list, and whatever of its pruning is due. Call it once for each list in each step.
void nonbonded_forces(Nonbonded *nonbonded, Stream *stream, Locality locality, bool energies);

// For nbnxm/audit.h: the pair kernel's flavour and arguments, which are NULL for a nonlocal list without a halo; and
// the inner rows that are oldest in the coming step, if that is the lists' last.
typedef struct {
    int first, count;
    double share; // of all rows, in the mean over searches
    int steps;    // for which they will have been used
} RowSpan;

PairFlavour nonbonded_flavour(const Nonbonded *nonbonded);
const PairArgs *nonbonded_args(const Nonbonded *nonbonded, Locality locality);
RowSpan nonbonded_oldest_rows(const Nonbonded *nonbonded, Locality locality);

// Adds what does not depend on positions, the energy of each atom with itself, to the sums of all ranks.
void nonbonded_add_constants(const Nonbonded *nonbonded, double sums[SUM_COUNT]);

// Names the pair kernel's flavour.
void nonbonded_describe(const System *system, KernelChoices choices, char *text, size_t size);
