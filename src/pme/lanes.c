// Lanes that share an atom each compute all its weights, so fewer lanes do less work. But a team then has more atoms,
// which must still be close on the grid, and there are fewer teams, which must still fill the device. The limits are
// from water and proteins of 5,000 to a million atoms, on an H200.
#include "pme/lanes.h"

#include "pme/kernels/patch.h"

enum { MOST_LANES = 4, FEWEST_TEAMS_PER_PROCESSOR = 16 };

// The points that so many atoms in a row touch. Their clusters are cubes, one above the other, and a search is so long
// ago that they have grown by a quarter. In a skewed cell, that column lies at a slant to the grid.
static double typical_patch(const System *system, int atoms)
{
    const double side = cbrt(CLUSTER * box_volume(&system->box) / system_atom_count(system));
    const double column[3] = {1.25 * side, 1.25 * side, (0.25 + fmax((double)atoms / CLUSTER, 1)) * side};
    double extent[3] = {0, 0, 2}; // as the ends along z are rounded outwards
    for (int e = 0; e < 3; e++) {
        double edge[3] = {0}, fraction[3];
        edge[e] = column[e];
        box_to_fractions(&system->box, edge, fraction);
        for (int d = 0; d < 3; d++)
            extent[d] += fabs(fraction[d]) * system->settings.mesh[d];
    }
    const int order = system->settings.mesh_order;
    return (extent[0] + order) * (extent[1] + order) * (extent[2] + order);
}

MeshLanes mesh_lanes(const Device *device, const System *system, int ranks, bool straight)
{
    const DeviceInfo *info = device_info(device);
    if (info->team == 1)
        return (MeshLanes){1, 1, 0};
    if (straight)
        return (MeshLanes){MOST_LANES, MOST_LANES, 0};
    const double teams = (double)system_atom_count(system) / ranks / info->team; // with a lane for each atom
    int lanes = 1;
    while (lanes < MOST_LANES && (lanes * teams < FEWEST_TEAMS_PER_PROCESSOR * device_processors_to_fill(device) ||
                                  typical_patch(system, info->team / lanes) > PATCH_POINTS))
        lanes *= 2;
    // The gather reads the grid itself. With a lane for each atom, one load of a team touches many lines of the cache.
    const bool compact = 2 * typical_patch(system, info->team) <= PATCH_POINTS;
    // The sums of -reprod are in fixed point, which has no vector atomics.
    const bool in_fours = info->vector_atomics && !device_is_reproducible(device) && system->settings.mesh[2] % 4 == 0;
    return (MeshLanes){lanes, lanes == 1 && !compact ? 2 : lanes, in_fours ? 4 : 1};
}
