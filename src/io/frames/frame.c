#include "io/frames/frame.h"

#include "core/memory.h"

// No vector leans by more than half of an earlier one. The margin keeps a cell that leans by exactly half as it is.
Box frame_reduced_box(Box box)
{
    for (int axis = 1; axis < 3; axis++)
        for (int earlier = axis - 1; earlier >= 0; earlier--) {
            const double lean = box.vector[axis][earlier] / box.vector[earlier][earlier];
            if (fabs(lean) > 0.5001)
                for (int d = 0; d <= earlier; d++)
                    box.vector[axis][d] -= rint(lean) * box.vector[earlier][d];
        }
    return box;
}

void frame_add_box(Bytes *bytes, const Box *box)
{
    const Box reduced = frame_reduced_box(*box);
    for (int n = 0; n < 9; n++)
        xdr_float(bytes, reduced.vector[n / 3][n % 3]);
}

int frame_atom_count(const System *system, const FrameFormat *format)
{
    if (!format->compressed_group || !system->compressed)
        return system_atom_count(system);
    const AtomRange *last = &system->compressed[system->compressed_ranges - 1];
    return system_tile_count(system) * (last->before + last->count);
}

int *frame_block_starts(int atoms, int count, const System *molecules)
{
    int *starts = NEW(int, count + 1);
    for (int n = 1; n < count; n++) {
        const int even = (int)((int64_t)atoms * n / count);
        starts[n] = molecules ? system_molecule_of(molecules, even).first : even;
    }
    starts[count] = atoms;
    return starts;
}
