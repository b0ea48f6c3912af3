// Load balancing: how uneven the domains' loads are, and where the faces should go.
#include "core/memory.h"
#include "dd/internal.h"

enum { BINS_PER_DOMAIN = 32 };

// Of all ranks' atoms along an axis, for the caller to free.
static double *count_atoms(Domain *domain, const Atoms *atoms, int d, int bins)
{
    CensusArgs *args = &domain->census;
    DEVICE_RESERVE(domain->device, args->counts, bins);
    *args = (CensusArgs){args->counts, *atoms, d, bins};
    stream_fill(domain->stream, args->counts, 0, bins * sizeof(int));
    stream_launch(domain->stream, domain->count_clusters, atoms_home_slots(atoms) / CLUSTER, args);
    int *own = stream_read_new(domain->stream, args->counts, bins, sizeof *own);
    double *all = NEW(double, bins);
    for (int b = 0; b < bins; b++)
        all[b] = own[b];
    free(own);
    comm_sum(domain->comm, all, bins);
    return all;
}

static double imbalance_of(const double *loads, int count)
{
    double most = 0, total = 0;
    for (int k = 0; k < count; k++) {
        most = fmax(most, loads[k]);
        total += loads[k];
    }
    return most * count / total - 1;
}

static void move_faces(Domain *domain, const Atoms *atoms, const double *layers, int d)
{
    Axis *axis = &domain->axes[d];
    const int bins = BINS_PER_DOMAIN * axis->count;
    double *histogram = count_atoms(domain, atoms, d, bins);
    axis_balance(axis, layers, histogram, bins);
    comm_broadcast(domain->comm, 0, axis->face, axis->count * sizeof *axis->face);
    free(histogram);
}

bool domain_balance(Domain *domain, const Atoms *atoms, double load, double tolerance, double *imbalance)
{
    const int *counts = domain->domains, total = counts[0] + counts[1] + counts[2];
    double *sums = NEW(double, total), *const layers[3] = {sums, sums + counts[0], sums + counts[0] + counts[1]};
    for (int d = 0; d < 3; d++)
        layers[d][domain->place[d]] = load;
    comm_sum(domain->comm, sums, total);

    // Rounding might lead another processor to another decision, so an axis moves if any rank finds it uneven.
    enum { LOAD = 3 };
    double most[LOAD + 1] = {[LOAD] = load}, all = 0;
    for (int d = 0; d < 3; d++)
        most[d] = counts[d] > 1 && imbalance_of(layers[d], counts[d]) > tolerance;
    comm_max(domain->comm, most, LENGTH(most));
    for (int k = 0; k < counts[0]; k++)
        all += layers[0][k];
    *imbalance = most[LOAD] * comm_size(domain->comm) / all - 1;
    for (int d = 0; d < 3; d++)
        if (most[d] > 0)
            move_faces(domain, atoms, layers[d], d);
    free(sums);
    return most[0] + most[1] + most[2] > 0;
}
