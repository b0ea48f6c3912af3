#include "io/validate.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#include "core/memory.h"

// Kernels work in single precision, so that is the range of a number.
#define ANY -FLT_MAX, FLT_MAX
#define POSITIVE FLT_MIN, FLT_MAX
#define NOT_NEGATIVE 0, FLT_MAX

static const double longest_cell = 2000; // nm; up to here single precision resolves 1e-4 nm
static const double farthest_atom = 1e5; // nm; an atom may have diffused through many cells
static const double last_step = 1e18;    // two step counts must add up within 64 bits

typedef struct {
    const char *name;
    double value, low, high;
} Range;

// Fails for NaN too.
static bool check(Range range, Error *error)
{
    if (range.value >= range.low && range.value <= range.high)
        return true;
    if (!(fabs(range.value) <= FLT_MAX))
        return error_set(error, STATUS_BAD_INPUT, "%s is %g, but must be finite in single precision", range.name,
                         range.value);
    if (range.value <= 0 && range.low == FLT_MIN)
        return error_set(error, STATUS_BAD_INPUT, "%s is %g, but must be positive", range.name, range.value);
    const bool low = range.value < range.low;
    return error_set(error, STATUS_BAD_INPUT, "%s is %.10g, but must be at %s %.10g", range.name, range.value,
                     low ? "least" : "most", low ? range.low : range.high);
}

static bool check_all(const Range *ranges, int count, Error *error)
{
    for (int n = 0; n < count; n++)
        if (!check(ranges[n], error))
            return false;
    return true;
}

#define CHECK(error, ...) check_all((Range[]){__VA_ARGS__}, LENGTH(((Range[]){__VA_ARGS__})), error)

bool validate_extent(const Box *box, const double mesh[3], Error *error)
{
    for (int axis = 0; axis < 3; axis++)
        if (!CHECK(error, {"a side of the box (nm)", box->vector[axis][axis], FLT_MIN, longest_cell}))
            return false;
    return CHECK(error, {"the number of PME grid points", mesh[0] * mesh[1] * mesh[2], 0, INT_MAX});
}

static bool validate_box(const System *system, Error *error)
{
    const double(*vector)[3] = system->box.vector;
    const int *mesh = system->settings.mesh;
    if (!validate_extent(&system->box, (double[]){mesh[0], mesh[1], mesh[2]}, error))
        return false;
    for (int axis = 1; axis < 3; axis++)
        for (int d = 0; d < axis; d++) {
            if (vector[d][axis] != 0)
                return error_set(error, STATUS_BAD_INPUT, "the box is not lower triangular");
            if (!(fabs(vector[axis][d]) <= vector[d][d]))
                return error_set(error, STATUS_BAD_INPUT, "the box is too skewed");
        }
    const double room = box_largest_radius(&system->box);
    if (system->settings.cutoff > room)
        return error_set(error, STATUS_BAD_INPUT, "the cut-off of %g nm is too long for the box, which allows %g nm",
                         system->settings.cutoff, room);
    return true;
}

static bool validate_settings(const Settings *settings, Error *error)
{
    const Range always[] = {
        {"dt", settings->dt, POSITIVE},
        {"tinit", settings->start_time, ANY},
        {"init-step", (double)settings->first_step, 0, last_step},
        {"nsteps", (double)settings->steps, -1, last_step},
        {"nstcalcenergy", settings->energy_interval, NOT_NEGATIVE},
        {"nstlog", settings->log_interval, NOT_NEGATIVE},
        {"nstcomm", settings->motion_removal_interval, NOT_NEGATIVE},
        {"nstlist", settings->search_interval, POSITIVE},
        {"the cut-off", settings->cutoff, POSITIVE},
        {"verlet-buffer-tolerance", settings->buffer_tolerance, ANY},
        {"rlist", settings->list_radius, settings->buffer_tolerance > 0 ? 0 : settings->cutoff, FLT_MAX},
        {"epsilon-r", settings->epsilon_r, POSITIVE},
        {"epsilon-rf", settings->epsilon_rf, NOT_NEGATIVE},
        {"fudgeQQ", settings->pair_charge_scale, ANY},
        {"the number of degrees of freedom", settings->degrees_of_freedom, POSITIVE},
        // Far above any use; a damaged value would keep one kernel busy for hours.
        {"lincs-order", settings->lincs_order, 0, 100},
        {"lincs-iter", settings->lincs_iterations, 0, 100},
    };
    const Range pme[] = {
        {"ewald-rtol", settings->ewald_tolerance, FLT_MIN, 0.5},
        {"the PME grid's fourier-nx", settings->mesh[0], settings->mesh_order, FLT_MAX},
        {"the PME grid's fourier-ny", settings->mesh[1], settings->mesh_order, FLT_MAX},
        {"the PME grid's fourier-nz", settings->mesh[2], settings->mesh_order, FLT_MAX},
    };
    const Range thermostat[] = {
        {"nsttcouple", settings->thermostat_interval, POSITIVE},
        {"ref-t", settings->baths[0].temperature, NOT_NEGATIVE},
        {"tau-t", settings->baths[0].time, POSITIVE},
    };
    return check_all(always, LENGTH(always), error) &&
           (settings->coulomb != COULOMB_PME || check_all(pme, LENGTH(pme), error)) &&
           (settings->thermostat == THERMOSTAT_NONE || check_all(thermostat, LENGTH(thermostat), error));
}

