// A list of the pairs within a radius, on the device. nbnxm/kernels/tables.h has the format. The local list holds the
// pairs of home atoms; the nonlocal one, which has to wait for the halo, holds the rank's other pairs.
#pragma once

#include "nbnxm/grid.h"

typedef enum { LOCAL_LIST, NONLOCAL_LIST } Locality;

typedef struct PairList PairList;

// Works on `stream`.
PairList *pair_list_create(Device *device, Stream *stream, Locality locality);
void pair_list_destroy(PairList *list);

// Makes the outer list of freshly sorted atoms. The list grows until it fits. Blocks.
void pair_list_build(PairList *list, const Grid *grid, const PairTables *tables, const Atoms *atoms, double radius);

// Frees the list's arrays, until it is built again. Waits for the device.
void pair_list_release(PairList *list);

ListArrays pair_list_arrays(const PairList *list);
int pair_list_rows(const PairList *list);
