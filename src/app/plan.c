// `halyard plan`: what a run would choose on a machine that the flags describe.
#include "app/commands.h"
#include "app/files.h"
#include "app/run.h"
#include "output/forecast.h"

// Unless the flags say otherwise, the ranks share one node, and the network is a usual InfiniBand or Slingshot, with a
// card of 200 Gb/s for each GPU, or for each node that has none.
static Machine machine_of(const Options *options)
{
    const ClusterFlags *flags = &options->cluster;
    const PlacementRequest *placement = &options->run.placement;
    const int per_node = flags->ranks_per_node > 0 ? int_min(flags->ranks_per_node, flags->ranks) : flags->ranks;
    const bool gpu = placement->pair_target != TARGET_CPU;
    const double bandwidth = flags->between.bandwidth > 0 ? flags->between.bandwidth : 25.0 * (gpu ? per_node : 1);
    Machine machine = {flags->ranks, per_node, int_max(placement->threads, 1), .gpu = gpu};
    if (per_node > 1)
        machine.network.inside = (NetworkPath){1e-6 * flags->inside.latency, 1e9 * flags->inside.bandwidth};
    if (per_node < flags->ranks)
        machine.network.between = (NetworkPath){1e-6 * flags->between.latency, 1e9 * bandwidth};
    return machine;
}

// As in the peak workload, which is the one that is planned for.
static void place_tasks(const Options *options, const System *system, RunSetup *setup)
{
    const Target mesh = options->run.placement.mesh_target;
    for (int task = 0; task < TASKS; task++)
        setup->on_device[task] = setup->machine.gpu;
    setup->on_device[TASK_MESH] = setup->on_device[TASK_FFT] =
        settings_have_mesh(&system->settings) && (mesh == TARGET_AUTO ? setup->machine.gpu : mesh == TARGET_GPU);
}

static bool tell(const Options *options, OutputFile *result, const System *system, RunSetup *setup, Error *error)
{
    place_tasks(options, system, setup);
    const Outline outline = plan_outline(&setup->plan, system, &setup->machine, &setup->division);
    int *nodes = traffic_nodes(&outline);
    const StepTraffic traffic = traffic_count(&outline, nodes, setup->ranks);
    free(nodes);
    if (!options->quiet)
        forecast_print(stdout, system, setup, &traffic);
    json_t *record = forecast_record(system, setup, &traffic);
    const bool ok = output_file_write_json(result, record, true, error);
    json_decref(record);
    return ok;
}

bool command_plan(const Options *options, Error *error)
{
    MemberRun run = {.options = options};
    RunSetup setup;
    const bool ok = run_read_input(&run, error) && files_check(options, run.files, error) &&
                    simulation_plan(run.system, &options->run, machine_of(options), &setup, error) &&
                    tell(options, &run.files[OUTPUT_RESULT], run.system, &setup, error);
    system_destroy(run.system);
    return ok;
}
