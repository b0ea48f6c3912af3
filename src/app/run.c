// `mdrun` and `forces`, which share their set-up and their log.
#include <signal.h>
#include <unistd.h>

#include "app/commands.h"
#include "app/files.h"
#include "core/clock.h"
#include "core/memory.h"
#include "io/input.h"
#include "io/output.h"
#include "report/log.h"
#include "report/progress.h"

typedef struct {
    const Options *options;
    const Comm *world;
    bool writes; // this is rank 0
    System *system;
    Simulation *simulation;
    FILE *log;
    Progress progress;
} Job;

// ---- Set-up and teardown ----

static bool read_input(Job *job, Error *error)
{
    const Options *options = job->options;
    job->system = options->case_name ? input_read_changed_case(options->case_name, &options->changes, error)
                                     : input_read_file(options->input_path, &options->changes, error);
    if (!job->system || !input_replicate(job->system, options->tiles, error))
        return false;
    if (options->command == COMMAND_FORCES && system_atom_count(job->system) > OUTPUT_FORCES_MAX_ATOMS)
        return error_set(error, STATUS_BAD_INPUT, "a .trr frame holds at most %d atoms, and the system has %d",
                         OUTPUT_FORCES_MAX_ATOMS, system_atom_count(job->system));
    return true;
}

static bool begin_log(Job *job, Error *error)
{
    const Options *options = job->options;
    const RunPlan *plan = simulation_plan(job->simulation);
    job->log = files_open(options, options->log_path, error);
    if (!job->log)
        return false;

    char unused[2048];
    options_not_applied(options, plan, &job->system->settings, unused, sizeof unused);
    log_header(job->log, options->argc, options->argv);
    log_input(job->log, options->case_name ? options->case_name : options->input_path, options->changes.text,
              options->changes.count, job->system);
    log_not_applied(job->log, unused, job->system);
    fprintf(job->log, "%s%s", options->notes, *options->notes ? "\n" : "");
    log_plan(job->log, plan);
    if (!options->quiet) {
        log_summary(stderr, job->system, plan, unused);
        fputs(options->notes, stderr);
    }
    return files_flush(job->log, options->log_path, error);
}

// No file changes until the input and the flags have been accepted.
static bool job_begin(Job *job, const Options *options, const Comm *world, Error *error)
{
    *job = (Job){.options = options, .world = world, .writes = comm_rank(world) == 0};
    signal(SIGXFSZ, SIG_IGN); // a file that outgrows its limit is then a failed write like any other
    if (!comm_agree(world, read_input(job, error) && (!job->writes || files_check(options, error)), error))
        return false;
    job->simulation = simulation_create(job->system, &options->run, world, error);
    return job->simulation && comm_agree(world, !job->writes || begin_log(job, error), error);
}

// Returns whether the job, with its log, has succeeded.
static bool job_end(Job *job, bool ok, Error *error)
{
    if (job->log && ok) {
        log_finished(job->log, job->options->command == COMMAND_MDRUN ? "mdrun" : "forces");
        ok = files_close(job->log, job->options->log_path, error);
    } else if (job->log) {
        log_failure(job->log, error);
        fclose(job->log);
    }
    if (job->simulation)
        simulation_destroy(job->simulation);
    system_destroy(job->system);
    return comm_agree(job->world, ok, error);
}

// Room for a vector per atom on rank 0, and NULL elsewhere.
static void *atom_vectors(const Job *job)
{
    return job->writes ? memory_allocate(system_atom_count(job->system), sizeof(float[3])) : NULL;
}

// ---- forces ----

static bool write_forces(const Job *job, float (*forces)[3], Error *error)
{
    const char *path = job->options->result_path;
    FILE *file = files_open(job->options, path, error);
    if (file)
        output_write_forces(file, job->system, forces);
    return file && files_close(file, path, error);
}

static bool evaluate(const Job *job, Error *error)
{
    Energies energies = {0};
    float(*forces)[3] = atom_vectors(job);
    bool ok = simulation_evaluate(job->simulation, &energies, forces, error);
    if (ok && job->writes) {
        log_energies(job->log, job->system, &energies, TERM_POTENTIAL);
        ok = write_forces(job, forces, error);
    }
    free(forces);
    return ok;
}

bool command_forces(const Options *options, const Comm *world, Error *error)
{
    Job job;
    const bool ok = job_begin(&job, options, world, error) && evaluate(&job, error);
    return job_end(&job, ok, error);
}

// ---- mdrun ----

static void on_signal(int number)
{
    (void)number;
    simulation_request_stop();
}

// A second Ctrl-C ends the program at once. The other signals may arrive twice, from the batch system and the launcher.
static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

static void on_energies(void *context, const Energies *energies)
{
    Job *job = context;
    log_energies(job->log, job->system, energies, TERM_COUNT - 1);
    if (fflush(job->log) != 0) // the run has failed, and should not go on for hours
        simulation_request_stop();
}

static void on_progress(void *context, int64_t steps_done)
{
    Job *job = context;
    progress_update(&job->progress, steps_done, clock_seconds());
}

static bool write_configuration(const Job *job, const Box *box, Error *error)
{
    const char *path = job->options->result_path;
    float(*x)[3] = atom_vectors(job), (*v)[3] = atom_vectors(job);
    simulation_gather(job->simulation, x, v);
    FILE *file = job->writes ? files_open(job->options, path, error) : NULL;
    if (file)
        output_write_configuration(file, job->system, box, x, v);
    free(x);
    free(v);
    return !job->writes || (file && files_close(file, path, error));
}

static bool run(Job *job, RunResult *result, Error *error)
{
    const Options *options = job->options;
    const RunPlan *plan = simulation_plan(job->simulation);
    ProgressStyle style = options->verbose || isatty(STDERR_FILENO) ? PROGRESS_IN_PLACE : PROGRESS_LINES;
    if (options->quiet)
        style = PROGRESS_NONE;
    job->progress = progress_begin(stderr, style, plan->steps, 3600 * options->run.max_hours, clock_seconds());
    catch_signals(); // again, because an OpenCL compiler may have put in its own handlers
    const bool ran = simulation_run(job->simulation, &(Observer){job, on_energies, on_progress}, result, error);
    progress_end(&job->progress);
    if (!ran || (*options->result_path && !write_configuration(job, &result->box, error)))
        return false;
    if (!job->writes)
        return true;
    if (!files_flush(job->log, options->log_path, error))
        return false;

    if (!options->quiet)
        log_stop(stderr, result);
    log_stop(job->log, result);
    log_averages(job->log, job->system, result);
    log_timings(job->log, plan, result, options->run.reset_halfway || options->run.reset_step >= 0);
    return true;
}

bool command_mdrun(const Options *options, const Comm *world, Error *error)
{
    catch_signals();
    Job job;
    RunResult result = {0};
    const bool ran = job_begin(&job, options, world, error) && run(&job, &result, error);
    Speed speed = {0};
    if (ran && job.writes) {
        speed = speed_of(job.system, &result);
        log_speed(job.log, &speed);
    }
    if (!job_end(&job, ran, error))
        return false;
    if (job.writes)
        log_speed(stderr, &speed);
    return true;
}
