// Virtual sites. Only their positions are written down; reference/numbers.h gives the derivatives for the chain rule.
#include <math.h>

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

// Fills `x` with the constructing atoms as atom `origin` sees them.
static void gather(const Evaluation *evaluation, InteractionType type, const Interaction *item, int origin, Vector x[4])
{
    for (int k = 0; k < 4; k++) {
        double position[3] = {0};
        if (k + 1 < interaction_atoms(type))
            reference_separation(evaluation, item->atom[k + 1], origin, INFINITY, position);
        x[k] = vector_of(position);
    }
}

void reference_add_site_offset(const Evaluation *evaluation, InteractionType type, const Interaction *item, int origin,
                               double site[3])
{
    Vector from[4];
    gather(evaluation, type, item, origin, from);
    const Vector offset = construct(type, evaluation->system->parameters[item->parameters].value, from);
    for (int d = 0; d < 3; d++)
        site[d] += creal(offset.at[d]);
}

void reference_site_share(const Evaluation *evaluation, InteractionType type, const Interaction *item, int k,
                          const double force[3], double share[3])
{
    const double *value = evaluation->system->parameters[item->parameters].value;
    Vector x[4];
    gather(evaluation, type, item, item->atom[0], x);
    for (int d = 0; d < 3; d++) {
        x[k - 1].at[d] += I * COMPLEX_STEP;
        share[d] = cimag(dot(vector_of(force), construct(type, value, x))) / COMPLEX_STEP;
        x[k - 1].at[d] = creal(x[k - 1].at[d]);
    }
}
