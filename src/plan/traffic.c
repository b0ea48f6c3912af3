#include "plan/traffic.h"

#include "core/kernels/atoms.h"
#include "core/memory.h"
#include "core/units.h"
#include "plan/layout.h"
#include "plan/order.h"

// The rank whose links are being counted.
typedef struct {
    const Outline *outline;
    const int *nodes; // by the numbers of the phase's ranks
    int rank;
    double weight; // the ranks for which it stands
    Volume *volumes;
} Sender;

static void add_link(const Sender *sender, int to, double bytes)
{
    if (to == sender->rank || bytes <= 0)
        return;
    Volume *volume = &sender->volumes[sender->nodes[to] == sender->nodes[sender->rank] ? INSIDE_NODE : BETWEEN_NODES];
    volume->links += sender->weight;
    volume->bytes += sender->weight * bytes;
}

static double domain_bytes(const Outline *outline)
{
    return sizeof(Vec3) * (double)system_atom_count(outline->system) / outline->division.domain_ranks;
}

// A domain that is `step` away along an axis has all of this one in its halo, or the part that the halo reaches.
static double share_in_halo(double depth, int step)
{
    return step == 0 ? 1 : fmin(depth - (step - 1), 1);
}

static void count_halo(const Sender *sender)
{
    const int *grid = sender->outline->division.domains;
    int place[3], span[3];
    double depth[3]; // in domains
    layout_place(grid, sender->rank, place);
    for (int d = 0; d < 3; d++) {
        depth[d] = sender->outline->halo_width * grid[d] / box_height(sender->outline->box, d);
        span[d] = (int)fmin(1 + ceil(depth[d]), grid[d]);
    }
    const double bytes = domain_bytes(sender->outline);
    for (int i = 0; i < span[0]; i++)
        for (int j = 0; j < span[1]; j++)
            for (int k = 0; k < span[2]; k++)
                add_link(sender, layout_rank(grid, (int[]){place[0] - i, place[1] - j, place[2] - k}),
                         bytes * share_in_halo(depth[0], i) * share_in_halo(depth[1], j) * share_in_halo(depth[2], k));
}

static void count_atoms(const Sender *sender)
{
    const Division *division = &sender->outline->division;
    add_link(sender, division->domain_ranks + division_mesh_rank(division, sender->rank),
             domain_bytes(sender->outline));
}

// A brick is fitted to its atoms, and few of those stick out by the whole group radius r. Of n atoms for each nm of
// depth behind a face, with arms that point anywhere, n g^2/4r come within g of that, so the farthest falls short by
// sqrt(pi r/n) on average.
static double overhang(const Outline *outline, MeshBox part, int d)
{
    const int *domains = outline->division.domains;
    const double atoms = (double)system_atom_count(outline->system) * mesh_box_points(part) / layout_count(domains);
    const double depth = box_height(outline->box, d) * part.extent[d] / domains[d], radius = outline->group_radius;
    return fmax(radius - sqrt(PI * radius * depth / atoms), 0);
}

MeshBox traffic_brick(const Outline *outline, int mesh_rank)
{
    const Settings *settings = &outline->system->settings;
    const MeshBox part = division_domains_of(&outline->division, mesh_rank);
    MeshBox brick = {0};
    for (int d = 0; d < 3 && mesh_box_points(part) > 0; d++) {
        const double size = settings->mesh[d], domains = outline->division.domains[d];
        const double margin = (outline->travel + overhang(outline, part, d)) / box_height(outline->box, d);
        const double first = floor((part.corner[d] / domains - margin) * size);
        const double last = floor(((part.corner[d] + part.extent[d]) / domains + margin) * size);
        brick.corner[d] = (int)(first - size * floor(first / size));
        const double needed = last - first + settings->mesh_order;
        brick.extent[d] = (int)fmin(d == 2 ? 4 * ceil(needed / 4) : needed, size); // the spread takes z in fours
    }
    return brick;
}

static MeshBox pencil(const Sender *sender, int rank, PencilAxis axis)
{
    return division_pencil(sender->outline->division.fft_ranks, sender->outline->system->settings.mesh, rank, axis);
}

// The points along an axis that a brick, which may cross the grid's end, has in common with a pencil.
static int overlap(MeshBox brick, MeshBox part, int d, int size)
{
    int points = 0;
    for (int corner = part.corner[d]; corner < 2 * size; corner += size)
        points += int_max(
            int_min(brick.corner[d] + brick.extent[d], corner + part.extent[d]) - int_max(brick.corner[d], corner), 0);
    return points;
}

