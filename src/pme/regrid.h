// Moves a periodic grid of floats between two ways of cutting it up. Every rank has a *source* region and a *target*
// region, and an array of each. The targets cover the grid once and do not cross its end; the sources may overlap, or
// leave gaps.
//
// Forward, each target becomes the sum of the sources. Back, each source becomes a copy of the targets. The two must
// alternate. A rank sends one message to each rank whose region meets its own.
//
// One kind of array is a shared window (comm/shared_window.h). A rank that can reach such an array reads and writes its
// own pieces there, which saves a copy and both ends' buffers, and the message is then only a notice.
#pragma once

#include "comm/exchange.h"
#include "core/kernels/mesh_box.h"

typedef struct Regrid Regrid;

typedef struct {
    bool sums; // the sources are the window. If not, the targets are, and the sources too must cover the grid once
    bool source_y_first, target_y_first; // in that array y runs slowest, and then x
} RegridKind;

// The rest is as for exchange_create.
Regrid *regrid_create(Device *device, Stream *stream, const Comm *comm, const Transport *routes, RegridKind kind);
// Collective. Gives back all that it took of the device, and with that the window's array.
void regrid_destroy(Regrid *regrid);

// Collective, with the stream idle. Each rank gives its own regions and the array that is not in the window, and gets
// the other.
void *regrid_define(Regrid *regrid, const int size[3], MeshBox source, MeshBox target, void *array);

// Queues the packing. Once the exchange that it returns has ended, regrid_end queues the unpacking.
Exchange *regrid_begin(Regrid *regrid, bool back);
void regrid_end(Regrid *regrid, bool back);
