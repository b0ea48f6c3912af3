// Replication. Only the first tile's positions are stored, so a molecule must be whole: its atoms then find their
// partners in their own tile.
#include "io/input.h"

#include <limits.h>

#include "core/memory.h"
#include "io/validate.h"
#include "io/whole.h"

// A molecule that closes on its own image keeps a bond across the cell, however it is laid out.
static bool has_bond_across_cell(const System *system, double (*x)[3])
{
    for (int b = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        const InteractionList *bonds = &type->interactions[INTERACTION_BOND];
        for (int copy = 0; copy < system->blocks[b].copies; copy++, x += type->atoms)
            for (int n = 0; n < bonds->count; n++)
                if (whole_move_beside(&system->box, x[bonds->item[n].atom[0]], x[bonds->item[n].atom[1]]))
                    return true;
    }
    return false;
}

static bool make_molecules_whole(System *system, Error *error)
{
    Link *links = whole_molecule_links(system);
    for (int n = 0; n < system->tile_atoms; n++)
        whole_move_beside(&system->box, system->x[links[n].anchor], system->x[links[n].atom]);
    free(links);
    if (system->periodic_molecules || has_bond_across_cell(system, system->x))
        return error_set(error, STATUS_BAD_INPUT, "it has periodic molecules, which are bonded to their own images");
    return true;
}

static bool replicate(System *system, const int tiles[3], Error *error)
{
    if (tiles[0] < 1 || tiles[1] < 1 || tiles[2] < 1)
        return error_set(error, STATUS_BAD_INPUT, "each count must be at least 1");
    const double count = (double)tiles[0] * tiles[1] * tiles[2];
    if (count == 1)
        return true;
    if (count * system->tile_atoms > INT_MAX)
        return error_set(error, STATUS_BAD_INPUT, "that makes %.4g atoms, and the limit is %d",
                         count * system->tile_atoms, INT_MAX);

    Settings *settings = &system->settings;
    Box box = system->box;
    double mesh[3];
    for (int axis = 0; axis < 3; axis++) {
        mesh[axis] = (double)settings->mesh[axis] * tiles[axis];
        for (int d = 0; d < 3; d++)
            box.vector[axis][d] *= tiles[axis];
    }
    if (!validate_extent(&box, mesh, error) || !make_molecules_whole(system, error))
        return false;

    system->box = box;
    for (int axis = 0; axis < 3; axis++) {
        system->tiles[axis] = tiles[axis];
        settings->mesh[axis] *= tiles[axis];
    }
    const int removed = settings->motion_removal_interval > 0 ? 3 : 0; // from the whole system, not from each tile
    settings->degrees_of_freedom = (settings->degrees_of_freedom + removed) * count - removed;
    return true;
}

bool input_replicate(System *system, const int tiles[3], Error *error)
{
    Error cause;
    return replicate(system, tiles, &cause) ||
           error_set(error, cause.status, "cannot replicate the input %d x %d x %d times: %s", tiles[0], tiles[1],
                     tiles[2], cause.message);
}
