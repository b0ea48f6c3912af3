// The CPU's form of the pair kernel. A row goes through three passes: its j-atoms are packed into vectors, the i-atoms
// run along those one by one, and the j-forces are scattered. So the arithmetic has no shuffles and never waits for
// memory, and each i-atom without LJ skips it.
#include "nbnxm/simd/packed_row.h"

#include "nbnxm/form.h"
#include "nbnxm/simd/cubics.h"

typedef struct {
    Float4 xq; // the charge includes the Coulomb factor
    Float2 lj;
    const SimdFloat2 *j_lj;
    SimdVec3 force;
} IAtom;

typedef struct {
    IAtom atom[CLUSTER];
    int count, with_lj;    // those with LJ come first
    const Cubics *cubics;  // for the loops that gain by them; may be NULL
    SimdFloat coulomb, lj; // energies
} ICluster;

static void load_cluster(ICluster *cluster, const PairArgs *args, int index, const PackedRow *packed)
{
    cluster->count = 0;
    cluster->with_lj = args->lj_atoms[index];
    cluster->coulomb = cluster->lj = simd_float(0);
    for (int i = 0; i < CLUSTER; i++) {
        const int slot = index * CLUSTER + i;
        cluster->atom[i].xq =
            with_w(xyz(args->atoms.xq[slot]), args->atoms.xq[slot].w * args->potential.coulomb_factor);
        cluster->atom[i].lj = args->lj[slot];
        cluster->atom[i].j_lj = packed->lj;
        cluster->count += args->atoms.id[slot] >= 0;
    }
}

// A table's coefficients are looked up ahead of the loop, once for each type among the i-atoms. They then stand in for
// the j-atoms' parameters under the geometric rule, with ones for the i-atom's.
DEVICE bool looks_up_ahead(PairFlavour flavour)
{
    return flavour.lj_rule == LJ_TABLE && !flavour.lj_mesh;
}

static void look_up_types(ICluster *cluster, const PairArgs *args, PackedRow *packed)
{
    const int end = packed->lj_end;
    for (int v = 0; v < end; v++)
        packed->types[v] = simd_to_int(packed->lj[v].x);
    int table_row[CLUSTER];
    for (int i = 0; i < cluster->with_lj; i++) {
        IAtom *atom = &cluster->atom[i];
        table_row[i] = (int)atom->lj.y;
        int same = 0;
        while (table_row[same] != table_row[i])
            same++;
        const Float2 *table = args->tables.lj + table_row[i];
        for (int v = 0; v < end && same == i; v++)
            packed->coefficients[i][v] = simd_gather2_by(table, (const int *)&packed->types[v], sizeof *table);
        atom->j_lj = packed->coefficients[same];
        atom->lj = (Float2){1, 1};
    }
}

// ---- The arithmetic ----

// An i-atom on its way along the packed row.
typedef struct {
    int i, v;             // the atom, and the vector that it has reached
    const Cubics *cubics; // or NULL
    SimdVec3 x, force;
    SimdFloat charge, coulomb, lj;
    // Distances are found a round early, which shortens the chain of results that a round waits for.
    SimdVec3 d;
    SimdFloat r_squared;
} IAtomRun;

DEVICE void measure(IAtomRun *run, const JAtoms *j)
{
    run->d = simd_vec_sub(run->x, j->x);
    run->r_squared = simd_vec_dot(run->d, run->d);
}

DEVICE SimdMask has_bit(SimdInt masks, int bit)
{
    return simd_equal_int(masks & 1 << bit, simd_int(1 << bit));
}

// Goes on to vector `end`.
DEVICE void run_section(const PairArgs *restrict args, PairFlavour flavour, PackedRow *restrict packed, int end,
                        bool masked, bool with_lj, const IAtom *atom, IAtomRun *run)
{
    const PairPotential *potential = &args->potential;
    const Real2 own_lj = {simd_float(atom->lj.x), simd_float(atom->lj.y)};
    for (const SimdFloat2 *j_lj = atom->j_lj; run->v < end; run->v++) {
        JAtoms *j = &packed->atoms[run->v];
        const SimdVec3 d = run->d;
        const Pair pair = pair_at(run->r_squared, masked ? ~has_bit(packed->masks[run->v], run->i) : simd_mask(0));
        measure(run, j + 1);
        const SimdFloat charges = run->charge * j->charge;
        const PairTerm coulomb = coulomb_term(potential, &args->tables, flavour, pair, charges);
        PairTerm lj = {0};
        SimdFloat total = coulomb.force_over_r;
        if (run->cubics)
            total = coulomb_force_over_r(pair, charges, cubics_at(run->cubics, pair.r_squared));
        if (with_lj) {
            lj = lj_term(potential, &args->tables, flavour, pair, own_lj, j_lj[run->v]);
            total += lj.force_over_r;
        }
        SimdMask counts = simd_less(pair.r_squared, simd_float(potential->cutoff_squared));
        if (masked)
            counts &= has_bit(packed->masks[run->v], CLUSTER + run->i);
        total = simd_keep(counts, total);
        run->force = simd_vec_step(run->force, total, d);
        j->force = simd_vec_step(j->force, -total, d);
        if (flavour.energies)
            run->coulomb += simd_keep(counts, coulomb.energy);
        if (flavour.energies && with_lj)
            run->lj += simd_keep(counts, lj.energy);
    }
}

