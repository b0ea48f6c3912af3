#include "devices/adversary.h"

#include <stdio.h>
#include <string.h>

#include "backends/backend.h"
#include "core/clock.h"
#include "core/memory.h"
#include "support/testing.h"

enum { MAX_STREAMS = 12, RANDOM_POLICIES = 3 };

typedef struct Queue Queue;

// A place in a queue, which is reached when that much of its work has run.
typedef struct {
    Queue *queue;
    int64_t place;
} Mark;

typedef struct {
    const char *name;
    Mark signalled;
    double time;
} Signal;

typedef struct {
    void *handle;
    size_t args_bytes;
} Program;

typedef enum { WORK_FILL, WORK_COPY, WORK_LAUNCH, WORK_FORWARD, WORK_BACKWARD, WORK_SIGNAL, WORK_AWAIT } WorkKind;

typedef struct Work {
    struct Work *next;
    WorkKind kind;
    void *object; // the kernel, FFT or signal
    void *to, *from;
    size_t count; // of bytes, or of teams
    unsigned char byte;
    Mark after;
    max_align_t args[];
} Work;

struct Queue {
    const char *name;
    Work *first, *last;
    int64_t queued, done;
};

typedef struct {
    Context cpu;
    Queue queues[MAX_STREAMS];
    int queue_count;
    Queue *latest; // the one that ran last
} Adversary;

// ---- The policy, and the record of what was seen ----

static Policy policy;

static struct {
    char streams[MAX_STREAMS][sizeof policy.stream];
    Await awaits[ADVERSARY_MAX];
    int stream_count, await_count;
} seen;

void adversary_follow(Policy next)
{
    policy = next;
}

int adversary_policies(Policy policies[ADVERSARY_MAX])
{
    int count = 0;
    for (int i = 0; i < 2 * seen.stream_count; i++, count++) {
        policies[count] = (Policy){.order = i % 2 ? ORDER_LATE : ORDER_EARLY};
        memcpy(policies[count].stream, seen.streams[i / 2], sizeof policy.stream);
    }
    for (int seed = 1; seed <= RANDOM_POLICIES; seed++)
        policies[count++] = (Policy){.order = ORDER_RANDOM, .seed = (uint64_t)seed};
    return count;
}

int adversary_awaits(Await awaits[ADVERSARY_MAX])
{
    memcpy(awaits, seen.awaits, sizeof seen.awaits);
    return seen.await_count;
}

void adversary_forget(void)
{
    seen.stream_count = seen.await_count = 0;
}

static void note_stream(const char *name)
{
    for (int i = 0; i < seen.stream_count; i++)
        if (strcmp(seen.streams[i], name) == 0)
            return;
    if (seen.stream_count == MAX_STREAMS)
        error_abort("the adversary has seen too many streams");
    snprintf(seen.streams[seen.stream_count++], sizeof *seen.streams, "%s", name);
}

static bool is_await(const Await *await, const char *stream, const char *event)
{
    return strcmp(await->stream, stream) == 0 && strcmp(await->event, event) == 0;
}

static void note_await(const char *stream, const char *event)
{
    for (int i = 0; i < seen.await_count; i++)
        if (is_await(&seen.awaits[i], stream, event))
            return;
    if (seen.await_count == ADVERSARY_MAX)
        error_abort("the adversary has seen too many awaits");
    Await *await = &seen.awaits[seen.await_count++];
    snprintf(await->stream, sizeof await->stream, "%s", stream);
    snprintf(await->event, sizeof await->event, "%s", event);
}

// ---- Choosing what runs next ----

static bool reached(Mark mark)
{
    return !mark.queue || mark.queue->done >= mark.place;
}

static bool ready(const Queue *queue)
{
    return queue->first && reached(queue->first->after);
}

// The queue that must run for this one to get on: itself, or the end of the chain that it waits for.
static Queue *needed_by(Queue *queue)
{
    while (!ready(queue))
        queue = queue->first->after.queue;
    return queue;
}

// Mostly stays with one queue, since a race needs one stream to get well ahead of another.
static Queue *choose_at_random(Adversary *adversary)
{
    Queue *queue = random_between(&policy.seed, 0, 1) < 0.75 ? adversary->latest : NULL;
    while (!queue || !ready(queue))
        queue = &adversary->queues[(int)random_between(&policy.seed, 0, adversary->queue_count)];
    return queue;
}

