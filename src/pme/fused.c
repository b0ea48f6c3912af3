#include "pme/fused.h"

#include "core/memory.h"
#include "core/units.h"
#include "pme/kernels/strips.h"

// Eight columns side by side fill two sectors of memory. A larger block would leave a lane too few registers.
enum { PAIRS = 8, MOST_LANES = 768 };

// A kernel's work on all planes.
typedef struct {
    Kernel *forward, *backward;
    int blocks;
} Pass;

struct FusedTransform {
    Device *device;
    FusedFlavour flavour;
    Float2 *twiddles;
    int pass_count;
    Pass passes[2]; // over whole planes, or over strips along y and then along z
};

// As near to each other as can be, since a stage takes as long as one lane's butterfly. Both are 0 if there are none.
static Radices radices_of(int length)
{
    for (int second = (int)sqrt(length); second > 0 && length <= second * LARGEST_RADIX; second--)
        if (length % second == 0)
            return (Radices){length / second, second};
    return (Radices){0, 0};
}

static size_t rows_bytes(FusedFlavour flavour, int rows)
{
    return sizeof(Float2) * (size_t)(rows * fused_row_pitch(flavour));
}

static size_t strip_bytes(FusedFlavour flavour)
{
    return sizeof(Float2) * (size_t)(length_of(flavour.y) * flavour.z.first);
}

static size_t columns_bytes(FusedFlavour flavour)
{
    return sizeof(Float2) * (size_t)(length_of(flavour.x) * 2 * flavour.pairs);
}

static Kernel *block_kernel(Device *device, KernelCode code, FusedFlavour flavour, size_t bytes, int lanes,
                            const char *label)
{
    code.scratch_bytes = bytes;
    code.block_teams = (lanes - 1) / device_info(device)->team + 1;
    return device_kernel(device, &code, &flavour, label);
}

// `parts` blocks share a plane. A block has a lane for each butterfly of the stage with the smallest radix.
static void add_pass(FusedTransform *fused, KernelCode code, int parts, size_t bytes, int smallest_radix)
{
    FusedFlavour flavour = fused->flavour;
    const int lanes = int_min(length_of(flavour.y) * length_of(flavour.z) / parts / smallest_radix, MOST_LANES);
    Pass *pass = &fused->passes[fused->pass_count++];
    pass->blocks = length_of(flavour.x) * parts;
    pass->forward = block_kernel(fused->device, code, flavour, bytes, lanes, "PME FFTs");
    flavour.backward = true;
    pass->backward = block_kernel(fused->device, code, flavour, bytes, lanes, "PME FFTs");
}

static Float2 *twiddle_table(Device *device, const int size[3])
{
    Float2 *twiddles = NEW(Float2, size[0] + size[1] + size[2]);
    int count = 0;
    for (int d = 0; d < 3; d++)
        for (int k = 0; k < size[d]; k++)
            twiddles[count++] = (Float2){(float)cos(2 * PI * k / size[d]), (float)-sin(2 * PI * k / size[d])};
    Float2 *table = DEVICE_TABLE(device, twiddles, count);
    free(twiddles);
    return table;
}

FusedTransform *fused_create(Device *device, const int size[3])
{
    const FusedFlavour flavour = {radices_of(size[0]), radices_of(size[1]), radices_of(size[2] / 2), .pairs = PAIRS};
    const size_t room = device_info(device)->block_bytes;
    const Radices y = flavour.y, z = flavour.z;
    if (size[2] % 2 || !flavour.x.first || !y.first || !z.first || columns_bytes(flavour) > room ||
        strip_bytes(flavour) > room || rows_bytes(flavour, y.first) > room)
        return NULL;
    FusedTransform *fused = NEW(FusedTransform, 1);
    *fused = (FusedTransform){device, flavour, .twiddles = twiddle_table(device, size)};
    if (rows_bytes(flavour, size[1]) <= room) {
        add_pass(fused, transform_planes_code, 1, rows_bytes(flavour, size[1]), int_min(y.second, z.second));
    } else {
        add_pass(fused, transform_strips_along_y_code, z.second, strip_bytes(flavour), y.second);
        add_pass(fused, transform_strips_along_z_code, y.second, rows_bytes(flavour, y.first), z.second);
    }
    return fused;
}

void fused_destroy(FusedTransform *fused)
{
    free(fused);
}

void fused_release(FusedTransform *fused)
{
    if (!fused)
        return;
    device_release(fused->device, fused->twiddles);
    for (int n = 0; n < fused->pass_count; n++) {
        device_release(fused->device, fused->passes[n].forward);
        device_release(fused->device, fused->passes[n].backward);
    }
    fused_destroy(fused);
}

Kernel *fused_solver(const FusedTransform *fused, MeshFlavour flavour, const char *label)
{
    FusedFlavour whole = fused->flavour;
    whole.mesh = flavour;
    return block_kernel(fused->device, solve_columns_code, whole, columns_bytes(whole), 2 * whole.pairs * whole.x.first,
                        label);
}

void fused_convolve(const FusedTransform *fused, Stream *stream, Kernel *solver, const MeshArgs *args)
{
    const FusedArgs all = {fused->twiddles, *args};
    for (int n = 0; n < fused->pass_count; n++)
        stream_launch_teams(stream, fused->passes[n].forward, fused->passes[n].blocks, &all);
    stream_launch_teams(stream, solver, (fused_pair_count(fused->flavour) - 1) / fused->flavour.pairs + 1, &all);
    for (int n = fused->pass_count - 1; n >= 0; n--)
        stream_launch_teams(stream, fused->passes[n].backward, fused->passes[n].blocks, &all);
}
