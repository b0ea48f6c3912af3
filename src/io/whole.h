// Undoes the splitting of molecules by the periodic boundary. Atoms move by whole cell vectors only.
#pragma once

#include "core/system.h"

// Puts each atom beside its leader.
void whole_groups(System *system);

typedef struct {
    int atom, anchor;
} AtomLink;

// One link for each atom of a tile. Moving each atom beside its anchor, in this order, makes the molecules whole. The
// caller frees the array.
AtomLink *whole_molecule_links(const System *system);
// The same within one molecule.
AtomLink *whole_type_links(const System *system, const MoleculeType *type);

// Moves `x` to its image nearest to `anchor`, and tells whether it was elsewhere.
bool whole_move_beside(const Box *box, const double anchor[3], double x[3]);
