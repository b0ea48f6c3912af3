#include "node/sensors.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/clock.h"
#include "core/memory.h"

// ---- Files ----

char **paths_matching(const char *format, ...)
{
    char pattern[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pattern, sizeof pattern, format, arguments);
    va_end(arguments);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    char **paths = NEW(char *, found.gl_pathc + 1);
    for (size_t n = 0; n < found.gl_pathc; n++)
        paths[n] = strdup(found.gl_pathv[n]);
    globfree(&found);
    return paths;
}

void paths_free(char **paths)
{
    for (char **path = paths; *path; path++)
        free(*path);
    free((void *)paths);
}

static bool read_line(const char *path, char text[64], Error *error)
{
    errno = 0;
    FILE *file = fopen(path, "r");
    const bool ok = file && fgets(text, 64, file);
    if (!ok)
        error_set(error, STATUS_FAILED, "cannot read %s: %s", path, errno ? strerror(errno) : "it is empty");
    if (file)
        fclose(file);
    return ok;
}

bool file_starts_with(const char *path, const char *text)
{
    char line[64];
    return read_line(path, line, &(Error){0}) && strncmp(line, text, strlen(text)) == 0;
}

bool file_number(const char *path, uint64_t *value, Error *error)
{
    char line[64];
    if (!read_line(path, line, error))
        return false;
    *value = strtoull(line, NULL, strncmp(line, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*line) || error_set(error, STATUS_FAILED, "%s holds no number", path);
}

// ---- Sensors ----

Sensor sensor_beside(const char *neighbour, const char *name, double unit)
{
    Sensor sensor = {.unit = unit};
    snprintf(sensor.name, sizeof sensor.name, "%.*s/%s", (int)(strrchr(neighbour, '/') - neighbour), neighbour, name);
    return sensor;
}

static bool take_reading(Sensor *sensor, Error *error)
{
    sensor->last_time = clock_seconds();
    return sensor->read ? sensor->read(sensor, &sensor->last, error) : file_number(sensor->name, &sensor->last, error);
}

bool sensors_add(SensorSet *set, Sensor sensor, Error *error)
{
    if (!take_reading(&sensor, error))
        return false;
    RESIZE(set->sensors, set->count + 1);
    set->sensors[set->count++] = sensor;
    return true;
}

void sensors_clear(SensorSet *set)
{
    if (set->close)
        set->close();
    free(set->sensors);
    *set = (SensorSet){0};
}

bool sensor_advance(Sensor *sensor, Error *error)
{
    const uint64_t before = sensor->last;
    const double time_before = sensor->last_time;
    if (!take_reading(sensor, error))
        return false;
    if (sensor->power) { // the trapezoidal rule
        const double watts = sensor->unit * ((double)before + (double)sensor->last) / 2;
        sensor->joules += watts * (sensor->last_time - time_before);
        return true;
    }
    const uint64_t counts =
        sensor->last - before + (sensor->last < before && before <= sensor->range ? sensor->range : 0);
    sensor->joules += sensor->unit * (double)counts;
    return counts <= INT64_MAX || error_set(error, STATUS_FAILED, "the counter of %s was reset", sensor->name);
}
