#include "plan/layout.h"

#include <math.h>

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

bool layout_is_compact(const Box *box, const int domains[3])
{
    double longest = 0, shortest = INFINITY;
    for (int d = 0; d < 3; d++) {
        const double width = box_height(box, d) / domains[d];
        longest = fmax(longest, width);
        shortest = domains[d] > 1 ? fmin(shortest, width) : shortest;
    }
    return longest <= 4.0001 * shortest;
}

// The largest divisor of `count` that is below `limit`, or 0.
static int divisor_below(int count, int limit)
{
    int small = 1;
    for (int n = 1; n <= count / n; n++)
        if (count % n == 0) {
            if (count / n < limit)
                return count / n;
            small = n < limit ? n : small;
        }
    return small;
}

bool layout_next_grid(int count, int grid[3])
{
    if (grid[1] > 1) {
        grid[1] = divisor_below(count / grid[0], grid[1]);
    } else if (grid[0] == 1) {
        return false;
    } else {
        grid[0] = grid[0] == 0 ? count : divisor_below(count, grid[0]);
        grid[1] = count / grid[0];
    }
    grid[2] = count / grid[0] / grid[1];
    return true;
}

bool layout_exists(const Box *box, int count, double reach, bool compact)
{
    for (int grid[3] = {0}; layout_next_grid(count, grid);)
        if (reach <= layout_largest_reach(box, grid) && (!compact || layout_is_compact(box, grid)))
            return true;
    return false;
}

int layout_count(const int domains[3])
{
    return domains[0] * domains[1] * domains[2];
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
