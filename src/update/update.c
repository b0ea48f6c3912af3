#include "update/update.h"

#include "backends/cpu/simd_sets.h"
#include "core/memory.h"
#include "update/coupled_constraints.h"
#include "update/groups.h"
#include "update/kernels/leap_frog.h"
#include "update/simd/args.h"

struct Update {
    Device *device;
    Stream *stream;
    const Settings *settings;
    VelocityCoupling *thermostat;
    const PressureCoupling *barostat;
    int64_t system_groups[GROUP_FORMS];
    CoupledConstraints *coupled; // NULL if there is none
    Kernel *assign, *propose, *leap_frog[2];
    BatchedUpdateArgs args;
};

Update *update_create(Device *device, Stream *stream, Exchange *guests, const System *system,
                      VelocityCoupling *thermostat, const PressureCoupling *barostat)
{
    const Settings *settings = &system->settings;
    const ThermostatView view = thermostat_view(thermostat);
    Update *update = NEW(Update, 1);
    *update = (Update){
        .device = device,
        .stream = stream,
        .settings = settings,
        .thermostat = thermostat,
        .barostat = barostat,
        .coupled = coupled_constraints_create(device, stream, guests, system),
        .assign = device_kernel(device, BEST_CODE(device, assign_groups), NULL, "Listed terms, groups"),
        .args.update = {.motion = view.motion,
                        .thermostat = view.state,
                        .barostat = barostat ? barostat_state(barostat) : NULL,
                        .lincs_order = settings->lincs_order,
                        .lincs_iterations = settings->lincs_iterations},
    };
    const bool friction =
        settings->thermostat == THERMOSTAT_NOSE_HOOVER || settings->barostat == BAROSTAT_PARRINELLO_RAHMAN;
    for (int energies = 0; energies < 2; energies++) {
        const UpdateFlavour flavour = {energies, view.baths, view.motion_groups, friction, update->coupled != NULL};
        update->leap_frog[energies] = device_kernel(device, BEST_CODE(device, leap_frog), &flavour, "Update");
        if (update->coupled && !energies)
            update->propose = device_kernel(device, BEST_CODE(device, propose_moves), &flavour, "Update");
    }

    GroupShape *shapes = groups_describe(system, update->system_groups);
    update->args.update.shapes = DEVICE_TABLE(device, shapes, system->kind_count);
    free(shapes);
    DEVICE_RESERVE(device, update->args.update.group_count, GROUP_FORMS);
    return update;
}

void update_destroy(Update *update)
{
    if (update)
        coupled_constraints_destroy(update->coupled);
    free(update);
}

static void list_groups(Update *update)
{
    static const int fewest_atoms[GROUP_FORMS] = {[GROUP_STAR] = 2, [GROUP_WATER] = 3, [GROUP_SINGLE] = 1};
    UpdateArgs *args = &update->args.update;
    const int slots = atoms_home_slots(&args->atoms), team = device_info(update->device)->team;
    for (int form = 0; form < GROUP_FORMS; form++) {
        const int most = int_min((int)update->system_groups[form], slots / fewest_atoms[form]);
        args->start[form + 1] = args->start[form] + (most + team - 1) / team * team;
    }
    DEVICE_RESERVE(update->device, args->groups, args->start[GROUP_FORMS]);
    stream_fill(update->stream, args->group_count, 0, GROUP_FORMS * sizeof(int));
    stream_launch(update->stream, update->assign, slots, args);
}

bool update_assign(Update *update, const Atoms *atoms, Error *error)
{
    update->args.update.atoms = *atoms;
    if (simd_suits(update->device))
        while (!batches_make(&update->args.batches, update->device, update->stream, update->assign, &update->args))
            continue;
    else
        list_groups(update);
    return !update->coupled || coupled_constraints_assign(update->coupled, atoms, error);
}

static void launch(Update *update, double dt, bool energies)
{
    UpdateArgs *args = &update->args.update;
    args->dt = (float)dt;
    args->inverse_dt = dt != 0 ? 1 / args->dt : 0;
    args->decided = thermostat_take_decision(update->thermostat);
    const int lanes = simd_suits(update->device) ? update->args.batches.count : args->start[GROUP_FORMS];
    if (update->coupled) {
        args->moves = coupled_constraints_moves(update->coupled);
        stream_launch(update->stream, update->propose, lanes - args->start[GROUP_SINGLE], &update->args);
        args->moves = coupled_constraints_constrain(update->coupled, args->inverse_dt, energies);
    }
    stream_launch(update->stream, update->leap_frog[energies], lanes, &update->args);
}

// A step of no length constrains the positions.
void update_start_positions(Update *update)
{
    update->args.update.stores_x = true;
    if (!update->settings->continuation)
        launch(update, 0, false);
}

void update_start_velocities(Update *update)
{
    const Settings *settings = update->settings;
    UpdateArgs *args = &update->args.update;
    args->stores_x = false;
    if (!settings->continuation) { // a step back in time constrains the velocities
        args->stores_v = args->measures_motion = true;
        launch(update, -settings->dt, false);
        thermostat_decide(update->thermostat, settings->first_step, false, settings->motion_removal_interval > 0);
    }
    // The thermostat may act in the first step, on the velocities as they are once the motion is removed.
    args->stores_v = args->measures_motion = true;
    launch(update, 0, false);
    thermostat_decide(update->thermostat, settings->first_step, thermostat_acts(settings, settings->first_step), false);
}

void update_advance(Update *update, int64_t step, bool energies, bool last)
{
    update->args.update.stores_x = update->args.update.stores_v = !last;
    update->args.update.measures_motion = !last && thermostat_measures(update->settings, step);
    update->args.update.dragged = update->barostat && barostat_strain_is_pending(update->barostat);
    launch(update, update->settings->dt, energies);
}
