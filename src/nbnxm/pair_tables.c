#include "nbnxm/pair_tables.h"

#include "core/memory.h"
#include "nbnxm/potential.h"

static LennardJones lj_between(const System *system, int s, int t)
{
    return system->lj[s * system->lj_types + t];
}

// An atom type's two parameters under a combination rule.
static void lj_of_type(const System *system, LjRule rule, int type, double parameter[2])
{
    const LennardJones own = lj_between(system, type, type);
    if (rule == LJ_TABLE) {
        parameter[0] = type;
        parameter[1] = type * system->lj_types;
    } else if (rule == LJ_GEOMETRIC) {
        parameter[0] = sqrt(6 * own.c6);
        parameter[1] = sqrt(12 * own.c12);
    } else {
        const bool has_well = own.c6 > 0 && own.c12 > 0;
        parameter[0] = has_well ? pow(own.c12 / own.c6, 1.0 / 6) / 2 : 0;
        parameter[1] = has_well ? sqrt(6 * own.c6 * own.c6 / own.c12) : 0;
    }
}

static bool rule_holds(const System *system, LjRule rule)
{
    // A table that was made by the rule differs from it by the rounding of single-precision numbers, and of sigma^12.
    const double tolerance = 5e-6;
    for (int s = 0; s < system->lj_types; s++)
        for (int t = 0; t < system->lj_types; t++) {
            double a[2], b[2];
            lj_of_type(system, rule, s, a);
            lj_of_type(system, rule, t, b);
            const double sigma6 = pow(a[0] + b[0], 6);
            const double c6 = rule == LJ_GEOMETRIC ? a[0] * b[0] / 6 : a[1] * b[1] / 6 * sigma6;
            const double c12 = rule == LJ_GEOMETRIC ? a[1] * b[1] / 12 : c6 * sigma6;
            const LennardJones want = lj_between(system, s, t);
            if (!(fabs(c6 - want.c6) <= tolerance * want.c6 && fabs(c12 - want.c12) <= tolerance * want.c12))
                return false;
        }
    return true;
}

LjRule pair_tables_rule(const System *system)
{
    const LjMesh mesh = system->settings.lj_mesh;
    if (mesh != LJ_MESH_LORENTZ_BERTHELOT && rule_holds(system, LJ_GEOMETRIC))
        return LJ_GEOMETRIC;
    return mesh != LJ_MESH_GEOMETRIC && rule_holds(system, LJ_LORENTZ_BERTHELOT) ? LJ_LORENTZ_BERTHELOT : LJ_TABLE;
}

static PairAtom describe_atom(const System *system, LjRule rule, const TopologyAtom *atom)
{
    double lj[2];
    lj_of_type(system, rule, atom->lj_type, lj);
    PairAtom entry = {.lj = {(float)lj[0], (float)lj[1]}, .charge = (float)atom->charge};
    for (int t = 0; t < system->lj_types; t++)
        entry.has_lj |= lj_between(system, atom->lj_type, t).c6 != 0 || lj_between(system, atom->lj_type, t).c12 != 0;
    return entry;
}

static PotentialTables potential_tables(Device *device, const System *system, PairFlavour flavour)
{
    PotentialTables tables = {0};
    if (flavour.lj_rule == LJ_TABLE) {
        const int types = system->lj_types, pairs = types * types;
        Float2 *lj = NEW(Float2, pairs);
        float *lj_mesh = NEW(float, pairs);
        for (int n = 0; n < pairs; n++) {
            lj[n] = (Float2){(float)(6 * system->lj[n].c6), (float)(12 * system->lj[n].c12)};
            lj_mesh[n] = (float)(6 * system_lj_mesh_c6(system, n / types, n % types));
        }
        tables.lj = DEVICE_TABLE(device, lj, pairs);
        if (flavour.lj_mesh)
            tables.lj_mesh = DEVICE_TABLE(device, lj_mesh, pairs);
        free(lj_mesh);
        free(lj);
    }
    if (flavour.tabulated) {
        Float2 coulomb[EWALD_INTERVALS];
        potential_tabulate(system, coulomb);
        tables.coulomb = DEVICE_TABLE(device, coulomb, EWALD_INTERVALS);
    }
    return tables;
}

PairTables pair_tables_create(Device *device, const System *system, PairFlavour flavour)
{
    PairTables tables = {.potential = potential_tables(device, system, flavour)};
    PairAtom *topology = NEW(PairAtom, system->topology_atoms);
    int *exclusions = NULL, exclusion_count = 0;
    for (int t = 0; t < system->molecule_type_count; t++) {
        const MoleculeType *type = &system->molecule_types[t];
        RESIZE(exclusions, exclusion_count + type->exclusion_start[type->atoms]);
        for (int i = 0; i < type->atoms; i++) {
            PairAtom atom = describe_atom(system, (LjRule)flavour.lj_rule, &system->topology[type->topology_start + i]);
            atom.first_exclusion = exclusion_count;
            for (int n = type->exclusion_start[i]; n < type->exclusion_start[i + 1]; n++) {
                const int difference = type->excluded[n] - i;
                exclusions[exclusion_count++] = difference;
                atom.lowest = int_min(atom.lowest, difference);
                atom.highest = int_max(atom.highest, difference);
            }
            atom.exclusion_end = exclusion_count;
            topology[type->topology_start + i] = atom;
        }
    }
    tables.topology = DEVICE_TABLE(device, topology, system->topology_atoms);
    tables.exclusions = DEVICE_TABLE(device, exclusions, exclusion_count);
    free(exclusions);
    free(topology);
    return tables;
}

void pair_tables_release(Device *device, const PairTables *tables)
{
    device_release(device, tables->topology);
    device_release(device, tables->exclusions);
    device_release(device, tables->potential.lj);
    device_release(device, tables->potential.lj_mesh);
    device_release(device, tables->potential.coulomb);
}