// Returns NULL when the host, which waits for `wanted`, may go on.
static Queue *choose(Adversary *adversary, Queue *wanted)
{
    if (policy.order == ORDER_RANDOM)
        return wanted->first ? choose_at_random(adversary) : NULL;
    for (int i = 0; i < adversary->queue_count; i++) {
        Queue *queue = &adversary->queues[i];
        const bool named = strcmp(queue->name, policy.stream) == 0;
        if (policy.order == ORDER_EARLY && named && queue->first)
            return needed_by(queue);
        if (policy.order == ORDER_LATE && !named && ready(queue))
            return queue;
    }
    return wanted->first ? needed_by(wanted) : NULL;
}

static void run_first(Adversary *adversary, Queue *queue)
{
    Context *cpu = &adversary->cpu;
    Work *work = queue->first;
    if (work->kind == WORK_FILL)
        memset(work->to, work->byte, work->count);
    else if (work->kind == WORK_COPY)
        memcpy(work->to, work->from, work->count);
    else if (work->kind == WORK_LAUNCH)
        cpu_backend.launch(cpu, NULL, work->object, (int)work->count, work->args);
    else if (work->kind == WORK_FORWARD)
        cpu_backend.transform(cpu, NULL, work->object, true, work->from, work->to);
    else if (work->kind == WORK_BACKWARD)
        cpu_backend.transform(cpu, NULL, work->object, false, work->to, work->from);
    else if (work->kind == WORK_SIGNAL)
        ((Signal *)work->object)->time = clock_seconds();
    queue->first = work->next;
    queue->done++;
    adversary->latest = queue;
    free(work);
}

static void adversary_wait(Context *context, void *stream)
{
    for (Queue *queue = choose(context->state, stream); queue; queue = choose(context->state, stream))
        run_first(context->state, queue);
}

// ---- Queuing ----

static Work *push(Queue *queue, Work work, size_t args_bytes)
{
    Work *copy = memory_allocate(sizeof work + args_bytes, 1);
    *copy = work;
    *(queue->first ? &queue->last->next : &queue->first) = copy;
    queue->last = copy;
    queue->queued++;
    note_stream(queue->name);
    return copy;
}

static void adversary_fill(Context *context, void *stream, void *buffer, unsigned char byte, size_t bytes)
{
    (void)context;
    push(stream, (Work){.kind = WORK_FILL, .to = buffer, .byte = byte, .count = bytes}, 0);
}

static void adversary_copy(Context *context, void *stream, void *to, const void *from, size_t bytes)
{
    (void)context;
    push(stream, (Work){.kind = WORK_COPY, .to = to, .from = (void *)from, .count = bytes}, 0);
}

static void adversary_upload(Context *context, void *stream, void *buffer, size_t offset, const void *host,
                             size_t bytes)
{
    adversary_copy(context, stream, (char *)buffer + offset, host, bytes);
}

static void adversary_download(Context *context, void *stream, void *host, const void *buffer, size_t offset,
                               size_t bytes)
{
    adversary_copy(context, stream, host, (const char *)buffer + offset, bytes);
}

static void adversary_launch(Context *context, void *stream, void *kernel, int teams, const void *args)
{
    (void)context;
    const Program *program = kernel;
    const Work work = {.kind = WORK_LAUNCH, .object = program->handle, .count = (size_t)teams};
    memcpy(push(stream, work, program->args_bytes)->args, args, program->args_bytes);
}

static void adversary_transform(Context *context, void *stream, void *fft, bool forward, void *grid, void *spectrum)
{
    (void)context;
    if (forward)
        push(stream, (Work){.kind = WORK_FORWARD, .object = fft, .from = grid, .to = spectrum}, 0);
    else
        push(stream, (Work){.kind = WORK_BACKWARD, .object = fft, .from = spectrum, .to = grid}, 0);
}

static void adversary_signal(Context *context, void *stream, void *event)
{
    (void)context;
    Queue *queue = stream;
    push(queue, (Work){.kind = WORK_SIGNAL, .object = event}, 0);
    ((Signal *)event)->signalled = (Mark){queue, queue->queued};
}

static void adversary_await(Context *context, void *stream, void *event)
{
    (void)context;
    Queue *queue = stream;
    const Signal *signal = event;
    note_await(queue->name, signal->name);
    if (!is_await(&policy.dropped, queue->name, signal->name))
        push(queue, (Work){.kind = WORK_AWAIT, .after = signal->signalled}, 0);
}

