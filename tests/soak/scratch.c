#include "scratch.h"

#include "base/file.h"
#include "base/path.h"
#include "generator.h"
#include "protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <linux/landlock.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    UNUSED_USER = 65432, /* Debian reserves this range and assigns none of it */
    HELPER_SIZE_MAX = 1 << 20,
    FILE_SIZE_MAX = 1 << 16,
    MEMORY_MAX = 256 << 20,
    EXTRA_PROCESSES = 100,
    CPU_SECONDS_MAX = 3600,
};

static const char *const REAL[] = {REAL_PROGRAMS};
static const char FIXTURES[] = "f g d/f";
static const char FIXTURE_TEXT[] = "a b\np\n";

static void require(bool succeeded, const char *action)
{
    if (!succeeded)
        fail("soak: cannot %s: %s", action, strerror(errno));
}

static void write_file(const char *path, const char *bytes, size_t length, mode_t mode)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    require(descriptor >= 0 && file_write_all(descriptor, bytes, length), "write a scratch file");
    close(descriptor);
}

static struct buffer read_helper(const char *helpers, const char *name)
{
    struct buffer content = {0};
    require(file_read(path_join(helpers, name), HELPER_SIZE_MAX, &content), "read a helper");
    return content;
}

static void link_stand_ins(void)
{
    struct strings names = text_split("a b p aa ab ap ba bb bp pa pb pp f g v w E F", " ");
    for (size_t i = 0; i < COUNT_OF(REAL); i++)
        LIST_ADD(&names, REAL[i]);
    LIST_EACH (name, &names)
        require(link("stand-in", path_join("bin", *name)) == 0, "link a stand-in");
}

static void allow(int ruleset, const char *path, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {access, open(path, O_PATH | O_CLOEXEC)};
    require(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0,
            text_concat("allow ", path));
}

/* The generator names nothing else; this holds even if it is wrong. */
static void confine(const struct scratch *scratch)
{
    const uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
    const uint64_t handled = ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1) & ~reading;
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
    allow(ruleset, scratch->work, LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG);
    allow(ruleset, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE);
    allow(ruleset, path_join(scratch->root, "bin"), LANDLOCK_ACCESS_FS_EXECUTE);
    allow(ruleset, "/usr/lib", LANDLOCK_ACCESS_FS_EXECUTE); /* for the dynamic loader */
    for (size_t i = 0; i < COUNT_OF(REAL); i++)
        allow(ruleset, path_join("/usr/bin", REAL[i]), LANDLOCK_ACCESS_FS_EXECUTE);
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                syscall(SYS_landlock_restrict_self, ruleset, 0) == 0,
            "confine bash");
}

static void limit(int resource, rlim_t most)
{
    require(setrlimit(resource, &(struct rlimit){most, most}) == 0, "set a limit");
}

static _Noreturn void become_server(const struct scratch *scratch, int socket)
{
    struct strings environment = {0};
    LIST_EACH (variable, &scratch->environment)
        LIST_ADD(&environment, *variable);
    LIST_ADD(&environment, text_format("LD_PRELOAD=%s/fork-server.so", scratch->root));
    struct sysinfo machine;
    require(sysinfo(&machine) == 0, "count processes");
    setsid();
    confine(scratch);
    limit(RLIMIT_NPROC, machine.procs + EXTRA_PROCESSES);
    limit(RLIMIT_FSIZE, FILE_SIZE_MAX);
    limit(RLIMIT_CPU, CPU_SECONDS_MAX);
    limit(RLIMIT_CORE, 0);
    dup2(socket, SERVER_DESCRIPTOR);
    dup2(scratch->records, RECORD_DESCRIPTOR);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        dup2(null, standard);
    limit(RLIMIT_DATA, MEMORY_MAX);
    execle("/usr/bin/bash", "bash", "--norc", "-c", "--", "", NULL, environment.items);
    _exit(EXIT_FAILURE);
}

static void start_server(struct scratch *scratch)
{
    int pair[2];
    scratch->records = memfd_create("records", MFD_CLOEXEC);
    require(fcntl(scratch->records, F_SETFL, O_APPEND) == 0 &&
                socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0,
            "make the server's descriptors");
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0)
        become_server(scratch, pair[1]);
    close(pair[1]);
    scratch->server = pair[0];
}

