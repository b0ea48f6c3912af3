// Hands a system from the one rank that has read it to the others.
#pragma once

#include "comm/comm.h"
#include "core/system.h"

// Returns the first rank's system there, and a copy of it on the others, whose argument is not read. The copies have
// positions and velocities only if the system is replicated, or `with_atoms`. Collective.
System *system_broadcast(System *system, bool with_atoms, const Comm *comm);
