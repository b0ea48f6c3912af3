// Whether a run has computed what its input asks for. docs/verdict.md describes the checks and derives their limits.
#pragma once

#include "comm/comm.h"
#include "core/energies.h"
#include "core/kernels/vector.h"
#include "verdict/watch.h"

typedef enum {
    CHECK_FORCES,
    CHECK_WORST_FORCE,
    CHECK_ATOMS,
    CHECK_CONSTRAINTS,
    CHECK_SITES,
    CHECK_DRIFT,
    CHECK_FIRST_ENERGY,
    CHECK_LAST_ENERGY,
    CHECK_MISSED_ENERGY,
    CHECK_INNER_LIST,
    CHECK_DHDL,
    CHECK_COUNT
} CheckKind;

typedef enum { OUTCOME_NOT_JUDGED, OUTCOME_PASSED, OUTCOME_WARNING, OUTCOME_FAILED } Outcome;

typedef struct {
    char name[24], unit[24]; // the name is a stable key, such as "forces_rms"
    Outcome outcome;
    double figure, limit; // it passes if figure <= limit. 0 if it was not judged; a failed figure may be infinite
    int rank;             // where the figure comes from, or -1 for the whole system
    char note[192];       // what was compared, with the rank's host; or why it was not judged
} Check;

typedef struct {
    bool valid; // no check has failed
    Check checks[CHECK_COUNT];
    double seconds; // that judging took
} Verdict;

// All that the verdict knows of a run: one domain's atoms at a step, copied to the host, and what led there.
typedef struct {
    const System *system; // with the cut-off and the mesh that are in use
    const Comm *comm;     // the domain ranks
    const char *host;
    int threads;

    Box box, earlier_box; // of this step and the one before
    double origin[3];     // of the positions
    int slots;
    int *id, *topology_index; // the id is negative in an empty slot
    Float4 *xq, *force;
    Float4 *at_search; // where the last search found them, in fractions of the cell

    double list_radius;
    int search_interval; // 0 for lists that may miss no pair
    int64_t steps_done;
    const Energies *first, *last;
    double drift;
    const Watch *watch;
} Snapshot;

// Collective over the domain ranks. It frees the five arrays as soon as it can, to make room for the reference.
Verdict verdict_reach(const Snapshot *snapshot);
