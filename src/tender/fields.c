#include "tender/fields.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "io/words.h"
#include "report/compare.h"

bool texts_include(const json_t *texts, const char *text)
{
    for (size_t n = 0; n < json_array_size(texts); n++)
        if (strcmp(json_string_value(json_array_get(texts, n)), text) == 0)
            return true;
    return false;
}

bool unknown_word(const char *where, const char *what, const char *word, json_t *known, Error *error)
{
    const char *nearest = NULL;
    for (size_t n = 0; n < json_array_size(known); n++) {
        const char *candidate = json_string_value(json_array_get(known, n));
        if (!nearest || word_distance(word, candidate) < word_distance(word, nearest))
            nearest = candidate;
    }
    json_t *shown = make_printable(value_format("%.80s", word));
    error_set(error, STATUS_BAD_INPUT, "%s: unknown %s '%s'; the nearest is '%s'", where, what,
              json_string_value(shown), nearest ? nearest : "");
    json_decref(shown);
    json_decref(known);
    return false;
}

static bool is_whole(const json_t *value, int least)
{
    const double number = json_number_value(value);
    return json_is_number(value) && number >= least && number <= INT_MAX && number == floor(number);
}

// Windows's tools print a hash in capitals.
static bool take_sha256(json_t *value)
{
    char hash[65] = "";
    if (json_string_length(value) != 64 || strspn(json_string_value(value), "0123456789abcdefABCDEF") != 64)
        return false;
    for (int n = 0; n < 64; n++)
        hash[n] = (char)tolower(json_string_value(value)[n]);
    return json_string_set(value, hash) == 0;
}

static bool is_of_kind(json_t *value, FieldKind kind)
{
    const double number = json_is_number(value) ? json_number_value(value) : NAN;
    switch (kind) {
    case FIELD_TEXT:
        return json_is_string(value) && strspn(json_string_value(value), " ") < json_string_length(value);
    case FIELD_SHA256:
        return take_sha256(value);
    case FIELD_POSITIVE:
        return number >= 1e-12 && number <= 1e15;
    case FIELD_PERCENT:
        return number >= 0 && number < 100;
    case FIELD_COUNT:
    case FIELD_WHOLE:
        return is_whole(value, kind == FIELD_COUNT);
    case FIELD_TRIPLE:
    case FIELD_TEXTS:
        for (size_t n = 0; n < json_array_size(value); n++)
            if (!is_of_kind(json_array_get(value, n), kind == FIELD_TRIPLE ? FIELD_COUNT : FIELD_TEXT))
                return false;
        return kind == FIELD_TRIPLE ? json_array_size(value) == 3 : json_is_array(value);
    case FIELD_LIST:
        return json_array_size(value) > 0;
    default:
        return json_is_object(value);
    }
}

static bool check_value(json_t *value, const Field *field, const char *where, Error *error)
{
    static const char *const kinds[] = {[FIELD_TEXT] = "a text that is not empty",
                                        [FIELD_SHA256] = "a SHA-256 of 64 hexadecimal digits",
                                        [FIELD_POSITIVE] = "a positive number up to 1e15, without quotes",
                                        [FIELD_PERCENT] = "a number from 0 to below 100, without quotes",
                                        [FIELD_COUNT] = "a whole number from 1 to 2147483647, without quotes",
                                        [FIELD_WHOLE] = "a whole number from 0 to 2147483647, without quotes",
                                        [FIELD_TRIPLE] = "three whole numbers from 1, as in [2, 2, 2]",
                                        [FIELD_TEXTS] = "a list of texts in [ ]",
                                        [FIELD_LIST] = "a list in [ ] that is not empty",
                                        [FIELD_OBJECT] = "an object in { }"};
    if (!value)
        return field->optional || error_set(error, STATUS_BAD_INPUT, "%s: '%s' is missing", where, field->key);
    if (is_of_kind(value, field->kind))
        return true;
    char *shown = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
    error_set(error, STATUS_BAD_INPUT, "%s: '%s' must be %s, not %.80s", where, field->key, kinds[field->kind], shown);
    free(shown);
    return false;
}

bool fields_check(json_t *object, const Field *fields, const char *where, Error *error)
{
    if (!json_is_object(object))
        return error_set(error, STATUS_BAD_INPUT, "%s must be an object in { }", where);
    json_t *known = json_array(), *value;
    for (const Field *field = fields; field->key; field++)
        json_array_append_new(known, json_string(field->key));
    const char *key;
    json_object_foreach (object, key, value)
        if (!texts_include(known, key))
            return unknown_word(where, "key", key, known, error);
    json_decref(known);
    for (const Field *field = fields; field->key; field++)
        if (!check_value(json_object_get(object, field->key), field, where, error))
            return false;
    return true;
}

json_t *fields_read(const char *path, const Field *fields, Error *error)
{
    json_t *object = document_read(path, error);
    if (!object)
        return NULL;
    const double version = number_in(object, "schema_version");
    if (version > 1)
        error_set(error, STATUS_BAD_INPUT, "%s has schema_version %g, and this release reads only 1", path, version);
    else if (fields_check(make_printable(object), fields, path, error))
        return object;
    json_decref(object);
    return NULL;
}
