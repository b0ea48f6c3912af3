#include "io/frames/bytes.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"

unsigned char *bytes_extend(Bytes *bytes, size_t count)
{
    bytes->size += count;
    if (bytes->size >= bytes->room)
        RESIZE(bytes->data, bytes->room = bytes->size + bytes->size / 2 + 256);
    return bytes->data + bytes->size - count;
}

void bytes_add(Bytes *bytes, const void *data, size_t count)
{
    memcpy(bytes_extend(bytes, count), data, count);
}

void bytes_print(Bytes *bytes, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const int length = vsnprintf(NULL, 0, format, values);
    va_end(values);
    va_start(values, format);
    vsnprintf((char *)bytes_extend(bytes, length), length + 1, format, values); // there is always room for the NUL
    va_end(values);
}

void xdr_int(Bytes *bytes, uint32_t value)
{
    bytes_add(bytes, &(uint32_t){htobe32(value)}, sizeof value);
}

void xdr_long(Bytes *bytes, uint64_t value)
{
    bytes_add(bytes, &(uint64_t){htobe64(value)}, sizeof value);
}

void xdr_float(Bytes *bytes, double value)
{
    uint32_t bits = 0;
    memcpy(&bits, &(float){(float)value}, sizeof bits);
    xdr_int(bytes, bits);
}

void xdr_double(Bytes *bytes, double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    xdr_long(bytes, bits);
}

void xdr_text(Bytes *bytes, const char *text)
{
    const size_t length = strlen(text);
    xdr_int(bytes, length);
    bytes_add(bytes, text, length);
    bytes_add(bytes, "\0\0\0", -length % 4);
}

bool descriptor_read(int descriptor, void *data, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(descriptor, (char *)data + done, size - done, offset + (off_t)done);
        if (got == 0)
            errno = ENODATA;
        if (got <= 0)
            return false;
        done += got;
    }
    return true;
}

bool descriptor_write(int descriptor, const void *data, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        const char *rest = (const char *)data + done;
        const ssize_t put = offset < 0 ? write(descriptor, rest, size - done)
                                       : pwrite(descriptor, rest, size - done, offset + (off_t)done);
        if (put < 0)
            return false;
        done += put;
    }
    return true;
}
