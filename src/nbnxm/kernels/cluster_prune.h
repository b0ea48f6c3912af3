// Prunes the masks of a cluster-pair list, and computes no forces: all entries of a fresh list, or a share of them.
#pragma once

#include "nbnxm/kernels/cluster_list.h"

// A share has too few entries to fill a GPU, so this many teams take turns over the groups of each.
enum { PRUNE_TURNS = 4 };

typedef struct {
    int fresh;
} ClusterPruneFlavour;

// Gives `inner` and `outer` the cluster pairs of `mask` in which this lane has a pair within those radii.
DEVICE void find_near_pairs(Lane lane, const ClusterArgs *args, const GLOBAL JGroup *group, int half_index,
                            unsigned mask, Vec3 own[SUPER_CLUSTERS][CLUSTER], unsigned *inner, unsigned *outer)
{
    UNROLL
    for (int m = 0; m < GROUP_CLUSTERS; m++)
        for (int j_round = 0; j_round < J_ROUNDS && mask >> m * SUPER_CLUSTERS & 0xFF; j_round++) {
            const Vec3 x = xyz(args->xq[group->cluster[m] * CLUSTER + j_atom_of(lane, half_index, j_round)]);
            UNROLL
            for (int c = 0; c < SUPER_CLUSTERS; c++) {
                const unsigned bit = 1U << (m * SUPER_CLUSTERS + c);
                for (int round = 0; round < I_ROUNDS && mask & bit; round++) {
                    const Vec3 d = vec_sub(own[c][round], x);
                    *inner |= vec_dot(d, d) < args->inner_radius_squared ? bit : 0;
                    *outer |= vec_dot(d, d) < args->outer_radius_squared ? bit : 0;
                }
            }
        }
}

DEVICE void prune_clusters(Lane lane, const ClusterArgs *args, ClusterPruneFlavour flavour)
{
    const int half_index = lane.team % ENTRY_TEAMS_OF(TEAM), turn = lane.team / ENTRY_TEAMS_OF(TEAM);
    const ClusterEntry entry = args->list.entries[args->first_entry + turn / PRUNE_TURNS * args->entry_stride];
    Vec3 own[SUPER_CLUSTERS][CLUSTER]; // by round
    UNROLL
    for (int c = 0; c < SUPER_CLUSTERS; c++)
        for (int round = 0; round < I_ROUNDS; round++)
            own[c][round] = xyz(i_atom_at(args->xq, args->shifts, entry, c * CLUSTER + i_atom_of(lane, round)));
    for (int index = entry.first_group + turn % PRUNE_TURNS; index < entry.group_end; index += PRUNE_TURNS) {
        GLOBAL JGroup *group = &args->list.groups[index];
        const unsigned mask = flavour.fresh ? group->interacts[half_index] : args->list.outer[2 * index + half_index];
        unsigned inner = 0, outer = 0;
        find_near_pairs(lane, args, group, half_index, mask, own, &inner, &outer);
        store_mask(lane, group->interacts, half_index, team_any_bits(lane, inner));
        if (flavour.fresh)
            store_mask(lane, args->list.outer + 2 * index, half_index, team_any_bits(lane, outer));
    }
}
TUNED_KERNEL(prune_clusters, ClusterArgs, ClusterPruneFlavour, .scratch_bytes = 0)
