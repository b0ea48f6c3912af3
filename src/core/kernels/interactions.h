// The interactions that molecule types list.
#pragma once

// Beside each type: its atoms, and the meaning of Parameters.value.
typedef enum {
    INTERACTION_BOND,              // i j:     b0, k
    INTERACTION_ANGLE,             // i j k:   theta0, k
    INTERACTION_PROPER,            // i j k l: phase, k, multiplicity
    INTERACTION_PERIODIC_IMPROPER, // i j k l: phase, k, multiplicity
    INTERACTION_PAIR,              // i j:     c6, c12
    INTERACTION_CONSTRAINT,        // i j:     length
    INTERACTION_SETTLE,            // O H H:   O-H distance, H-H distance
    INTERACTION_TYPES
} InteractionType;

enum { LISTED_TYPES = INTERACTION_CONSTRAINT }; // the types before this one have forces and energies
