#include "app/launcher.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/memory.h"

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

// Slurm comes last, because an mpirun starts its daemons with srun, and its ranks inherit their step's variables.
// SLURM_NTASKS is of no use: it describes the allocation, and a batch script has it too. The shell of `srun --pty` is
// one task of a step whose others do not run what is typed there.
Launch launcher_read(void)
{
    static const struct {
        const char *tasks, *task, *unless;
    } launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", NULL},
                     {"PMI_SIZE", "PMI_RANK", NULL},
                     {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_PTY_PORT"}};
    if (getenv("HALYARD_SEPARATE_COPIES"))
        return (Launch){0};
    for (int n = 0; n < LENGTH(launchers); n++) {
        const long tasks = number_in(launchers[n].tasks);
        if (tasks > 0 && !(launchers[n].unless && getenv(launchers[n].unless)))
            return (Launch){launchers[n].tasks, tasks, number_in(launchers[n].task) == 0};
    }
    return (Launch){0};
}

bool launcher_check(Launch launch, const Comm *world, Error *error)
{
    if (launch.tasks <= 1 || comm_size(world) > 1)
        return true;
    if (!launch.first)
        sleep(3);
    return error_set(error, STATUS_BAD_INPUT,
                     "the launcher started %ld tasks (%s), but MPI sees one rank, so each task would run alone. Give "
                     "srun the --mpi that suits %s, or use that library's own mpirun. If separate copies are meant, "
                     "set HALYARD_SEPARATE_COPIES=1",
                     launch.tasks, launch.variable, comm_library());
}
