// Chooses the division that is fastest in the cost model, among those that the user's flags leave open.
//
// Its domains are compact, and the grid of its PME ranks divides theirs. If the number of ranks has no compact grid, up
// to an eighth of them may idle, or a sixteenth where the number of PME ranks is not open.
#pragma once

#include "core/error.h"
#include "plan/traffic.h"

// What the user has fixed.
typedef struct {
    int domains[3];  // -dd; zeros: chosen
    int mesh_ranks;  // -npme; -1: chosen
    bool mesh_apart; // there must be a PME rank, because the mesh goes to another kind of device
    FftShape fft;
    RankOrder order;
} DivisionRequest;

// Sets the outline's division. Its grid allows the reach of plan/layout.h, and `wanted_reach` if any does. Fails if the
// request contradicts itself, or if the box is too small; `reason` then says what the reach is for.
bool divide_ranks(Outline *outline, const DivisionRequest *request, double reach, double wanted_reach,
                  const char *reason, Error *error);
