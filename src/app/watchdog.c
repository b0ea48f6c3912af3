#include "app/watchdog.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/error.h"

static struct {
    bool exists, renewable;
    timer_t timer;
    atomic_bool progressed;
    char message[512];
} watchdog;

// The main thread may hold the lock of stderr.
static void expire(union sigval unused)
{
    (void)unused;
    if (watchdog.renewable && atomic_exchange(&watchdog.progressed, false))
        return;
    if (*watchdog.message)
        dprintf(STDERR_FILENO, "halyard: error: %s\n", watchdog.message);
    _exit(STATUS_FAILED);
}

void watchdog_set(double seconds, bool renewable, const char *message)
{
    if (watchdog.exists)
        timer_delete(watchdog.timer);
    watchdog.renewable = renewable;
    watchdog.progressed = false;
    snprintf(watchdog.message, sizeof watchdog.message, "%s", message);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = expire};
    const struct timespec period = {.tv_sec = seconds < 1e9 ? (time_t)seconds : 1000000000};
    watchdog.exists = timer_create(CLOCK_MONOTONIC, &event, &watchdog.timer) == 0;
    if (!watchdog.exists || timer_settime(watchdog.timer, 0, &(struct itimerspec){period, period}, NULL) != 0)
        error_abort("cannot set a timer for the deadline: %s", strerror(errno));
}

void watchdog_note_progress(void)
{
    atomic_store_explicit(&watchdog.progressed, true, memory_order_relaxed);
}
