#include "plan/division.h"

#include <stdint.h>

#include "plan/layout.h"

Role division_role(const Division *division, int position)
{
    if (position < division->domain_ranks)
        return ROLE_DOMAIN;
    return position < division->domain_ranks + division->mesh_ranks ? ROLE_MESH : ROLE_IDLE;
}

int division_mesh_rank(const Division *division, int domain)
{
    int place[3];
    layout_place(division->domains, domain, place);
    for (int d = 0; d < 3; d++)
        place[d] = (int)((int64_t)place[d] * division->mesh_grid[d] / division->domains[d]);
    return layout_rank(division->mesh_grid, place);
}

MeshBox division_domains_of(const Division *division, int mesh_rank)
{
    MeshBox box = {0};
    if (mesh_rank >= layout_count(division->mesh_grid))
        return box;
    int place[3];
    layout_place(division->mesh_grid, mesh_rank, place);
    for (int d = 0; d < 3; d++) {
        const int64_t count = division->domains[d], parts = division->mesh_grid[d];
        box.corner[d] = (int)((count * place[d] + parts - 1) / parts);
        box.extent[d] = (int)((count * (place[d] + 1) + parts - 1) / parts) - box.corner[d];
    }
    return box;
}

static void cut(MeshBox *box, int axis, int part, int parts)
{
    const int64_t count = box->extent[axis];
    box->corner[axis] = (int)(count * part / parts);
    box->extent[axis] = (int)(count * (part + 1) / parts) - box->corner[axis];
}

MeshBox division_pencil(const int fft_ranks[2], const int size[3], int mesh_rank, PencilAxis axis)
{
    if (mesh_rank >= fft_ranks[0] * fft_ranks[1])
        return (MeshBox){0};
    MeshBox box = {.extent = {size[0], size[1], axis == LINES_ALONG_Z ? size[2] : size[2] / 2 + 1}};
    cut(&box, axis == LINES_ALONG_X ? 1 : 0, mesh_rank / fft_ranks[1], fft_ranks[0]);
    cut(&box, axis == LINES_ALONG_Z ? 1 : 2, mesh_rank % fft_ranks[1], fft_ranks[1]);
    return box;
}
