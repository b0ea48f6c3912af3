// The transform on several ranks. Each rank has three parts of the grid, any of which may be empty:
//
//     its brick      the points that its atoms can touch before the next search; bricks overlap
//     its slab       an equal share of the planes of constant x, which it transforms along y and z
//     its columns    an equal share, by y, of the spectrum's lines along x, which it transforms and solves
//
// Charges go from the bricks to the slabs, and by a transpose to the columns. The potential comes back the same way.
#include "core/memory.h"
#include "pme/kernels/extent.h"
#include "pme/kernels/spread.h"
#include "pme/transform.h"

enum { TO_SLAB, PLANE_FFTS, TRANSPOSE, COLUMN_FFTS, SLAB_STAGES };

typedef struct {
    Transform transform;
    const Comm *comm;
    int order;
    Kernel *measure;
    ExtentArgs extent_args;
    MeshBox slab;
    bool has_transpose; // for this grid
} Slabs;

// This rank's share, along one axis, of an array with those sides.
static MeshBox own_share(const Comm *comm, int axis, int x, int y, int z)
{
    MeshBox box = {.extent = {x, y, z}};
    const int64_t count = box.extent[axis];
    box.corner[axis] = (int)(count * comm_rank(comm) / comm_size(comm));
    box.extent[axis] = (int)(count * (comm_rank(comm) + 1) / comm_size(comm)) - box.corner[axis];
    return box;
}

static void replace_fft(Device *device, TransformStage *stage, FftKind kind, MeshBox box)
{
    device_release(device, stage->fft);
    stage->fft = mesh_box_points(box) > 0 ? device_fft(device, kind, box.extent, "PME FFTs") : NULL;
}

static void configure(Transform *transform, const Settings *settings, bool in_place, MeshArgs *args)
{
    (void)in_place;
    Slabs *slabs = (Slabs *)transform;
    Device *device = transform->device;
    TransformStage *planes = &transform->stages[PLANE_FFTS], *columns = &transform->stages[COLUMN_FFTS];
    const int *size = settings->mesh, stored = size[2] / 2 + 1;
    slabs->order = settings->mesh_order;
    slabs->extent_args.uncharged_too = settings->lj_mesh != LJ_MESH_NONE;
    slabs->slab = own_share(slabs->comm, 0, size[0], size[1], size[2]);
    args->columns = own_share(slabs->comm, 1, size[0], size[1], stored);
    replace_fft(device, planes, FFT_PLANES, slabs->slab);
    replace_fft(device, columns, FFT_COLUMNS, args->columns);
    planes->result = planes->grid =
        device_reserve(device, planes->grid, sizeof(float) * mesh_box_points(slabs->slab), false);
    planes->spectrum =
        device_reserve(device, planes->spectrum, sizeof(Float2) * slabs->slab.extent[0] * size[1] * stored, false);
    slabs->has_transpose = false;
}

// ---- At a search ----

static Extent measure(Slabs *slabs, const Atoms *atoms, double travel)
{
    ExtentArgs *args = &slabs->extent_args;
    args->atoms = *atoms;
    args->travel = (float)travel;
    stream_launch_teams(slabs->transform.stream, slabs->measure, args->teams, args);
    Extent *shares = stream_read_new(slabs->transform.stream, args->extents, args->teams, sizeof *shares);
    Extent all = shares[0];
    for (int team = 1; team < args->teams; team++)
        for (int d = 0; d < 3; d++) {
            all.least[d] = fminf(all.least[d], shares[team].least[d]);
            all.most[d] = fmaxf(all.most[d], shares[team].most[d]);
        }
    free(shares);
    return all;
}

// A brick also suits the patches of pme/kernels/spread.h, if the grid does.
static MeshBox brick_around(Extent extent, const int size[3], int order)
{
    static const int smallest[3] = {PATCH_X, PATCH_Y, 4 * PATCH_QUADS};
    MeshBox brick = {0};
    for (int d = 0; d < 3 && extent.least[0] <= extent.most[0]; d++) {
        const double first = floor((extent.least[d] + 0.5) * size[d]), last = floor((extent.most[d] + 0.5) * size[d]);
        const double needed = fmax(last - first + order, smallest[d]), points = d == 2 ? 4 * ceil(needed / 4) : needed;
        const bool part = points < size[d] && isfinite(first);
        brick.corner[d] = part ? (int)(first - size[d] * floor(first / size[d])) : 0;
        brick.extent[d] = part ? (int)points : size[d];
    }
    return brick;
}

// A transpose moves complex numbers as pairs of floats.
static void define_transpose(Slabs *slabs, MeshArgs *args)
{
    MeshBox waves = slabs->slab, columns = args->columns;
    const int size[3] = {args->size[0], args->size[1], 2 * columns.extent[2]};
    waves.extent[2] = columns.extent[2] = size[2];
    TransformStage *stages = slabs->transform.stages, *ffts = &stages[COLUMN_FFTS];
    args->spectrum = regrid_define(stages[TRANSPOSE].regrid, size, waves, columns, stages[PLANE_FFTS].spectrum);
    ffts->grid = ffts->spectrum = ffts->result = args->spectrum;
}

static void assign(Transform *transform, const Atoms *atoms, double travel, MeshArgs *args)
{
    Slabs *slabs = (Slabs *)transform;
    const TransformStage *stages = transform->stages;
    args->brick = brick_around(measure(slabs, atoms, travel), args->size, slabs->order);
    args->charges =
        regrid_define(stages[TO_SLAB].regrid, args->size, args->brick, slabs->slab, stages[PLANE_FFTS].grid);
    args->potential = args->charges;
    if (!slabs->has_transpose)
        define_transpose(slabs, args);
    slabs->has_transpose = true;
}

Transform *slabs_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes)
{
    Slabs *slabs = NEW(Slabs, 1);
    *slabs = (Slabs){{configure, assign, device, stream, .stage_count = SLAB_STAGES}, .comm = comm};
    slabs->measure = device_kernel(device, &measure_extent_code, NULL, "PME bricks");
    slabs->extent_args.teams = 4 * device_info(device)->processors;
    DEVICE_RESERVE(device, slabs->extent_args.extents, slabs->extent_args.teams);
    slabs->transform.stages[TO_SLAB].regrid = regrid_create(device, stream, comm, routes, true);
    slabs->transform.stages[TRANSPOSE].regrid = regrid_create(device, stream, comm, routes, false);
    return &slabs->transform;
}
