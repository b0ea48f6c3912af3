// Which atoms other ranks need in their constraint halos, and from how far.
#include "core/memory.h"
#include "dd/internal.h"

// A rank needs the atoms that are up to lincs_order + 1 constraints from its own.
static void reach_of_constraints(const System *system, const MoleculeType *type, float *reach)
{
    const InteractionList *list = &type->interactions[INTERACTION_CONSTRAINT];
    double longest = 0;
    for (int n = 0; n < list->count; n++)
        longest = fmax(longest, system->parameters[list->item[n].parameters].value[0]);
    for (int n = 0; n < list->count; n++)
        for (int k = 0; k < 2 && constraint_joins_groups(system, type, &list->item[n]); k++)
            reach[list->item[n].atom[k]] = (float)(longest * (system->settings.lincs_order + 1));
}

// A site's stored position cannot be trusted, so its distance from its partners is bounded by theirs from each other
// in the first copy of the molecule, with room for bending and for the site to stand off.
static void reach_of_sites(const System *system, const MoleculeType *type, double (*x)[3], float *reach)
{
    const double growth = 1.5, stand_off = 0.3;
    int *anchors = system_site_anchors(type);
    double *size = NEW(double, type->atoms);
    for (int pass = 0; pass < 2; pass++)
        for (InteractionType t = INTERACTION_SITE_1; t <= INTERACTION_SITE_N; t++)
            for (int n = 0; n < type->interactions[t].count; n++) {
                const int *atom = type->interactions[t].item[n].atom;
                for (int k = 1; k < interaction_atoms(t); k++) {
                    const double apart = box_distance(&system->box, x[anchors[atom[0]]], x[anchors[atom[k]]]);
                    size[atom[0]] = fmax(size[atom[0]], apart + size[atom[k]]);
                    reach[atom[k]] = fmaxf(reach[atom[k]], (float)(growth * size[atom[0]] + stand_off));
                }
            }
    free(size);
    free(anchors);
}

float *domain_constraint_reach(const System *system)
{
    float *reach = NEW(float, system->topology_atoms);
    for (int t = 0; t < system->molecule_type_count; t++)
        reach_of_constraints(system, &system->molecule_types[t], reach + system->molecule_types[t].topology_start);
    for (int b = 0, first = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        if (system->blocks[b].copies > 0)
            reach_of_sites(system, type, system->x + first, reach + type->topology_start);
        first += system->blocks[b].copies * type->atoms;
    }
    return reach;
}
