// One rank's domain: which atoms are at home in it, and which it copies from the domains above it (its halo). A run
// on one rank is a grid of one domain. core/kernels/atoms.h describes zones and frames.
//
// All calls but destroy are collective over the domain ranks, and block.
#pragma once

#include "comm/exchange.h"
#include "core/run_state.h"

typedef struct Domain Domain;

// domain_set_radius must come before the first repartition. Works on `stream`. Unless the system is
// replicated, only the first rank needs its positions and velocities.
Domain *domain_create(Device *device, Stream *stream, const Comm *comm, const System *system, const int domains[3]);
void domain_destroy(Domain *domain);

// Whether any domain may have a constraint halo.
bool domain_has_constraint_halo(const Domain *domain);

// How far the halo reaches from the next repartition on. Equal domains must allow that. Not collective.
void domain_set_radius(Domain *domain, double halo_radius);

// Makes the constraint halo reach further, from the next repartition on. Returns false if it can grow no more.
bool domain_widen_constraint_halo(Domain *domain);

// Takes every rank's load, which is positive, and sets `imbalance` to the largest over the mean, less 1. Along an axis
// whose layers are more uneven than `tolerance`, the next repartition has new faces. Returns whether any will move.
bool domain_balance(Domain *domain, const Atoms *atoms, double load, double tolerance, double *imbalance);

// Sends the atoms to their new homes and collects a new halo; the first call takes the system's starting state. Sets
// atoms->split_axes, centre and constraint_halo. `unsorted` lasts until the next call. Fails if the system blew up.
bool domain_repartition(Domain *domain, const Box *box, Atoms *atoms, UnsortedAtoms *unsorted, Error *error);

// Once the atoms are sorted: gives the constraint halo its slots.
void domain_settle(Domain *domain, const Atoms *atoms);

// After that: makes the two exchanges serve the new halos. Either is NULL if there are none. They may be on another
// device than the domain, and `stream` and `atoms` are that one's.
void domain_connect(const Domain *domain, Stream *stream, const Atoms *atoms, Exchange *halo,
                    Exchange *constraint_halo);

// GROMACS moves a halo in *pulses*, one after another: along each split axis, one for each domain that the halo spans.
// All domains have the same number. The second call makes an exchange carry the atoms that one pulse brings, though
// straight from their owners.
int domain_pulses(const Domain *domain);
void domain_connect_pulse(const Domain *domain, Stream *stream, const Atoms *atoms, int pulse, Exchange *exchange);

// What to add to this rank's positions to get those in the system's own frame. Not collective.
void domain_origin(const Domain *domain, const Box *box, double origin[3]);

// For a checkpoint, and not collective: this domain's number, and the grid with new copies of its faces.
int domain_number(const Domain *domain);
void domain_save(const Domain *domain, RunState *state);

// Makes the first repartition take a checkpoint's atoms. Each rank brings `count` of them from id `first` on, in whole
// molecules. With `as_stored`, the checkpoint is of a search on these domains, and each atom keeps its home and its
// bits.
void domain_resume(Domain *domain, const RunState *state, bool as_stored, int first, int count,
                   const StoredAtom *atoms);
