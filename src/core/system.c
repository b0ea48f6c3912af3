#include "core/system.h"

#include <math.h>

#include "core/memory.h"
#include "core/units.h"

void system_destroy(System *system)
{
    if (!system)
        return;
    for (int t = 0; system->molecule_types && t < system->molecule_type_count; t++) {
        MoleculeType *type = &system->molecule_types[t];
        for (int i = 0; i < INTERACTION_TYPES; i++)
            free(type->interactions[i].item);
        free(type->exclusion_start);
        free(type->excluded);
    }
    free(system->lj);
    free(system->parameters);
    free(system->kinds);
    free(system->molecule_types);
    free(system->blocks);
    free(system->x);
    free(system->v);
    free(system);
}

int interaction_atoms(InteractionType type)
{
    static const int atoms[INTERACTION_TYPES] = {
        [INTERACTION_BOND] = 2,   [INTERACTION_ANGLE] = 3,
        [INTERACTION_PROPER] = 4, [INTERACTION_PERIODIC_IMPROPER] = 4,
        [INTERACTION_PAIR] = 2,   [INTERACTION_CONSTRAINT] = 2,
        [INTERACTION_SETTLE] = 3,
    };
    return atoms[type];
}

int system_tile_count(const System *system)
{
    return system->tiles[0] * system->tiles[1] * system->tiles[2];
}

int system_atom_count(const System *system)
{
    return system_tile_count(system) * system->tile_atoms;
}

void system_tile_offset(const System *system, int tile, double offset[3])
{
    double fraction[3];
    for (int d = 0; d < 3; d++) {
        fraction[d] = (double)(tile % system->tiles[d]) / system->tiles[d];
        tile /= system->tiles[d];
    }
    box_from_fractions(&system->box, fraction, offset);
}

int *system_tile_kinds(const System *system)
{
    int *kinds = NEW(int, system->tile_atoms), atom = 0;
    for (int b = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        for (int n = 0; n < system->blocks[b].copies * type->atoms; n++)
            kinds[atom++] = type->first_kind + n % type->atoms;
    }
    return kinds;
}

int64_t system_interaction_count(const System *system, InteractionType type)
{
    int64_t count = 0;
    for (int b = 0; b < system->block_count; b++)
        count +=
            (int64_t)system->blocks[b].copies * system->molecule_types[system->blocks[b].type].interactions[type].count;
    return count * system_tile_count(system);
}

SystemTotals system_totals(const System *system)
{
    SystemTotals totals = {0};
    for (int b = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        const double copies = (double)system->blocks[b].copies * system_tile_count(system);
        for (int i = 0; i < type->atoms; i++) {
            const AtomKind *kind = &system->kinds[type->first_kind + i];
            totals.mass += copies * kind->mass;
            totals.charge += copies * kind->charge;
            totals.charge_squared += copies * kind->charge * kind->charge;
        }
    }
    return totals;
}

double system_group_radius(const System *system)
{
    double radius = 0;
    int first = 0;
    for (int b = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        for (int t = INTERACTION_CONSTRAINT; t <= INTERACTION_SETTLE; t++)
            for (int n = 0; n < type->interactions[t].count; n++)
                radius = fmax(radius, system->parameters[type->interactions[t].item[n].parameters].value[0]);
        for (int copy = 0; copy < system->blocks[b].copies; copy++, first += type->atoms)
            for (int i = 0; i < type->atoms; i++) {
                const double *x = system->x[first + i];
                const double *leader = system->x[first + system->kinds[type->first_kind + i].leader];
                radius = fmax(radius, hypot(x[0] - leader[0], hypot(x[1] - leader[1], x[2] - leader[2])));
            }
    }
    return radius;
}

// Solves erfc(beta * cutoff) = tolerance by bisection.
static double ewald_beta(double cutoff, double tolerance)
{
    double low = 0, high = 10;
    for (int n = 0; n < 60; n++) {
        const double middle = (low + high) / 2;
        *(erfc(middle) > tolerance ? &low : &high) = middle;
    }
    return low / cutoff;
}

CoulombConstants system_coulomb_constants(const System *system)
{
    const Settings *settings = &system->settings;
    const double cutoff = settings->cutoff, inside = settings->epsilon_r, outside = settings->epsilon_rf;
    CoulombConstants constants = {.factor = COULOMB_CONSTANT / inside};
    if (settings->coulomb == COULOMB_PME) {
        constants.beta = ewald_beta(cutoff, settings->ewald_tolerance);
        constants.shift = settings->coulomb_shift ? erfc(constants.beta * cutoff) / cutoff : 0;
    } else {
        constants.k_rf = (outside == 0 ? 0.5 : (outside - inside) / (2 * outside + inside)) / pow(cutoff, 3);
        constants.shift = 1 / cutoff + constants.k_rf * cutoff * cutoff;
    }
    return constants;
}
