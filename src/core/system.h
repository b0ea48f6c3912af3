// What is simulated: settings, molecule types, and the starting state. Every rank holds one, and only set-up and
// output read it. Its size does not grow with replication: positions are those of one tile.
//
// Two numberings run through the program. An atom's *id* is its place in the whole system, tile after tile. Its
// *kind* is its place among the atoms of all molecule types, and indexes every per-atom table. Tables name an atom's
// partners by the difference of ids, which is the same in every copy of a molecule.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/box.h"
#include "core/kernels/interactions.h"

typedef enum { COULOMB_REACTION_FIELD, COULOMB_PME } CoulombMethod;
typedef enum { THERMOSTAT_NONE, THERMOSTAT_V_RESCALE } Thermostat;

// Intervals count steps, and 0 means never.
typedef struct {
    double dt, start_time; // time is start_time + step * dt
    int64_t first_step;
    int64_t steps; // -1: no limit
    int energy_interval, log_interval, motion_removal_interval;
    bool continuation; // the starting state already obeys the constraints

    int search_interval;     // the input's nstlist
    double list_radius;      // the input's rlist, which stands if buffer_tolerance is not positive
    double buffer_tolerance; // kJ/mol/ps per atom

    CoulombMethod coulomb;
    double cutoff;                // of both Coulomb and Lennard-Jones
    bool coulomb_shift, lj_shift; // the pair energy is shifted to 0 at the cut-off
    double epsilon_r, epsilon_rf; // epsilon_rf = 0 stands for infinity
    double pair_charge_scale;     // of 1-4 pairs
    double ewald_tolerance;       // erfc(beta * cutoff)
    int mesh[3], mesh_order;      // of the whole system

    Thermostat thermostat;
    int thermostat_interval;
    double temperature, thermostat_time;
    double degrees_of_freedom; // of the whole system
    int64_t seed;

    int lincs_order, lincs_iterations;
} Settings;

static inline bool step_is_due(int64_t step, int interval)
{
    return interval > 0 && step % interval == 0;
}

typedef struct {
    double value[6];
} Parameters;

typedef struct {
    int parameters; // index into System.parameters
    int atom[4];    // within the molecule
} Interaction;

typedef struct {
    int count;
    Interaction *item;
} InteractionList;

typedef struct {
    double mass, charge;
    int lj_type;
    int leader;  // within the molecule: the central atom of this atom's constraint group, or the atom itself
    int residue; // within the molecule, from 0
    char name[8], residue_name[8];
} AtomKind;

typedef struct {
    int atoms, first_kind;
    InteractionList interactions[INTERACTION_TYPES];
    // Atom i excludes excluded[exclusion_start[i]] up to exclusion_start[i + 1]. Symmetric, and without i itself.
    int *exclusion_start, *excluded;
} MoleculeType;

// Consecutive copies of one molecule type.
typedef struct {
    int type, copies;
} MoleculeBlock;

typedef struct {
    double c6, c12; // E = c12/r^12 - c6/r^6
} LennardJones;

typedef struct {
    char title[128];
    Settings settings;

    int lj_types;
    LennardJones *lj; // [s * lj_types + t]
    int parameter_count;
    Parameters *parameters;
    int kind_count;
    AtomKind *kinds;
    int molecule_type_count; // only those that a block uses
    MoleculeType *molecule_types;
    int block_count; // the blocks of one tile
    MoleculeBlock *blocks;
    bool periodic_molecules;

    Box box; // of the whole system
    int tiles[3];
    int tile_atoms;
    double (*x)[3], (*v)[3]; // of tile 0. Constraint groups are whole; with several tiles, so are molecules.

    char not_applied[512]; // settings of the input that have no effect in Halyard, separated by commas
} System;

void system_destroy(System *system);

int interaction_atoms(InteractionType type);

int system_tile_count(const System *system);
int system_atom_count(const System *system);

// What to add to the positions of tile 0 to get those of `tile`.
void system_tile_offset(const System *system, int tile, double offset[3]);

// The kind of each atom of a tile. The caller frees the array.
int *system_tile_kinds(const System *system);

// In the whole system.
int64_t system_interaction_count(const System *system, InteractionType type);

typedef struct {
    double mass, charge, charge_squared;
} SystemTotals;

// Sums over all atoms.
SystemTotals system_totals(const System *system);

// The farthest that an atom is from its leader, at the start or once constrained.
double system_group_radius(const System *system);

// The constants of the pair potential, which is factor * qi * qj times
//     erfc(beta r)/r - shift     with PME,
//     1/r + k_rf r^2 - shift     with a reaction field.
typedef struct {
    double factor, beta, k_rf, shift;
} CoulombConstants;

CoulombConstants system_coulomb_constants(const System *system);
