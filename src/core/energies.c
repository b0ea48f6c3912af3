#include "core/energies.h"

const char *term_name(Term term)
{
    static const char *const names[TERM_COUNT] = {
        [TERM_BOND] = "Bond",
        [TERM_ANGLE] = "Angle",
        [TERM_PROPER] = "Proper Dih.",
        [TERM_PERIODIC_IMPROPER] = "Per. Imp. Dih.",
        [TERM_LJ_14] = "LJ-14",
        [TERM_COULOMB_14] = "Coulomb-14",
        [TERM_LJ] = "LJ (SR)",
        [TERM_COULOMB] = "Coulomb (SR)",
        [TERM_COULOMB_MESH] = "Coul. recip.",
        [TERM_POTENTIAL] = "Potential",
        [TERM_KINETIC] = "Kinetic En.",
        [TERM_TOTAL] = "Total Energy",
        [TERM_CONSERVED] = "Conserved En.",
        [TERM_TEMPERATURE] = "Temperature",
        [TERM_PRESSURE] = "Pressure (bar)",
        [TERM_CONSTRAINT_RMSD] = "Constr. rmsd",
    };
    return names[term];
}

bool term_applies(Term term, const System *system)
{
    switch (term) {
    case TERM_BOND:
        return system_interaction_count(system, INTERACTION_BOND) > 0;
    case TERM_ANGLE:
        return system_interaction_count(system, INTERACTION_ANGLE) > 0;
    case TERM_PROPER:
        return system_interaction_count(system, INTERACTION_PROPER) > 0;
    case TERM_PERIODIC_IMPROPER:
        return system_interaction_count(system, INTERACTION_PERIODIC_IMPROPER) > 0;
    case TERM_LJ_14:
    case TERM_COULOMB_14:
        return system_interaction_count(system, INTERACTION_PAIR) > 0;
    case TERM_COULOMB_MESH:
        return system->settings.coulomb == COULOMB_PME;
    case TERM_CONSERVED:
        return system->settings.thermostat != THERMOSTAT_NONE;
    case TERM_CONSTRAINT_RMSD:
        return system_interaction_count(system, INTERACTION_CONSTRAINT) > 0;
    default:
        return true;
    }
}
