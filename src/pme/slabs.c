#include "pme/slabs.h"

#include "core/memory.h"
#include "pme/kernels/extent.h"
#include "pme/kernels/spread.h"
#include "pme/regrid.h"

struct Slabs {
    Device *device;
    Stream *stream;
    const Comm *comm;
    int order;
    Kernel *measure;
    ExtentArgs extent_args;

    Region slab;
    float *planes;           // the slab's real grid
    Float2 *waves, *columns; // the spectra of its planes, and the columns
    Fft *plane_fft, *column_fft;
    Regrid *bricks, *transpose;
    bool transpose_defined;

    Regrid *moving; // the one under way
    bool back;
};

Slabs *slabs_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes)
{
    Slabs *slabs = NEW(Slabs, 1);
    *slabs = (Slabs){.device = device, .stream = stream, .comm = comm};
    slabs->measure = device_kernel(device, &measure_extent_code, NULL, "PME bricks");
    slabs->extent_args.teams = 4 * device_info(device)->processors;
    DEVICE_RESERVE(device, slabs->extent_args.extents, slabs->extent_args.teams);
    slabs->bricks = regrid_create(device, stream, comm, routes, true);
    slabs->transpose = regrid_create(device, stream, comm, routes, false);
    return slabs;
}

void slabs_destroy(Slabs *slabs)
{
    if (!slabs)
        return;
    regrid_destroy(slabs->bricks);
    regrid_destroy(slabs->transpose);
    free(slabs);
}

// This rank's share, along one axis, of an array with those sides.
static Region own_share(const Comm *comm, int axis, int x, int y, int z)
{
    Region region = {.extent = {x, y, z}};
    const int64_t count = region.extent[axis];
    region.corner[axis] = (int)(count * comm_rank(comm) / comm_size(comm));
    region.extent[axis] = (int)(count * (comm_rank(comm) + 1) / comm_size(comm)) - region.corner[axis];
    return region;
}

static void replace_fft(Device *device, Fft **fft, FftKind kind, Region region)
{
    device_release(device, *fft);
    *fft = region_points(region) > 0 ? device_fft(device, kind, region.extent, "PME FFTs") : NULL;
}

void slabs_configure(Slabs *slabs, const Settings *settings, MeshArgs *args)
{
    Device *device = slabs->device;
    const int *size = settings->mesh, stored = size[2] / 2 + 1;
    slabs->order = settings->mesh_order;
    slabs->extent_args.uncharged_too = settings->lj_mesh != LJ_MESH_NONE;
    slabs->slab = own_share(slabs->comm, 0, size[0], size[1], size[2]);
    args->columns = own_share(slabs->comm, 1, size[0], size[1], stored);
    replace_fft(device, &slabs->plane_fft, FFT_PLANES, slabs->slab);
    replace_fft(device, &slabs->column_fft, FFT_COLUMNS, args->columns);
    DEVICE_RESERVE(device, slabs->planes, region_points(slabs->slab));
    DEVICE_RESERVE(device, slabs->waves, slabs->slab.extent[0] * size[1] * stored);
    slabs->transpose_defined = false;
}

// ---- At a search ----

static Extent measure(Slabs *slabs, const Atoms *atoms, double travel)
{
    ExtentArgs *args = &slabs->extent_args;
    args->atoms = *atoms;
    args->travel = (float)travel;
    Extent *shares = NEW(Extent, args->teams);
    stream_launch_teams(slabs->stream, slabs->measure, args->teams, args);
    stream_read(slabs->stream, shares, args->extents, 0, args->teams * sizeof *shares);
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
static Region brick_around(Extent extent, const int size[3], int order)
{
    static const int smallest[3] = {PATCH_X, PATCH_Y, 4 * PATCH_QUADS};
    Region brick = {0};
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
    Region waves = slabs->slab, columns = args->columns;
    const int size[3] = {args->size[0], args->size[1], 2 * columns.extent[2]};
    waves.extent[2] = columns.extent[2] = size[2];
    args->spectrum = slabs->columns = regrid_define(slabs->transpose, size, waves, columns, slabs->waves);
    slabs->transpose_defined = true;
}

void slabs_assign(Slabs *slabs, const Atoms *atoms, double travel, MeshArgs *args)
{
    args->brick = brick_around(measure(slabs, atoms, travel), args->size, slabs->order);
    args->potential = args->charges = regrid_define(slabs->bricks, args->size, args->brick, slabs->slab, slabs->planes);
    if (!slabs->transpose_defined)
        define_transpose(slabs, args);
}

// ---- In a step ----

static Exchange *begin(Slabs *slabs, Regrid *regrid, bool back)
{
    slabs->moving = regrid;
    slabs->back = back;
    return regrid_begin(regrid, back);
}

Exchange *slabs_forward(Slabs *slabs)
{
    return begin(slabs, slabs->bricks, false);
}

Exchange *slabs_backward(Slabs *slabs)
{
    if (slabs->column_fft)
        stream_fft_backward(slabs->stream, slabs->column_fft, slabs->columns, slabs->columns);
    return begin(slabs, slabs->transpose, true);
}

Exchange *slabs_resume(Slabs *slabs)
{
    regrid_end(slabs->moving, slabs->back);
    if (slabs->moving == slabs->bricks && !slabs->back) {
        if (slabs->plane_fft)
            stream_fft_forward(slabs->stream, slabs->plane_fft, slabs->planes, slabs->waves);
        return begin(slabs, slabs->transpose, false);
    }
    if (slabs->moving == slabs->transpose && slabs->back) {
        if (slabs->plane_fft)
            stream_fft_backward(slabs->stream, slabs->plane_fft, slabs->waves, slabs->planes);
        return begin(slabs, slabs->bricks, true);
    }
    if (!slabs->back && slabs->column_fft)
        stream_fft_forward(slabs->stream, slabs->column_fft, slabs->columns, slabs->columns);
    return NULL;
}

bool slabs_hold_spectrum(const Slabs *slabs)
{
    return !slabs->back;
}
