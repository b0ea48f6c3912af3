// Every kernel compiles for CUDA or for HIP, in the flavours that real runs ask for. No GPU is needed: simulations are
// set up on the CPU, under a back end that also hands each kernel to NVRTC or hipRTC. Run it on three ranks:
//
//     test_all_kernels cuda
//     test_all_kernels hip FOLDER     which gets the built-in cases' plain code objects, as CASE.KERNEL.ARCHITECTURE,
//                                     and each kernel's OpenCL source for AMD, as RANK.KERNEL.cl
#include <stdio.h>
#include <string.h>

#include "backends/backend.h"
#include "backends/cuda/cuda.h"
#include "backends/hip/hip.h"
#include "backends/opencl/source.h"
#include "core/memory.h"
#include "devices/everything.h"
#include "fep/kernels/perturbed_pairs.h"
#include "fep/kernels/perturbed_terms.h"
#include "md/simulation.h"
#include "nbnxm/kernels/grid.h"
#include "nbnxm/kernels/pair_forces.h"
#include "node/kernels/pattern.h"
#include "pme/kernels/gather.h"
#include "pme/kernels/spread.h"
#include "pme/kernels/strips.h"
#include "support/cases.h"
#include "support/runs.h"
#include "update/kernels/checksum.h"

enum { MAX_KERNELS = 256 };

// The kernels that the embedded sources declare, and how often each was compiled.
static char names[MAX_KERNELS][64];
static double builds[MAX_KERNELS];
static int kernel_count, rank;

static const char *hip_folder;   // NULL for CUDA
static const char *case_to_keep; // whose kernels go into that folder
static bool kept[MAX_KERNELS];   // a kernel's plain flavour is the first that a run asks for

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

static void compile_for_cuda(const KernelCode *code, const void *flavour, int architecture)
{
#ifdef HALYARD_CUDA
    Error error;
    size_t bytes = 0;
    void *cubin = cuda_compile(code, flavour, architecture, &bytes, &error);
    if (!cubin)
        error_abort("%s", error.message);
    free(cubin);
#else
    error_abort("this build has no CUDA");
#endif
}

static void keep_file(const char *prefix, const KernelCode *code, const char *suffix, const void *data, size_t bytes)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.%s.%s", hip_folder, prefix, code->name, suffix);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, bytes, 1, file) != 1 || fclose(file) != 0)
        error_abort("cannot write %s", path);
}

static void keep_opencl_source(const KernelCode *code, const void *flavour)
{
#ifdef HALYARD_OPENCL
    Error error;
    KernelSource source;
    const Dialect on_amd = {TEAMS_BY_WAVEFRONTS, 64, .most_lanes = 256, .most_local_bytes = 65536};
    if (!opencl_source(code, flavour, on_amd, &source, &error))
        error_abort("%s", error.message);
    keep_file((char[]){(char)('0' + rank), 0}, code, "cl", source.text, strlen(source.text));
    free(source.text);
#endif
}

static void compile_for_hip(const KernelCode *code, const void *flavour, const char *architecture, int team, bool keep)
{
    Error error;
    size_t bytes = 0;
    void *object = hip_compile(code, flavour, architecture, team, &bytes, &error);
    if (!object)
        error_abort("%s", error.message);
    if (keep)
        keep_file(case_to_keep, code, architecture, object, bytes);
    free(object);
}

static void compile(const KernelCode *code, const void *flavour)
{
    int index = 0;
    while (index < kernel_count && strcmp(names[index], code->name) != 0)
        index++;
    if (index == kernel_count)
        error_abort("kernel %s of %s is not in the embedded sources", code->name, code->file);
    if (hip_folder) {
        const bool keep = case_to_keep && !kept[index];
        compile_for_hip(code, flavour, "gfx90a", 64, keep);
        compile_for_hip(code, flavour, "gfx942", 64, keep);
        compile_for_hip(code, flavour, "gfx1100", 32, keep);
        kept[index] = true;
        if (builds[index] == 0)
            keep_opencl_source(code, flavour);
    } else {
        compile_for_cuda(code, flavour, 90);
        if (builds[index] == 0)
            compile_for_cuda(code, flavour, 75); // the oldest that CUDA 13 knows
    }
    builds[index]++;
}

static void *create_kernel(Context *context, const KernelCode *code, const void *flavour)
{
    compile(code, flavour);
    return cpu_backend.create_kernel(context, code, flavour);
}

static void compile_reproducible(KernelCode code, const void *flavour)
{
    code.sum_bits = 24;
    compile(&code, flavour);
}

