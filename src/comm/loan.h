// An array that each rank lends to the others of its node, which read and write it directly. Only ranks that compute
// on the CPU do. The caller orders the accesses, by messages.
#pragma once

#include "comm/transport.h"

typedef struct Loan Loan;

// `routes` gives the transport to each rank; it is first read by loan_reserve.
Loan *loan_create(Device *device, const Comm *comm, const Transport *routes);
void loan_destroy(Loan *loan);

// Returns this rank's array, which kernels take as a buffer of the device. Its contents are lost. Collective.
float *loan_reserve(Loan *loan, size_t floats);

// Whether this rank and that one can reach each other's arrays. A rank always reaches its own. One that was
// refused a segment reaches no other, until the next loan_reserve.
bool loan_reaches(const Loan *loan, int rank);

// The floats from this rank's array to that of a rank which it reaches, until the next loan_reserve.
long loan_detour(const Loan *loan, int rank);
