#include "io/tpr/cursor.h"

#include <string.h>

static size_t type_size(const Cursor *cursor, char type)
{
    switch (type) {
    case 'b':
    case 'c':
        return cursor->packed ? 1 : 4;
    case 'h':
        return cursor->packed ? 2 : 4;
    case 'l':
    case 'd':
        return 8;
    case 'r':
        return cursor->real_size;
    default:
        return 4;
    }
}

static size_t layout_size(const Cursor *cursor, const char *layout)
{
    size_t size = 0;
    for (; *layout; layout++)
        size += type_size(cursor, *layout);
    return size;
}

bool cursor_require(Cursor *cursor, bool condition, const char *what)
{
    if (!condition && !cursor->failed) {
        error_set(cursor->error, STATUS_BAD_INPUT, "the file is damaged: bad %s in its %s", what, cursor->part);
        cursor->failed = true;
    }
    return !cursor->failed;
}

static bool has_items(Cursor *cursor, size_t size, int64_t count)
{
    size_t bytes;
    if (cursor_require(cursor, count >= 0, "count") &&
        (__builtin_mul_overflow(size, count, &bytes) || bytes > (size_t)(cursor->end - cursor->next))) {
        error_set(cursor->error, STATUS_BAD_INPUT, "the file is truncated or damaged: it ends within its %s",
                  cursor->part);
        cursor->failed = true;
    }
    return !cursor->failed;
}

static void skip_items(Cursor *cursor, size_t size, int64_t count)
{
    if (has_items(cursor, size, count))
        cursor->next += size * count;
}

static uint64_t read_bits(Cursor *cursor, size_t size)
{
    uint64_t bits = 0;
    if (has_items(cursor, size, 1))
        for (size_t n = 0; n < size; n++)
            bits = bits << 8 | *cursor->next++;
    return bits;
}

int64_t cursor_integer(Cursor *cursor, char type)
{
    const size_t size = type_size(cursor, type);
    const uint64_t bits = read_bits(cursor, size);
    if (type == 'b')
        return bits != 0;
    return size == 4 ? (int32_t)bits : (int64_t)bits;
}

double cursor_number(Cursor *cursor, char type)
{
    if (type != 'f' && type != 'd' && type != 'r')
        return (double)cursor_integer(cursor, type);
    if (type_size(cursor, type) == 4) {
        const union {
            uint32_t bits;
            float value;
        } single = {(uint32_t)read_bits(cursor, 4)};
        return single.value;
    }
    const union {
        uint64_t bits;
        double value;
    } wide = {read_bits(cursor, 8)};
    return wide.value;
}

int cursor_int(Cursor *cursor)
{
    return (int)cursor_integer(cursor, 'i');
}

double cursor_real(Cursor *cursor)
{
    return cursor_number(cursor, 'r');
}

Text cursor_text(Cursor *cursor)
{
    if (!cursor->packed)
        cursor_skip(cursor, "i", 1);
    const int64_t length = cursor_integer(cursor, cursor->packed ? 'l' : 'i');
    const char *start = (const char *)cursor->next;
    skip_items(cursor, 1, cursor->packed || length < 0 ? length : (length + 3) / 4 * 4);
    return (Text){start, cursor->failed ? 0 : (size_t)length};
}

void cursor_skip(Cursor *cursor, const char *layout, int64_t count)
{
    skip_items(cursor, layout_size(cursor, layout), count);
}

bool cursor_has(Cursor *cursor, const char *layout, int64_t count)
{
    return has_items(cursor, layout_size(cursor, layout), count);
}

int cursor_count(Cursor *cursor, const char *layout)
{
    const int count = cursor_int(cursor);
    return cursor_has(cursor, layout, count) ? count : 0;
}

int cursor_index(Cursor *cursor, int limit, const char *what)
{
    const int index = cursor_int(cursor);
    return cursor_require(cursor, index >= 0 && index < limit, what) ? index : 0;
}

bool text_equals(Text text, const char *string)
{
    return text.length == strlen(string) && memcmp(text.start, string, text.length) == 0;
}

void text_copy(Text text, char *string, size_t size)
{
    size_t n = 0;
    for (; n < text.length && n + 1 < size; n++)
        string[n] = (char)(text.start[n] >= ' ' && text.start[n] <= '~' ? text.start[n] : '?');
    string[n] = '\0';
}