// Those of a grid of 400 x 400 x 400 points.
static void compile_strips(KernelCode code, size_t scratch_bytes)
{
    code.scratch_bytes = scratch_bytes;
    code.block_teams = 13;
    for (int backward = 0; backward < 2; backward++)
        compile(&code, &(FusedFlavour){{20, 20}, {20, 20}, {20, 10}, .pairs = 8, .backward = backward});
}

// The choices that the simulations below do not make.
static void compile_other_flavours(void)
{
    compile(&pair_forces_code, &(PairFlavour){.lj_rule = LJ_GEOMETRIC, .energy_degree = 1, .lj_switch = SWITCH_FORCE});
    compile(&pair_forces_code,
            &(PairFlavour){
                .lj_rule = LJ_LORENTZ_BERTHELOT, .energies = 1, .energy_degree = 1, .lj_switch = SWITCH_POTENTIAL});
    compile(&spread_charges_code, &(MeshFlavour){.order = 4, .lanes = 1, .patch_step = 4});
    compile(&spread_charges_code, &(MeshFlavour){.order = HIGHEST_ORDER, .lanes = 4, .patch_step = 1});
    compile(&gather_forces_code, &(MeshFlavour){.order = HIGHEST_ORDER, .lanes = 2});
    compile_strips(transform_strips_along_y_code, sizeof(Float2[400][20]));
    compile_strips(transform_strips_along_z_code, sizeof(Float2[20][201]));
    const SoftFlavour soft = {{.energies = 1, .force_degree = 2, .energy_degree = 2, .lj_mesh = 1}, .split = 1};
    compile(&perturbed_forces_code, &soft);
    compile(&foreign_pairs_code, &soft);
    compile(&pick_perturbed_pairs_code, NULL);
    compile(&term_slopes_code, NULL);
    compile_reproducible(pair_forces_code, &(PairFlavour){.lj_rule = LJ_GEOMETRIC, .energies = 1, .energy_degree = 1});
    compile_reproducible(rank_by_id_code, NULL);
    compile_reproducible(take_fixed_charges_code, NULL);
    compile_reproducible(hash_atoms_code, NULL);
    compile(&renew_pattern_code, NULL);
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
static void simulate_both_ways(System *system, const char *case_name, KernelChoices choices, const Comm *world)
{
    case_to_keep = rank == 0 ? case_name : NULL;
    memset(kept, 0, sizeof kept);
    if (rank < 2)
        simulate(system, choices, rank ? WORKLOAD_GROMACS : WORKLOAD_PEAK, NULL, 0);
    case_to_keep = NULL;
    comm_rest(world);
    simulate(system, choices, WORKLOAD_PEAK, world, 1);
    simulate(system, choices, WORKLOAD_PEAK, world, 0);
    system_destroy(system);
}

static void simulate_other_methods(IntegratorMethod integrator)
{
    System *system = system_with_everything(3.5);
    Settings *settings = &system->settings;
    if (integrator == INTEGRATOR_STEEP) {
        synthetic_set_minimising(system);
    } else {
        settings->integrator = integrator;
        settings->pressure_coupling = COUPLING_ANISOTROPIC;
        settings->removes_rotation = true;
    }
    simulate(system, (KernelChoices){EWALD_TABULATED, true, PRUNE_SEPARATE}, WORKLOAD_PEAK, NULL, 0);
    system_destroy(system);
}

int main(int argc, char **argv)
{
    hip_folder = argc == 3 && strcmp(argv[1], "hip") == 0 ? argv[2] : NULL;
    Error why;
    if (hip_folder && !hip_load_compiler(&why)) {
        printf("skipped: %s\n", why.message);
        return EXIT_SKIPPED;
    }
    Comm *world = comm_start();
    rank = comm_rank(world);
    list_kernels();
    if (rank == 2) // which has nothing to do at first
        compile_other_flavours();
    for (int i = 0; input_case_name(i); i++) {
        Error error;
        System *system = input_read_case(input_case_name(i), &error);
        if (!system)
            error_abort("%s", error.message);
        if (system->settings.free_energy.on) // which has only those few kernels of its own
            system_destroy(system);
        else
            simulate_both_ways(system, input_case_name(i), (KernelChoices){0}, world);
    }
    simulate_both_ways(system_with_everything(3.5), NULL, (KernelChoices){EWALD_TABULATED, true, PRUNE_SEPARATE},
                       world);
    if (rank > 0)
        simulate_other_methods(rank == 1 ? INTEGRATOR_SD : INTEGRATOR_STEEP);
    comm_rest(world);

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
