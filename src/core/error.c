#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void (*abort_handler)(int status);
static char origin[256];

bool error_set(Error *error, Status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    error->status = status;
    return false;
}

void error_abort(const char *format, ...)
{
    Error error;
    va_list values;
    va_start(values, format);
    vsnprintf(error.message, sizeof error.message, format, values);
    va_end(values);
    fprintf(stderr, "halyard: error: %s%s\n", origin, error.message);
    fflush(NULL);
    if (abort_handler)
        abort_handler(STATUS_FAILED);
    _Exit(STATUS_FAILED);
}

void error_on_abort(void (*end_all_ranks)(int status))
{
    abort_handler = end_all_ranks;
}

void error_name_origin(const char *text)
{
    snprintf(origin, sizeof origin, "%s%s", text, *text ? ": " : "");
}
