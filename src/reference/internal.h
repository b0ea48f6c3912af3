// What the kernels should compute, done slowly and plainly in double precision. It shares no physics code with the
// kernels, so that a mistake in one does not hide in the other.
#pragma once

#include <math.h>

#include "core/energies.h"
#include "reference/region.h"

// ---- The physics (reference.c, pairs.c, perturbed.c, terms.c, sites.c) ----

// Some atoms, and the constants of their interactions.
typedef struct {
    const System *system;
    const Box *box;
    const double (*x)[3];
    const TopologyAtom **topology; // of each atom
    double coulomb_factor;         // 1/(4 pi epsilon)
    double beta;                   // Ewald's splitting parameter, with PME
    double lj_beta;                // the same for dispersion, with LJ-PME
} Evaluation;

// With the constants, and no atoms.
Evaluation reference_begin(const System *system, const Box *box);

// The shortest image of to - from, in a cell of any shape. Returns false if that is no shorter than `limit`.
bool reference_image(const Box *box, const double to[3], const double from[3], double limit, double separation[3]);
// The same for x[i] - x[j].
bool reference_separation(const Evaluation *evaluation, int i, int j, double limit, double separation[3]);

typedef struct {
    double energy, slope; // the slope is by distance
} Potential;

// Each is what it would be without its cut-off.
typedef struct {
    Potential coulomb, lj;
} PairPotentials;

PairPotentials reference_pair(const Evaluation *evaluation, const TopologyAtom *a, const TopologyAtom *b, double r,
                              bool excluded);
// What reference_pair gives if an atom is perturbed. Two such atoms that exclude each other are a charged pair instead.
PairPotentials reference_perturbed_pair(const Evaluation *evaluation, const TopologyAtom *a, const TopologyAtom *b,
                                        double r, bool excluded_pair);
// For an INTERACTION_CHARGED_PAIR. The second is its reference_listed_force.
PairPotentials reference_charged_pair(const Evaluation *evaluation, const Interaction *item, double r);
double reference_charged_force(const Evaluation *evaluation, const Interaction *item, int k, double force[3]);
// `i` is within the molecule, and `j` need not be.
bool reference_excludes(const MoleculeType *type, int i, int j);

// One energy term of an item of `atoms` atoms.
double reference_listed_energy(const Evaluation *evaluation, Term term, const Interaction *item, int atoms);
// Gives the force of one listed interaction on its atom k, and returns the sum of |d2E/dx2| over that atom's axes.
double reference_listed_force(const Evaluation *evaluation, InteractionType type, const Interaction *item, int k,
                              double force[3]);
// From a restrained atom's anchor to the atom.
void reference_stretch(const Evaluation *evaluation, int id, const double x[3], double stretch[3]);
// Within this distance of its anchor, in nm, a flat-bottomed restraint has no direction and does not act.
#define AT_ANCHOR 1e-5
// Gives the force of an anchored type at that stretch, and returns its energy.
double reference_restraint(InteractionType type, const double *value, const double stretch[3], double force[3]);

// A site is at atom `origin` plus the offsets of its items, of which only INTERACTION_SITE_N has several.
void reference_add_site_offset(const Evaluation *evaluation, InteractionType type, const Interaction *item, int origin,
                               double site[3]);
// The part of a force on the site that goes to the item's atom k.
void reference_site_share(const Evaluation *evaluation, InteractionType type, const Interaction *item, int k,
                          const double force[3], double share[3]);

// The c6 that the waves give to a pair of types; 0 without LJ-PME.
double reference_wave_c6(const System *system, int s, int t);

// ---- A rank's region (region.c, sample.c, lambdas.c, shapes.c, mesh.c, mesh_terms.c) ----

// How far from its own atoms a region knows all that lies within the cut-off, in nm: the arm of a virtual site.
#define REGION_MARGIN 0.4

// The parallelepiped around some atoms, in cell vectors.
typedef struct {
    double centre[3], half_width[3];
} Bounds;

// A hash table of particles by a key. -1 ends a chain.
typedef struct {
    int *first, *next;
} Chains;

// A topology atom is atom k of this item.
typedef struct {
    InteractionType type;
    int k;
    const Interaction *item;
} Part;

struct Region {
    Evaluation model; // without atoms
    const Comm *comm;
    int threads;
    int own, count; // the copies of other ranks' particles come after the rank's own
    Particle *particles;
    Bounds bounds;
    double height[3]; // of the cell
    int bins[3];      // along each cell vector; a bin is at least a cut-off high
    int *bin;         // of each particle
    Chains by_id, by_bin;
    const MoleculeType **molecule; // by topology index
    int *first_part;               // by topology index, and one more
    Part *parts;
};

static inline const TopologyAtom *region_topology(const Region *region, int p)
{
    return &region->model.system->topology[region->particles[p].topology_index];
}

// Whether two particles exclude each other.
bool region_excludes(const Region *region, int p, int q);

// Whether x is within `reach` of the bounds, or has an image that is. It errs towards yes at the edges.
bool region_reaches(const Region *region, const Bounds *bounds, const double x[3], double reach);

// Lists the particles in the bins around particle p, in an array that the caller frees, and returns their number.
int region_candidates(const Region *region, int p, int **candidates);

// The atoms of one interaction, as an evaluation of their own.
typedef struct {
    Evaluation evaluation;
    Interaction item;
    int particle[5];
    double x[5][3];
    const TopologyAtom *topology[5];
} Excerpt;

// For an interaction that particle p has a part in. Returns false if the region lacks one of its atoms.
bool region_excerpt(const Region *region, int p, const Part *part, Excerpt *excerpt);

// A prolate window's slope, and so the force, has a small jump where an atom crosses a plane of the grid. This tells
// whether particle p is so near one that rounding can put it on either side.
bool region_is_at_window_joint(const Region *region, Scales scales, int p);

// Adds the mesh's forces on the particles that `probes` name, and their rounding. Collective.
void region_add_mesh(const Region *region, Scales scales, Sample *probes, int count);

// This rank's part of the mesh's energy in state B less that in state A, for LAMBDA_COULOMB or LAMBDA_LJ. `probes` name
// its perturbed atoms. Collective.
double region_mesh_slope(const Region *region, Scales scales, Lambda which, const Sample *probes, int count,
                         ErrorBounds *bounds);

// Whether a correct list could miss the pair of p and q, where `separation` is from q to p. Among millions of waters,
// two hydrogens come from beyond the list to well below the deepest layer. But no sound list misses a collision, or a
// pair with several times kT, however far apart a gas's atoms are.
static inline bool list_may_miss(const Region *region, Scales scales, int p, int q, const double separation[3],
                                 double lj_slope, double energy)
{
    const double several_kt = 10;
    double now = 0, then = 0;
    for (int d = 0; d < 3; d++) {
        now += pow(separation[d], 2);
        then += pow(separation[d] - region->particles[p].moved[d] + region->particles[q].moved[d], 2);
    }
    const double depth = region->model.system->settings.cutoff - sqrt(now);
    return depth < scales.depth[RIM] ||
           ((depth < scales.depth[DEEP] || sqrt(then) > scales.listed) && lj_slope >= 0 && energy <= several_kt);
}

// A kernel's term is right to 1e-5 of its size, which leaves room for tables and fits, and is off by its stiffness
// times the rounding of its positions. Terms err independently.
static inline void bound_rounding(ErrorBounds *bounds, double size, double stiffness, double rounding)
{
    const double error = 1e-5 * size + stiffness * rounding;
    bounds->rounding_squared += error * error;
}