DEVICE void run_cluster(const PairArgs *restrict args, PairFlavour flavour, PackedRow *restrict packed,
                        ICluster *restrict cluster, const Cubics *restrict cubics)
{
    for (int i = 0; i < cluster->count; i++) {
        IAtom *atom = &cluster->atom[i];
        IAtomRun run = {.i = i, .x = simd_vec3(xyz(atom->xq)), .charge = simd_float(atom->xq.w), .cubics = cubics};
        measure(&run, packed->atoms);
        if (i < cluster->with_lj) {
            run_section(args, flavour, packed, packed->masked_end, true, true, atom, &run);
            run_section(args, flavour, packed, packed->lj_end, false, true, atom, &run);
        } else {
            run_section(args, flavour, packed, packed->masked_end, true, false, atom, &run);
        }
        run_section(args, flavour, packed, packed->end, false, false, atom, &run);
        atom->force = run.force;
        if (flavour.energies) {
            cluster->coulomb += run.coulomb;
            cluster->lj += run.lj;
        }
    }
}

// ---- Flavours. The common ones are compiled as constants; the others test theirs in the loop. ----

typedef void Loop(const PairArgs *args, PairFlavour flavour, PackedRow *packed, ICluster *cluster);

// The degrees at the usual Ewald tolerance. A polynomial of lower degree has zeros for the rest.
enum { FORCE_DEGREE = 11, ENERGY_DEGREE = 13 };

#define LOOP(name, degree, rule, modifier, with_energies)                                             \
    static void name(const PairArgs *args, PairFlavour flavour, PackedRow *packed, ICluster *cluster) \
    {                                                                                                 \
        flavour = (PairFlavour){.lj_rule = (rule),                                                    \
                                .energies = (with_energies),                                          \
                                .force_degree = (degree),                                             \
                                .energy_degree = (degree) ? ENERGY_DEGREE : 1,                        \
                                .lj_switch = (modifier)};                                             \
        if (SIMD_PICKS && (degree) == FORCE_DEGREE && !(with_energies) && cluster->cubics)            \
            run_cluster(args, flavour, packed, cluster, cluster->cubics);                             \
        else                                                                                          \
            run_cluster(args, flavour, packed, cluster, NULL);                                        \
    }

