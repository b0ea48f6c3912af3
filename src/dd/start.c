// Takes a domain's atoms from the system's starting state. Of a replicated system, each rank has one tile, and looks
// through the copies of it that come near its domain. Any other system is on the first rank alone, which deals it out.
#include "core/memory.h"
#include "dd/internal.h"
#include "plan/layout.h"

// A copy of the input's atoms. The arrays are by atom of the tile.
typedef struct {
    int number;
    double offset[3];
    int *topology_indices;
    int *sources, *leaders; // the atom whose position it starts at, and the leader of that one's group
} Tile;

// A virtual site starts on an atom that it is built from, and is placed later.
static Tile tile_create(const System *system)
{
    const Tile tile = {.topology_indices = system_topology_indices(system),
                       .sources = NEW(int, system->tile_atoms),
                       .leaders = NEW(int, system->tile_atoms)};
    for (int b = 0, first = 0; b < system->block_count; b++) {
        const MoleculeType *type = &system->molecule_types[system->blocks[b].type];
        int *anchors = system_site_anchors(type);
        for (int copy = 0; copy < system->blocks[b].copies; copy++, first += type->atoms)
            for (int i = 0; i < type->atoms; i++) {
                tile.sources[first + i] = first + anchors[i];
                tile.leaders[first + i] =
                    anchors[i] != i ? first + anchors[i] : first + system->topology[type->topology_start + i].leader;
            }
        free(anchors);
    }
    return tile;
}

static void tile_free(Tile *tile)
{
    free(tile->topology_indices);
    free(tile->sources);
    free(tile->leaders);
}

// The place of the domain that holds a position, which may lie in an image of the cell. Returns that domain's rank.
static int find_place(const Domain *domain, const Box *box, const double x[3], double place[3])
{
    int within[3];
    box_to_fractions(box, x, place);
    for (int d = 0; d < 3; d++) {
        place[d] = floor(place[d] * domain->domains[d]);
        within[d] = (int)fmod(place[d], domain->domains[d]);
    }
    return layout_rank(domain->domains, within);
}

int domain_first_home(const Domain *domain, const Box *box, const double x[3], double centre[3])
{
    const int rank = find_place(domain, box, x, centre);
    for (int d = 0; d < 3; d++)
        centre[d] = (centre[d] + 0.5) / domain->domains[d];
    for (int d = 2; d >= 0; d--) {
        double origin[3];
        box_from_fractions(box, centre, origin);
        if (domain->domains[d] == 1)
            centre[d] += rint((x[d] - origin[d]) / box->vector[d][d]);
    }
    return rank;
}

static void find_leader(const Domain *domain, const Tile *tile, int atom, double leader[3])
{
    for (int d = 0; d < 3; d++)
        leader[d] = domain->system->x[tile->leaders[atom]][d] + tile->offset[d];
}

// The rank on which an atom's group starts.
static int locate(const Domain *domain, const Tile *tile, int atom)
{
    double leader[3], place[3];
    find_leader(domain, tile, atom, leader);
    return find_place(domain, &domain->system->box, leader, place);
}

static AtomRecord record_of(const Domain *domain, const Tile *tile, int atom)
{
    const System *system = domain->system;
    double leader[3], centre[3], origin[3];
    find_leader(domain, tile, atom, leader);
    domain_first_home(domain, &system->box, leader, centre);
    box_from_fractions(&system->box, centre, origin);
    float x[3], v[3];
    for (int d = 0; d < 3; d++) {
        x[d] = (float)(system->x[tile->sources[atom]][d] + tile->offset[d] - origin[d]);
        v[d] = tile->sources[atom] == atom ? (float)system->v[atom][d] : 0;
    }
    return (AtomRecord){vec3(x[0], x[1], x[2]), tile->number * system->tile_atoms + atom, vec3(v[0], v[1], v[2]),
                        tile->topology_indices[atom]};
}

