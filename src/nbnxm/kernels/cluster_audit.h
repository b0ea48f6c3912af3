// The sums of nbnxm/kernels/audit.h for a cluster-pair list. A team takes one entry.
#pragma once

#include "nbnxm/kernels/audit.h"
#include "nbnxm/kernels/cluster_list.h"

typedef struct {
    ClusterListArrays list;
    AuditArgs audit; // it has no list of its own, and its atoms are in cluster order
    int zero_shift;
    int fresh; // the list has yet to be pruned
} ClusterAuditArgs;

// Takes atom i of every i-cluster, with atom j of every j-cluster.
DEVICE void audit_place(const ClusterAuditArgs *args, PairFlavour flavour, ClusterEntry entry, int i, int j,
                        AuditSums *sums)
{
    const AuditArgs *audit = &args->audit;
    const int first_place = entry.super_cluster * SUPER_ATOMS, half_index = j / HALF_CLUSTER;
    unsigned sampled = 0;
    for (int c = 0; c < SUPER_CLUSTERS; c++)
        sampled |= (unsigned)(audit->dropped_only || is_sampled(audit, first_place + c * CLUSTER + i)) << c;
    for (int index = entry.first_group; index < entry.group_end; index++) {
        const GLOBAL JGroup *group = &args->list.groups[index];
        unsigned mask = args->fresh ? group->interacts[half_index] : args->list.outer[2 * index + half_index];
        mask &= ~args->list.exclusions[group->exclusions[half_index]].excluded[j % HALF_CLUSTER][i];
        mask &= audit->dropped_only ? ~group->interacts[half_index] : ~0U;
        for (int m = 0; mask; m++, mask >>= SUPER_CLUSTERS) {
            const int place = group->cluster[m] * CLUSTER + j;
            const int j_sampled = audit->dropped_only || is_sampled(audit, place);
            unsigned todo = mask & (j_sampled ? 0xFF : sampled);
            for (todo &= ~mirrored_pair(entry, args->zero_shift, group->cluster[m], i, j); todo; todo &= todo - 1) {
                const int c = lowest_bit(todo), n = c * CLUSTER + i;
                const Float4 own = i_atom_at(audit->atoms.xq, audit->atoms.shifts, entry, n);
                const Vec3 d = vec_sub(xyz(own), xyz(audit->atoms.xq[place]));
                if (vec_dot(d, d) < audit->potential.cutoff_squared)
                    audit_pair(audit, flavour, first_place + n, place, vec_dot(d, d),
                               0.5F * (float)(j_sampled + (int)(sampled >> c & 1)), sums);
            }
        }
    }
}

DEVICE void audit_clusters(Lane lane, const ClusterAuditArgs *args, PairFlavour flavour)
{
    const ClusterEntry entry = args->list.entries[args->audit.first_row + lane.team * args->audit.row_stride];
    AuditSums own = audit_sums_begin(&args->audit, flavour);
    for (int n = lane.index; n < CLUSTER * CLUSTER; n += TEAM)
        audit_place(args, flavour, entry, n % CLUSTER, n / CLUSTER, &own);
    team_add_audit_sums(lane, &args->audit, own);
}
TUNED_KERNEL(audit_clusters, ClusterAuditArgs, PairFlavour, .scratch_bytes = 0)
