#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "app/agreement.h"
#include "app/commands.h"
#include "app/launcher.h"
#include "app/output_file.h"
#include "node/placement.h"
#include "output/provenance.h"

static void print_version(void)
{
    puts("Halyard " HALYARD_VERSION);
    provenance_print_source(stdout);
}

static bool dispatch(const Options *options, Launch launch, const Comm *world, Error *error)
{
    if (options->help && comm_rank(world) == 0)
        command_help(options->command, options->show_hidden);
    else if (options->version && comm_rank(world) == 0)
        print_version();
    if (options->help || options->version)
        return true;
    if (options->command == COMMAND_PLAN)
        return command_plan(options, error);
    if (options->command == COMMAND_REPORT)
        return command_report(options, error);
    if (options->command == COMMAND_RUNS || options->command == COMMAND_SCORE)
        return command_tender(options, error);
    return launcher_check(launch, world, error) &&
           (options->command == COMMAND_DEVICES ? command_devices : command_run)(options, world, error);
}

int main(int argc, char **argv)
{
    // A file that outgrows its limit, or a pipe that nobody reads, is then a failed write like any other.
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    Options options;
    Error error = {0};
    const bool parsed = options_parse(argc, argv, &options, &error);
    const Launch launch = launcher_read();
    // A screening waits for MPI, without which it could not leave behind a GPU that hangs.
    const bool simulates = options.command == COMMAND_MDRUN || options.command == COMMAND_FORCES;
    Device *early = parsed && simulates && launch.tasks > 1 ? placement_open_early(&options.run.placement) : NULL;
    // Plans, reports and scores are made on login nodes and laptops, where MPI may not start. But if Open MPI has
    // launched other command lines beside this one, their ranks wait for it.
    const char *lines = getenv("OMPI_NUM_APP_CTX");
    Comm *world = command_needs_mpi(options.command) || (lines && strcmp(lines, "1") != 0) ? comm_start() : NULL;
    const bool ok = comm_agree(world, parsed, &error) && agree_on_command(&options, world, &error) &&
                    dispatch(&options, launch, world, &error) &&
                    comm_agree(world, stream_flush(stdout, "standard output", &error), &error);
    if (!ok && comm_rank(world) == 0)
        fprintf(stderr, "halyard: error: %s\n", error.message);
    // The launcher kills all ranks once one has left with an error, so none may leave before the message is out.
    comm_rest(world);
    if (world)
        comm_finish(world);
    device_close(early);
    return ok ? STATUS_OK : (int)error.status;
}
