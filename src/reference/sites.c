// Virtual sites. Only their positions are written down; reference/numbers.h gives the derivatives for the chain rule.
#include <math.h>
#include <string.h>

#include "reference/internal.h"
#include "reference/numbers.h"

// The point at a distance from `from`, in a direction.
static Vector towards(Vector from, double distance, Vector direction)
{
    return along(from, distance / length(direction), direction);
}

// From the constructing atoms. An item of INTERACTION_SITE_N gives its share of the position.
static Vector construct(InteractionType type, const double *value, const Vector x[4])
{
    const double a = value[0], b = value[1], c = value[2];
    const Vector ij = between(x[0], x[1]), ik = between(x[0], x[2]), il = between(x[0], x[3]), jk = between(x[1], x[2]);
    const Vector zero = {{0}};
    switch (type) {
    case INTERACTION_SITE_1:
        return x[0];
    case INTERACTION_SITE_2:
        return along(x[0], a, ij);
    case INTERACTION_SITE_2FD:
        return towards(x[0], a, ij);
    case INTERACTION_SITE_3:
        return along(along(x[0], a, ij), b, ik);
    case INTERACTION_SITE_3FD:
        return towards(x[0], b, along(ij, a, jk));
    case INTERACTION_SITE_3FAD:
        return towards(towards(x[0], a, ij), b, cross(cross(ij, jk), ij));
    case INTERACTION_SITE_3OUT:
        return along(along(along(x[0], a, ij), b, ik), c, cross(ij, ik));
    case INTERACTION_SITE_4FDN:
        return towards(x[0], c, cross(between(ij, along(zero, a, ik)), between(ij, along(zero, b, il))));
    default:
        return along(zero, a, x[0]);
    }
}

// Fills `position` with the constructing atoms as atom `origin` sees them, and `x` with the same.
static void gather(const Evaluation *evaluation, InteractionType type, const Interaction *item, int first, int origin,
                   double position[4][3], Vector x[4])
{
    memset(position, 0, 4 * sizeof *position);
    for (int k = 0; k < 4; k++) {
        if (k + 1 < interaction_atoms(type))
            reference_separation(evaluation, first + item->atom[k + 1], origin, INFINITY, position[k]);
        x[k] = vector_of(position[k]);
    }
}

static void place_molecule_sites(const System *system, const MoleculeType *molecule, int first, double (*x)[3])
{
    const Evaluation evaluation = {.system = system, .x = x};
    for (InteractionType type = INTERACTION_SITE_1; type <= INTERACTION_SITE_N; type++) {
        const InteractionList *list = &molecule->interactions[type];
        for (int n = 0, origin = 0; n < list->count; n++) {
            const Interaction *item = &list->item[n];
            double *site = x[first + item->atom[0]], position[4][3];
            if (n == 0 || item[-1].atom[0] != item->atom[0]) {
                origin = first + item->atom[1];
                memcpy(site, x[origin], sizeof *x);
            }
            Vector from[4];
            gather(&evaluation, type, item, first, origin, position, from);
            const Vector offset = construct(type, system->parameters[item->parameters].value, from);
            for (int d = 0; d < 3; d++)
                site[d] += creal(offset.at[d]);
        }
    }
}

void reference_place_sites(const System *system, double (*x)[3])
{
    for (int first = 0, b = 0; first < system_atom_count(system); b = (b + 1) % system->block_count) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        for (int copy = 0; copy < system->blocks[b].copies; copy++, first += type->atoms)
            place_molecule_sites(system, type, first, x);
    }
}

// The virial already has the force at the site, so moving it adds only the arms from there.
static void pass_force(Evaluation *evaluation, InteractionType type, const Interaction *item, int first)
{
    const double *value = evaluation->system->parameters[item->parameters].value;
    const int site = first + item->atom[0];
    double position[4][3];
    Vector x[4];
    gather(evaluation, type, item, first, site, position, x);
    for (int k = 0; k + 1 < interaction_atoms(type); k++) {
        double force[3];
        for (int d = 0; d < 3; d++) {
            x[k].at[d] = position[k][d] + I * COMPLEX_STEP;
            force[d] = cimag(dot(vector_of(evaluation->forces[site]), construct(type, value, x))) / COMPLEX_STEP;
            x[k].at[d] = position[k][d];
        }
        reference_add_force(evaluation, first + item->atom[k + 1], position[k], force);
    }
}

void reference_pass_site_forces(Evaluation *evaluation, const MoleculeType *molecule, int first)
{
    for (InteractionType type = INTERACTION_SITE_N; type >= INTERACTION_SITE_1; type--) {
        const InteractionList *list = &molecule->interactions[type];
        for (int n = 0; n < list->count; n++)
            pass_force(evaluation, type, &list->item[n], first);
        for (int n = 0; n < list->count; n++)
            memset(evaluation->forces[first + list->item[n].atom[0]], 0, sizeof *evaluation->forces);
    }
}
