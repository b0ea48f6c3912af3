// Measures how the atoms move in the life of a pair list, for the plan, and how well their constraints hold, for the
// verdict.
#pragma once

#include "backends/device.h"
#include "comm/comm.h"
#include "core/kernels/atoms.h"
#include "core/system.h"

typedef struct Survey Survey;

// Works on `stream`. `comm` is the group of the domain ranks.
Survey *survey_create(Device *device, Stream *stream, const Comm *comm, const System *system);
void survey_destroy(Survey *survey);

// After each search.
void survey_begin(Survey *survey, const Atoms *atoms);

// Where that search found the atoms of the home slots, in fractions of the cell. The caller frees it.
Float4 *survey_read_start(const Survey *survey);

// Queues the measurement. It follows the update of the list's last step, before a barostat stretches the constraints.
void survey_measure(Survey *survey);

typedef struct {
    double kinetic_energy;
    double temperature; // as in core/conditions.h
    double spread;      // the standard deviation by which the distance of two atoms has changed since the search
    double extent;      // no coordinate, from a domain's centre, is larger
    double water_error, other_error; // on this rank alone: the largest relative errors of SETTLE and LINCS
} SurveyResult;

// Collective, and blocks.
SurveyResult survey_collect(Survey *survey);
