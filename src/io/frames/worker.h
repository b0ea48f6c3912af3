// A thread that does jobs in their order, beside the one that runs the steps. It starts with its first job. A job
// calls neither MPI nor a device.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Worker Worker;

Worker *worker_create(void);
// Waits for its jobs.
void worker_destroy(Worker *worker);

// Queues a job that holds `bytes` of memory until it is done, and returns its number. It first waits while the jobs in
// the queue hold too much.
int64_t worker_add(Worker *worker, void (*run)(void *data), void *data, size_t bytes);

// Whether all jobs up to that number are done.
bool worker_has_done(Worker *worker, int64_t job);
// Wait for those, or for all.
void worker_wait_for(Worker *worker, int64_t job);
void worker_wait(Worker *worker);

// The time that its jobs have taken, once they are done.
double worker_seconds(Worker *worker);