static void restore(const struct scratch *scratch, const char *path)
{
    if (text_among(path_below(scratch->work, path), FIXTURES))
        write_file(path, FIXTURE_TEXT, strlen(FIXTURE_TEXT), 0644);
    else
        unlink(path);
}

static void make_work_directory(struct scratch *scratch)
{
    scratch->work = path_join(scratch->root, "work");
    require(file_make_directories("work/d", 0755) && chdir("work") == 0, "make the work folder");
    struct strings fixtures = text_split(FIXTURES, " ");
    LIST_EACH (name, &fixtures)
        restore(scratch, path_join(scratch->work, *name));
    scratch->events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    scratch->work_watch = inotify_add_watch(scratch->events, ".", IN_CLOSE_WRITE);
    require(inotify_add_watch(scratch->events, "d", IN_CLOSE_WRITE) >= 0, "watch for writes");
}

bool scratch_is_possible(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
}

struct scratch scratch_open(const char *helpers)
{
    struct buffer stand_in = read_helper(helpers, "stand-in");
    struct buffer server = read_helper(helpers, "fork-server.so");
    if (geteuid() == 0)
        require(setgroups(0, NULL) == 0 && setgid(UNUSED_USER) == 0 && setuid(UNUSED_USER) == 0 &&
                    prctl(PR_SET_DUMPABLE, 1) == 0,
                "become an ordinary user");
    char *name = text_concat(getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", "/gatedsh-soak-XXXXXX");
    require(mkdtemp(name) && chdir(name) == 0 && mkdir("bin", 0755) == 0, "make a scratch folder");
    struct scratch scratch = {.root = path_resolve("/", name, PATH_FOLLOW, NULL)};
    write_file("stand-in", stand_in.data, stand_in.length, 0555);
    write_file("fork-server.so", server.data, server.length, 0444);
    link_stand_ins();
    make_work_directory(&scratch);
    LIST_ADD(&scratch.environment, text_format("PATH=%s/bin", scratch.root));
    LIST_ADD(&scratch.environment, text_concat("HOME=", scratch.work));
    /* With this set, bash does not look the user up. */
    LIST_ADD(&scratch.environment, "SHELL=bash");
    LIST_ADD(&scratch.environment, "FUNCNEST=4");
    start_server(&scratch);
    return scratch;
}

static void collect_starts(const struct scratch *scratch, struct observation *seen)
{
    static char records[FILE_SIZE_MAX + 1];
    ssize_t length = pread(scratch->records, records, FILE_SIZE_MAX, 0);
    require(length >= 0 && (!length || ftruncate(scratch->records, 0) == 0), "read the records");
    records[length] = '\0';
    struct strings words = {0};
    for (const char *word = records; word < records + length; word += strlen(word) + 1) {
        if (text_equal(word, RECORD_END)) {
            LIST_ADD(&seen->starts, words);
            words = (struct strings){0};
        } else {
            LIST_ADD(&words, text_copy(word, strlen(word)));
        }
    }
}

static struct strings collect_writes(const struct scratch *scratch)
{
    struct strings paths = {0};
    alignas(struct inotify_event) char events[4096];
    for (ssize_t length; (length = read(scratch->events, events, sizeof(events))) > 0;) {
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            if (event->len)
                strings_add_once(&paths, text_format("%s/%s%s", scratch->work,
                                                     event->wd == scratch->work_watch ? "" : "d/",
                                                     event->name));
            at += sizeof(*event) + event->len;
        }
    }
    return paths;
}

struct observation scratch_run(const struct scratch *scratch, const char *text)
{
    if (!command_is_contained(text) || strlen(text) >= TEXT_MAX - 1)
        fail("soak: will not run %s", text);
    struct server_reply reply = {};
    require(send(scratch->server, text, strlen(text) + 1, MSG_NOSIGNAL) > 0 &&
                recv(scratch->server, &reply, sizeof(reply), 0) == sizeof(reply),
            "reach bash");
    struct observation seen = {.timed_out = reply.timed_out, .writes = collect_writes(scratch)};
    collect_starts(scratch, &seen);
    LIST_EACH (path, &seen.writes)
        restore(scratch, *path);
    if (seen.writes.count)
        collect_writes(scratch);
    return seen;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void scratch_close(const struct scratch *scratch)
{
    close(scratch->server);
    wait(NULL);
    require(nftw(scratch->root, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0, "clean up");
}
