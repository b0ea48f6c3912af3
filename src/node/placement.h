// Which rank does what, on which device, and on which cores.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"
#include "core/choices.h"
#include "core/places.h"

// The options that bear on it; md/options.h explains them.
typedef struct {
    const Backend *backend;
    Target pair_target, mesh_target;
    const char *gpu_ids, *gpu_tasks;
    int threads, mesh_ranks;
    Choice pin;
    int pin_offset, pin_stride;
    const Comm *job;
} PlacementRequest;

// Fills `places` for every rank of `world`. Ranks with domains come first. Opens no device. Collective over the
// options' whole job, but a failure concerns `world` alone.
bool placement_choose(const PlacementRequest *options, const Comm *world, bool has_mesh, RankPlace *places,
                      Error *error);

// Whether a domain on this rank would be on a GPU. Not collective.
bool placement_has_gpu(const PlacementRequest *options);

// Opens the device of this rank's place, and pins its threads. `named` is the request's back end.
Device *placement_open(const RankPlace *place, const Backend *named, Error *error);

// For the log and the result: how threads are bound and why, in words; and a stable key.
const char *placement_pinning_text(Pinning pinning);
const char *placement_warning_name(PlaceWarning warning);
