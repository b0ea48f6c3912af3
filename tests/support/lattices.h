// Systems at any density and temperature, from a thin gas to a crystal. Their molecules start on a lattice.
#pragma once

#include "support/systems.h"

// Argon on a face-centred lattice, or randomly turned waters on a simple one, of that many cubic cells. It has a
// reaction field, no thermostat and no motion removal, and is at 300 K.
System *lattice_system(Contents contents, const int cells[3], double cell_side, uint64_t seed);

// Scales the velocities of a system at 300 K.
void set_temperature(System *system, double temperature);

// V-rescale, for a system with one temperature group.
void set_thermostat(System *system, double temperature, double time);

// Isotropic C-rescale, in bar and per bar. The thermostat must be set first.
void set_barostat(System *system, double pressure, double compressibility, double time);
