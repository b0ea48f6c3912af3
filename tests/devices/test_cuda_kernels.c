// Every kernel compiles for CUDA, in the flavours that real runs ask for. No GPU is needed: simulations are set up on
// the CPU, under a back end that also hands each kernel to NVRTC. Run it on three ranks.
#include <stdio.h>
#include <string.h>

#include "backends/backend.h"
#include "backends/cuda/cuda.h"
#include "core/memory.h"
#include "devices/everything.h"
#include "md/simulation.h"
#include "support/cases.h"

enum { MAX_KERNELS = 256 };

// The kernels that the embedded sources declare, and how often each was compiled.
static char names[MAX_KERNELS][64];
static double builds[MAX_KERNELS];
static int kernel_count;

static void list_kernels(void)
{
    for (const EmbeddedFile *file = kernel_sources; file->name; file++)
        for (const char *line = strchr(file->bytes, '\n'); line; line = strchr(line + 1, '\n')) {
            if (kernel_count == MAX_KERNELS)
                error_abort("there are more kernels than this test has room for");
            char *name = names[kernel_count];
            kernel_count +=
                sscanf(line + 1, "KERNEL( %63[^,]", name) == 1 || sscanf(line + 1, "TUNED_KERNEL( %63[^,]", name) == 1;
        }
    if (kernel_count == 0)
        error_abort("found no kernels in the embedded sources");
}

static void compile(const KernelCode *code, const void *flavour, int architecture)
{
    Error error;
    size_t bytes = 0;
    void *cubin = cuda_compile(code, flavour, architecture, &bytes, &error);
    if (!cubin)
        error_abort("%s", error.message);
    free(cubin);
}

static void *create_kernel(Context *context, const KernelCode *code, const void *flavour)
{
    int index = 0;
    while (index < kernel_count && strcmp(names[index], code->name) != 0)
        index++;
    if (index == kernel_count)
        error_abort("kernel %s of %s is not in the embedded sources", code->name, code->file);
    compile(code, flavour, 90);
    if (builds[index]++ == 0)
        compile(code, flavour, 75); // the oldest that CUDA 13 knows
    return cpu_backend.create_kernel(context, code, flavour);
}

// A threaded device would be given the CPU's own forms of the kernels.
static DeviceInfo like_a_gpu(int index, int threads)
{
    DeviceInfo info = cpu_backend.device_info(index, threads);
    info.synchronous = info.host_addressable = info.threaded = false;
    return info;
}

static bool never_timed(Context *context, void *start, void *stop, double *seconds)
{
    (void)context, (void)start, (void)stop;
    *seconds = 0;
    return false;
}

// Takes a few steps too, in case a kernel is built only when it is first needed.
static void simulate(const System *system, KernelChoices choices, WorkloadName workload, const Comm *comm,
                     int mesh_ranks)
{
    Backend backend = cpu_backend;
    backend.name = "compiler";
    backend.create_kernel = create_kernel;
    backend.device_info = like_a_gpu;
    backend.elapsed = never_timed;
    RunOptions options = run_options_default();
    options.placement.backend = &backend;
    options.placement.threads = 1;
    options.placement.mesh_ranks = mesh_ranks;
    options.kernels = choices;
    options.workload = workload;
    options.update_target = TARGET_GPU;
    options.steps = 2;

    Error error;
    RunResult result;
    Simulation *simulation = simulation_create(system, &options, comm, &error);
    if (!simulation || !simulation_run(simulation, &(Observer){0}, &result, &error))
        error_abort("%s", error.message);
    simulation_destroy(simulation);
}

// On one rank in each workload, and on all with and without a PME rank. Frees the system.
static void simulate_both_ways(System *system, KernelChoices choices, const Comm *world)
{
    if (comm_rank(world) < 2)
        simulate(system, choices, comm_rank(world) ? WORKLOAD_GROMACS : WORKLOAD_PEAK, NULL, 0);
    comm_rest(world);
    simulate(system, choices, WORKLOAD_PEAK, world, 1);
    simulate(system, choices, WORKLOAD_PEAK, world, 0);
    system_destroy(system);
}

int main(void)
{
    Comm *world = comm_start();
    list_kernels();
    for (int i = 0; input_case_name(i); i++) {
        Error error;
        System *system = input_read_case(input_case_name(i), &error);
        if (!system)
            error_abort("%s", error.message);
        simulate_both_ways(system, (KernelChoices){0}, world);
    }
    simulate_both_ways(system_with_everything(3.5), (KernelChoices){EWALD_TABULATED, true, PRUNE_SEPARATE}, world);

    int missed = 0;
    comm_sum(world, builds, kernel_count);
    for (int index = 0; index < kernel_count; index++) {
        missed += builds[index] == 0;
        if (comm_rank(world) == 0)
            printf("%s: %s\n", names[index], builds[index] > 0 ? "compiled" : "NEVER BUILT");
    }
    comm_finish(world);
    return missed > 0;
}
