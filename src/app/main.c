#include <string.h>

#include "app/commands.h"
#include "app/files.h"
#include "io/changes.h"

static void print_help(void)
{
    options_print_help(stdout);
    printf("Built-in cases:");
    for (int c = 0; input_case_name(c); c++)
        printf("%s %s", c ? "," : "", input_case_name(c));
    int column = printf(".\nKeys of -set:");
    for (int k = 0; changes_key_name(k); k++) {
        if (column + strlen(changes_key_name(k)) > 100)
            column = printf("\n ");
        column += printf(" %s%s", changes_key_name(k), changes_key_name(k + 1) ? "," : ".\n");
    }
}

static bool dispatch(const Options *options, const Comm *world, Error *error)
{
    if (options->help || options->version) {
        if (comm_rank(world) == 0 && options->help)
            print_help();
        else if (comm_rank(world) == 0)
            puts("Halyard " HALYARD_VERSION);
        return true;
    }
    switch (options->command) {
    case COMMAND_MDRUN:
        return command_mdrun(options, world, error);
    case COMMAND_FORCES:
        return command_forces(options, world, error);
    default:
        return command_devices(options, world, error);
    }
}

int main(int argc, char **argv)
{
    Comm *world = comm_start();
    Options options;
    Error error = {0};
    const bool ok = comm_agree(world, options_parse(argc, argv, &options, &error), &error) &&
                    dispatch(&options, world, &error) &&
                    comm_agree(world, files_flush(stdout, "standard output", &error), &error);
    if (!ok && comm_rank(world) == 0)
        fprintf(stderr, "halyard: error: %s\n", error.message);
    // The launcher kills all ranks once one has left with an error, so none may leave before the message is out.
    comm_rest(world);
    comm_finish(world);
    return ok ? STATUS_OK : (int)error.status;
}
