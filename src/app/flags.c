#include "app/flags.h"

#include <string.h>

#include "core/memory.h"
#include "output/log.h"

#define AT(member) offsetof(Options, member)
#define NAME_OF(output) AT(output_name[OUTPUT_##output])
#define TARGETS "auto|cpu|gpu" // in the order of Target

enum { MAX_THREADS = 4096 };

// clang-format off
const Flag flags[] = {
    {"s",         GROUP_FILES, AGREE_NONE,  FLAG_TEXT,    AT(input_name), "FILE", "the run input (topol.tpr)", 0, 0},
    {"case",      GROUP_FILES, AGREE_RUN,   FLAG_TEXT,    AT(case_name), "NAME", "a built-in input, in place of -s", 0, 0},
    {"set",       GROUP_FILES, AGREE_RUN,   FLAG_CHANGE,  AT(changes), "KEY=VALUE", "change a setting, by its .mdp name; may be repeated", 0, 0},
    {"replicate", GROUP_FILES, AGREE_RUN,   FLAG_TRIPLE,  AT(tiles), "NX NY NZ", "tile the input along its cell vectors", 1, 0},
    {"g",         GROUP_FILES, AGREE_FIRST, FLAG_TEXT,    NAME_OF(LOG), "FILE", "the log (md.log)", 0, 0},
    {"c",         GROUP_FILES, AGREE_FIRST, FLAG_TEXT,    NAME_OF(CONFIGURATION), "FILE", "the last configuration (confout.gro)", 0, 0},
    {"confout",   GROUP_FILES, AGREE_RUN,   FLAG_BOOLEAN, AT(confout), "", "write the last configuration (yes)", 0, 0},
    {"o",         GROUP_FILES, AGREE_FIRST, FLAG_TEXT,    NAME_OF(FRAME), "FILE", "the frame that `forces` writes (forces.trr)", 0, 0},
    {"json",      GROUP_FILES, AGREE_FIRST, FLAG_TEXT,    NAME_OF(RESULT), "FILE", "write the result file (none; for `screen`, screen.json)", 0, 0},
    {"label",     GROUP_FILES, AGREE_FIRST, FLAG_TEXT,    AT(label), "TEXT", "the machine's name in the result, and so in reports", 0, 0},
    {"trace",     GROUP_FILES, AGREE_RUN,   FLAG_TEXT,    NAME_OF(TRACE), "FILE", "write a timeline that Perfetto opens (.json)", 0, 0},
    {"deffnm",    GROUP_FILES, AGREE_NONE,  FLAG_TEXT,    AT(default_name), "NAME", "the name of every file that no flag names", 0, 0},
    {"multidir",  GROUP_FILES, AGREE_JOB,   FLAG_WORDS,   AT(folders), "FOLDER...", "one run in each folder, on equal shares of the ranks", 0, 0},
    {"backup",    GROUP_FILES, AGREE_FIRST, FLAG_BOOLEAN, AT(backup), "", "keep an existing output as #NAME.1# (yes)", 0, 0},

    {"nsteps",    GROUP_RUN, AGREE_RUN,   FLAG_STEPS,   AT(run.steps), "N", "steps to run; -1: no limit (the input's)", STEPS_FROM_INPUT, 0},
    {"maxh",      GROUP_RUN, AGREE_RUN,   FLAG_REAL,    AT(run.max_hours), "HOURS", "stop after this much time", 0, 0},
    {"resethway", GROUP_RUN, AGREE_RUN,   FLAG_BOOLEAN, AT(run.reset_halfway), "", "time only the second half of the run (no)", 0, 0},
    {"resetstep", GROUP_RUN, AGREE_RUN,   FLAG_STEPS,   AT(run.reset_step), "N", "time only what follows the first N steps", -1, 0},
    {"nstlist",   GROUP_RUN, AGREE_RUN,   FLAG_INT,     AT(run.search_interval), "N", "steps between pair searches (chosen)", 0, 0},
    {"dd",        GROUP_RUN, AGREE_RUN,   FLAG_TRIPLE,  AT(run.domains), "NX NY NZ", "the grid of domains (chosen)", 0, 1024},
    {"transport", GROUP_RUN, AGREE_RUN,   FLAG_CHOICE,  AT(transport), "auto|staged|peer|gpu-aware", "how ranks exchange data", 0, 0},
    {"shm",       GROUP_RUN, AGREE_RUN,   FLAG_BOOLEAN, AT(run.share_memory), "", "stage through shared memory inside a node (yes)", 0, 0},
    {"overlap",   GROUP_RUN, AGREE_RUN,   FLAG_BOOLEAN, AT(overlap), "", "compute while data travels (yes)", 0, 0},
    {"dlb",       GROUP_RUN, AGREE_RUN,   FLAG_CHOICE,  AT(balance), "auto|yes|no", "move the domains' boundaries to balance the load", 0, 0},
    {"tunepme",   GROUP_RUN, AGREE_RUN,   FLAG_BOOLEAN, AT(run.tune_mesh), "", "move work between the pairs and the PME mesh (yes)", 0, 0},

    {"ewald",     GROUP_KERNELS, AGREE_RUN,   FLAG_CHOICE,  AT(ewald), "auto|analytical|tabulated", "how the pair kernel finds the Ewald correction", 0, 0},
    {"twincut",   GROUP_KERNELS, AGREE_RUN,   FLAG_BOOLEAN, AT(twin_cutoff), "", "test rvdw apart, even where it equals rcoulomb (no)", 0, 0},
    {"prune",     GROUP_KERNELS, AGREE_RUN,   FLAG_CHOICE,  AT(prune), "auto|fused|separate", "prune pair lists in the pair kernel, or in their own", 0, 0},
    {"simd",      GROUP_KERNELS, AGREE_RUN,   FLAG_CHOICE,  AT(simd), "auto|avx512|avx2|neon|portable", "the instruction set of the CPU back end", 0, 0},

    {"backend",   GROUP_LAUNCH, AGREE_NONE,  FLAG_CHOICE, AT(backend), "auto|cpu|cuda|opencl|sycl", "`halyard devices` lists those that exist", 0, 0},
    {"nb",        GROUP_LAUNCH, AGREE_NONE,  FLAG_CHOICE, AT(pair_target), TARGETS, "where pairs, listed forces and the update run", 0, 0},
    {"pme",       GROUP_LAUNCH, AGREE_NONE,  FLAG_CHOICE, AT(mesh_target), TARGETS, "where the PME mesh runs (with the pairs)", 0, 0},
    {"npme",      GROUP_LAUNCH, AGREE_RUN,   FLAG_INT,    AT(run.mesh_ranks), "N", "ranks that do only PME (chosen)", -1, 0},
    {"ntomp",     GROUP_LAUNCH, AGREE_NONE,  FLAG_INT,    AT(run.threads), "N", "threads per rank (its share of the cores)", 0, MAX_THREADS},
    {"gpu_id",    GROUP_LAUNCH, AGREE_NONE,  FLAG_TEXT,   AT(run.gpu_ids), "LIST", "the GPUs that a node's ranks share, as 01 or 0,1", 0, 0},
    {"gputasks",  GROUP_LAUNCH, AGREE_NONE,  FLAG_TEXT,   AT(run.gpu_tasks), "LIST", "the GPU of each of a node's ranks", 0, 0},
    {"pin",       GROUP_LAUNCH, AGREE_NONE,  FLAG_CHOICE, AT(pin), "auto|on|off|inherit", "pin each thread to a core of the launcher's binding", 0, 0},
    {"pinoffset", GROUP_LAUNCH, AGREE_NONE,  FLAG_INT,    AT(run.pin_offset), "N", "the first hardware thread to pin to (0)", 0, 0},
    {"pinstride", GROUP_LAUNCH, AGREE_NONE,  FLAG_INT,    AT(run.pin_stride), "N", "hardware threads from one pinned thread to the next", 0, 0},

    {"per",       GROUP_COMPARING, AGREE_JOB,   FLAG_CHOICE, AT(per_node), "rank|node", "screen: what runs the input on its own (rank)", 0, 0},
    {"tolerance", GROUP_COMPARING, AGREE_RUN,   FLAG_REAL,   AT(tolerance), "PERCENT", "allowed below the median, or the baseline (5)", 0, 0},
    {"baseline",  GROUP_COMPARING, AGREE_NONE,  FLAG_TEXT,   AT(baseline), "FILE", "report: the result that all others must match", 0, 0},
    {"csv",       GROUP_COMPARING, AGREE_NONE,  FLAG_TEXT,   NAME_OF(CSV), "FILE", "report: write the table for a spreadsheet", 0, 0},
    {"html",      GROUP_COMPARING, AGREE_NONE,  FLAG_TEXT,   NAME_OF(PAGE), "FILE", "report: write a page with plots", 0, 0},

    {"v",         GROUP_GENERAL, AGREE_NONE,  FLAG_BOOLEAN, AT(verbose), "", "show the progress line even without a terminal (no)", 0, 0},
    {"quiet",     GROUP_GENERAL, AGREE_NONE,  FLAG_BOOLEAN, AT(quiet), "", "print only errors and the speed (no)", 0, 0},
    {"h",         GROUP_GENERAL, AGREE_JOB,   FLAG_BOOLEAN, AT(help), "", "print this help", 0, 0},
    {"version",   GROUP_GENERAL, AGREE_JOB,   FLAG_BOOLEAN, AT(version), "", "print the version", 0, 0},

    {"bonded",    GROUP_TOLERATED, AGREE_NONE,  FLAG_CHOICE,  AT(listed_target), TARGETS, "", 0, 0},
    {"update",    GROUP_TOLERATED, AGREE_NONE,  FLAG_CHOICE,  AT(update_target), TARGETS, "", 0, 0},
    {"pmefft",    GROUP_TOLERATED, AGREE_NONE,  FLAG_CHOICE,  AT(fft_target), TARGETS, "", 0, 0},
    {"ntmpi",     GROUP_TOLERATED, AGREE_NONE,  FLAG_INT,     AT(thread_ranks), "N", "", 0, 0},
    {"nt",        GROUP_TOLERATED, AGREE_NONE,  FLAG_INT,     AT(total_threads), "N", "", 0, 0},
    {"ntomp_pme", GROUP_TOLERATED, AGREE_NONE,  FLAG_INT,     AT(mesh_threads), "N", "", 0, 0},
    {"cpt",       GROUP_TOLERATED, AGREE_FIRST, FLAG_REAL,    AT(checkpoint_minutes), "MINUTES", "", 0, 0},
    {"cpo",       GROUP_TOLERATED, AGREE_FIRST, FLAG_TEXT,    0, "FILE", "", 0, 0},
    {"e",         GROUP_TOLERATED, AGREE_FIRST, FLAG_TEXT,    0, "FILE", "", 0, 0},
    {"x",         GROUP_TOLERATED, AGREE_FIRST, FLAG_TEXT,    0, "FILE", "", 0, 0},
};
// clang-format on

