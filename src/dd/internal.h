// What the files of this folder share.
#pragma once

#include "dd/domain.h"
#include "dd/faces.h"
#include "dd/kernels/census.h"
#include "dd/kernels/select.h"

// The two ends of an exchange.
typedef struct {
    int link_count; // of each
    ExchangeLink *owned_links, *copy_links;
    int *owned_ids, *copy_ids;
} Traffic;

struct Domain {
    Device *device;
    Stream *stream;
    const Comm *comm;
    const System *system;
    int domains[3], place[3];
    Axis axes[3];
    double centre[3]; // the origin of the atoms' positions, in cell vectors from the system's
    Box box;          // at this search
    double halo_radius;
    int halo_depths[3];      // at this search, and the same for all domains
    double constraint_reach; // the largest of any atom; 0 without a constraint halo
    bool started;
    AtomRecord *resumed; // the atoms from a checkpoint, until they have started; or NULL
    int resumed_count;

    Kernel *select_leavers, *select_halo, *select_constraint_halo, *place_constraint_halo, *count_clusters;
    SelectArgs select;
    CensusArgs census;
    Traffic halo, constraint_halo;

    // Pinned, and kept between searches: fresh pages would cost more than the copying.
    OutgoingAtom *outgoing;
    AtomRecord *ordered; // their atoms, by destination
};

// start.c: the atoms that begin in this domain, for the caller to free. Collective, unless the system is replicated.
AtomRecord *domain_starting_atoms(const Domain *domain, int *count);

// start.c: the rank of the equal domain in which a group begins, if its leader is at `x`. `centre` is the image of that
// domain's, in cell vectors, that puts the group where select_leavers would.
int domain_first_home(const Domain *domain, const Box *box, const double x[3], double centre[3]);

// reach.c: by topology index, the distance within which an atom joins a constraint halo, or 0. The caller frees it.
float *domain_constraint_reach(const System *system);

// How many domains away along each axis a search sends its atoms.
typedef struct {
    int leavers[3], halo[3], constraint_halo[3];
} Depths;

// select.c: sets the depths of this domain's two halos.
void domain_find_halo_depths(const Domain *domain, Depths *depths);

// select.c: each queues the kernels that fill select.outgoing.
void domain_queue_leavers(Domain *domain);
void domain_queue_halo(Domain *domain);
void domain_queue_constraint_halo(Domain *domain);

// The centre of the domain that lies `step` from this one, as seen from this one, in cell vectors.
Vec3 domain_offset(const Domain *domain, const int step[3]);
