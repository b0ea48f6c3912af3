// A device that does the worst that a GPU may. It computes on the CPU, but queues all work until the host waits, and
// then runs it in an order that honours nothing but stream order and events. Copies touch host memory only when they
// run, and new memory holds NaNs. A result that changes with the policy therefore shows a missing dependency.
#pragma once

#include "backends/device.h"

extern const Backend adversary_backend;

typedef enum {
    ORDER_EARLY, // the named stream runs as soon and as far as it can; the others only when something waits for them
    ORDER_LATE,  // the other way round
    ORDER_RANDOM
} Order;

typedef struct {
    char stream[32], event[32];
} Await;

typedef struct {
    Order order;
    char stream[32]; // for ORDER_EARLY and ORDER_LATE
    uint64_t seed;   // for ORDER_RANDOM
    Await dropped;   // every such stream_await is left out; empty for none
} Policy;

// Sets the policy of all the process's adversaries. At first no stream is favoured, and work runs only when needed.
void adversary_follow(Policy next);

enum { ADVERSARY_MAX = 32 };

// These tell of all devices since the start, or since adversary_forget, and return the length of their list.
// The policies worth trying: every stream that had work early, then late, and a few random orders.
int adversary_policies(Policy policies[ADVERSARY_MAX]);
// The distinct awaits, dropped ones included.
int adversary_awaits(Await awaits[ADVERSARY_MAX]);
void adversary_forget(void);