const int flag_count = LENGTH(flags);
_Static_assert(LENGTH(flags) <= MAX_FLAGS, "Options.given has a place for each flag");

int flag_find(const char *name)
{
    for (int f = 0; f < flag_count; f++)
        if (strcmp(flags[f].name, name) == 0)
            return f;
    return -1;
}

bool flag_suits(const Flag *flag, Command command)
{
    switch (flag->field) {
    case AT(per_node):
        return command == COMMAND_SCREEN;
    case AT(tolerance):
        return command == COMMAND_SCREEN || command == COMMAND_REPORT;
    case AT(backup):
        return command != COMMAND_DEVICES;
    case AT(folders):
    case NAME_OF(LOG):
    case NAME_OF(TRACE):
        return command == COMMAND_MDRUN || command == COMMAND_FORCES;
    default:
        if (flag->group == GROUP_GENERAL)
            return true;
        if (command == COMMAND_DEVICES)
            return flag->group == GROUP_LAUNCH;
        return (flag->group == GROUP_COMPARING) == (command == COMMAND_REPORT);
    }
}

// ---- Help ----

void options_print_help(FILE *file)
{
    static const char *const headings[GROUP_COUNT] = {
        [GROUP_FILES] = "Input and output (a file name may lack its extension)",
        [GROUP_RUN] = "The run",
        [GROUP_KERNELS] = "Forms of the pair kernel, which give the same physics",
        [GROUP_LAUNCH] = "Ranks, threads and devices",
        [GROUP_COMPARING] = "Screening and reports",
        [GROUP_GENERAL] = "General",
        [GROUP_TOLERATED] = "Accepted from GROMACS's job scripts, and listed in the log where Halyard does otherwise",
    };
    fputs("Usage: [mpirun -np N] halyard COMMAND [FLAGS]\n\n"
          "Commands:\n"
          "  mdrun     run molecular dynamics from a GROMACS .tpr file, and time it\n"
          "  forces    compute forces and energies once, at the stored coordinates\n"
          "  screen    run the input on each rank or node alone, and name the slow and the wrong ones\n"
          "  report    compare result files: halyard report A.json B.json ... [FLAGS]\n"
          "  devices   list back ends and devices, and where each rank would run\n",
          file);
    for (FlagGroup group = 0; group < GROUP_COUNT; group++) {
        fprintf(file, "\n%s:\n", headings[group]);
        for (const Flag *flag = flags; flag < flags + flag_count; flag++) {
            if (flag->group != group)
                continue;
            char usage[64];
            snprintf(usage, sizeof usage, "-%s%s%s%s", flag->kind == FLAG_BOOLEAN ? "[no]" : "", flag->name,
                     *flag->values ? " " : "", flag->values);
            fprintf(file, "  %-*s%s\n", *flag->help ? 39 : 0, usage, flag->help);
        }
    }
    fputs("\nExit status: 0 done, 1 bad usage or input, 2 the run failed, 3 invalid, 4 too slow.\n", file);
}

