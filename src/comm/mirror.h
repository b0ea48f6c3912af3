// A rank's atoms on both its host and its GPU, in the same slots. One side has the *state*, and moves the atoms. The
// other has a *copy*, which gets positions and returns forces and sums. The host's arrays are pinned, and serve as
// buffers of its CPU device too.
//
// The calls that take a stream only queue a copy on it, and that stream is one of the GPU's.
#pragma once

#include "backends/device.h"
#include "core/kernels/atoms.h"

typedef struct {
    Device *device;
    Stream *stream; // for whatever names no other
    Atoms *atoms;
    Float4 *arrived; // by slot: forces that have come from the other side
    double *arrived_sums;
} MirrorSide;

typedef struct {
    MirrorSide host, gpu;
    bool resident; // the state is on the GPU
    MirrorSide *state, *copy;
    Atoms copied;
    Kernel *add_sums;
    CopyTimer *positions[2], *forces[2][2], *velocities; // by AtomPart; the forces first by whether they go to the GPU
} Mirror;

typedef enum { HOME_ATOMS, HALO_ATOMS } AtomPart;

// The sides need only their device and stream. `state` has its cell and its sums, and must outlive the mirror, which
// the caller frees.
Mirror *mirror_create(MirrorSide host, MirrorSide gpu, Atoms *state, bool resident);

// The slots from `*first` up to the one returned.
int mirror_slots(const Mirror *mirror, AtomPart part, int *first);

// ---- At a search, which the host makes ----

// Brings the host's cell, and its home atoms' positions and velocities, up to date. Blocks.
void mirror_fetch_state(Mirror *mirror);
// Makes room on the host for the zones and the constraint halo that its atoms now state. The contents are lost.
void mirror_reserve_host(Mirror *mirror);
// Gives the GPU the host's atoms, with zero forces.
void mirror_upload_atoms(Mirror *mirror);

// ---- In a step ----

// From the state to the copy.
void mirror_send_cell(const Mirror *mirror, Stream *stream);
void mirror_send_positions(const Mirror *mirror, Stream *stream, AtomPart part);
// From one side's forces to the other's `arrived`.
void mirror_send_forces(const Mirror *mirror, Stream *stream, const MirrorSide *from, AtomPart part);
// From the copy's forces to the state's.
void mirror_replace_forces(const Mirror *mirror, Stream *stream, AtomPart part);
// From the GPU to the host, for the home atoms.
void mirror_fetch_velocities(const Mirror *mirror, Stream *stream);

// These work on the copy's own stream.
void mirror_clear_forces(const Mirror *mirror);
void mirror_clear_sums(const Mirror *mirror);
// Adds the copy's sums, which must be complete, to the state's, to which nothing else may add meanwhile.
void mirror_add_sums(const Mirror *mirror);
