// The messages of a plain step, counted from the geometry of a division for a system of even density.
//
// Every exchange goes there and back, so a *link* between two ranks carries two messages of one size in each step.
#pragma once

#include "core/machine.h"
#include "core/system.h"
#include "plan/division.h"

// A run, as far as its traffic, its cost and its memory depend on it.
typedef struct {
    const System *system;
    const Box *box;
    const Machine *machine;
    Division division;
    double list_radius;  // of the outer list
    double halo_width;   // from a domain's face
    double group_radius; // by which atoms may stick out of their domain
    double travel;       // for which a brick has room, until the next search
} Outline;

// The domains begin the first two, and the mesh ranks the others. Slabs have no transpose along rows.
typedef enum { PHASE_HALO, PHASE_ATOMS, PHASE_BRICKS, PHASE_ROWS, PHASE_COLUMNS, PHASES } StepPhase;

enum { INSIDE_NODE, BETWEEN_NODES };

typedef struct {
    double links, bytes; // one way
} Volume;

typedef struct {
    Volume phase[PHASES][2]; // of all ranks together, inside nodes and between them
} StepTraffic;

// The node of each position, for the caller to free.
int *traffic_nodes(const Outline *outline);

// Counts the links of `samples` ranks in each phase, or of all if there are no more, and scales them up.
StepTraffic traffic_count(const Outline *outline, const int *nodes, int samples);

// The links and bytes of a phase, wherever they lead.
Volume traffic_of_phase(const StepTraffic *traffic, StepPhase phase);

// All messages of a step, both ways and for every pass through the mesh. `path` is INSIDE_NODE or BETWEEN_NODES.
Volume traffic_of_step(const StepTraffic *traffic, const Settings *settings, int path);

// The points of the grid that a mesh rank's atoms can touch.
MeshBox traffic_brick(const Outline *outline, int mesh_rank);

// One for Coulomb's mesh, and one or seven for that of dispersion.
int traffic_mesh_passes(const Settings *settings);
