// Bytes on their way to a file, and XDR (RFC 4506), the big-endian encoding of GROMACS's binary files.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Starts as zeros. Its owner frees `data`.
typedef struct {
    unsigned char *data;
    size_t size, room;
} Bytes;

// Adds `count` bytes that hold anything, and returns the first.
unsigned char *bytes_extend(Bytes *bytes, size_t count);
void bytes_add(Bytes *bytes, const void *data, size_t count);
void bytes_print(Bytes *bytes, const char *format, ...) __attribute__((format(printf, 2, 3)));

void xdr_int(Bytes *bytes, uint32_t value);
void xdr_long(Bytes *bytes, uint64_t value);
void xdr_float(Bytes *bytes, double value);
void xdr_double(Bytes *bytes, double value);
void xdr_text(Bytes *bytes, const char *text);

// All of the bytes, or false with errno set. A file that ends too soon gives ENODATA. An offset of -1 writes in order.
bool descriptor_read(int descriptor, void *data, size_t size, int64_t offset);
bool descriptor_write(int descriptor, const void *data, size_t size, int64_t offset);
