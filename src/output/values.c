#include "output/values.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"

// The length of the UTF-8 character that begins the text, or 0.
static size_t character_length(const char *text)
{
    for (size_t length = 1; length <= 4 && text[length - 1]; length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

json_t *value_text(const char *bytes)
{
    json_t *value = bytes ? json_string(bytes) : json_null();
    if (value || !bytes)
        return value;
    static const char replacement[] = "\xef\xbf\xbd";
    char *text = NEW(char, strlen(replacement) * strlen(bytes) + 1), *end = text;
    while (*bytes) {
        const size_t length = character_length(bytes);
        end = length ? mempcpy(end, bytes, length) : stpcpy(end, replacement);
        bytes += length ? length : 1;
    }
    value = json_string(text);
    free(text);
    return value;
}

json_t *value_format(const char *format, ...)
{
    char *text = NULL;
    va_list values;
    va_start(values, format);
    if (vasprintf(&text, format, values) < 0)
        error_abort("out of memory");
    va_end(values);
    json_t *value = value_text(text);
    free(text);
    return value;
}

json_t *value_join(json_t *text, const char *separator, json_t *more)
{
    json_t *both = value_format("%s%s%s", json_string_value(text), json_string_length(text) ? separator : "",
                                json_string_value(more));
    json_decref(text);
    json_decref(more);
    return both;
}

json_t *value_texts(const char *const *words, int count)
{
    json_t *array = json_array();
    for (int n = 0; n < count; n++)
        json_array_append_new(array, value_text(words[n]));
    return array;
}

json_t *value_list(json_t *array, const char *separator)
{
    json_t *text = json_string("");
    for (size_t n = 0; n < json_array_size(array); n++)
        text = value_join(text, separator, json_incref(json_array_get(array, n)));
    json_decref(array);
    return text;
}

json_t *value_text_if_any(const char *bytes)
{
    return value_text(bytes && *bytes ? bytes : NULL);
}

json_t *value_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

const char *text_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_string(value) ? json_string_value(value) : "";
}

double number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool value_equal(const json_t *a, const json_t *b)
{
    if (json_is_number(a) && json_is_number(b))
        return json_number_value(a) == json_number_value(b);
    if (json_array_size(a) == 0 || json_array_size(a) != json_array_size(b))
        return json_equal(a, b);
    for (size_t n = 0; n < json_array_size(a); n++)
        if (!value_equal(json_array_get(a, n), json_array_get(b, n)))
            return false;
    return true;
}
