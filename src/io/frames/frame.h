// The atoms at one step, as they lie on the ranks and as they go into a file.
#pragma once

#include "core/kernels/vector.h"
#include "core/system.h"
#include "io/frames/bytes.h"

typedef enum { FRAME_X, FRAME_V, FRAME_F, FRAME_VECTORS } FrameVector;
enum { WITH_X = 1 << FRAME_X, WITH_V = 1 << FRAME_V, WITH_F = 1 << FRAME_F };

// Those that a step's frame in full precision has.
static inline unsigned frame_vectors_due(const OutputIntervals *every, int64_t step)
{
    return (step_is_due(step, every->positions) ? WITH_X : 0) | (step_is_due(step, every->velocities) ? WITH_V : 0) |
           (step_is_due(step, every->forces) ? WITH_F : 0);
}

// One domain's part of a frame, in the order of its slots. Velocities are those of half a step earlier.
typedef struct {
    int64_t step;
    Box box;
    int slots;
    const int *id;                       // negative in a slot without an atom
    const Float4 *vector[FRAME_VECTORS]; // NULL for those that the frame lacks
    double origin[3];                    // of the positions, which may lie outside the cell
    int domain;                          // as in a StoredAtom
} Frame;

// One rank's part of a frame in the file's order: `count` atoms, from the file's atom `first` on.
typedef struct {
    const System *system;
    int64_t step;
    Box box;
    int atoms; // of the whole frame
    int first, count;
    float (*vector[FRAME_VECTORS])[3]; // as in a Frame, but without an origin
    int *domain;                       // of each atom, if the format keeps them
    double low[3], high[3];            // of all positions in the frame, if the format asks whether they fit
} FrameBlock;

// In a file, a frame is a head, up to three sections and a tail. Each section is its blocks' parts, one after another.
enum { FRAME_SECTIONS = 3 };

typedef struct {
    Bytes section[FRAME_SECTIONS];
    uint64_t checksum; // the block's share, if the format has one
} FrameParts;

typedef struct {
    bool whole_molecules;  // no molecule may span two blocks
    bool compressed_group; // it holds only those atoms
    bool keeps_domains;    // and positions stay relative to their origins
    // Whether it can hold positions within the block's bounds, which are infinite if one is NaN. May be NULL.
    bool (*fits)(const FrameBlock *block);
    // Runs beside the steps, and may change the block's vectors.
    void (*encode)(const FrameBlock *block, FrameParts *parts);
    // `size` is that of all sections. It sees no atoms, and gives the same on every rank.
    void (*enclose)(const FrameBlock *block, int64_t size, Bytes *head, Bytes *tail);
} FrameFormat;

// A configuration, with whole molecules. Its frames have positions and velocities.
extern const FrameFormat gro_format;
// Frames in single precision. The second takes the system's starting positions as the input has them, with forces.
extern const FrameFormat trr_format, trr_start_format;

// Compressed positions.
extern const FrameFormat xtc_format;

// Frames give their bytes in 32 bits.
enum { TRR_MOST_ATOMS = INT32_MAX / 12, XTC_MOST_BYTES = 13, XTC_MOST_ATOMS = INT32_MAX / XTC_MOST_BYTES };

// How many atoms the frames of a format have.
int frame_atom_count(const System *system, const FrameFormat *format);

// The same lattice in the form that GROMACS demands, which uneven replication can lose.
Box frame_reduced_box(Box box);
// Adds that to a binary frame.
void frame_add_box(Bytes *bytes, const Box *box);

// The first id of each of `count` nearly equal blocks of `atoms` atoms, and then `atoms`. With `molecules`, they begin
// where that system's molecules do. The caller frees the array.
int *frame_block_starts(int atoms, int count, const System *molecules);
