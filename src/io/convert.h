// From GROMACS's terms to Halyard's.
#pragma once

#include "io/tpr.h"

// `tpr` must have passed support_check. The system takes its positions and velocities, and is not yet validated.
System *convert_to_system(Tpr *tpr, Error *error);

// Its parts. The molecules need the settings.
Settings convert_settings(const Tpr *tpr);
bool convert_molecules(const TprTopology *topology, System *system, Error *error);
