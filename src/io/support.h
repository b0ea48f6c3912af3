// What Halyard can run. Physics that it lacks is refused, and settings that it passes over are named.
#pragma once

#include "io/tpr/tpr.h"

// The type in a System of a file's interaction type, or INTERACTION_TYPES if Halyard lacks it.
InteractionType support_interaction_type(int tpr_type);

// Fails with one message that names everything that the file uses and Halyard lacks.
bool support_check(const Tpr *tpr, Error *error);

// Writes the .mdp names of the settings that have no effect, separated by commas.
void support_list_not_applied(const Tpr *tpr, char *text, size_t size);
