#include "app/files.h"

static bool are_distinct(const char *output, const char *other, Error *error)
{
    struct stat a, b;
    if (stat(output, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
        a.st_ino == b.st_ino)
        return error_set(error, STATUS_BAD_INPUT, "cannot write %s: it is the same file as %s", output, other);
    return true;
}

static bool spares_inputs(const Options *options, const char *path, Error *error)
{
    for (int n = 0; n < options->results.count; n++)
        if (!are_distinct(path, options->results.word[n], error))
            return false;
    if (options->baseline && !are_distinct(path, options->baseline, error))
        return false;
    return options->command == COMMAND_REPORT || options->case_name || are_distinct(path, options->input_path, error);
}

bool files_check(const Options *options, OutputFile files[OUTPUT_COUNT], Error *error)
{
    for (Output output = 0; output < OUTPUT_COUNT; output++) {
        const char *path = options->output_path[output];
        files[output] = (OutputFile){.name = *path ? path : NULL,
                                     .backup = options->backup,
                                     .quiet = options->quiet,
                                     .most_backups = options->most_backups,
                                     .continued = options->continued[output]};
        if (*path && !(output_file_find(&files[output], error) && output_file_may_back_up(&files[output], error) &&
                       spares_inputs(options, path, error)))
            return false;
        if (*path && output != OUTPUT_CHECKPOINT && !are_distinct(path, options->checkpoint_path, error))
            return false;
        if (output == OUTPUT_CHECKPOINT && files[output].found.st_mode && !S_ISREG(files[output].found.st_mode))
            return error_set(error, STATUS_BAD_INPUT,
                             "cannot write %s: a checkpoint must be a regular file; -cpt -1 writes none", path);
        for (Output other = 0; other < output; other++)
            if (!are_distinct(path, options->output_path[other], error))
                return false;
    }
    return true;
}
