// What a .tpr file says, in GROMACS's own terms. A file is a header, a box, a topology, coordinates and an input
// record, with no index, so reaching a value means walking all before it.
//
// Parsing checks structure: afterwards every count and index here is safe to use. Whether Halyard has the physics is
// for support.h to say, and whether the values make sense for validate.h.
#pragma once

#include "core/system.h"
#include "io/cursor.h"

// Interaction types, as the newest files number them.
enum {
    TPR_BONDS = 0,
    TPR_ANGLES = 10,
    TPR_PDIHS = 19,
    TPR_PIDIHS = 25,
    TPR_LJ14 = 33,
    TPR_LJ = 37,
    TPR_BUCKINGHAM = 38,
    TPR_CONSTR = 62,
    TPR_CONSTRNC = 63,
    TPR_SETTLE = 64,
    TPR_TYPES = 95
};

// Values of the input record's enumerations.
enum { TPR_COULOMB_RF = 1, TPR_COULOMB_PME = 3, TPR_COULOMB_RF_ZERO = 16 };
enum { TPR_MODIFIER_DEFAULT, TPR_MODIFIER_SHIFT, TPR_MODIFIER_NONE };
enum { TPR_COMM_LINEAR = 0, TPR_COMM_NONE = 2 };
enum { TPR_V_RESCALE = 6 };

typedef struct {
    int type;
    Parameters stored; // the first of the entry's values, in the file's order and units
} TprEntry;

// Each item is an index of an entry, and then its atoms.
typedef struct {
    int count, stride;
    int *item;
} TprList;

typedef struct {
    int atom_count;
    AtomKind *atoms; // without their leaders
    bool has_shells, has_sites;
    TprList lists[TPR_TYPES];
    int *exclusion_start, *excluded;
    bool used; // by a block
} TprMolecule;

typedef struct {
    char title[128];
    int lj_types; // the first lj_types^2 entries are their table
    double repulsion_power, fudge_qq;
    int entry_count;
    TprEntry *entries;
    int molecule_count;
    TprMolecule *molecules;
    int block_count;
    MoleculeBlock *blocks; // none is empty
    bool has_intermolecular, has_isolated_atoms;
    bool one_motion_group; // which holds every atom
} TprTopology;

// The run's settings, under their .mdp names. Flags and enumerations are 0 for "no" or for the first choice.
typedef struct {
    int pbc, periodic_molecules, integrator, cutoff_scheme, continuation;
    int64_t nsteps, init_step, ld_seed;
    double tinit, dt;
    int nstcalcenergy, nstlist, nstcomm, comm_mode;
    int nstlog, nstxout, nstvout, nstfout, nstenergy, nstxout_compressed;
    double verlet_buffer_tolerance, verlet_buffer_pressure_tolerance, rlist;
    int coulombtype, coulomb_modifier, vdwtype, vdw_modifier, dispcorr;
    double rcoulomb, rvdw, epsilon_r, epsilon_rf;
    int fourier_nx, fourier_ny, fourier_nz, pme_order, ewald_geometry;
    double ewald_rtol, epsilon_surface;
    int tcoupl, nsttcouple, pcoupl;
    int temperature_groups, energy_groups;
    double nrdf;         // of all groups
    double ref_t, tau_t; // of the first
    int constraint_algorithm, lincs_order, lincs_iter;
    double lincs_warnangle, cos_acceleration;

    int implicit_solvent, free_energy, nwall;
    bool deform, freeze, acceleration, energy_group_flags, annealing, electric_field, fast_multipoles;
    int module_count; // active ones, such as "colvars"
    char modules[8][32];

    // Each of these brings a block of unknown layout. Reading stops there, and later fields keep their defaults.
    int mts, simulated_tempering, expanded_ensemble, adress, pull, awh, rotation, imd, swapcoords, qmmm;
    bool stopped;
} TprRecord;

typedef struct {
    int version, atom_count;
    Box box;
    TprTopology topology;
    double (*x)[3], (*v)[3];
    TprRecord record;
} Tpr;

Tpr *tpr_create(const void *bytes, size_t size, Error *error);
void tpr_destroy(Tpr *tpr);

// A plural, for messages.
const char *tpr_type_name(int type);

// The parts of tpr_create. They report through the cursor.
void tpr_read_topology(Cursor *cursor, Tpr *tpr);
void tpr_read_record(Cursor *cursor, Tpr *tpr);
