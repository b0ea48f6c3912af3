#include "app/recording.h"

#include <string.h>

#include "core/clock.h"
#include "core/memory.h"
#include "io/frames/edr.h"
#include "io/words.h"

enum { ENERGIES, SERIES };

static const Output series_outputs[SERIES] = {[ENERGIES] = OUTPUT_ENERGIES};

// One file of frames.
typedef struct {
    SharedFile *file; // NULL if the run does not write it
    int64_t first_length;
} Series;

struct Recording {
    const Comm *comm;
    const Settings *settings;
    OutputFile *files;
    Worker *disk;
    Series series[SERIES];
    EnergyFile energies;
};

// ---- Which files ----

bool recording_choose_files(Options *options, const System *system, const Comm *ranks, Error *error)
{
    (void)error;
    const OutputIntervals *every = &system->settings.output;
    // As in GROMACS, a file's run has energies even if it states no interval.
    const bool energies = every->energies > 0 || options->output_name[OUTPUT_ENERGIES] || !options->case_name;
    if (!options->frames || !energies)
        *options->output_path[OUTPUT_ENERGIES] = '\0';
    comm_broadcast(ranks, 0, options->output_path, sizeof options->output_path);
    return true;
}

void recording_decline(System *system)
{
    const OutputIntervals every = system->settings.output;
    const struct {
        const char *name;
        int interval;
    } settings[] = {{"nstenergy", every.energies}};
    for (int n = 0; n < LENGTH(settings); n++)
        if (settings[n].interval > 0)
            word_append(system->not_applied, sizeof system->not_applied, settings[n].name, strlen(settings[n].name));
    system->settings.output = (OutputIntervals){0};
}

bool recording_open_files(OutputFile files[OUTPUT_COUNT], Error *error)
{
    for (int s = 0; s < SERIES; s++)
        if (files[series_outputs[s]].name && !output_file_open_live(&files[series_outputs[s]], error))
            return false;
    return true;
}

// ---- As the run goes ----

static void append(SharedFile *file, Bytes frame)
{
    const int64_t start = file->length;
    file->length += (int64_t)frame.size;
    shared_file_write(file, start, start, frame);
}

// Without an interval, the file has the first step and the last.
static void on_energies(void *context, const Energies *energies, bool last)
{
    Recording *recording = context;
    const Settings *settings = recording->settings;
    Series *series = &recording->series[ENERGIES];
    if (!series->file || comm_rank(recording->comm) > 0)
        return;
    const int interval = settings->output.energies;
    const bool due = interval > 0 ? step_is_due(energies->step, interval) : energies->step == settings->first_step;
    if (due || step_is_due(energies->step, settings->energy_interval))
        edr_add_to_sums(&recording->energies, energies);
    if (due || last)
        append(series->file, edr_frame(&recording->energies, energies));
}

static RecorderWishes on_search(void *context)
{
    const Recording *recording = context;
    RecorderWishes wishes = {0};
    for (const Series *series = recording->series; series < recording->series + SERIES; series++)
        wishes.stop |= shared_file_has_failed(series->file);
    return wishes;
}

Recording *recording_begin(const Options *options, const System *system, OutputFile files[OUTPUT_COUNT],
                           Simulation *simulation)
{
    const Comm *comm = NULL;
    bool any = false;
    for (int s = 0; s < SERIES; s++)
        any |= *options->output_path[series_outputs[s]] != '\0';
    if (!any || !simulation_has_domain(simulation, &comm))
        return NULL;
    Recording *recording = NEW(Recording, 1);
    *recording = (Recording){comm, &system->settings, files, worker_create(), .energies = edr_describe(system)};
    for (int s = 0; s < SERIES; s++) {
        const Output output = series_outputs[s];
        Series *series = &recording->series[s];
        if (!*options->output_path[output])
            continue;
        series->file = shared_file_open(comm, output_file_handle(&files[output], options->output_path[output]), 0,
                                        recording->disk);
        series->first_length = series->file->length;
    }
    SharedFile *energies = recording->series[ENERGIES].file;
    if (energies && energies->length == 0 && comm_rank(comm) == 0)
        append(energies, edr_header(&recording->energies));
    simulation_record(simulation, (Recorder){recording, on_energies, on_search});
    return recording;
}

// ---- The end ----

bool recording_end(Recording *recording, OutputCost *cost, Error *error)
{
    if (!recording)
        return true;
    const double start = clock_seconds();
    bool ok = true;
    Error later; // the first failure is the one to tell
    for (int s = 0; s < SERIES; s++) {
        Series *series = &recording->series[s];
        OutputFile *output = &recording->files[series_outputs[s]];
        if (!series->file)
            continue;
        cost->bytes += series->file->length - series->first_length;
        cost->writers = int_max(cost->writers, series->file->count);
        shared_file_sync(series->file);
        ok = shared_file_close(series->file, ok ? error : &later) && ok;
        ok = output_file_close(output, ok ? error : &later) && ok;
    }
    double seconds[] = {worker_seconds(recording->disk), clock_seconds() - start};
    comm_max(recording->comm, seconds, LENGTH(seconds));
    cost->writing_seconds = seconds[0];
    cost->waiting_seconds = seconds[1];
    worker_destroy(recording->disk);
    free(recording);
    return ok;
}
