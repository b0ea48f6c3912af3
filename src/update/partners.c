#include "update/partners.h"

#include "backends/forms.h"
#include "backends/retry.h"
#include "core/memory.h"

void partner_table_add(PartnerTable *table, const MoleculeType *type, int atom, int other, Partner partner)
{
    if (table->count == table->room)
        RESIZE(table->item, table->room = 2 * table->room + 16);
    partner.offset = other - atom;
    table->item[table->count].topology_index = type->topology_start + atom;
    table->item[table->count++].partner = partner;
}

Partners partners_create(Device *device, const System *system, PartnerTable *table)
{
    int *start = NEW(int, system->topology_atoms + 2);
    Partner *sorted = NEW(Partner, table->count);
    for (int n = 0; n < table->count; n++)
        start[table->item[n].topology_index + 2]++;
    for (int index = 0; index < system->topology_atoms; index++)
        start[index + 2] += start[index + 1];
    for (int n = 0; n < table->count; n++)
        sorted[start[table->item[n].topology_index + 1]++] = table->item[n].partner;

    Partners partners = {.device = device,
                         .find =
                             device_kernel(device, FORM_FOR(device, find_partners_code), NULL, "Listed terms, groups")};
    for (int index = 0; index < system->topology_atoms; index++)
        partners.most = int_max(partners.most, start[index + 1] - start[index]);
    partners.args.table_start = DEVICE_TABLE(device, start, system->topology_atoms + 1);
    partners.args.arrays.table = DEVICE_TABLE(device, sorted, table->count);
    DEVICE_RESERVE(device, partners.args.counts, 1);
    free(sorted);
    free(start);
    free(table->item);
    return partners;
}

bool partners_find(Partners *partners, Stream *stream, const Atoms *atoms, bool with_halo, Error *error)
{
    PartnerArgs *args = &partners->args;
    PartnerCounts *counts = &partners->counts;
    args->atoms = *atoms;
    args->constraint_halo = with_halo ? atoms->constraint_halo : 0;
    Retry retry = {stream, args->counts, counts, sizeof *counts, args->room, LENGTH(args->room), .spare = 8};
    while (retry_is_due(&retry)) {
        DEVICE_RESERVE(partners->device, args->arrays.members, args->room[MEMBERS]);
        DEVICE_RESERVE(partners->device, args->arrays.edge_slot, args->room[EDGES]);
        stream_launch(stream, partners->find, atoms_home_slots(atoms) + args->constraint_halo, args);
    }
    return !counts->lonely ||
           error_set(error, STATUS_FAILED,
                     "the system has blown up: atom %d is far from one that it is constrained to or built from",
                     counts->lonely);
}
