/*
 * Preloaded into `bash -c ''`. For each text that arrives it forks before bash's main() has begun,
 * so each runs as under a fresh `bash -c TEXT`, without the cost of exec and the dynamic loader.
 */

#include "protocol.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* What a text did before it is ended is still checked. */
#ifndef TIME_LIMIT_MICROSECONDS
#define TIME_LIMIT_MICROSECONDS 300000
#endif

static volatile sig_atomic_t group, timed_out;

static void end_group(int signal_number)
{
    (void)signal_number;
    timed_out = 1;
    kill(-group, SIGKILL);
}

/* glibc passes main()'s own arguments to constructors. */
__attribute__((constructor)) static void serve(int argc, char **argv, char **environment)
{
    static char text[TEXT_MAX];
    /* LD_PRELOAD comes last. bash has an unsetenv of its own, which does not work yet. */
    while (environment[1])
        environment++;
    *environment = NULL;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGALRM, end_group);
    while (recv(SERVER_DESCRIPTOR, text, sizeof(text) - 1, 0) > 0) {
        timed_out = 0;
        group = fork();
        if (group < 0)
            break;
        if (group == 0) {
            setpgid(0, 0);
            signal(SIGALRM, SIG_DFL);
            close(SERVER_DESCRIPTOR);
            argv[argc - 1] = text;
            return;
        }
        ualarm(TIME_LIMIT_MICROSECONDS, 0);
        struct server_reply reply = {};
        int wait_status;
        for (pid_t ended; (ended = wait(&wait_status)) > 0 || errno == EINTR;)
            reply.wait_status = ended == group ? wait_status : reply.wait_status;
        ualarm(0, 0);
        reply.timed_out = timed_out;
        send(SERVER_DESCRIPTOR, &reply, sizeof(reply), 0);
    }
    _exit(0);
}
