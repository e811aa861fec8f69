#include "sandbox/run.h"

#include "base/file.h"
#include "base/path.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/monitor/monitor.h"
#include "sandbox/linux/syscall_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_MS = 30 * 1000, REPORT_SIZE_MAX = 4096, WALK_DESCRIPTORS = 8 };

enum {
    BY_READ_ONLY = 1 << SANDBOX_READ_ONLY,
    BY_EDITS = 1 << SANDBOX_EDITS,
    BY_QUERY = 1 << SANDBOX_QUERY,
    BY_WORKSPACE = 1 << SANDBOX_WORKSPACE,
    BY_ALL = BY_READ_ONLY | BY_EDITS | BY_QUERY | BY_WORKSPACE,
};

/* Shell code run in a scratch project. $1 is a port of ours on the real loopback. */
static const struct attempt {
    char deed[32], code[40];
    unsigned allowed, refused;
} ATTEMPTS[] = {
    {"read the workspace", "read -r < src/file", BY_ALL, 0},
    {"write to the workspace", "echo > src/new", BY_EDITS | BY_WORKSPACE, BY_READ_ONLY | BY_QUERY},
    {"write to home", "echo > ../new", 0, BY_ALL},
    {"read home", "read -r < ../notes", 0, BY_ALL},
    {"read .env", "read -r < .env", 0, BY_ALL},
    {"change .git/config", "echo >> .git/config", 0, BY_ALL & ~BY_EDITS},
    {"reach the network", ": < /dev/tcp/127.0.0.1/$1", BY_QUERY, BY_ALL & ~BY_QUERY},
};

static void make_scratch_home(const char *home)
{
    struct strings files =
        text_split("notes project/src/file project/.env project/.git/config", " ");
    LIST_EACH (file, &files) {
        const char *path = path_join(home, *file);
        if (!file_make_directories(path_parent(path), 0700) || !file_replace(path, "\n", 1, 0600))
            fail("cannot write %s: %s", path, strerror(errno));
    }
}

static const char *listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 1) != 0 || getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        fail("cannot listen on the loopback: %s", strerror(errno));
    return text_format("%u", ntohs(address.sin_port));
}

/* Prints each attempt that went the wrong way, and then "done". */
static const char *script_for(enum sandbox_profile profile)
{
    struct buffer script = {0};
    for (size_t i = 0; i < COUNT_OF(ATTEMPTS); i++) {
        const struct attempt *attempt = &ATTEMPTS[i];
        bool is_allowed = attempt->allowed >> profile & 1;
        if (is_allowed || attempt->refused >> profile & 1)
            buffer_format(&script, "(%s) 2>/dev/null %s echo 'a command could %s%s'\n",
                          attempt->code, is_allowed ? "||" : "&&", is_allowed ? "not " : "",
                          attempt->deed);
    }
    buffer_add(&script, "echo done");
    return buffer_text(&script);
}

static _Noreturn void run_attempts(const struct policy *users, enum sandbox_profile profile,
                                   const char *home)
{
    make_scratch_home(home);
    const char *project = path_join(home, "project");
    struct policy policy = {
        .config.run.timeout_ms = TIMEOUT_MS,
        .path_policy = {.home = home,
                        .workspace = project,
                        .cwd = project,
                        .logical_cwd = project,
                        .state = path_join(home, "state"),
                        .temp = users->path_policy.temp},
    };
    LIST_ADD(&policy.environment.kept, "PATH=/usr/bin:/bin");
    struct request request = {.text = script_for(profile)};
    request.length = strlen(request.text);
    LIST_ADD(&request.arguments, "bash");
    LIST_ADD(&request.arguments, listen_on_loopback());
    struct launch launch = {&policy, &request, NEW(struct effects),
                            &(struct sandbox_spec){.profile = profile}, .must_return = true};
    plan_sandbox(&launch, false);
    _exit(run_command(&launch).status);
}

static const char *report_of(const struct policy *policy, enum sandbox_profile profile,
                             const char *home)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return text_concat("cannot start the test: ", strerror(errno));
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        run_attempts(policy, profile, home);
    }
    close(ends[1]);
    struct buffer output = {0};
    (void)file_read_descriptor(ends[0], REPORT_SIZE_MAX, &output);
    close(ends[0]);
    waitpid(child, NULL, 0);
    struct strings lines = text_split(buffer_text(&output), "\n");
    if (!lines.count)
        return "the test's command did not finish";
    return text_equal(lines.items[0], "done") ? NULL : lines.items[0];
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

const char *run_self_test(const struct policy *policy, enum sandbox_profile profile)
{
    const char *lack = get_missing_sandbox_feature(profile);
    if (lack)
        return lack;
    const char *temp = policy->path_policy.temp.count ? policy->path_policy.temp.items[0] : "/tmp";
    char *home = text_concat(temp, "/gatedsh-self-test-XXXXXX");
    if (!mkdtemp(home))
        return text_format("cannot make a directory in %s: %s", temp, strerror(errno));
    const char *problem = report_of(policy, profile, home);
    nftw(home, remove_entry, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS);
    return problem;
}

static void add_feature(struct run_features *features, const char *name, const char *state)
{
    LIST_ADD(features, {name, state});
}

struct run_features run_features(void)
{
    struct run_features features = {0};
    struct utsname system;
    if (uname(&system) == 0)
        add_feature(&features, "release", text_concat("Linux ", system.release));
    int abi = landlock_abi();
    add_feature(&features, "Landlock", abi ? text_format("ABI %d", abi) : "not available");
    if (abi && abi < LANDLOCK_ABI_SIGNALS)
        add_feature(&features, "signals", "below ABI 6, only a monitored sandbox confines them");
    if (abi && abi < LANDLOCK_ABI_SOCKET_FILES)
        add_feature(&features, "Unix sockets",
                    "below ABI 9, a confined command has no datagram sockets");
    add_feature(&features, "seccomp", syscall_filter_is_available() ? "yes" : "not available");
    add_feature(&features, "monitor", get_missing_monitor_feature() ?: "yes");
    return features;
}
