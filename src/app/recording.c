#include "app/recording.h"

#include <string.h>

#include "core/clock.h"
#include "core/memory.h"
#include "io/frames/edr.h"
#include "io/frames/frame_file.h"
#include "io/words.h"
#include "output/record.h"

enum { ENERGIES, FULL, COMPRESSED, SERIES };

static const Output series_outputs[SERIES] = {OUTPUT_ENERGIES, OUTPUT_FRAME, OUTPUT_COMPRESSED};
static const FrameFormat *const series_formats[SERIES] = {[FULL] = &trr_format, [COMPRESSED] = &xtc_format};

// One file of frames.
typedef struct {
    SharedFile *file;  // NULL if the run does not write it
    FrameFile *frames; // of a trajectory
    int64_t first_length;
} Series;

struct Recording {
    const Comm *comm;
    const Settings *settings;
    OutputFile *files;
    Worker *disk;
    Series series[SERIES];
    EnergyFile energies;
    bool refused; // a frame, for this reason:
    Error refusal;
};

// ---- Which files ----

static bool check_trajectory(const Options *options, const System *system, int series, const char *extension,
                             int most_atoms, Error *error)
{
    const Output output = series_outputs[series];
    const int atoms = frame_atom_count(system, series_formats[series]);
    if (!*options->output_path[output])
        return true;
    return options_check_format(options->output_name[output], extension, error) &&
           (atoms <= most_atoms ||
            error_set(error, STATUS_BAD_INPUT, "a %s frame holds at most %d atoms, and %s would have %d", extension,
                      most_atoms, options->output_path[output], atoms));
}

bool recording_choose_files(Options *options, const System *system, const Comm *ranks, Error *error)
{
    const OutputIntervals *every = &system->settings.output;
    // As in GROMACS, a file's run has energies even if it states no interval.
    const bool energies = every->energies > 0 || options->output_name[OUTPUT_ENERGIES] || !options->case_name;
    const bool wanted[SERIES] = {options->frames && energies, every->positions || every->velocities || every->forces,
                                 every->compressed > 0};
    for (int s = 0; s < SERIES && options->command == COMMAND_MDRUN; s++)
        if (!wanted[s])
            *options->output_path[series_outputs[s]] = '\0';
    comm_broadcast(ranks, 0, options->output_path, sizeof options->output_path);
    return check_trajectory(options, system, FULL, ".trr", TRR_MOST_ATOMS, error) &&
           check_trajectory(options, system, COMPRESSED, ".xtc", XTC_MOST_ATOMS, error);
}

void recording_decline(System *system)
{
    json_t *asked = record_output_settings(&system->settings.output), *interval;
    const char *name;
    json_object_foreach (asked, name, interval)
        word_append(system->not_applied, sizeof system->not_applied, name, strlen(name));
    json_decref(asked);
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

static void add_frame(Recording *recording, Series *series, const Frame *frame)
{
    if (!recording->refused && !frame_file_add(series->frames, frame))
        recording->refused = !error_set(&recording->refusal, STATUS_FAILED,
                                        "cannot write step %lld to %s: a position is too large for its precision",
                                        (long long)frame->step, series->file->name);
}

static void on_atoms(void *context, const Frame *frame)
{
    Recording *recording = context;
    const OutputIntervals *every = &recording->settings->output;
    const unsigned due[SERIES] = {[FULL] = frame_vectors_due(every, frame->step),
                                  [COMPRESSED] = step_is_due(frame->step, every->compressed) ? WITH_X : 0};
    for (int s = FULL; s < SERIES; s++) {
        Frame part = *frame;
        for (FrameVector v = 0; v < FRAME_VECTORS; v++)
            part.vector[v] = due[s] >> v & 1 ? frame->vector[v] : NULL;
        if (due[s])
            add_frame(recording, &recording->series[s], &part);
    }
}

// Places the frames that every rank has encoded by now.
static void place_frames(Recording *recording)
{
    for (Series *series = recording->series; series < recording->series + SERIES; series++) {
        if (!frame_file_has_unplaced(series->frames))
            continue;
        double encoding = frame_file_is_encoding(series->frames);
        comm_max(recording->comm, &encoding, 1);
        if (encoding == 0)
            frame_file_place(series->frames);
    }
}

static RecorderWishes on_search(void *context)
{
    Recording *recording = context;
    place_frames(recording);
    RecorderWishes wishes = {.stop = recording->refused};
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
        const FrameFormat *format = series_formats[s];
        series->file = shared_file_open(comm, output_file_handle(&files[output], options->output_path[output]),
                                        format ? frame_atom_count(system, format) : 0, recording->disk);
        series->frames = format ? frame_file_create(series->file, system, format) : NULL;
        series->first_length = series->file->length;
    }
    SharedFile *energies = recording->series[ENERGIES].file;
    if (energies && energies->length == 0 && comm_rank(comm) == 0)
        append(energies, edr_header(&recording->energies));
    simulation_record(simulation, (Recorder){recording, on_energies, on_atoms, on_search});
    return recording;
}

// ---- The end ----

bool recording_end(Recording *recording, OutputCost *cost, Error *error)
{
    if (!recording)
        return true;
    const double start = clock_seconds();
    bool ok = !recording->refused;
    if (!ok)
        *error = recording->refusal;
    Error later; // the first failure is the one to tell
    for (int s = 0; s < SERIES; s++) {
        Series *series = &recording->series[s];
        OutputFile *output = &recording->files[series_outputs[s]];
        if (!series->file)
            continue;
        frame_file_destroy(series->frames);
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
