// Moves pieces of an array to and from the messages of pme/regrid.h. A team takes a band of lines of one plane.
#pragma once

#include "backends/kernel.h"
#include "core/kernels/mesh_box.h"

typedef struct {
    MeshBox part;        // of the array
    int first, pitch[2]; // of the same points in the other buffer: where they begin, and the steps along x and y
    int direct;          // the other buffer is not a message, but this or another rank's shared window
    long detour;         // from this rank's window to that one
} Piece;

// The pieces from `first` to before `end` include all that touch a plane, or a band of any plane.
typedef struct {
    int first, end;
} PieceSpan;

typedef struct {
    GLOBAL float *array, *window, *messages;
    GLOBAL Piece *pieces;
    GLOBAL PieceSpan *spans; // of each plane, and then of each band
    int extent[3], pitch[2]; // of the array
    int bands, band_lines;
} PieceArgs;

typedef enum { PIECES_PACK, PIECES_UNPACK, PIECES_SUM } PieceAction;

typedef struct {
    int action;
} PieceFlavour;

DEVICE void move_line(GLOBAL float *own, GLOBAL float *other, int first, int count, int action)
{
    if (action == PIECES_PACK)
        for (int k = first; k < count; k += TEAM)
            other[k] = own[k];
    else if (action == PIECES_UNPACK)
        for (int k = first; k < count; k += TEAM)
            own[k] = other[k];
    else
        for (int k = first; k < count; k += TEAM)
            own[k] += other[k];
}

// A point belongs to the same lane in every piece, so the sums need no atomics.
DEVICE void move_pieces(Lane lane, const PieceArgs *args, PieceFlavour flavour)
{
    const int x = lane.team / args->bands, first_y = lane.team % args->bands * args->band_lines;
    const int end_y = int_min(first_y + args->band_lines, args->extent[1]), length = args->extent[2];
    GLOBAL float *plane = args->array + x * args->pitch[0];
    for (int y = first_y; flavour.action == PIECES_SUM && y < end_y; y++)
        for (int z = lane.index; z < length; z += TEAM)
            plane[y * args->pitch[1] + z] = 0;
    const PieceSpan of_plane = args->spans[x], of_band = args->spans[args->extent[0] + lane.team % args->bands];
    for (int n = int_max(of_plane.first, of_band.first); n < int_min(of_plane.end, of_band.end); n++) {
        const Piece piece = args->pieces[n];
        const MeshBox part = piece.part;
        const int i = x - part.corner[0];
        if (i < 0 || i >= part.extent[0])
            continue;
        GLOBAL float *other =
            (piece.direct ? args->window + piece.detour : args->messages) + (piece.first + i * piece.pitch[0]);
        for (int y = int_max(first_y, part.corner[1]); y < int_min(end_y, part.corner[1] + part.extent[1]); y++)
            move_line(plane + y * args->pitch[1] + part.corner[2], other + (y - part.corner[1]) * piece.pitch[1],
                      (lane.index - part.corner[2]) & (TEAM - 1), part.extent[2], flavour.action);
    }
}
TUNED_KERNEL(move_pieces, PieceArgs, PieceFlavour, .scratch_bytes = 0)
