// Virtual sites. A site is at home wherever it lies, and is built from atoms at home or in the constraint halo.
// Sites that are built from other sites come in later levels, with an exchange of that halo between two levels.
#pragma once

#include "comm/exchange.h"
#include "core/system.h"

typedef struct Sites Sites;

// Works on `stream`, as does `constraint_halo`, which is NULL on one domain. A system without sites has no levels.
Sites *sites_create(Device *device, Stream *stream, Exchange *constraint_halo, const System *system);
void sites_destroy(Sites *sites);

// After each search. Blocks.
bool sites_assign(Sites *sites, const Atoms *atoms, Error *error);

// After the atoms have moved: brings the constraint halo up to date, and places the sites. Collective.
void sites_place(const Sites *sites);

// Once the forces are complete: moves those on sites to real atoms. Collective.
void sites_spread_forces(const Sites *sites, bool energies);
