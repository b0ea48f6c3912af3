#include "update/update.h"

#include "core/memory.h"
#include "core/units.h"
#include "update/groups.h"
#include "update/kernels/leap_frog.h"
#include "update/random.h"

struct Update {
    Device *device;
    Stream *stream;
    const Comm *comm;
    const Settings *settings;
    double total_mass;
    int64_t system_groups[GROUP_FORMS];
    Kernel *assign, *leap_frog[2], *couple;
    UpdateArgs args;
    double *motion; // pinned
};

enum { MOTION_DOUBLES = SUM_STRIPES * SUM_COUNT };

Update *update_create(Device *device, Stream *stream, const Comm *comm, const System *system)
{
    Update *update = NEW(Update, 1);
    *update = (Update){
        .device = device,
        .stream = stream,
        .comm = comm,
        .settings = &system->settings,
        .total_mass = system_totals(system).mass,
        .assign = device_kernel(device, &assign_groups_code, NULL, "Listed terms, groups"),
        .args = {.lincs_order = system->settings.lincs_order, .lincs_iterations = system->settings.lincs_iterations},
    };
    for (int energies = 0; energies < 2; energies++)
        update->leap_frog[energies] = device_kernel(device, &leap_frog_code, &(UpdateFlavour){energies}, "Update");
    update->couple = device_kernel(device, &couple_velocities_code, NULL, "Coupling");

    GroupShape *shapes = groups_describe(system, update->system_groups);
    update->args.shapes = DEVICE_TABLE(device, shapes, system->kind_count);
    free(shapes);
    update->args.coupling = DEVICE_TABLE(device, &(CouplingState){.scale = 1}, 1);
    DEVICE_RESERVE(device, update->args.group_count, GROUP_FORMS);
    DEVICE_RESERVE(device, update->args.motion, MOTION_DOUBLES);
    PINNED_RESERVE(device, update->motion, MOTION_DOUBLES);
    stream_fill(stream, update->args.motion, 0, MOTION_DOUBLES * sizeof(double));
    return update;
}

void update_destroy(Update *update)
{
    free(update);
}

void update_assign(Update *update, const Atoms *atoms)
{
    static const int fewest_atoms[GROUP_FORMS] = {[GROUP_STAR] = 2, [GROUP_WATER] = 3, [GROUP_SINGLE] = 1};
    UpdateArgs *args = &update->args;
    const int slots = atoms_home_slots(atoms), team = device_info(update->device)->team;
    for (int form = 0; form < GROUP_FORMS; form++) {
        const int most = int_min((int)update->system_groups[form], slots / fewest_atoms[form]);
        args->start[form + 1] = args->start[form] + (most + team - 1) / team * team;
    }
    args->atoms = *atoms;
    DEVICE_RESERVE(update->device, args->groups, args->start[GROUP_FORMS]);
    stream_fill(update->stream, args->group_count, 0, GROUP_FORMS * sizeof(int));
    stream_launch(update->stream, update->assign, slots, args);
}

static void launch(Update *update, double dt, bool energies)
{
    UpdateArgs *args = &update->args;
    args->dt = (float)dt;
    args->inverse_dt = dt != 0 ? 1 / args->dt : 0;
    stream_launch(update->stream, update->leap_frog[energies], args->start[GROUP_FORMS], args);
    args->coupled = false;
}

// Whether the thermostat acts in the step after this one.
static bool thermostat_follows(const Settings *settings, int64_t step)
{
    return settings->thermostat != THERMOSTAT_NONE && step_is_due(step, settings->thermostat_interval);
}

static void sum_motion_over_ranks(Update *update)
{
    double *stripes = update->motion, total[MOTION_COUNT] = {0};
    stream_download(update->stream, stripes, update->args.motion, 0, MOTION_DOUBLES * sizeof *stripes);
    stream_wait(update->stream);
    for (int n = 0; n < MOTION_COUNT; n++)
        for (int stripe = 0; stripe < SUM_STRIPES; stripe++) {
            total[n] += stripes[stripe * SUM_COUNT + n];
            stripes[stripe * SUM_COUNT + n] = 0;
        }
    comm_sum(update->comm, total, MOTION_COUNT);
    for (int n = 0; n < MOTION_COUNT; n++)
        stripes[n] = total[n];
    stream_upload(update->stream, update->args.motion, 0, stripes, MOTION_DOUBLES * sizeof *stripes);
}

static void couple(Update *update, int64_t step, bool remove_motion)
{
    const Settings *settings = update->settings;
    CouplingArgs args = {.motion = update->args.motion, .state = update->args.coupling, .memory = 1};
    if (remove_motion)
        args.inverse_total_mass = (float)(1 / update->total_mass);
    if (thermostat_follows(settings, step)) {
        args.memory = (float)exp(-settings->thermostat_interval * settings->dt / settings->baths[0].time);
        const double share = (1.0 - args.memory) * BOLTZMANN * settings->baths[0].temperature / 2;
        Random random = random_at(settings->seed, step + 1);
        args.kick = (float)(sqrt(share) * random_normal(&random));
        args.bath = (float)(share * random_chi_squared(&random, settings->degrees_of_freedom - 1));
    }
    if (comm_size(update->comm) > 1)
        sum_motion_over_ranks(update);
    stream_launch_teams(update->stream, update->couple, 1, &args);
    update->args.coupled = true;
}

void update_start(Update *update)
{
    const Settings *settings = update->settings;
    UpdateArgs *args = &update->args;
    const bool fresh = !settings->continuation;
    // A step of no length constrains the positions, and one back in time the velocities.
    args->stores_x = true;
    if (fresh)
        launch(update, 0, false);
    args->stores_x = false;
    args->stores_v = args->measures_motion = true;
    launch(update, fresh ? -settings->dt : 0, false);
    couple(update, settings->first_step - 1, fresh && settings->motion_removal_interval > 0);
}

void update_advance(Update *update, int64_t step, bool energies, bool last)
{
    const Settings *settings = update->settings;
    update->args.stores_x = update->args.stores_v = !last;
    update->args.measures_motion =
        !last && (thermostat_follows(settings, step) || step_is_due(step, settings->motion_removal_interval));
    launch(update, settings->dt, energies);
}

bool update_couple(Update *update, int64_t step)
{
    if (update->args.measures_motion)
        couple(update, step, step_is_due(step, update->settings->motion_removal_interval));
    return update->args.measures_motion;
}

double update_heat(const Update *update)
{
    CouplingState state;
    stream_read(update->stream, &state, update->args.coupling, 0, sizeof state);
    return state.heat;
}