static void count_bricks(const Sender *sender)
{
    const int *sides = sender->outline->division.fft_ranks, *size = sender->outline->system->settings.mesh;
    const MeshBox brick = traffic_brick(sender->outline, sender->rank);
    int *rows = NEW(int, sides[1]);
    for (int q = 0; q < sides[1]; q++)
        rows[q] = overlap(brick, pencil(sender, q, LINES_ALONG_Z), 1, size[1]);
    for (int p = 0; p < sides[0]; p++) {
        const double planes = overlap(brick, pencil(sender, p * sides[1], LINES_ALONG_Z), 0, size[0]);
        for (int q = 0; planes > 0 && q < sides[1]; q++)
            add_link(sender, p * sides[1] + q, sizeof(float) * planes * rows[q] * brick.extent[2]);
    }
    free(rows);
}

static void count_rows(const Sender *sender)
{
    const int row = sender->outline->division.fft_ranks[1], first = sender->rank / row * row;
    const MeshBox own = pencil(sender, sender->rank, LINES_ALONG_Z);
    for (int to = first; to < first + row; to++)
        add_link(sender, to,
                 sizeof(Float2) * (double)own.extent[0] * own.extent[1] * pencil(sender, to, LINES_ALONG_Y).extent[2]);
}

static void count_columns(const Sender *sender)
{
    const int *sides = sender->outline->division.fft_ranks;
    const MeshBox own = pencil(sender, sender->rank, LINES_ALONG_Y);
    for (int to = sender->rank % sides[1]; to < sides[0] * sides[1]; to += sides[1])
        add_link(sender, to,
                 sizeof(Float2) * (double)own.extent[0] * pencil(sender, to, LINES_ALONG_X).extent[1] * own.extent[2]);
}

int *traffic_nodes(const Outline *outline)
{
    const int ranks = division_ranks(&outline->division), per_node = outline->machine->ranks_per_node;
    int *nodes = NEW(int, ranks);
    order_sequence(&outline->division, outline->box, per_node, nodes);
    for (int position = 0; position < ranks; position++)
        nodes[position] /= per_node;
    return nodes;
}

StepTraffic traffic_count(const Outline *outline, const int *nodes, int samples)
{
    const Division *division = &outline->division;
    const int transforming = division->fft_ranks[0] * division->fft_ranks[1];
    const int *mesh_nodes = nodes + (division->mesh_ranks > 0 ? division->domain_ranks : 0);
    const struct {
        void (*count)(const Sender *);
        const int *nodes;
        int ranks;
    } phases[PHASES] = {
        [PHASE_HALO] = {count_halo, nodes, division->domain_ranks},
        [PHASE_ATOMS] = {count_atoms, nodes, division->mesh_ranks > 0 ? division->domain_ranks : 0},
        [PHASE_BRICKS] = {count_bricks, mesh_nodes, layout_count(division->mesh_grid)},
        [PHASE_ROWS] = {count_rows, mesh_nodes, transforming},
        [PHASE_COLUMNS] = {count_columns, mesh_nodes, transforming},
    };
    // Steps of the golden ratio fall in step with no side of a grid.
    const double golden = 0.6180339887498949;
    StepTraffic traffic = {0};
    for (StepPhase phase = 0; phase < PHASES; phase++) {
        const int ranks = phases[phase].ranks, count = int_min(samples, ranks);
        for (int n = 0; n < count; n++) {
            const int rank = count == ranks ? n : (int)(fmod((n + 1) * golden, 1) * ranks);
            phases[phase].count(
                &(Sender){outline, phases[phase].nodes, rank, (double)ranks / count, traffic.phase[phase]});
        }
    }
    return traffic;
}

Volume traffic_of_phase(const StepTraffic *traffic, StepPhase phase)
{
    const Volume *inside = &traffic->phase[phase][INSIDE_NODE], *between = &traffic->phase[phase][BETWEEN_NODES];
    return (Volume){inside->links + between->links, inside->bytes + between->bytes};
}

int traffic_mesh_passes(const Settings *settings)
{
    const int dispersion = settings->lj_mesh == LJ_MESH_NONE ? 0 : settings->lj_mesh == LJ_MESH_GEOMETRIC ? 1 : 7;
    return settings_split_coulomb(settings) + dispersion;
}

Volume traffic_of_step(const StepTraffic *traffic, const Settings *settings, int path)
{
    Volume sum = {0};
    for (StepPhase phase = 0; phase < PHASES; phase++) {
        const int messages = 2 * (phase >= PHASE_BRICKS ? traffic_mesh_passes(settings) : 1);
        sum.links += messages * traffic->phase[phase][path].links;
        sum.bytes += messages * traffic->phase[phase][path].bytes;
    }
    return sum;
}
