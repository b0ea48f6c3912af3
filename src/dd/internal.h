// What the files of this folder share.
#pragma once

#include "dd/domain.h"
#include "dd/kernels/select.h"

// The two ends of an exchange, each with room for a link to every rank.
typedef struct {
    ExchangeLink *owned_links, *copy_links;
    int *owned_ids, *copy_ids;
} Traffic;

struct Domain {
    Device *device;
    Stream *stream;
    const Comm *comm;
    const System *system;
    int domains[3], place[3];
    Box box; // at this search
    double list_radius;
    double guest_reach; // the largest of any kind; 0 without guests
    bool started;

    Kernel *select_leavers, *select_halo, *select_guests, *seat_guests;
    SelectArgs select;
    Traffic halo, guests;
};

// start.c: the atoms that begin in this domain, for the caller to free.
AtomRecord *domain_starting_atoms(const Domain *domain, int *count);

// reach.c: by kind, how far from a domain's atoms an atom must be its guest, or 0. The caller frees the array.
float *domain_guest_reach(const System *system);

// In cell vectors, from the system's origin.
static inline void domain_centre(const Domain *domain, double centre[3])
{
    for (int d = 0; d < 3; d++)
        centre[d] = (domain->place[d] + 0.5) / domain->domains[d];
}
