// For tests of calls that end the run.
#pragma once

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/error.h"
#include "support/testing.h"

// Runs the action in a child process, which must end with STATUS_FAILED and a message that has `words` in it.
static inline void assert_ends_run(void (*action)(void *), void *argument, const char *words)
{
    int channel[2];
    assert_int_equal(pipe(channel), 0);
    fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        dup2(channel[1], STDERR_FILENO);
        action(argument);
        _exit(0);
    }
    close(channel[1]);
    int status = 0;
    char message[4096] = "";
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(read(channel[0], message, sizeof message - 1) >= 0);
    close(channel[0]);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != STATUS_FAILED || !strstr(message, words))
        fail_msg("wanted an end with \"%s\", got status %#x and \"%s\"", words, (unsigned)status, message);
}
