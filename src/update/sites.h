// Virtual sites. A site is at home wherever it lies, and the atoms that it is built from are there too or are guests.
// Sites that are built from other sites come in later levels, with an exchange of guests between two levels.
#pragma once

#include "comm/exchange.h"
#include "core/system.h"

typedef struct Sites Sites;

// Works on `stream`, as does `guests`, which is NULL on one domain. A system without sites has no levels.
Sites *sites_create(Device *device, Stream *stream, Exchange *guests, const System *system);
void sites_destroy(Sites *sites);

// After each search. Blocks.
bool sites_assign(Sites *sites, const Atoms *atoms, Error *error);

// After the atoms have moved: brings the guests' positions up to date, and places the sites. Collective.
void sites_place(const Sites *sites);

// Once the forces are complete: moves those on sites to real atoms. Collective.
void sites_spread_forces(const Sites *sites, bool energies);
