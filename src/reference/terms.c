// The listed terms. Only their energies are written down. Forces come from the complex-step derivative: for a tiny h,
// E(x + ih) = E(x) + ih E'(x) to full precision (Squire and Trapp, SIAM Review 40, 110, 1998).
#include <complex.h>
#include <math.h>

#include "reference/internal.h"

typedef double complex Number;

typedef struct {
    Number at[3];
} Vector;

static Vector between(Vector from, Vector to)
{
    return (Vector){{to.at[0] - from.at[0], to.at[1] - from.at[1], to.at[2] - from.at[2]}};
}

static Number dot(Vector a, Vector b)
{
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

static Vector cross(Vector a, Vector b)
{
    return (Vector){{a.at[1] * b.at[2] - a.at[2] * b.at[1], a.at[2] * b.at[0] - a.at[0] * b.at[2],
                     a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

static Number length(Vector a)
{
    return csqrt(dot(a, a));
}

// atan2, to first order in the imaginary parts.
static Number arc(Number y, Number x)
{
    const double slope = (creal(x) * cimag(y) - creal(y) * cimag(x)) / (creal(x) * creal(x) + creal(y) * creal(y));
    return atan2(creal(y), creal(x)) + I * slope;
}

static Number angle(const Vector x[3])
{
    const Vector a = between(x[1], x[0]), b = between(x[1], x[2]);
    return arc(length(cross(a, b)), dot(a, b));
}

// By the IUPAC convention: 0 is cis, and positive is clockwise when looking along the middle bond.
static Number dihedral(const Vector x[4])
{
    const Vector a = between(x[0], x[1]), b = between(x[1], x[2]), c = between(x[2], x[3]);
    return arc(length(b) * dot(a, cross(b, c)), dot(cross(a, b), cross(b, c)));
}

// `charges` is the Coulomb energy of a 1-4 pair at unit distance.
static Number energy(Term term, const double *value, double charges, const Vector x[4])
{
    const Number r = length(between(x[0], x[1])), r6 = r * r * r * r * r * r;
    switch (term) {
    case TERM_BOND:
        return value[1] / 2 * (r - value[0]) * (r - value[0]);
    case TERM_ANGLE:
        return value[1] / 2 * (angle(x) - value[0]) * (angle(x) - value[0]);
    case TERM_LJ_14:
        return value[1] / (r6 * r6) - value[0] / r6;
    case TERM_COULOMB_14:
        return charges / r;
    default: // either kind of dihedral
        return value[1] * (1 + ccos(value[2] * dihedral(x) - value[0]));
    }
}

static void add_term(Evaluation *evaluation, Term term, const Interaction *item, int atoms, int first)
{
    const System *system = evaluation->system;
    const double *value = system->parameters[item->parameters].value, h = 1e-30;
    const double charges = evaluation->coulomb_factor * system->settings.pair_charge_scale *
                           evaluation->kind[first + item->atom[0]]->charge *
                           evaluation->kind[first + item->atom[1]]->charge;

    // Each atom is the image nearest to the one before it.
    double position[4][3] = {{0}};
    Vector x[4] = {{{0}}};
    for (int k = 1; k < atoms; k++) {
        reference_separation(evaluation, first + item->atom[k], first + item->atom[k - 1], INFINITY, position[k]);
        for (int d = 0; d < 3; d++)
            x[k].at[d] = position[k][d] += position[k - 1][d];
    }
    evaluation->energies.term[term] += creal(energy(term, value, charges, x));
    for (int k = 0; k < atoms; k++) {
        double force[3];
        for (int d = 0; d < 3; d++) {
            x[k].at[d] = position[k][d] + I * h;
            force[d] = -cimag(energy(term, value, charges, x)) / h;
            x[k].at[d] = position[k][d];
        }
        reference_add_force(evaluation, first + item->atom[k], position[k], force);
    }
}

void reference_add_listed(Evaluation *evaluation, const MoleculeType *type, int first)
{
    for (Term term = 0; term <= TERM_COULOMB_14; term++) {
        const InteractionType source = term == TERM_COULOMB_14 ? INTERACTION_PAIR : (InteractionType)term;
        const InteractionList *list = &type->interactions[source];
        for (int n = 0; n < list->count; n++)
            add_term(evaluation, term, &list->item[n], interaction_atoms(source), first);
    }
}
