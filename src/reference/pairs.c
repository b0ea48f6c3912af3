// Lennard-Jones and Coulomb interactions within the cut-off.
#include <math.h>

#include "core/units.h"
#include "reference/internal.h"

typedef struct {
    double energy, slope; // the slope is by distance
} Potential;

// What the surroundings add to the bare 1/r of two unit charges: minus the part that the waves carry, or the field of
// a dielectric beyond the cut-off. It acts between excluded atoms too, and between an atom and itself.
static Potential screening(const Evaluation *evaluation, double r)
{
    const Settings *settings = &evaluation->system->settings;
    if (settings->coulomb == COULOMB_PME) {
        const double beta = evaluation->beta, gaussian = 2 * beta / sqrt(PI) * exp(-beta * beta * r * r);
        if (r == 0)
            return (Potential){-gaussian, 0};
        return (Potential){-erf(beta * r) / r, (erf(beta * r) / r - gaussian) / r};
    }
    const double ratio = settings->epsilon_rf == 0 ? 0 : settings->epsilon_r / settings->epsilon_rf;
    const double cutoff = settings->cutoff, k = (1 - ratio) / (2 + ratio) / (cutoff * cutoff * cutoff);
    return (Potential){k * (r * r - cutoff * cutoff) - 1 / cutoff, 2 * k * r};
}

static Potential coulomb(const Evaluation *evaluation, double r, bool excluded)
{
    const Settings *settings = &evaluation->system->settings;
    Potential potential = screening(evaluation, r);
    if (excluded)
        return potential;
    potential.energy += 1 / r;
    potential.slope -= 1 / (r * r);
    if (settings->coulomb == COULOMB_PME && settings->coulomb_shift)
        potential.energy -= settings->ewald_tolerance / settings->cutoff;
    return potential;
}

static Potential lennard_jones(LennardJones lj, double r)
{
    const double r6 = r * r * r * r * r * r, repulsion = lj.c12 / (r6 * r6), dispersion = lj.c6 / r6;
    return (Potential){repulsion - dispersion, (6 * dispersion - 12 * repulsion) / r};
}

static void add_pair(Evaluation *evaluation, int i, int j, const double separation[3], bool excluded)
{
    const System *system = evaluation->system;
    const AtomKind *a = evaluation->kind[i], *b = evaluation->kind[j];
    const double *s = separation, r = sqrt(s[0] * s[0] + s[1] * s[1] + s[2] * s[2]);
    double *term = evaluation->energies.term;

    const double charges = evaluation->coulomb_factor * a->charge * b->charge;
    const Potential unit = coulomb(evaluation, r, excluded);
    term[TERM_COULOMB] += charges * unit.energy;
    double slope = charges * unit.slope;
    if (!excluded) {
        const LennardJones lj = system->lj[a->lj_type * system->lj_types + b->lj_type];
        const Potential potential = lennard_jones(lj, r);
        term[TERM_LJ] += potential.energy;
        if (system->settings.lj_modifier == LJ_SHIFTED)
            term[TERM_LJ] -= lennard_jones(lj, system->settings.cutoff).energy;
        slope += potential.slope;
    }
    if (r > 0) {
        const double pull = slope / r;
        reference_add_force(evaluation, i, s, (double[]){-pull * s[0], -pull * s[1], -pull * s[2]});
        reference_add_force(evaluation, j, (double[3]){0}, (double[]){pull * s[0], pull * s[1], pull * s[2]});
    }
}

static bool excludes(const MoleculeType *type, int i, int j)
{
    for (int n = type->exclusion_start[i]; n < type->exclusion_start[i + 1]; n++)
        if (type->excluded[n] == j)
            return true;
    return false;
}

void reference_add_pairs(Evaluation *evaluation, const MoleculeType *type, int first)
{
    for (int i = first; i < first + type->atoms; i++) {
        const double charge = evaluation->kind[i]->charge;
        evaluation->energies.term[TERM_COULOMB] +=
            evaluation->coulomb_factor * charge * charge * screening(evaluation, 0).energy / 2;
        for (int j = i + 1; j < evaluation->atoms; j++) {
            double separation[3];
            if (reference_separation(evaluation, i, j, evaluation->system->settings.cutoff, separation))
                add_pair(evaluation, i, j, separation, excludes(type, i - first, j - first));
        }
    }
}
