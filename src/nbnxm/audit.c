#include "nbnxm/audit.h"

#include <string.h>

#include "comm/totals.h"
#include "core/memory.h"
#include "nbnxm/kernels/audit.h"

struct Audit {
    Device *device;
    Stream *stream;
    const Comm *comm;
    const Nonbonded *nonbonded;
    Kernel *kernel;
    PairFlavour flavour;   // of that kernel
    double *sums, *pinned; // on the device, and their copy
    double atoms, share;   // in the system, and how many of them are sampled
    unsigned salt;
    bool queued[AUDIT_NEW_OUTER + 1];
    AuditResult result;
};

// A pair costs the audit many times what it costs the pair kernel. These sizes keep it near 1% of a run.
static void size_sample(Audit *audit, double neighbours)
{
    const double fewest_pairs = 20000, large_sample = 1000, atoms_per_sampled = 256;
    const double wanted =
        fmax(fewest_pairs / fmax(neighbours, 1), fmin(audit->atoms / atoms_per_sampled, large_sample));
    audit->share = fmin(wanted / audit->atoms, 1);
}

// Tuning may change the degrees of the potential's fits.
static void match_flavour(Audit *audit)
{
    PairFlavour flavour = nonbonded_flavour(audit->nonbonded);
    flavour.energies = true;
    if (memcmp(&flavour, &audit->flavour, sizeof flavour) == 0)
        return;
    device_release(audit->device, audit->kernel);
    audit->kernel = device_kernel(audit->device, &audit_rows_code, &flavour, "Checks at a search");
    audit->flavour = flavour;
}

Audit *audit_create(Device *device, Stream *stream, const Comm *comm, const Nonbonded *nonbonded, const System *system)
{
    Audit *audit = NEW(Audit, 1);
    *audit = (Audit){device, stream, comm, nonbonded, .atoms = system_atom_count(system)};
    const double sphere = 4.19 * pow(system->settings.cutoff, 3);
    size_sample(audit, sphere * audit->atoms / box_volume(&system->box));
    match_flavour(audit);
    DEVICE_RESERVE(device, audit->sums, SUM_STRIPES * AUDIT_STRIDE);
    PINNED_RESERVE(device, audit->pinned, SUM_STRIPES * AUDIT_STRIDE);
    stream_fill(stream, audit->sums, 0, sizeof(double) * SUM_STRIPES * AUDIT_STRIDE);
    return audit;
}

void audit_destroy(Audit *audit)
{
    free(audit);
}

// Of the inner list's oldest rows, each rank takes a few hundred, evenly spaced.
void audit_queue(Audit *audit, AuditPass pass)
{
    const double wanted_rows = 256, clusters = audit->atoms / CLUSTER / comm_size(audit->comm);
    match_flavour(audit);
    audit->queued[pass] = true;
    for (Locality locality = LOCAL_LIST; locality <= NONLOCAL_LIST; locality++) {
        const PairList *list = nonbonded_list(audit->nonbonded, locality);
        if (!list)
            continue;
        const PairArgs *pairs = pair_list_args(list);
        AuditArgs args = {pairs->list,
                          pairs->lj,
                          pairs->tables,
                          audit->sums,
                          pairs->atoms,
                          pairs->potential,
                          .row_stride = 1,
                          .pass = (int)pass,
                          .dropped_only = pass == AUDIT_INNER,
                          .salt = (int)audit->salt,
                          .most = (int)(audit->share * INT32_MAX)};
        int rows = pairs->row_count;
        if (pass == AUDIT_INNER) {
            const RowSpan oldest = pair_list_oldest_rows(list);
            args.row_stride = (int)ceil(oldest.share * clusters / wanted_rows);
            const int skipped = (int)((audit->salt >> 8) % (unsigned)args.row_stride);
            args.first_row = oldest.first + skipped;
            rows = (oldest.count - skipped + args.row_stride - 1) / args.row_stride;
            audit->result.inner_atoms = audit->atoms * oldest.share / args.row_stride;
            audit->result.inner_steps = oldest.steps;
        }
        stream_launch_teams(audit->stream, audit->kernel, rows, &args);
    }
}

AuditResult audit_collect(Audit *audit)
{
    double(*sums)[AUDIT_VALUES] = (void *)totals_on_rank(audit->stream, audit->sums, audit->pinned, AUDIT_STRIDE);
    stream_fill(audit->stream, audit->sums, 0, sizeof(double) * SUM_STRIPES * AUDIT_STRIDE);
    comm_sum(audit->comm, audit->pinned, AUDIT_STRIDE);

    AuditResult result = audit->result;
    result.atoms = audit->share * audit->atoms;
    result.inner = sums[AUDIT_INNER][AUDIT_ENERGY];
    if (audit->queued[AUDIT_OLD_OUTER] && audit->queued[AUDIT_NEW_OUTER]) {
        result.outer = sums[AUDIT_NEW_OUTER][AUDIT_ENERGY] - sums[AUDIT_OLD_OUTER][AUDIT_ENERGY];
        result.force = sqrt(sums[AUDIT_OLD_OUTER][AUDIT_FORCE_SQUARED]);
    }
    result.neighbours = 2 * sums[AUDIT_NEW_OUTER][AUDIT_PAIRS] / result.atoms;
    if (audit->queued[AUDIT_NEW_OUTER])
        size_sample(audit, result.neighbours);
    audit->salt = audit->salt * 1664525U + 1013904223U;
    memset(audit->queued, 0, sizeof audit->queued);
    audit->result = (AuditResult){0};
    return result;
}
