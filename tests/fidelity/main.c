/*
 * file-operations SEED COUNT: runs the sequences SEED to SEED + COUNT - 1 in a new directory below
 * the working directory. Prints each call with its result, and the tree that each sequence leaves.
 */

#include "sequence.h"

#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr unsigned OPERATION_COUNT_MIN = 10;
constexpr unsigned OPERATION_COUNT_MAX = 50;
constexpr unsigned SEQUENCE_TIMEOUT_SECONDS = 120;
constexpr int PROBE_COUNT = 200;

static void require_success(long result, const char *call)
{
    if (result < 0)
        err(EXIT_FAILURE, "%s", call);
}

/* The process is then blocked in a call, so stdout is in a consistent state. */
static void report_timeout([[maybe_unused]] int signal)
{
    // NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c)
    puts(" timed out");
    exit(EXIT_FAILURE);
    // NOLINTEND(bugprone-signal-handler,cert-sig30-c)
}

static void run_operations(struct sequence *sequence)
{
    for (size_t i = 0; i < SLOT_COUNT; i++)
        sequence->descriptors[i] = i ? CLOSED_DESCRIPTOR : open(".", O_PATH);
    unsigned count =
        OPERATION_COUNT_MIN + draw_below(sequence, OPERATION_COUNT_MAX - OPERATION_COUNT_MIN + 1);
    while (count--) {
        run_random_operation(sequence);
        putchar('\n');
    }
    for (size_t i = 0; i < SLOT_COUNT; i++)
        close(sequence->descriptors[i]);
}

static void switch_credentials(struct sequence *sequence)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct no_capabilities[_LINUX_CAPABILITY_U32S_3] = {};
    require_success(setgroups(draw_below(sequence, 2), &(gid_t){OTHER_ID + 1}), "setgroups");
    unsigned method = draw_below(sequence, 5);
    printf("credentials %u\n", method);
    if (method <= 1)
        require_success(setgid(OTHER_ID) ?: setuid(OTHER_ID), "setuid");
    else if (method == 2)
        require_success(setegid(OTHER_ID) ?: seteuid(OTHER_ID), "seteuid");
    else if (method == 3)
        require_success(setfsuid(OTHER_ID), "setfsuid");
    else
        require_success(syscall(SYS_capset, &header, no_capabilities), "capset");
}

static void run_operations_as_other_user(struct sequence *sequence)
{
    fflush(stdout);
    pid_t child = fork();
    require_success(child, "fork");
    if (child == 0) {
        alarm(SEQUENCE_TIMEOUT_SECONDS / 2);
        switch_credentials(sequence);
        run_operations(sequence);
        exit(EXIT_SUCCESS);
    }
    int status;
    if (waitpid(child, &status, 0) != child || status)
        errx(EXIT_FAILURE, "the child process failed");
}

static void run_sequence(uint64_t seed, int start_directory)
{
    printf("sequence %lu\n", seed);
    alarm(SEQUENCE_TIMEOUT_SECONDS);
    umask(0);
    struct stat parent;
    require_success(mkdir("parent", ACCESSPERMS) ?: stat("parent", &parent)
                        ?: mkdir("parent/d", ACCESSPERMS) ?: chdir("parent/d") ?: mkdir("d", ACCESSPERMS),
                    "creating parent/d");
    char root_path[PATH_MAX];
    struct sequence sequence = {seed, getcwd(root_path, sizeof(root_path)),
                                .parent_inode = parent.st_ino};
    if (!sequence.root_path)
        err(EXIT_FAILURE, "getcwd");
    umask(S_IWGRP | S_IWOTH);
    if (draw_percent(&sequence, 25) && geteuid() == 0)
        run_operations_as_other_user(&sequence);
    else
        run_operations(&sequence);
    require_success(fchdir(start_directory), "fchdir");
    print_and_delete_tree(AT_FDCWD, "parent", 0);
}

static long count_context_switches(const char *file, int open_flags)
{
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    close(open(file, open_flags));
    getrusage(RUSAGE_SELF, &after);
    return after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw;
}

/*
 * A process sleeps or is preempted during each intercepted call. O_PATH is never intercepted, so it
 * measures the other preemptions, which are frequent under emulation.
 */
static bool are_reads_intercepted(const char *file)
{
    long excess_count = 0;
    for (int i = 0; i < PROBE_COUNT; i++)
        excess_count +=
            count_context_switches(file, O_RDONLY) - count_context_switches(file, O_PATH);
    return excess_count > PROBE_COUNT / 4;
}

static uint64_t parse_number(const char *text)
{
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end)
        errx(EXIT_FAILURE, "expected a number, not '%s'", text);
    return number;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(EXIT_FAILURE, "usage: file-operations SEED COUNT");
    uint64_t seed = parse_number(argv[1]), count = parse_number(argv[2]);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGALRM, report_timeout);
    signal(SIGIO, SIG_IGN);
    fprintf(stderr, "reads are %s\n", are_reads_intercepted(argv[0]) ? "intercepted" : "direct");
    int start_directory = open(".", O_PATH);
    require_success(start_directory, "open");
    for (uint64_t i = 0; i < count; i++)
        run_sequence(seed + i, start_directory);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
