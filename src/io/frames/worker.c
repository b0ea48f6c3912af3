#include "io/frames/worker.h"

#include <pthread.h>
#include <string.h>

#include "core/clock.h"
#include "core/error.h"
#include "core/memory.h"

// Dozens of frames of a million atoms, so that only a disk which is too slow on average holds the steps up.
static const size_t most_bytes = 256 << 20;

typedef struct Job {
    void (*run)(void *);
    void *data;
    size_t bytes;
    struct Job *next;
} Job;

struct Worker {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Job *first, *last; // the first stays in the queue while it runs
    int64_t added, done;
    size_t bytes;
    double seconds;
    bool ending;
};

static void *work(void *data)
{
    Worker *worker = data;
    pthread_mutex_lock(&worker->lock);
    while (worker->first || !worker->ending) {
        Job *job = worker->first;
        if (!job) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        const double start = clock_seconds();
        job->run(job->data);
        pthread_mutex_lock(&worker->lock);
        worker->seconds += clock_seconds() - start;
        worker->first = job->next;
        worker->bytes -= job->bytes;
        worker->done++;
        free(job);
        pthread_cond_broadcast(&worker->changed);
    }
    pthread_mutex_unlock(&worker->lock);
    return NULL;
}

Worker *worker_create(void)
{
    Worker *worker = NEW(Worker, 1);
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->changed, NULL);
    return worker;
}

void worker_destroy(Worker *worker)
{
    if (!worker)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->ending = true;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    if (worker->added > 0)
        pthread_join(worker->thread, NULL);
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

int64_t worker_add(Worker *worker, void (*run)(void *data), void *data, size_t bytes)
{
    const int failure = worker->added == 0 ? pthread_create(&worker->thread, NULL, work, worker) : 0;
    if (failure)
        error_abort("cannot start a thread for the output: %s", strerror(failure));
    Job *job = NEW(Job, 1);
    *job = (Job){run, data, bytes, NULL};
    pthread_mutex_lock(&worker->lock);
    while (worker->bytes > most_bytes)
        pthread_cond_wait(&worker->changed, &worker->lock);
    *(worker->first ? &worker->last->next : &worker->first) = job;
    worker->last = job;
    worker->bytes += bytes;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    return ++worker->added;
}

bool worker_has_done(Worker *worker, int64_t job)
{
    pthread_mutex_lock(&worker->lock);
    const bool done = worker->done >= job;
    pthread_mutex_unlock(&worker->lock);
    return done;
}

void worker_wait_for(Worker *worker, int64_t job)
{
    pthread_mutex_lock(&worker->lock);
    while (worker->done < job)
        pthread_cond_wait(&worker->changed, &worker->lock);
    pthread_mutex_unlock(&worker->lock);
}

void worker_wait(Worker *worker)
{
    worker_wait_for(worker, worker->added);
}

double worker_seconds(Worker *worker)
{
    worker_wait(worker);
    return worker->seconds;
}