// ---- What is not applied ----

static bool runs_elsewhere(int target, const RankPlace *place)
{
    return target != TARGET_AUTO && (!place || place->gpu != (target == TARGET_GPU));
}

static bool differs(int asked, int actual)
{
    return asked != 0 && asked != actual; // 0 leaves the choice to the program
}

// Whether the run does as a flag that was given says.
static bool is_applied(const Flag *flag, const Options *options, const RunPlan *plan, const Settings *settings)
{
    const bool dynamics = options->command != COMMAND_FORCES;
    const RankPlace *mesh = settings_have_mesh(settings) ? &plan->places[plan->ranks - 1] : NULL;
    int threads = 0;
    for (int r = 0; r < plan->ranks; r++)
        threads += plan->places[r].threads;

    switch (flag->field) {
    case 0:
        return false;
    case NAME_OF(CONFIGURATION):
        return *options->output_path[OUTPUT_CONFIGURATION];
    case AT(confout):
        return *options->output_path[OUTPUT_CONFIGURATION] || !options->confout;
    case NAME_OF(FRAME):
        return !dynamics;
    case AT(label):
        return *options->output_path[OUTPUT_RESULT];
    case AT(run.steps):
    case AT(run.max_hours):
    case AT(run.reset_step):
    case NAME_OF(RESULT):
    case NAME_OF(TRACE):
        return dynamics;
    case AT(run.reset_halfway):
        return dynamics || !options->run.reset_halfway;
    case AT(ewald):
        return settings->coulomb == COULOMB_PME || options->ewald == EWALD_AUTO;
    case AT(twin_cutoff):
        return options->twin_cutoff ? settings->coulomb == COULOMB_PME : !options->run.kernels.twin_cutoff;
    case AT(mesh_target):
        return !runs_elsewhere(options->mesh_target, mesh);
    case AT(fft_target):
        return !runs_elsewhere(options->fft_target, mesh);
    case AT(listed_target):
        return !runs_elsewhere(options->listed_target, plan->places);
    case AT(update_target):
        return !runs_elsewhere(options->update_target, plan->places);
    case AT(transport):
        return options->transport == TRANSPORT_AUTO || plan->ranks - plan->idle_ranks > 1;
    case AT(run.share_memory):
        return !options->run.share_memory || plan->transports.shared_pairs > 0;
    case AT(balance):
        return options->balance != CHOICE_YES || (dynamics && plan->balancing);
    case AT(run.tune_mesh):
        return !options->run.tune_mesh || (dynamics && plan->tuning);
    case AT(pin):
        return options->run.pin != CHOICE_YES || plan->places->pinning == PINNED;
    case AT(run.pin_offset):
    case AT(run.pin_stride):
        return plan->places->pinning == PINNED;
    case AT(simd):
        return !options->run.simd || instruction_set_of(plan);
    case AT(thread_ranks):
        return !differs(options->thread_ranks, plan->ranks);
    case AT(total_threads):
        return !differs(options->total_threads, threads);
    case AT(mesh_threads):
        return !differs(options->mesh_threads, mesh ? mesh->threads : 0);
    case AT(checkpoint_minutes):
        return options->checkpoint_minutes < 0; // which turns checkpoints off
    default:
        return true;
    }
}

void options_not_applied(const Options *options, const RunPlan *plan, const Settings *settings, char *text, size_t size)
{
    snprintf(text, size, "%s", settings->coulomb == COULOMB_PME ? "" : options->variables);
    for (int f = 0; f < flag_count; f++) {
        if (is_applied(&flags[f], options, plan, settings))
            continue;
        for (int w = 0; w < options->given[f].count; w++) {
            const size_t used = strlen(text);
            const char *separator = used ? ", " : "";
            snprintf(text + used, size - used, "%s%s", w ? " " : separator, options->argv[options->given[f].first + w]);
        }
    }
}
