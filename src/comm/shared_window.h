// An array on each rank that the others of its node read and write directly. Only ranks that compute on the CPU open
// theirs to others. The caller orders the accesses, by messages.
#pragma once

#include "comm/transport.h"

typedef struct SharedWindow SharedWindow;

// `routes` gives the transport to each rank; it is first read by shared_window_reserve.
SharedWindow *shared_window_create(Device *device, const Comm *comm, const Transport *routes);
void shared_window_destroy(SharedWindow *window);

// Returns this rank's array, which kernels take as a buffer of the device. Its contents are lost. Collective.
float *shared_window_reserve(SharedWindow *window, size_t floats);

// Whether this rank and that one can reach each other's arrays. A rank always reaches its own. One that was
// refused a segment reaches no other, until the next shared_window_reserve.
bool shared_window_reaches(const SharedWindow *window, int rank);

// The transport for messages to that rank. Between ranks that reach each other, it suits a message that is a notice.
Transport shared_window_route(const SharedWindow *window, int rank);

// The floats from this rank's array to that of a rank which it reaches, until the next shared_window_reserve.
long shared_window_detour(const SharedWindow *window, int rank);