static bool validate_pair_table(const System *system, Error *error)
{
    for (int s = 0; s < system->lj_types; s++)
        for (int t = 0; t < system->lj_types; t++) {
            const LennardJones lj = system->lj[s * system->lj_types + t], mirror = system->lj[t * system->lj_types + s];
            if (!CHECK(error, {"a Lennard-Jones c6", lj.c6, ANY}, {"a Lennard-Jones c12", lj.c12, ANY}))
                return false;
            if (t < s && (lj.c6 != mirror.c6 || lj.c12 != mirror.c12))
                return error_set(error, STATUS_BAD_INPUT, "the table of Lennard-Jones parameters is not symmetric");
        }
    return true;
}

static bool validate_interaction(const System *system, InteractionType type, const Interaction *interaction,
                                 Error *error)
{
    for (int a = 0; a < interaction_atoms(type); a++)
        for (int b = 0; b < a; b++)
            if (interaction->atom[a] == interaction->atom[b])
                return error_set(error, STATUS_BAD_INPUT, "an interaction names atom %d of a molecule twice",
                                 interaction->atom[a] + 1);
    const double *value = system->parameters[interaction->parameters].value;
    if (type < INTERACTION_CONSTRAINT)
        return CHECK(error, {"a bonded parameter", value[0], ANY}, {"a bonded parameter", value[1], ANY});
    return CHECK(error, {"a constraint's length", value[0], FLT_MIN, system->settings.cutoff}) &&
           (type != INTERACTION_SETTLE || // which cannot hold three atoms in a line
            CHECK(error, {"a SETTLE's H-H distance", value[1], FLT_MIN, 1.999 * value[0]}));
}

static bool validate_molecule_type(const System *system, const MoleculeType *type, Error *error)
{
    for (int i = 0; i < type->atoms; i++) {
        const AtomKind *kind = &system->kinds[type->first_kind + i];
        if (!CHECK(error, {"an atom's mass", kind->mass, POSITIVE}, {"an atom's charge", kind->charge, ANY}))
            return false;
    }
    for (int t = 0; t < INTERACTION_TYPES; t++)
        for (int n = 0; n < type->interactions[t].count; n++)
            if (!validate_interaction(system, t, &type->interactions[t].item[n], error))
                return false;
    return true;
}

static bool validate_state(const System *system, Error *error)
{
    for (int i = 0; i < system->tile_atoms; i++)
        for (int d = 0; d < 3; d++) {
            const double x = system->x[i][d], v = system->v[i][d];
            if (!(fabs(x) <= farthest_atom))
                return error_set(error, STATUS_BAD_INPUT, "the position of atom %d has a component of %g nm", i + 1, x);
            if (!(fabs(v) <= FLT_MAX))
                return error_set(error, STATUS_BAD_INPUT, "the velocity of atom %d has a component of %g nm/ps", i + 1,
                                 v);
        }
    return true;
}

bool validate_system(const System *system, Error *error)
{
    if (!validate_settings(&system->settings, error) || !validate_box(system, error) ||
        !validate_pair_table(system, error))
        return false;
    for (int t = 0; t < system->molecule_type_count; t++)
        if (!validate_molecule_type(system, &system->molecule_types[t], error))
            return false;
    return validate_state(system, error);
}
