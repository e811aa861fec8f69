/*
 * Usage: stopwatch RUNS INPUT PROGRAM [ARGUMENT...]
 * Prints a line for each run: seconds, CPU seconds, peak KiB, and the status or minus the signal.
 *
 * hyperfine 1.15 can neither feed stdin nor report memory. Python cannot report it either, since a
 * child's peak starts from that of its parent.
 */

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void time_run(char **argv, const posix_spawn_file_actions_t *streams)
{
    pid_t child;
    int status;
    struct rusage usage;
    double start = now();
    if (posix_spawn(&child, argv[0], streams, NULL, argv, environ) != 0)
        errx(EXIT_FAILURE, "cannot start %s", argv[0]);
    if (wait4(child, &status, 0, &usage) < 0)
        err(EXIT_FAILURE, "wait4");
    printf("%.9f %.6f %ld %d\n", now() - start, seconds(usage.ru_utime) + seconds(usage.ru_stime),
           usage.ru_maxrss, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(EXIT_FAILURE, "usage: stopwatch RUNS INPUT PROGRAM [ARGUMENT...]");
    posix_spawn_file_actions_t streams;
    if (posix_spawn_file_actions_init(&streams) ||
        posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, argv[2], O_RDONLY, 0) ||
        posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ||
        posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO))
        errx(EXIT_FAILURE, "out of memory");
    for (long runs = strtol(argv[1], NULL, 10); runs > 0; runs--)
        time_run(argv + 3, &streams);
    return EXIT_SUCCESS;
}
