// A relation between atoms that reaches across groups and domains, such as "is constrained to" or "is built from".
#pragma once

#include "core/system.h"
#include "update/kernels/partners.h"

// The relation, as it is collected from the molecule types. Starts as zeros.
typedef struct {
    int count, room;
    struct {
        int topology_index;
        Partner partner;
    } * item;
} PartnerTable;

// Gives `atom` of the molecule type the partner `other`. An atom's partners keep their order.
void partner_table_add(PartnerTable *table, const MoleculeType *type, int atom, int other, Partner partner);

typedef struct {
    Device *device;
    Kernel *find;
    PartnerArgs args;
    PartnerCounts counts;
    int most; // that any atom has
} Partners;

// Frees the table. What it makes belongs to the device.
Partners partners_create(Device *device, const System *system, PartnerTable *table);

// After each search. Blocks. Fails if this rank lacks a partner of one of its own atoms.
bool partners_find(Partners *partners, Stream *stream, const Atoms *atoms, bool with_halo, Error *error);
