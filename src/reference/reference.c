#include <math.h>
#include <string.h>

#include "core/units.h"
#include "reference/internal.h"

bool reference_image(const Box *box, const double to[3], const double from[3], double limit, double separation[3])
{
    const double *a = box->vector[0], *b = box->vector[1], *c = box->vector[2];
    // Some image lies within the brick ax by cz around the origin, so its half diagonal bounds the search. Only c moves
    // z, and then only b moves y, so the loops visit every image that could be near enough.
    const double reach = fmin(limit, sqrt(a[0] * a[0] + b[1] * b[1] + c[2] * c[2]) / 2);
    double shortest = limit * limit;
    for (int64_t nc = (int64_t)ceil((from[2] - to[2] - reach) / c[2]);; nc++) {
        const double z = to[2] - from[2] + (double)nc * c[2], layer_y = to[1] - from[1] + (double)nc * c[1];
        if (!(z <= reach))
            break;
        for (int64_t nb = (int64_t)ceil((-layer_y - reach) / b[1]);; nb++) {
            const double y = layer_y + (double)nb * b[1];
            if (!(y <= reach))
                break;
            const double x = remainder(to[0] - from[0] + (double)nc * c[0] + (double)nb * b[0], a[0]);
            if (x * x + y * y + z * z < shortest) {
                shortest = x * x + y * y + z * z;
                memcpy(separation, (double[]){x, y, z}, sizeof(double[3]));
            }
        }
    }
    return shortest < limit * limit;
}

bool reference_separation(const Evaluation *evaluation, int i, int j, double limit, double separation[3])
{
    return reference_image(evaluation->box, evaluation->x[i], evaluation->x[j], limit, separation);
}

// Solves erfc(beta * cutoff) = tolerance by Newton's method. From 0 it rises to the root without overshooting, since
// erfc is convex.
static double splitting_parameter(const Settings *settings)
{
    double x = 0;
    for (int n = 0; n < 100; n++)
        x += (erfc(x) - settings->ewald_tolerance) * exp(x * x) * sqrt(PI) / 2;
    return x / settings->cutoff;
}

// Solves exp(-y) (1 + y + y^2/2) = tolerance for y = (beta * cutoff)^2, by an iteration that rises to the root.
static double lj_splitting_parameter(const Settings *settings)
{
    double y = 0;
    for (int n = 0; n < 1000; n++)
        y = log((1 + y + y * y / 2) / settings->lj_ewald_tolerance);
    return sqrt(y) / settings->lj_cutoff;
}

Evaluation reference_begin(const System *system, const Box *box)
{
    const Settings *settings = &system->settings;
    return (Evaluation){.system = system,
                        .box = box,
                        .coulomb_factor = COULOMB_CONSTANT / settings->epsilon_r,
                        .beta = settings->coulomb == COULOMB_PME ? splitting_parameter(settings) : 0,
                        .lj_beta = settings->lj_mesh != LJ_MESH_NONE ? lj_splitting_parameter(settings) : 0};
}

double reference_wave_c6(const System *system, int s, int t)
{
    const LennardJones a = system->lj[s * (system->lj_types + 1)], b = system->lj[t * (system->lj_types + 1)];
    if (system->settings.lj_mesh == LJ_MESH_GEOMETRIC)
        return sqrt(a.c6 * b.c6);
    if (system->settings.lj_mesh == LJ_MESH_NONE || a.c6 * a.c12 * b.c6 * b.c12 == 0)
        return 0;
    const double epsilon_a = a.c6 * a.c6 / (4 * a.c12), epsilon_b = b.c6 * b.c6 / (4 * b.c12);
    return 4 * sqrt(epsilon_a * epsilon_b) * pow((sqrt(cbrt(a.c12 / a.c6)) + sqrt(cbrt(b.c12 / b.c6))) / 2, 6);
}
