#include "output/checksum.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "io/sha256.h"

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void write_value(FILE *stream, json_t *value);

static void write_object(FILE *stream, json_t *object)
{
    const char **keys = NEW(const char *, json_object_size(object));
    size_t count = 0;
    for (void *item = json_object_iter(object); item; item = json_object_iter_next(object, item))
        keys[count++] = json_object_iter_key(item);
    qsort((void *)keys, count, sizeof *keys, by_text);
    fputc('{', stream);
    for (size_t n = 0; n < count; n++) {
        fprintf(stream, "%s:", keys[n]);
        write_value(stream, json_object_get(object, keys[n]));
    }
    fputc('}', stream);
    free((void *)keys);
}

// Each value ends with a NUL, which no text holds. A number has the ten digits that a result file stores.
static void write_value(FILE *stream, json_t *value)
{
    if (json_is_object(value)) {
        write_object(stream, value);
    } else if (json_is_array(value)) {
        fputc('[', stream);
        for (size_t n = 0; n < json_array_size(value); n++)
            write_value(stream, json_array_get(value, n));
        fputc(']', stream);
    } else if (json_is_string(value)) {
        fprintf(stream, "\"%s", json_string_value(value));
    } else if (json_is_number(value)) {
        fprintf(stream, "%.10g", json_number_value(value) + 0.0); // which turns -0 into 0
    } else {
        fputs(json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false", stream);
    }
    fputc('\0', stream);
}

json_t *record_checksum(const json_t *record)
{
    static const char *const left_out[] = {"checksum", "label", "member", "screening"};
    json_t *covered = json_copy((json_t *)record);
    for (int n = 0; n < LENGTH(left_out); n++)
        json_object_del(covered, left_out[n]);
    char *bytes = NULL, hash[65];
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    if (!stream)
        error_abort("out of memory");
    write_value(stream, covered);
    fclose(stream);
    sha256_text(bytes, size, hash);
    free(bytes);
    json_decref(covered);
    return json_string(hash);
}
