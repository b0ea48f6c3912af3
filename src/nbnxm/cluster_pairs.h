// A rank's short-range forces as GROMACS divides them: the host sorts the atoms and searches, and the GPU computes
// cluster pairs. A step uses the atoms and the lists directly.
#pragma once

#include "nbnxm/audit.h"
#include "nbnxm/cluster_list.h"

typedef struct {
    ClusterAtoms *atoms;
    ClusterList *lists[2]; // by locality; the second is NULL without a halo
    FittedPotential potential;
    PairTables tables, host_tables;
    double outer_radius;
    Stream *pruning;
} ClusterPairs;

// `pruning` is the stream that a step leaves at work on the lists. cluster_pairs_configure must come next.
ClusterPairs *cluster_pairs_create(Mirror *mirror, Stream *pruning, bool has_halo);
void cluster_pairs_destroy(ClusterPairs *pairs);

// As their namesakes in nbnxm/nonbonded.h.
void cluster_pairs_configure(ClusterPairs *pairs, const System *system, KernelChoices choices);
void cluster_pairs_set_lists(ClusterPairs *pairs, ListPlan plan);
void cluster_pairs_set_lifetime(ClusterPairs *pairs, int steps);
void cluster_pairs_describe(const System *system, KernelChoices choices, char *text, size_t size);

// Its lists are a ClusterPairs. It waits for the pruning, and then works on the mirror's stream.
extern const AuditForm cluster_pairs_audit;
