// From GROMACS's terms to Halyard's.
#pragma once

#include "io/tpr.h"

// `tpr` must have passed support_check. The system takes its positions and velocities, and is not yet validated.
System *convert_to_system(Tpr *tpr, Error *error);

// The part of it that makes the settings.
Settings convert_settings(const Tpr *tpr);
