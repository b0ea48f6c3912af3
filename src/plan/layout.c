#include "plan/layout.h"

#include <math.h>
#include <string.h>

double layout_margin(const System *system)
{
    const double slack = 1.05; // constraints are not solved exactly
    return 2 * slack * system_group_radius(system);
}

double layout_largest_reach(const Box *box, const int domains[3])
{
    double reach = INFINITY;
    for (int d = 0; d < 3; d++)
        if (domains[d] > 1)
            reach = fmin(reach, box_height(box, d) * (domains[d] - 1) / domains[d]);
    return reach;
}

double layout_relative_volume(const Box *box, const int domains[3], double reach)
{
    double volume = 1;
    for (int d = 0; d < 3; d++)
        if (domains[d] > 1)
            volume *= 1 + reach * domains[d] / box_height(box, d);
    return volume;
}

bool layout_choose(const Box *box, int ranks, double reach, int domains[3])
{
    double best = INFINITY;
    // Of equal grids the first wins, which is the one split along x: that leaves the pair search's columns whole.
    for (int x = ranks; x >= 1; x--)
        for (int y = ranks / x; y >= 1; y--) {
            const int grid[3] = {x, y, ranks / (x * y)};
            if (x * y * grid[2] != ranks || reach > layout_largest_reach(box, grid))
                continue;
            const double volume = layout_relative_volume(box, grid, reach);
            if (volume < 0.999 * best) {
                best = volume;
                memcpy(domains, grid, sizeof grid);
            }
        }
    return isfinite(best);
}

void layout_place(const int domains[3], int rank, int place[3])
{
    for (int d = 2; d >= 0; d--) {
        place[d] = rank % domains[d];
        rank /= domains[d];
    }
}

int layout_rank(const int domains[3], const int place[3])
{
    int rank = 0;
    for (int d = 0; d < 3; d++)
        rank = rank * domains[d] + (place[d] % domains[d] + domains[d]) % domains[d];
    return rank;
}
