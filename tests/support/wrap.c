#include "support/wrap.h"

#include <stdio.h>
#include <stdlib.h>

static Wrapper *wrappers;

static void check_wrappers(int status, void *unused)
{
    (void)unused;
    for (const Wrapper *wrapper = wrappers; wrapper && status == 0; wrapper = wrapper->next)
        if (!wrapper->ran) {
            fprintf(stderr, "the wrapper of %s has never run\n", wrapper->name);
            fflush(NULL);
            _Exit(EXIT_FAILURE);
        }
}

void wrapper_declare(Wrapper *wrapper)
{
    if (!wrappers)
        on_exit(check_wrappers, NULL);
    wrapper->next = wrappers;
    wrappers = wrapper;
}

void wrappers_pool(const Comm *world, bool partial)
{
    for (Wrapper *wrapper = wrappers; wrapper; wrapper = wrapper->next) {
        double ran = wrapper->ran || partial;
        comm_max(world, &ran, 1);
        wrapper->ran = ran > 0;
    }
}
