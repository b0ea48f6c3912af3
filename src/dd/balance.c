// Load balancing: how uneven the domains' loads are, and where the faces should go.
#include "core/memory.h"
#include "dd/internal.h"
#include "plan/layout.h"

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

static bool balance_axis(Domain *domain, const Atoms *atoms, const double *loads, int d, double tolerance)
{
    Axis *axis = &domain->axes[d];
    double *layers = NEW(double, axis->count);
    for (int rank = 0, place[3]; rank < comm_size(domain->comm); rank++) {
        layout_place(domain->domains, rank, place);
        layers[place[d]] += loads[rank];
    }
    // One rank decides, because another processor might round its way to other faces.
    bool moves = imbalance_of(layers, axis->count) > tolerance;
    comm_broadcast(domain->comm, 0, &moves, sizeof moves);
    if (moves) {
        const int bins = BINS_PER_DOMAIN * axis->count;
        double *histogram = count_atoms(domain, atoms, d, bins);
        axis_balance(axis, layers, histogram, bins);
        comm_broadcast(domain->comm, 0, axis->face, axis->count * sizeof *axis->face);
        free(histogram);
    }
    free(layers);
    return moves;
}

bool domain_balance(Domain *domain, const Atoms *atoms, double load, double tolerance, double *imbalance)
{
    const int ranks = comm_size(domain->comm);
    double *loads = NEW(double, ranks);
    comm_share(domain->comm, &load, loads, sizeof load);
    *imbalance = imbalance_of(loads, ranks);
    bool moved = false;
    for (int d = 0; d < 3; d++)
        if (domain->domains[d] > 1)
            moved |= balance_axis(domain, atoms, loads, d, tolerance);
    free(loads);
    return moved;
}
