#include "dd/neighbours.h"

#include "core/kernels/vector.h"
#include "core/memory.h"
#include "plan/layout.h"

static int modulo(int value, int period)
{
    return (value % period + period) % period;
}

static int place_in_box(const Neighbours *neighbours, const int step[3])
{
    int place[3];
    for (int d = 0; d < 3; d++)
        place[d] = modulo(step[d] - neighbours->first[d], neighbours->domains[d]);
    return layout_rank(neighbours->span, place);
}

int neighbours_find(const Neighbours *neighbours, const int step[3])
{
    const int place = place_in_box(neighbours, step);
    return place - (place > neighbours->own);
}

void neighbours_depth(const Neighbours *neighbours, int entry, int depth[3])
{
    layout_place(neighbours->span, entry + (entry >= neighbours->own), depth);
    for (int d = 0; d < 3; d++)
        depth[d] = modulo(-neighbours->first[d] - depth[d], neighbours->domains[d]);
}

Neighbours neighbours_create(const int domains[3], const int place[3], const int below[3], const int above[3])
{
    Neighbours neighbours = {0};
    for (int d = 0; d < 3; d++) {
        neighbours.domains[d] = domains[d];
        neighbours.first[d] = -below[d];
        neighbours.span[d] = int_min(below[d] + 1 + above[d], domains[d]);
    }
    neighbours.own = place_in_box(&neighbours, (int[]){0, 0, 0});
    const int count = neighbours.span[0] * neighbours.span[1] * neighbours.span[2] - 1;
    neighbours.to = (CommPartners){count, NEW(CommPartner, count)};
    neighbours.from = (CommPartners){count, NEW(CommPartner, count)};
    for (int n = 0, depth[3]; n < count; n++) {
        neighbours_depth(&neighbours, n, depth);
        neighbours.to.list[n].rank =
            layout_rank(domains, (int[]){place[0] - depth[0], place[1] - depth[1], place[2] - depth[2]});
        neighbours.from.list[n].rank =
            layout_rank(domains, (int[]){place[0] + depth[0], place[1] + depth[1], place[2] + depth[2]});
    }
    return neighbours;
}

void neighbours_free(Neighbours *neighbours)
{
    free(neighbours->to.list);
    free(neighbours->from.list);
}
