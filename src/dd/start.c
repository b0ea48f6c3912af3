// Takes a domain's atoms from the system's starting state. It goes tile by tile, so that no rank holds the whole of a
// replicated system.
#include "core/memory.h"
#include "dd/internal.h"

// Whether a group with its leader at x starts in this domain. If so, `origin` is the image of the domain's centre
// that puts it where select_leavers would.
static bool starts_here(const Domain *domain, const double x[3], double origin[3])
{
    const Box *box = &domain->system->box;
    double fraction[3], centre[3];
    box_to_fractions(box, x, fraction);
    for (int d = 0; d < 3; d++) {
        const double step = floor(fraction[d] * domain->domains[d]), cells = floor(step / domain->domains[d]);
        if (step - cells * domain->domains[d] != domain->place[d])
            return false;
        centre[d] = domain->centre[d] + cells;
    }
    for (int d = 2; d >= 0; d--) {
        box_from_fractions(box, centre, origin);
        if (domain->domains[d] == 1)
            centre[d] += rint((x[d] - origin[d]) / box->vector[d][d]);
    }
    box_from_fractions(box, centre, origin);
    return true;
}

// For each atom of a tile, the atom whose position it starts at and the leader of that one's group. A virtual site
// starts on an atom that it is built from, and is placed later.
static void find_sources(const System *system, int *sources, int *leaders)
{
    for (int b = 0, first = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        int *anchors = system_site_anchors(type);
        for (int copy = 0; copy < system->blocks[b].copies; copy++, first += type->atoms)
            for (int i = 0; i < type->atoms; i++) {
                sources[first + i] = first + anchors[i];
                leaders[first + i] =
                    anchors[i] != i ? first + anchors[i] : first + system->topology[type->topology_start + i].leader;
            }
        free(anchors);
    }
}

AtomRecord *domain_starting_atoms(const Domain *domain, int *count)
{
    const System *system = domain->system;
    int *indices = system_topology_indices(system), *sources = NEW(int, system->tile_atoms),
        *leaders = NEW(int, system->tile_atoms);
    find_sources(system, sources, leaders);
    AtomRecord *records = NULL;
    int room = *count = 0;
    for (int tile = 0; tile < system_tile_count(system); tile++) {
        double offset[3], origin[3];
        system_tile_offset(system, tile, offset);
        for (int i = 0; i < system->tile_atoms; i++) {
            const double *leader = system->x[leaders[i]];
            if (!starts_here(domain, (double[]){leader[0] + offset[0], leader[1] + offset[1], leader[2] + offset[2]},
                             origin))
                continue;
            float x[3], v[3];
            for (int d = 0; d < 3; d++) {
                x[d] = (float)(system->x[sources[i]][d] + offset[d] - origin[d]);
                v[d] = sources[i] == i ? (float)system->v[i][d] : 0;
            }
            if (*count == room)
                RESIZE(records, room += room / 2 + 1024);
            records[(*count)++] =
                (AtomRecord){vec3(x[0], x[1], x[2]), tile * system->tile_atoms + i, vec3(v[0], v[1], v[2]), indices[i]};
        }
    }
    free(leaders);
    free(sources);
    free(indices);
    return records;
}
