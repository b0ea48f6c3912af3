// Sums the energies of the pairs that a list holds, for a sample of the atoms. No sign cancels, so the difference
// between two lists at the same positions is all that the one of them misses. A team takes one row.
#pragma once

#include "nbnxm/kernels/pair_potential.h"

// A stripe of the sums has these for each of the three passes of nbnxm/audit.h.
enum { AUDIT_ENERGY, AUDIT_FORCE_SQUARED, AUDIT_PAIRS, AUDIT_VALUES, AUDIT_STRIDE = 16 };

typedef struct {
    ListArrays list;
    GLOBAL Float2 *lj;
    PotentialTables tables;
    GLOBAL double *sums;
    Atoms atoms;
    PairPotential potential;
    int first_row, pass;
    int less_inner; // takes the inner row's sums from the outer row's
    int salt, most; // an atom is sampled if the hash of its id is at most `most`
} AuditArgs;

typedef struct {
    double energy;
    float force_squared, pairs;
} AuditSums;

// Steps of the golden ratio spread the sample evenly over the ids.
DEVICE bool is_audited(const AuditArgs *args, int id)
{
    return id >= 0 && (int)(((unsigned)id * 2654435761U + (unsigned)args->salt) >> 1) <= args->most;
}

// The energy counts from its value at the cut-off, which makes it the work that the pair's force has done.
DEVICE void audit_pair(const AuditArgs *args, PairFlavour flavour, int i, int j, float r_squared, float weight,
                       AuditSums *sums)
{
    const PairPotential *potential = &args->potential;
    const float charges = potential->coulomb_factor * (args->atoms.xq[i].w * args->atoms.xq[j].w);
    const Pair pair = pair_at(r_squared, false), edge = pair_at(potential->cutoff_squared, false);
    const PairTerm coulomb = coulomb_term(potential, &args->tables, flavour, pair, charges);
    float energy = coulomb.energy - coulomb_term(potential, &args->tables, flavour, edge, charges).energy;
    float force_over_r = coulomb.force_over_r;
    if (r_squared < potential->lj_cutoff_squared) {
        const Pair lj_edge = pair_at(0.999999F * potential->lj_cutoff_squared, false);
        const PairTerm lj = lj_term(potential, &args->tables, flavour, pair, args->lj[i], args->lj[j]);
        energy += lj.energy - lj_term(potential, &args->tables, flavour, lj_edge, args->lj[i], args->lj[j]).energy;
        force_over_r += lj.force_over_r;
    }
    sums->energy += weight * fabsf(energy);
    sums->force_squared += weight * weight * force_over_r * force_over_r * r_squared;
    sums->pairs += weight;
}

// Each of a pair's two atoms has half of it. `sampled` has a bit for each atom of the cluster.
DEVICE void audit_entries(Lane lane, const AuditArgs *args, PairFlavour flavour, Row row, const GLOBAL Entry *entries,
                          int end, int sampled, float share, AuditSums *sums)
{
    const Atoms *atoms = &args->atoms;
    for (int n = lane.index; n < end; n += TEAM) {
        const int j = entry_slot(entries[n]), j_sampled = is_audited(args, atoms->id[j]);
        if (!j_sampled && !sampled)
            continue;
        const int mask = n < row.masked ? args->list.masks[row.first_mask + n] : FULL_MASK;
        const Vec3 x = vec_add(xyz(atoms->xq[j]), xyz(atoms->shifts[entry_shift(entries[n])]));
        for (int todo = mask & mask >> CLUSTER & (j_sampled ? FULL_MASK : sampled); todo; todo &= todo - 1) {
            const int place = lowest_bit(todo), i = row.cluster * CLUSTER + place;
            const Vec3 d = vec_sub(xyz(atoms->xq[i]), x);
            if (vec_dot(d, d) < args->potential.cutoff_squared && atoms->id[i] >= 0)
                audit_pair(args, flavour, i, j, vec_dot(d, d), share * (float)(j_sampled + (sampled >> place & 1)),
                           sums);
        }
    }
}

// A double travels between lanes as two floats.
DEVICE double team_sum_double(Lane lane, double value)
{
    for (int distance = TEAM / 2; distance > 0; distance /= 2) {
        const float high = (float)value, low = (float)(value - high);
        value += team_shuffle_float(lane, high, lane.index ^ distance);
        value += team_shuffle_float(lane, low, lane.index ^ distance);
    }
    return value;
}

DEVICE void audit_rows(Lane lane, const AuditArgs *args, PairFlavour flavour)
{
    const Row row = args->list.rows[args->first_row + lane.team];
    const size_t first = (size_t)row.first_line * ROW_LINE;
    int sampled = 0;
    for (int i = 0; i < CLUSTER; i++)
        sampled |= (int)is_audited(args, args->atoms.id[row.cluster * CLUSTER + i]) << i;
    AuditSums own = {0, 0, 0};
    NO_UNROLL
    for (int inner = 0; inner <= args->less_inner; inner++)
        audit_entries(lane, args, flavour, row, (inner ? args->list.inner : args->list.outer) + first,
                      inner ? row.inner.end : row.outer.end, sampled, inner ? -0.5F : 0.5F, &own);
    const double energy = team_sum_double(lane, own.energy);
    const float force_squared = team_sum(lane, own.force_squared), pairs = team_sum(lane, own.pairs);
    GLOBAL double *sums = args->sums + lane.team % SUM_STRIPES * AUDIT_STRIDE + args->pass * AUDIT_VALUES;
    if (lane.index == 0 && pairs != 0) {
        atomic_add_double(&sums[AUDIT_ENERGY], energy);
        atomic_add_double(&sums[AUDIT_FORCE_SQUARED], force_squared);
        atomic_add_double(&sums[AUDIT_PAIRS], pairs);
    }
}
TUNED_KERNEL(audit_rows, AuditArgs, PairFlavour, .scratch_bytes = 0)
