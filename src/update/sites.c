#include "update/sites.h"

#include "core/memory.h"
#include "update/kernels/sites.h"
#include "update/partners.h"

struct Sites {
    Stream *stream;
    Exchange *constraint_halo;
    Kernel *place, *spread;
    int level_count;
    Partners *levels;
};

// Fills in each site's level, which is 1 more than that of its highest partner, and returns the highest. Real atoms
// have level 0. Types are in an order in which sites are built before they are used.
static int find_levels(const MoleculeType *type, int *level)
{
    int highest = 0;
    for (InteractionType t = INTERACTION_SITE_1; t <= INTERACTION_SITE_N; t++)
        for (int n = 0; n < type->interactions[t].count; n++) {
            const int *atom = type->interactions[t].item[n].atom;
            for (int k = 1; k < interaction_atoms(t); k++)
                level[atom[0]] = int_max(level[atom[0]], 1 + level[atom[k]]);
            highest = int_max(highest, level[atom[0]]);
        }
    return highest;
}

static void add_site(PartnerTable *table, const MoleculeType *type, InteractionType t, const int *atom,
                     const double *value)
{
    const bool linear =
        t == INTERACTION_SITE_1 || t == INTERACTION_SITE_2 || t == INTERACTION_SITE_3 || t == INTERACTION_SITE_N;
    for (int k = 1; k < interaction_atoms(t); k++) {
        Partner partner = {.form = (int)t, .value = {(float)value[0], (float)value[1], (float)value[2]}};
        if (linear) // the first partner's weight is what the others leave, and is never read
            partner = (Partner){.form = SITE_LINEAR, .value = {(float)value[int_max(k - 2, 0)]}};
        partner_table_add(table, type, atom[0], atom[k], partner);
    }
}

static Partners create_level(Device *device, const System *system, const int *levels, int level)
{
    PartnerTable table = {0};
    for (const MoleculeType *type = system->molecule_types; type < system->molecule_types + system->molecule_type_count;
         type++)
        for (InteractionType t = INTERACTION_SITE_1; t <= INTERACTION_SITE_N; t++)
            for (int n = 0; n < type->interactions[t].count; n++) {
                const Interaction *item = &type->interactions[t].item[n];
                if (levels[type->topology_start + item->atom[0]] == level)
                    add_site(&table, type, t, item->atom, system->parameters[item->parameters].value);
            }
    return partners_create(device, system, &table);
}

Sites *sites_create(Device *device, Stream *stream, Exchange *constraint_halo, const System *system)
{
    Sites *sites = NEW(Sites, 1);
    *sites = (Sites){.stream = stream, .constraint_halo = constraint_halo};
    int *levels = NEW(int, system->topology_atoms);
    for (int t = 0; t < system->molecule_type_count; t++) {
        const MoleculeType *type = &system->molecule_types[t];
        sites->level_count = int_max(sites->level_count, find_levels(type, levels + type->topology_start));
    }
    sites->levels = NEW(Partners, sites->level_count);
    for (int n = 0; n < sites->level_count; n++)
        sites->levels[n] = create_level(device, system, levels, n + 1);
    free(levels);
    if (sites->level_count > 0) {
        sites->place = device_kernel(device, &place_sites_code, NULL, "Virtual sites");
        sites->spread = device_kernel(device, &spread_site_forces_code, NULL, "Virtual sites");
    }
    return sites;
}

void sites_destroy(Sites *sites)
{
    if (sites)
        free(sites->levels);
    free(sites);
}

bool sites_assign(Sites *sites, const Atoms *atoms, Error *error)
{
    for (int n = 0; n < sites->level_count; n++)
        if (!partners_find(&sites->levels[n], sites->stream, atoms, false, error))
            return false;
    return true;
}

static void launch(const Sites *sites, Kernel *kernel, const Partners *level, bool energies)
{
    const SiteArgs args = {level->args.arrays, level->args.atoms, level->counts.length[MEMBERS], energies};
    stream_launch(sites->stream, kernel, args.members, &args);
}

void sites_place(const Sites *sites)
{
    for (int n = 0; n == 0 || n < sites->level_count; n++) {
        exchange_begin(sites->constraint_halo, EXCHANGE_POSITIONS);
        exchange_end(sites->constraint_halo);
        if (n < sites->level_count)
            launch(sites, sites->place, &sites->levels[n], false);
    }
}

void sites_spread_forces(const Sites *sites, bool energies)
{
    for (int n = sites->level_count - 1; n >= 0; n--) {
        launch(sites, sites->spread, &sites->levels[n], energies);
        exchange_begin(sites->constraint_halo, EXCHANGE_FORCES);
        exchange_end(sites->constraint_halo);
    }
}
