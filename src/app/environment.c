#include "app/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "io/words.h"

// ---- The form of the pair kernel ----

enum { ANALYTICAL, TABULATED, TWIN_CUTOFF, VARIABLES, SPELLINGS = 3 };

// The first spelling is the present one.
#define SPELL(suffix) "GMX_GPU_NB_" suffix, "GMX_CUDA_NB_" suffix, "GMX_OCL_NB_" suffix
static const char *const names[VARIABLES][SPELLINGS] = {
    {SPELL("ANA_EWALD")}, {SPELL("TAB_EWALD")}, {SPELL("EWALD_TWINCUT")}};

static bool is_set(int variable)
{
    return getenv(names[variable][0]) || getenv(names[variable][1]) || getenv(names[variable][2]);
}

static json_t *those_set_before(int end)
{
    json_t *list = json_array();
    for (int v = 0; v < end; v++)
        for (int s = 0; s < SPELLINGS; s++)
            if (getenv(names[v][s]))
                json_array_append_new(list, json_string(names[v][s]));
    return list;
}

json_t *environment_kernel_variables(void)
{
    return those_set_before(VARIABLES);
}

static bool choose_kernels(KernelChoices *kernels, Error *error)
{
    const bool analytical = is_set(ANALYTICAL) || kernels->ewald == EWALD_ANALYTICAL;
    const bool tabulated = is_set(TABULATED) || kernels->ewald == EWALD_TABULATED;
    if (analytical && tabulated) {
        json_t *set = value_list(those_set_before(TWIN_CUTOFF), ", ");
        error_set(error, STATUS_BAD_INPUT, "%s%s ask for both the analytical and the tabulated Ewald kernel",
                  json_string_value(set), kernels->ewald == EWALD_AUTO ? "" : " and -ewald");
        json_decref(set);
        return false;
    }
    kernels->ewald = analytical ? EWALD_ANALYTICAL : tabulated ? EWALD_TABULATED : EWALD_AUTO;
    kernels->twin_cutoff |= is_set(TWIN_CUTOFF);
    return true;
}

bool environment_print_notes(FILE *file)
{
    bool any = false;
    for (int v = 0; v < VARIABLES; v++)
        for (int s = 1; s < SPELLINGS; s++)
            if (getenv(names[v][s]))
                any |= fprintf(file, "Note: %s is deprecated; use %s.\n", names[v][s], names[v][0]) > 0;
    return any;
}

// ---- The others ----

// A flag overrules a list of GPUs, and so does a wish for the processor, but none overrules the ban on GPUs.
static bool choose_gpus(PlacementRequest *placement, Error *error)
{
    const bool on_cpu = placement->backend == backend_named("cpu");
    if (getenv("GMX_DISABLE_GPU_DETECTION")) {
        if (placement->pair_target == TARGET_GPU || placement->mesh_target == TARGET_GPU || placement->gpu_ids ||
            placement->gpu_tasks)
            return error_set(error, STATUS_BAD_INPUT, "the flags ask for a GPU, but GMX_DISABLE_GPU_DETECTION is set");
        placement->pair_target = TARGET_CPU;
    }
    if (placement->gpu_ids || placement->gpu_tasks || on_cpu ||
        (placement->pair_target == TARGET_CPU && placement->mesh_target != TARGET_GPU))
        return true;
    const char *tasks = getenv("GMX_GPUTASKS"), *ids = getenv("GMX_GPU_ID");
    if (tasks && *tasks) {
        placement->gpu_tasks = tasks;
        placement->gpu_variable = "GMX_GPUTASKS";
    } else if (ids && *ids) {
        placement->gpu_ids = ids;
        placement->gpu_variable = "GMX_GPU_ID";
    }
    return true;
}

// Direct communication is the first choice anyway, so only its ban changes anything.
static void choose_transport(Transport *transport)
{
    if (getenv("GMX_DISABLE_DIRECT_GPU_COMM") && *transport == TRANSPORT_AUTO)
        while (!transport_traits(*transport)->through_host)
            ++*transport;
}

static bool limit_backups(Options *options, Error *error)
{
    const char *text = getenv("GMX_MAXBACKUP");
    int64_t most = 0;
    if (!text || !*text)
        return true;
    if (!word_to_integer(text, &most))
        return error_set(error, STATUS_BAD_INPUT, "GMX_MAXBACKUP should be a whole number, not '%s'", text);
    options->backup &= most >= 0;
    options->most_backups = most <= 0 ? -1 : most < INT_MAX ? (int)most : 0;
    return true;
}

bool environment_apply(Options *options, Error *error)
{
    choose_transport(&options->run.transport);
    options->run.graphs = getenv("GMX_CUDA_GRAPH") != NULL;
    return choose_kernels(&options->run.kernels, error) && choose_gpus(&options->run.placement, error) &&
           limit_backups(options, error);
}

json_t *environment_not_applied(const Options *options, const RunSetup *setup, const Settings *settings)
{
    int working = 0;
    for (int r = 0; r < setup->ranks; r++)
        working += setup->places[r].role != ROLE_IDLE;
    const bool messages = setup->places->gpu && working > 1, direct = messages && !setup->transports.through_host;
    const char *const applied[] = {"GMX_MAXBACKUP",
                                   "GMX_DISABLE_GPU_DETECTION",
                                   options->run.placement.gpu_variable,
                                   setup->graphs ? "GMX_CUDA_GRAPH" : NULL,
                                   messages ? "GMX_FORCE_GPU_AWARE_MPI" : NULL,
                                   working > 1 && setup->transports.through_host ? "GMX_DISABLE_DIRECT_GPU_COMM" : NULL,
                                   direct ? "GMX_ENABLE_DIRECT_GPU_COMM" : NULL,
                                   direct ? "GMX_GPU_DD_COMMS" : NULL,
                                   direct ? "GMX_GPU_PME_PP_COMMS" : NULL};
    json_t *list = json_array();
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, "GMX_", 4) != 0)
            continue;
        json_t *name = value_format("%.*s", (int)strcspn(*entry, "="), *entry);
        bool listed = true;
        for (int n = 0; n < LENGTH(applied); n++)
            listed &= !applied[n] || strcmp(applied[n], json_string_value(name)) != 0;
        for (int n = 0; n < VARIABLES * SPELLINGS && settings_split_coulomb(settings); n++)
            listed &= strcmp(names[n / SPELLINGS][n % SPELLINGS], json_string_value(name)) != 0;
        if (listed)
            json_array_append(list, name);
        json_decref(name);
    }
    return list;
}
