// `help`, and -h
#include <string.h>

#include "app/commands.h"
#include "app/flags.h"
#include "io/changes.h"

enum { WIDTH = 100, HELP_COLUMN = 41 };

// Adds to a list that has reached `column`, on a new line if need be. Returns the next column.
static int print_item(int column, const char *item)
{
    column += printf("%s", column > 0 ? "," : " ");
    if (column + strlen(item) >= WIDTH)
        column = printf("\n ") - 1;
    return column + printf(" %s", item);
}

static void print_names(const char *heading, const char *(*name)(int))
{
    int column = printf("%s: %s", heading, name(0));
    for (int n = 1; name(n); n++)
        column = print_item(column, name(n));
    puts(".");
}

// Of all commands, if there is none.
static void print_flags(Command command, bool hidden)
{
    int column = 0;
    const unsigned asked = command == COMMAND_NONE ? ~0U : 1U << command;
    for (const CommandFlag *flag = flags; flag->name; flag++) {
        if (!(flag->commands & asked & ~(hidden ? 0 : flag->hidden)))
            continue;
        if (command == COMMAND_NONE && flag->heading)
            printf("\n%s:\n", flag->heading);
        json_t *usage = value_format("-%s%s%s%s", flag->kind == FLAG_BOOLEAN ? "[no]" : "", flag->name,
                                     *flag->values ? " " : "", flag->values);
        column = print_item(column, json_string_value(usage));
        json_decref(usage);
        if (flag->help) {
            printf("%s%*s%s\n", column < HELP_COLUMN ? "" : "\n", HELP_COLUMN - (column < HELP_COLUMN ? column : 0), "",
                   flag->help);
            column = 0;
        }
    }
}

void command_help(Command command, bool hidden)
{
    const char *operands = commands[command].operands;
    printf("Usage: %shalyard %s%s%s [FLAGS]\n", command_needs_mpi(command) ? "[mpirun -np N] " : "",
           commands[command].name, operands ? " " : "", operands ? operands : "");
    puts(commands[command].purpose);
    for (Command c = COMMAND_MDRUN; command == COMMAND_NONE && c < COMMAND_COUNT; c++)
        printf("  %-9s %s\n", commands[c].name, commands[c].purpose);
    print_flags(command, hidden);
    if (command == COMMAND_NONE)
        puts("\nExit status: 0 done, 1 bad usage or input, 2 the run failed, 3 invalid, 4 too slow.");
    if (!operands && command != COMMAND_DEVICES)
        print_names("Built-in cases", input_case_name);
    if (command == COMMAND_NONE) {
        print_names("Their named sizes", input_size_name);
        print_names("Keys of -set", changes_key_name);
    }
}
