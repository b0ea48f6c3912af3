// The reference at any size. Each rank hands in its own atoms, copies those around them from the others, and can
// then have the forces on a few. It uses none of the run's lists, halos or grids, and holds no array over all atoms.
#pragma once

#include "comm/comm.h"
#include "core/system.h"

typedef struct {
    double x[3]; // any periodic image, in the system's own frame
    int id, topology_index;
    float moved[3]; // since the last search
} Particle;

typedef struct Region Region;

// Takes over the array `own`, which may be empty. `box` is the cell as it is now. Collective.
Region *region_create(const System *system, const Box *box, const Comm *comm, int threads, Particle *own, int count);
void region_destroy(Region *region);

// Layers just inside the cut-off, from which a correct list misses most pairs, nearly all, and all. The last also
// has the rare pair that has come deeper than that from beyond the list.
enum { SKIN, RIM, DEEP, LAYERS };

// The sizes that limits depend on. All but the strain are in nm.
typedef struct {
    double rounding;      // of a position beside its neighbours
    double cell_rounding; // of a position in the whole cell
    double depth[LAYERS];
    double listed; // the last search has listed all pairs that were nearer than this
    double strain; // that a barostat has applied since the constraints
} Scales;

// By how much a correct run's force on an atom may differ from the reference's; see docs/verdict.md.
typedef struct {
    double rounding_squared;
    double at_cutoff; // the summed forces of pairs that rounding can put on either side of a cut-off
    double layer_squared[LAYERS], layer_energy[LAYERS]; // the squared forces, and the energies, of its pairs there
} ErrorBounds;

typedef struct {
    int atom, id; // `atom` is its index in `own`
    double force[3];
    ErrorBounds error_bounds;
} Sample;

enum { MOST_SAMPLES = 512 };

// Picks atoms from all over the region, and from each of its faces, edges and corners, and computes their forces with
// PME on the system's own grid. Forces on virtual sites are passed on. Returns the number of samples. Collective.
int region_sample(const Region *region, Scales scales, Sample samples[MOST_SAMPLES]);

// What the energy of the pairs, the listed terms and the mesh gains at other lambdas. All but the first two fields are
// one rank's part of the answer, divided by `span`.
typedef struct {
    double lambda[LAMBDAS], span;
    double energy;
    ErrorBounds error_bounds; // of that energy, without the layers
    double missable,
        largest_missable; // the sum of the changes of the pairs that a correct list could miss, and the largest
} EnergyChange;

// Of the rank's own.
int region_perturbed_atoms(const Region *region);

// Fills in the answers, which start from 0. Returns false if a term has an atom beyond the region. Collective.
bool region_change_lambdas(const Region *region, Scales scales, EnergyChange *change, int count);

// Of all the rank's own atoms, the one that is farthest from where it should be, measured by its limit.
typedef struct {
    double error, limit; // 0 if there is nothing to measure
    int id;
} Deviation;

// The relative error that a constraint of that length may have, if it is one of a rigid water or another.
double reference_constraint_limit(bool water, double length, double rounding);

// The largest energy that any two of the system's atoms gain or lose in going that far inside their cut-offs.
double reference_strongest_pair(const System *system, double depth);

typedef struct {
    Deviation constraint; // the error is relative to the constraint's length
    Deviation site;       // the error is the distance from the place that the site's atoms give it
} Deviations;

Deviations region_worst_deviations(const Region *region, Scales scales);
