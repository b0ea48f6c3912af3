// The fused transforms and solve of pme/kernels/fused.h and strips.h, for a whole grid.
#pragma once

#include "backends/device.h"
#include "pme/kernels/mesh.h"

typedef struct FusedTransform FusedTransform;

// NULL if the device or the grid does not allow it. The size along z must be even, and that along x and y and half of
// that along z must each be the product of two numbers up to 20.
FusedTransform *fused_create(Device *device, const int size[3]);
// Both accept NULL. The first leaves the kernels to the device, and the second waits for it and frees them.
void fused_destroy(FusedTransform *fused);
void fused_release(FusedTransform *fused);

// The kernel that takes the place of solve_poisson.
Kernel *fused_solver(const FusedTransform *fused, MeshFlavour flavour, const char *label);

// Queues all that lies between the spread and the gather. It clears the charges, and needs no spectrum.
void fused_convolve(const FusedTransform *fused, Stream *stream, Kernel *solver, const MeshArgs *args);