static bool adversary_elapsed(Context *context, void *start, void *stop, double *seconds)
{
    (void)context;
    const Signal *first = start, *second = stop;
    *seconds = second->time - first->time;
    return reached(first->signalled) && reached(second->signalled);
}

// ---- Devices and objects ----

static Context *cpu_of(Context *context)
{
    return &((Adversary *)context->state)->cpu;
}

static void *pass_on_failure(Context *context, void *handle)
{
    if (cpu_of(context)->failed)
        context_fail(context, "%s", cpu_of(context)->failure.message);
    return handle;
}

static int adversary_device_count(Error *why)
{
    return cpu_backend.device_count(why);
}

static DeviceInfo adversary_device_info(int index, int threads)
{
    DeviceInfo info = cpu_backend.device_info(index, threads);
    info.synchronous = info.host_addressable = info.threaded = false;
    return info;
}

static void adversary_open(Context *context, int index, int threads)
{
    context->state = NEW(Adversary, 1);
    cpu_backend.open(cpu_of(context), index, threads);
    pass_on_failure(context, NULL);
    if (context->failed)
        free(context->state);
}

static void adversary_close(Context *context)
{
    cpu_backend.close(cpu_of(context));
    free(context->state);
}

static void *adversary_create_memory(Context *context, ObjectKind kind, size_t bytes)
{
    // Not a number as a float or a double, and far out of range as an index.
    const uint32_t poison = 0x7FF7A5A5;
    uint32_t *words = cpu_backend.create_memory(cpu_of(context), kind, bytes);
    for (size_t i = 0; words && i < bytes / sizeof poison; i++)
        words[i] = poison;
    return words;
}

static void *adversary_create_stream(Context *context, const char *name, bool urgent)
{
    (void)urgent;
    Adversary *adversary = context->state;
    if (adversary->queue_count == MAX_STREAMS) {
        context_fail(context, "the adversary has only %d streams", MAX_STREAMS);
        return NULL;
    }
    Queue *queue = &adversary->queues[adversary->queue_count++];
    queue->name = name;
    return queue;
}

static void *adversary_create_event(Context *context, const char *name, bool timed)
{
    (void)context, (void)timed;
    Signal *signal = NEW(Signal, 1);
    signal->name = name;
    return signal;
}

static void *adversary_create_kernel(Context *context, const KernelCode *code, const void *flavour)
{
    void *handle = pass_on_failure(context, cpu_backend.create_kernel(cpu_of(context), code, flavour));
    if (!handle)
        return NULL;
    Program *program = NEW(Program, 1);
    *program = (Program){handle, code->args_bytes};
    return program;
}

static void *adversary_create_fft(Context *context, FftKind kind, const int size[3])
{
    return pass_on_failure(context, cpu_backend.create_fft(cpu_of(context), kind, size));
}

static void adversary_destroy(Context *context, ObjectKind kind, void *handle)
{
    Adversary *adversary = context->state;
    for (int i = 0; i < adversary->queue_count; i++)
        if (adversary->queues[i].first)
            error_abort("an object was destroyed while stream %s had work", adversary->queues[i].name);

    if (kind == OBJECT_KERNEL)
        cpu_backend.destroy(&adversary->cpu, kind, ((Program *)handle)->handle);
    if (kind == OBJECT_KERNEL || kind == OBJECT_EVENT)
        free(handle);
    else if (kind != OBJECT_STREAM)
        cpu_backend.destroy(&adversary->cpu, kind, handle);
}

const Backend adversary_backend = {
    .name = "adversary",
    .device_count = adversary_device_count,
    .device_info = adversary_device_info,
    .open = adversary_open,
    .close = adversary_close,
    .create_memory = adversary_create_memory,
    .create_stream = adversary_create_stream,
    .create_event = adversary_create_event,
    .create_kernel = adversary_create_kernel,
    .create_fft = adversary_create_fft,
    .destroy = adversary_destroy,
    .fill = adversary_fill,
    .copy = adversary_copy,
    .upload = adversary_upload,
    .download = adversary_download,
    .launch = adversary_launch,
    .transform = adversary_transform,
    .signal = adversary_signal,
    .await = adversary_await,
    .wait = adversary_wait,
    .elapsed = adversary_elapsed,
};