#define LOOPS(name, degree, modifier)                                                       \
    LOOP(name##_geometric, degree, LJ_GEOMETRIC, modifier, false)                           \
    LOOP(name##_geometric_energies, degree, LJ_GEOMETRIC, modifier, true)                   \
    LOOP(name##_sigma, degree, LJ_LORENTZ_BERTHELOT, modifier, false)                       \
    LOOP(name##_sigma_energies, degree, LJ_LORENTZ_BERTHELOT, modifier, true)               \
    static Loop *const name##_loops[2][2] = {{name##_geometric, name##_geometric_energies}, \
                                             {name##_sigma, name##_sigma_energies}};

LOOPS(field, 0, SWITCH_NONE)
LOOPS(ewald, FORCE_DEGREE, SWITCH_NONE)
LOOPS(switched, FORCE_DEGREE, SWITCH_FORCE)

// The prolate mesh's usual degrees, for the steps without energies.
#define SHORT_LOOPS(degree)                                                                                       \
    LOOP(plain_geometric_##degree, degree, LJ_GEOMETRIC, SWITCH_NONE, false)                                      \
    LOOP(plain_sigma_##degree, degree, LJ_LORENTZ_BERTHELOT, SWITCH_NONE, false)                                  \
    LOOP(switched_geometric_##degree, degree, LJ_GEOMETRIC, SWITCH_FORCE, false)                                  \
    LOOP(switched_sigma_##degree, degree, LJ_LORENTZ_BERTHELOT, SWITCH_FORCE, false)                              \
    static Loop *const loops_of_degree_##degree[2][2] = {{plain_geometric_##degree, switched_geometric_##degree}, \
                                                         {plain_sigma_##degree, switched_sigma_##degree}};

SHORT_LOOPS(5)
SHORT_LOOPS(7)

static void general_loop(const PairArgs *args, PairFlavour flavour, PackedRow *packed, ICluster *cluster)
{
    run_cluster(args, flavour, packed, cluster, NULL);
}

// Most of the general loop's delay comes from a polynomial of unknown degree.
static void usual_degree_loop(const PairArgs *args, PairFlavour flavour, PackedRow *packed, ICluster *cluster)
{
    flavour.tabulated = flavour.energies = false;
    flavour.force_degree = FORCE_DEGREE;
    run_cluster(args, flavour, packed, cluster, NULL);
}

static Loop *loop_for(PairFlavour flavour)
{
    if (flavour.tabulated || flavour.force_degree > FORCE_DEGREE ||
        (flavour.energies && flavour.energy_degree > ENERGY_DEGREE))
        return general_loop;
    if (flavour.twin_cutoff || flavour.lj_mesh || flavour.lj_switch == SWITCH_POTENTIAL)
        return flavour.energies ? general_loop : usual_degree_loop;
    if (!flavour.energies && flavour.force_degree > 0 && flavour.force_degree <= 7)
        return (flavour.force_degree > 5 ? loops_of_degree_7
                                         : loops_of_degree_5)[flavour.lj_rule][flavour.lj_switch == SWITCH_FORCE];
    if (flavour.lj_switch == SWITCH_FORCE)
        return switched_loops[flavour.lj_rule][flavour.energies];
    return (flavour.energy_degree > 1 ? ewald_loops : field_loops)[flavour.lj_rule][flavour.energies];
}

// ---- The kernels ----

// Adds the row's energies, and its sum of x (x) f about the first i-atom.
static void add_sums(const PackedRow *packed, const ICluster *cluster, double sums[SUM_COUNT])
{
    const SimdVec3 origin = simd_vec3(xyz(cluster->atom[0].xq));
    SimdFloat minus_2_virial[6] = {0};
    for (int n = -cluster->count; n < packed->end; n++) {
        const SimdVec3 x = simd_vec_sub(n < 0 ? simd_vec3(xyz(cluster->atom[-1 - n].xq)) : packed->atoms[n].x, origin);
        const SimdVec3 f = n < 0 ? cluster->atom[-1 - n].force : packed->atoms[n].force;
        const SimdFloat outer[6] = {x.x * f.x, x.y * f.y, x.z * f.z, x.x * f.y, x.x * f.z, x.y * f.z};
        for (int k = 0; k < 6; k++)
            minus_2_virial[k] += outer[k];
    }
    for (int k = 0; k < 6; k++)
        sums[SUM_MINUS_2_VIRIAL + k] += simd_sum(minus_2_virial[k]);
    sums[TERM_COULOMB] += simd_sum(cluster->coulomb);
    sums[TERM_LJ] += simd_sum(cluster->lj);
}

static void add_cluster_forces(const ICluster *cluster, int index, Tally tally)
{
    for (int i = 0; i < cluster->count; i++) {
        const SimdFloat4 f = simd_transpose(simd_with_w(cluster->atom[i].force, simd_float(0)));
        *(Quad *)&tally.sum[index * CLUSTER + i] += simd_sum_quads((f.x + f.y) + (f.z + f.w));
    }
    tally_touch(tally, index * CLUSTER);
}

// Either all rows are pruned or none, so that the threads' loads keep their proportions.
static void compute_rows(const PairArgs *args, PairFlavour flavour, int first, int end, void *scratch)
{
    PackedRow *packed = scratch;
    const bool prunes = args->pruned_rows > 0, looks_up = looks_up_ahead(flavour);
    if (looks_up)
        flavour.lj_rule = LJ_GEOMETRIC;
    PairFlavour in_loop = flavour; // the virial comes from the row's summed forces
    in_loop.energies = flavour.energies && !flavour.only_virial;
    Loop *const loop = loop_for(in_loop);
    ICluster cluster;
    cluster.cubics = SIMD_PICKS ? cubics_of(&args->potential.coulomb) : NULL;
    const Tally tally = thread_tally(args->atoms.force, atoms_slots(&args->atoms));
    double sums[SUM_COUNT] = {0};
    for (PairRow *row = args->list.rows + first; row < args->list.rows + end; row++) {
        if (prunes)
            prune_row(args, row);
        if (row->inner.end == 0)
            continue;
        pack_row(packed, args, row);
        load_cluster(&cluster, args, row->cluster, packed);
        if (looks_up)
            look_up_types(&cluster, args, packed);
        const PairRow *next = row + (row + 1 < args->list.rows + end);
        prefetch_entries(row_entries(prunes ? args->list.outer : args->list.inner, next),
                         prunes ? next->outer.end : next->inner.end);
        loop(args, in_loop, packed, &cluster);
        if (flavour.energies)
            add_sums(packed, &cluster, sums);
        add_cluster_forces(&cluster, row->cluster, tally);
        scatter_j_forces(packed, tally.sum);
        if (tally.sum != args->atoms.force)
            touch_j_atoms(packed, tally);
    }
    if (flavour.energies)
        thread_add_sums(args->atoms.sums, sums);
}
TUNED_SIMD_KERNEL(pair_forces, PairArgs, PairFlavour, compute_rows, SCRATCH(PackedRow), .tallies = true)

static void prune_range(const PairArgs *args, int first, int end)
{
    for (int n = first; n < end; n++)
        prune_row(args, &args->list.rows[n]);
}
SIMD_KERNEL(prune_rows, PairArgs, prune_range)

extern const KernelCode SIMD_NAME(search_pairs_code);
const PairForm SIMD_NAME(pair_form) = {&SIMD_NAME(search_pairs_code), &SIMD_NAME(pair_forces_code),
                                       &SIMD_NAME(prune_rows_code), .prunes_at_once = true};
