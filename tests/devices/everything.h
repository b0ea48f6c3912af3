// A small system that needs all the optional parts of a simulation.
#pragma once

#include "support/systems.h"

static System *system_with_everything(double side)
{
    System *system = synthetic_system(&(Recipe){.box = box_rectangular(side),
                                                .table = TABLE_IRREGULAR,
                                                .mesh_order = 4,
                                                .every_term = true,
                                                .sites = true,
                                                .all_bonds = true,
                                                .two_groups = true});
    Settings *settings = &system->settings;
    settings->lj_mesh = LJ_MESH_GEOMETRIC;
    settings->lj_ewald_tolerance = 1e-3;
    settings->barostat = BAROSTAT_PARRINELLO_RAHMAN;
    settings->barostat_interval = 1;
    settings->barostat_time = 5;
    return system;
}
