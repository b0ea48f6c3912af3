#include "plan/order.h"

#include <string.h>

#include "core/memory.h"
#include "plan/layout.h"

// Of the blocks that divide a grid of cells of that width, the one with the least surface to other blocks for each
// cell. It has at most `room` cells, and if `whole`, a number that divides the room.
static void choose_block(const int grid[3], const double width[3], int room, bool whole, int block[3])
{
    double least = INFINITY;
    for (int x = 1; x <= int_min(grid[0], room); x++)
        for (int y = 1; grid[0] % x == 0 && y <= int_min(grid[1], room / x); y++)
            for (int z = 1; grid[1] % y == 0 && z <= int_min(grid[2], room / (x * y)); z++) {
                const int sides[3] = {x, y, z};
                double surface = 0;
                for (int d = 0; d < 3; d++)
                    surface += sides[d] < grid[d] ? 1 / (sides[d] * width[d]) : 0;
                if (grid[2] % z == 0 && (!whole || room % (x * y * z) == 0) && surface < 0.999 * least) {
                    least = surface;
                    memcpy(block, sides, sizeof sides);
                }
            }
}

// Counts a grid's cells block by block.
static int in_blocks(const int grid[3], const int block[3], const int place[3])
{
    int outer = 0, inner = 0;
    for (int d = 0; d < 3; d++) {
        outer = outer * (grid[d] / block[d]) + place[d] / block[d];
        inner = inner * block[d] + place[d] % block[d];
    }
    return outer * layout_count(block) + inner;
}

// Numbers a box of domains from `first` on, in blocks that suit a node.
static void number_domains(const Division *division, MeshBox part, const double width[3], int ranks_per_node, int first,
                           int *number_of_domain)
{
    int block[3] = {part.extent[0], part.extent[1], part.extent[2]};
    if (mesh_box_points(part) > ranks_per_node)
        choose_block(part.extent, width, ranks_per_node, true, block);
    const int *grid = division->domains, *corner = part.corner;
    for (int x = 0; x < part.extent[0]; x++)
        for (int y = 0; y < part.extent[1]; y++) {
            int *row = number_of_domain + ((corner[0] + x) * grid[1] + corner[1] + y) * grid[2] + corner[2];
            for (int z = 0; z < part.extent[2]; z += block[2])
                for (int k = 0, start = first + in_blocks(part.extent, block, (int[]){x, y, z}); k < block[2]; k++)
                    row[z + k] = start + k;
        }
}

// Several PME ranks that fit on a node with their domains form a block too.
static void interleave(const Division *division, const double width[3], int ranks_per_node, int *place_of_position)
{
    const int *grid = division->mesh_grid, holders = layout_count(grid);
    const int together = division->domain_ranks / division->mesh_ranks + 1;
    double holder_width[3];
    for (int d = 0; d < 3; d++)
        holder_width[d] = width[d] * division->domains[d] / grid[d];
    int block[3] = {1, 1, 1}, *in_turn = NEW(int, division->mesh_ranks);
    choose_block(grid, holder_width, ranks_per_node / together, ranks_per_node % together == 0, block);
    for (int rank = 0; rank < holders; rank++) {
        int place[3];
        layout_place(grid, rank, place);
        in_turn[in_blocks(grid, block, place)] = rank;
    }
    // The PME ranks that have no atoms are spread evenly between the others.
    const int64_t others = division->mesh_ranks - holders;
    for (int turn = 0, next = 0, other = 0; turn < holders; turn++) {
        const MeshBox part = division_domains_of(division, in_turn[turn]);
        number_domains(division, part, width, ranks_per_node, next, place_of_position);
        next += mesh_box_points(part);
        place_of_position[division->domain_ranks + in_turn[turn]] = next++;
        for (; other < others * (turn + 1) / holders; other++)
            place_of_position[division->domain_ranks + holders + other] = next++;
    }
    free(in_turn);
}

void order_sequence(const Division *division, const Box *box, int ranks_per_node, int *place_of_position)
{
    const int *grid = division->domains;
    const double width[3] = {box_height(box, 0) / grid[0], box_height(box, 1) / grid[1], box_height(box, 2) / grid[2]};
    for (int position = 0; position < division_ranks(division); position++)
        place_of_position[position] = position;
    if (division->mesh_ranks > 0 && division->order != ORDER_PME_LAST)
        interleave(division, width, ranks_per_node, place_of_position);
    else
        number_domains(division, (MeshBox){.extent = {grid[0], grid[1], grid[2]}}, width, ranks_per_node, 0,
                       place_of_position);
}

void order_ranks(const Division *division, const Box *box, int ranks_per_node, const int *node_of_rank,
                 int *position_of_rank)
{
    // `line` has the ranks node by node, and next[node] is the first there that has no position yet.
    const int ranks = division_ranks(division);
    int *place = NEW(int, ranks), *line = NEW(int, ranks), *next = NEW(int, ranks);
    order_sequence(division, box, ranks_per_node, place);
    for (int rank = 0; rank < ranks; rank++)
        next[node_of_rank[rank]]++;
    for (int node = 1; node < ranks; node++)
        next[node] += next[node - 1];
    for (int rank = ranks - 1; rank >= 0; rank--)
        line[--next[node_of_rank[rank]]] = rank;
    for (int position = 0; position < ranks; position++)
        position_of_rank[line[next[node_of_rank[line[place[position]]]]++]] = position;
    free(next);
    free(line);
    free(place);
}