// ---- A replicated system ----

// Lists the tiles along an axis whose leaders may lie in this domain's layer, and returns their number.
static int find_near_tiles(const Domain *domain, const Tile *tile, int d, int *near)
{
    const System *system = domain->system;
    double low = INFINITY, high = -INFINITY, fraction[3];
    for (int i = 0; i < system->tile_atoms; i++) {
        box_to_fractions(&system->box, system->x[tile->leaders[i]], fraction);
        low = fmin(low, fraction[d]);
        high = fmax(high, fraction[d]);
    }
    const double rounding = 1e-9, reach = (high - low) / 2 + 0.5 / domain->domains[d] + rounding;
    int count = 0;
    for (int t = 0; t < system->tiles[d]; t++) {
        const double apart = (low + high) / 2 + (double)t / system->tiles[d] - domain->centre[d];
        if (fabs(apart - rint(apart)) <= reach)
            near[count++] = t;
    }
    return count;
}

static AtomRecord *pick_from_tiles(const Domain *domain, int *count)
{
    const System *system = domain->system;
    const int me = layout_rank(domain->domains, domain->place);
    Tile tile = tile_create(system);
    int *near[3], span[3], room = *count = 0;
    for (int d = 0; d < 3; d++)
        span[d] = find_near_tiles(domain, &tile, d, near[d] = NEW(int, system->tiles[d]));
    AtomRecord *records = NULL;
    for (int n = 0; n < span[0] * span[1] * span[2]; n++) {
        const int x = near[0][n % span[0]], y = near[1][n / span[0] % span[1]], z = near[2][n / span[0] / span[1]];
        tile.number = (z * system->tiles[1] + y) * system->tiles[0] + x;
        system_tile_offset(system, tile.number, tile.offset);
        for (int i = 0; i < system->tile_atoms; i++) {
            if (locate(domain, &tile, i) != me)
                continue;
            if (*count == room)
                RESIZE(records, room += room / 2 + 1024);
            records[(*count)++] = record_of(domain, &tile, i);
        }
    }
    for (int d = 0; d < 3; d++)
        free(near[d]);
    tile_free(&tile);
    return records;
}

// ---- A single tile ----

// Returns all atoms in the order of their domains, and counts each domain's in `to`.
static AtomRecord *sort_by_domain(const Domain *domain, CommPartners to)
{
    const int atoms = domain->system->tile_atoms;
    Tile tile = tile_create(domain->system);
    int *homes = NEW(int, atoms), *next = NEW(int, to.count);
    for (int i = 0; i < atoms; i++)
        to.list[homes[i] = locate(domain, &tile, i)].items++;
    for (int r = 1; r < to.count; r++) {
        to.list[r].rank = r;
        next[r] = next[r - 1] + to.list[r - 1].items;
    }
    AtomRecord *records = NEW(AtomRecord, atoms);
    for (int i = 0; i < atoms; i++)
        records[next[homes[i]]++] = record_of(domain, &tile, i);
    free(next);
    free(homes);
    tile_free(&tile);
    return records;
}

static AtomRecord *deal_out(const Domain *domain, int *count)
{
    const int receivers = comm_rank(domain->comm) == 0 ? comm_size(domain->comm) : 0;
    const CommPartners to = {receivers, NEW(CommPartner, receivers)};
    CommPartner first = {0};
    AtomRecord *all = receivers > 0 ? sort_by_domain(domain, to) : NEW(AtomRecord, 0);
    AtomRecord *own = comm_swap(domain->comm, all, sizeof *all, to, (CommPartners){1, &first});
    *count = first.items;
    free(all);
    free(to.list);
    return own;
}

AtomRecord *domain_starting_atoms(const Domain *domain, int *count)
{
    const bool dealt = system_tile_count(domain->system) == 1 && comm_size(domain->comm) > 1;
    return dealt ? deal_out(domain, count) : pick_from_tiles(domain, count);
}
