#include "support/lattices.h"

#include "core/memory.h"
#include "core/units.h"
#include "support/molecules.h"
#include "support/testing.h"

System *lattice_system(Contents contents, const int cells[3], double cell_side, uint64_t seed)
{
    static const double basis[4][3] = {{0, 0, 0}, {0.5, 0.5, 0}, {0.5, 0, 0.5}, {0, 0.5, 0.5}};
    const Recipe recipe = {.box = box_rectangular(1.2), .contents = contents};
    const bool water = contents == CONTENTS_WATER;
    System *system = synthetic_system(&recipe);
    const int per_cell = water ? 1 : 4, size = system->molecule_types->atoms;
    const int molecules = per_cell * cells[0] * cells[1] * cells[2];
    system->blocks->copies = molecules;
    system->tile_atoms = size * molecules;
    system->settings.degrees_of_freedom = system->settings.temperature_groups[0].degrees_of_freedom =
        (water ? 6 : 3) * molecules;
    system->box = (Box){{{cells[0] * cell_side, 0, 0}, {0, cells[1] * cell_side, 0}, {0, 0, cells[2] * cell_side}}};
    RESIZE(system->x, system->tile_atoms);
    RESIZE(system->v, system->tile_atoms);
    for (int m = 0, atom = 0; m < molecules; m++) {
        const int cell = m / per_cell;
        const int place[3] = {cell / cells[2] / cells[1], cell / cells[2] % cells[1], cell % cells[2]};
        molecules_draw(water ? MOLECULE_WATER : MOLECULE_ARGON, &recipe, &seed, system->x + atom);
        for (int i = 0; i < size; i++, atom++)
            for (int d = 0; d < 3; d++) {
                system->x[atom][d] += (place[d] + basis[m % per_cell][d] + 0.2) * cell_side;
                system->v[atom][d] = sqrt(BOLTZMANN * 300 / system->topology[i].mass) * random_gaussian(&seed);
            }
    }
    return system;
}

void set_temperature(System *system, double temperature)
{
    for (int i = 0; i < system->tile_atoms; i++)
        for (int d = 0; d < 3; d++)
            system->v[i][d] *= sqrt(temperature / 300);
}

void set_thermostat(System *system, double temperature, double time)
{
    Settings *settings = &system->settings;
    settings->thermostat = THERMOSTAT_V_RESCALE;
    settings->thermostat_interval = 10;
    settings->temperature_groups[0].temperature = settings->ensemble_temperature = temperature;
    settings->temperature_groups[0].time = time;
}

void set_barostat(System *system, double pressure, double compressibility, double time)
{
    Settings *settings = &system->settings;
    settings->barostat = BAROSTAT_C_RESCALE;
    settings->barostat_interval = 10;
    settings->barostat_time = time;
    for (int d = 0; d < 3; d++) {
        settings->pressure[d] = pressure;
        settings->compressibility[d] = compressibility;
    }
}
