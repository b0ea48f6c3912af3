#include "io/whole.h"

#include "core/memory.h"

bool whole_move_beside(const Box *box, const double anchor[3], double x[3])
{
    double nearest[3] = {x[0] - anchor[0], x[1] - anchor[1], x[2] - anchor[2]};
    box_nearest_image(box, nearest);
    bool moved = false;
    for (int d = 0; d < 3; d++)
        if (nearest[d] != x[d] - anchor[d]) {
            x[d] = anchor[d] + nearest[d];
            moved = true;
        }
    return moved;
}

void whole_groups(System *system)
{
    double(*x)[3] = system->x;
    for (int b = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        for (int copy = 0; copy < system->blocks[b].copies; copy++, x += type->atoms)
            for (int i = 0; i < type->atoms; i++)
                whole_move_beside(&system->box, x[system->topology[type->topology_start + i].leader], x[i]);
    }
}

// A spanning forest of one molecule type, grown edge by edge.
typedef struct {
    int *set;   // union-find: an atom's representative, or one nearer to it
    int *first; // an atom's first edge, or -1
    struct ForestEdge {
        int to, next;
    } * edge;
    int edge_count;
} Forest;

static int find_set(Forest *forest, int atom)
{
    while (forest->set[atom] != atom)
        atom = forest->set[atom] = forest->set[forest->set[atom]];
    return atom;
}

static void add_edge(Forest *forest, int from, int to)
{
    forest->edge[forest->edge_count] = (struct ForestEdge){to, forest->first[from]};
    forest->first[from] = forest->edge_count++;
}

static void join(Forest *forest, int i, int j)
{
    const int set_i = find_set(forest, i), set_j = find_set(forest, j);
    if (set_i == set_j)
        return;
    forest->set[set_j] = set_i;
    add_edge(forest, i, j);
    add_edge(forest, j, i);
}

// Constraints, sites and bonds come first, so that longer ties count only between parts that these do not join.
static void join_interactions(Forest *forest, const MoleculeType *type, const TopologyAtom *topology, bool with_sites)
{
    for (int turn = 0; turn < INTERACTION_TYPES; turn++) {
        const int t = (INTERACTION_CONSTRAINT + turn) % INTERACTION_TYPES;
        for (int n = 0; n < type->interactions[t].count; n++)
            for (int a = 1; a < interaction_atoms(t); a++) {
                const int i = type->interactions[t].item[n].atom[a - 1], j = type->interactions[t].item[n].atom[a];
                if (with_sites || (topology[i].mass > 0 && topology[j].mass > 0))
                    join(forest, i, j);
            }
    }
}

// The stored position of a virtual site may be stale, so no atom hangs on one unless it must.
static void grow_forest(Forest *forest, const System *system, const MoleculeType *type)
{
    for (int i = 0; i < type->atoms; i++) {
        forest->set[i] = i;
        forest->first[i] = -1;
    }
    join_interactions(forest, type, system->topology + type->topology_start, false);
    join_interactions(forest, type, system->topology + type->topology_start, true);
    for (int i = 0; i < type->atoms; i++)
        for (int n = type->exclusion_start[i]; n < type->exclusion_start[i + 1]; n++)
            join(forest, i, type->excluded[n]);
}

// Walks the forest breadth first, with the links as the queue. A root is its own anchor.
AtomLink *whole_type_links(const System *system, const MoleculeType *type)
{
    Forest forest = {NEW(int, type->atoms), NEW(int, type->atoms), NEW(struct ForestEdge, 2 * (size_t)type->atoms), 0};
    grow_forest(&forest, system, type);
    AtomLink *link = NEW(AtomLink, type->atoms);
    int count = 0;
    for (int root = 0; root < type->atoms; root++) {
        if (forest.set[root] != root)
            continue;
        link[count] = (AtomLink){root, root};
        for (int n = count++; n < count; n++)
            for (int e = forest.first[link[n].atom]; e >= 0; e = forest.edge[e].next)
                if (forest.edge[e].to != link[n].anchor)
                    link[count++] = (AtomLink){forest.edge[e].to, link[n].atom};
    }
    free(forest.set);
    free(forest.first);
    free(forest.edge);
    return link;
}

AtomLink *whole_molecule_links(const System *system)
{
    AtomLink *links = NEW(AtomLink, system->tile_atoms);
    int first = 0;
    for (int b = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        AtomLink *within = whole_type_links(system, type);
        for (int copy = 0; copy < system->blocks[b].copies; copy++, first += type->atoms)
            for (int n = 0; n < type->atoms; n++)
                links[first + n] = (AtomLink){first + within[n].atom, first + within[n].anchor};
        free(within);
    }
    return links;
}
