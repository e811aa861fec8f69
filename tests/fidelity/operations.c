/*
 * Each operation draws its arguments, makes the call and prints both. C leaves the order of
 * evaluation unspecified, which is harmless here: both runs use the same binary.
 */

#include "sequence.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

// NOLINTBEGIN(clang-analyzer-unix.StdCLibraryFunctions): invalid descriptors are part of the test.

constexpr long CALL_FCHMODAT2 = 452;
constexpr int INVALID_FLAG = 1 << 30;
constexpr size_t RACING_THREAD_COUNT = 3;

static long print_argument(long value)
{
    printf(" %#lo", value);
    return value;
}

static mode_t draw_mode(struct sequence *sequence)
{
    return (mode_t)print_argument(draw_percent(sequence, 70) ? CHOOSE(sequence, 0777, 0755, 0666)
                                                             : draw_below(sequence, ALLPERMS + 1));
}

static int draw_printed_descriptor(struct sequence *sequence)
{
    int descriptor = draw_percent(sequence, 2) ? AT_FDCWD : draw_descriptor(sequence);
    printf(" @%d", descriptor);
    return descriptor;
}

static int draw_lookup_flags(struct sequence *sequence)
{
    return (int)print_argument(draw_percent(sequence, 2)
                                   ? INVALID_FLAG
                                   : CHOOSE(sequence, 0, 0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH));
}

static struct path draw_path_for_flags(struct sequence *sequence, int flags)
{
    if ((flags & AT_EMPTY_PATH) && draw_percent(sequence, 60))
        return (struct path){.base = draw_printed_descriptor(sequence)};
    return draw_path(sequence,
                     PATH_HAS_BASE | (flags & AT_SYMLINK_NOFOLLOW ? 0 : PATH_IS_FOLLOWED));
}

/* Slot 0 holds only directories, so that calls relative to it often succeed. */
static void store_descriptor(struct sequence *sequence, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        err(EXIT_FAILURE, "fstat");
    bool is_directory = S_ISDIR(status.st_mode);
    if (is_directory && status.st_ino == sequence->parent_inode) {
        close(descriptor);
        return;
    }
    size_t slot = is_directory ? draw_below(sequence, 2) : 1 + draw_below(sequence, SLOT_COUNT - 1);
    close(sequence->descriptors[slot]);
    sequence->descriptors[slot] = descriptor;
}

static bool is_fifo(const struct path *path)
{
    struct stat status;
    return fstatat(path->base, path->text, &status, 0) == 0 && S_ISFIFO(status.st_mode);
}

static int draw_open_flags(struct sequence *sequence)
{
    static const struct {
        int flag;
        unsigned percent;
    } options[] = {{O_CREAT, 45},    {O_EXCL, 15},     {O_TRUNC, 15},  {O_APPEND, 15},
                   {O_NOFOLLOW, 12}, {O_DIRECTORY, 6}, {O_PATH, 6},    {O_TMPFILE, 5},
                   {O_CLOEXEC, 40},  {O_NONBLOCK, 10}, {O_NOATIME, 4}, {O_NOCTTY, 4},
                   {O_ASYNC, 2},     {INVALID_FLAG, 2}};
    int flags =
        draw_percent(sequence, 2) ? O_ACCMODE : (int)CHOOSE(sequence, O_RDONLY, O_WRONLY, O_RDWR);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        flags |= draw_percent(sequence, options[i].percent) ? options[i].flag : 0;
    return flags;
}

static void run_open(struct sequence *sequence)
{
    int flags = draw_open_flags(sequence);
    struct path path =
        draw_path(sequence, PATH_HAS_BASE | (flags & O_NOFOLLOW ? 0 : PATH_IS_FOLLOWED));
    flags = (int)print_argument(flags | (is_fifo(&path) ? O_NONBLOCK : 0));
    int descriptor = openat(path.base, path.text, flags, draw_mode(sequence));
    print_result(descriptor);
    if (descriptor < 0)
        return;
    /* The monitor has to follow a link in /proc to some files, and so cannot pass O_NOFOLLOW on. */
    printf(" flags=%o,%o", fcntl(descriptor, F_GETFL) & ~(flags & O_NOFOLLOW),
           fcntl(descriptor, F_GETFD));
    print_status(descriptor, "", 0);
    char byte;
    print_result(draw_percent(sequence, 70)
                     ? write(descriptor, "content", 1 + draw_below(sequence, 7))
                     : read(descriptor, &byte, 1));
    store_descriptor(sequence, descriptor);
}

static void run_mkdir(struct sequence *sequence)
{
    struct path path = draw_path(sequence, PATH_HAS_BASE);
    print_result(mkdirat(path.base, path.text, draw_mode(sequence)));
}

static void run_mknod(struct sequence *sequence)
{
    struct path path = draw_path(sequence, PATH_HAS_BASE);
    long type = CHOOSE(sequence, S_IFIFO, S_IFIFO, S_IFIFO, S_IFREG, 0, S_IFSOCK, S_IFDIR, S_IFLNK);
    print_result(
        mknodat(path.base, path.text, (mode_t)print_argument(type) | draw_mode(sequence), 0));
}

static void run_symlink(struct sequence *sequence)
{
    struct path text = draw_link_text(sequence), path = draw_path(sequence, PATH_HAS_BASE);
    print_result(symlinkat(text.text, path.base, path.text));
}

static void run_link(struct sequence *sequence)
{
    int flags = (int)print_argument(
        draw_percent(sequence, 2) ? INVALID_FLAG
                                  : CHOOSE(sequence, 0, AT_SYMLINK_FOLLOW, AT_SYMLINK_FOLLOW));
    /* Whether AT_EMPTY_PATH is permitted depends on the kernel's version, so only "" gets it. */
    bool uses_descriptor = draw_percent(sequence, 10) && access("/proc/self/fd", R_OK) == 0;
    struct path source = uses_descriptor
                             ? (struct path){.base = draw_printed_descriptor(sequence)}
                             : draw_path_for_flags(sequence, flags ? 0 : AT_SYMLINK_NOFOLLOW);
    struct path path = draw_path(sequence, PATH_HAS_BASE);
    print_result(linkat(source.base, source.text, path.base, path.text,
                        flags | (uses_descriptor ? AT_EMPTY_PATH : 0)));
}

static void run_unlink(struct sequence *sequence)
{
    struct path path = draw_path(sequence, PATH_HAS_BASE);
    long flags = draw_percent(sequence, 2) ? INVALID_FLAG : CHOOSE(sequence, 0, AT_REMOVEDIR);
    print_result(unlinkat(path.base, path.text, (int)print_argument(flags)));
}

static void run_rename(struct sequence *sequence)
{
    struct path source = draw_path(sequence, PATH_HAS_BASE);
    struct path path = draw_path(sequence, PATH_HAS_BASE);
    long flags = draw_percent(sequence, 3)
                     ? CHOOSE(sequence, INVALID_FLAG, RENAME_NOREPLACE | RENAME_EXCHANGE)
                     : CHOOSE(sequence, 0, 0, RENAME_NOREPLACE, RENAME_EXCHANGE);
    print_result(
        renameat2(source.base, source.text, path.base, path.text, (unsigned)print_argument(flags)));
}

static void run_chmod(struct sequence *sequence)
{
    mode_t mode = draw_mode(sequence);
    if (draw_percent(sequence, 30)) {
        print_result(fchmod(draw_printed_descriptor(sequence), mode));
        return;
    }
    int flags = draw_lookup_flags(sequence);
    struct path path = draw_path_for_flags(sequence, flags);
    print_result(syscall(flags ? CALL_FCHMODAT2 : SYS_fchmodat, path.base, path.text, mode, flags));
}

static void run_chown(struct sequence *sequence)
{
    uid_t user = (uid_t)print_argument(CHOOSE(sequence, -1, geteuid(), OTHER_ID));
    gid_t group = (gid_t)print_argument(CHOOSE(sequence, -1, getegid(), OTHER_ID, OTHER_ID + 1));
    if (draw_percent(sequence, 30)) {
        print_result(fchown(draw_printed_descriptor(sequence), user, group));
        return;
    }
    int flags = draw_lookup_flags(sequence);
    struct path path = draw_path_for_flags(sequence, flags);
    print_result(fchownat(path.base, path.text, user, group, flags));
}

static void run_utimes(struct sequence *sequence)
{
    struct timespec values[2];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (struct timespec){
            draw_below(sequence, EXPLICIT_TIME_MAX),
            print_argument(draw_percent(sequence, 3)
                               ? -1
                               : CHOOSE(sequence, 0, 123'456'789, UTIME_NOW, UTIME_OMIT))};
    const struct timespec *times = draw_percent(sequence, 15) ? nullptr : values;
    if (draw_percent(sequence, 30)) {
        print_result(syscall(SYS_utimensat, draw_printed_descriptor(sequence), nullptr, times, 0));
        return;
    }
    int flags = draw_lookup_flags(sequence);
    struct path path = draw_path_for_flags(sequence, flags);
    print_result(utimensat(path.base, path.text, times, flags));
}

static void run_xattr(struct sequence *sequence)
{
    static const char *const names[] = {"user.a", "user.a", "user.a", "user.b", "user.", "a", ""};
    static const char value[1 << 17] = "value";
    const char *name = names[draw_below(sequence, COUNT_OF(names))];
    printf(" \"%s\"", name);
    long size = print_argument(draw_percent(sequence, 3) ? sizeof(value) : draw_below(sequence, 6));
    long flags = print_argument(draw_percent(sequence, 3)
                                    ? INVALID_FLAG
                                    : CHOOSE(sequence, 0, 0, XATTR_CREATE, XATTR_REPLACE));
    long number = CHOOSE(sequence, SYS_setxattr, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr,
                         SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr);
    printf(" call=%ld", number);
    if (number == SYS_fsetxattr || number == SYS_fremovexattr) {
        print_result(syscall(number, draw_descriptor(sequence), name, value, size, flags));
        return;
    }
    bool follows = number == SYS_setxattr || number == SYS_removexattr;
    struct path path = draw_path(sequence, follows ? PATH_IS_FOLLOWED : 0);
    print_result(syscall(number, path.text, name, value, size, flags));
}

static void run_truncate(struct sequence *sequence)
{
    off_t length = print_argument(CHOOSE(sequence, 0, 0, 3, 3, 5000, -1));
    struct path path = draw_path(sequence, PATH_IS_FOLLOWED);
    print_result(draw_percent(sequence, 30) ? ftruncate(draw_printed_descriptor(sequence), length)
                                            : truncate(path.text, length));
}

/* The calls without a directory descriptor, which newer architectures lack. */
static void run_legacy_call([[maybe_unused]] struct sequence *sequence)
{
#ifdef SYS_open
    struct path path = draw_path(sequence, 0);
    long times[] = {1, CHOOSE(sequence, 2, 2, 2, 1'000'000), 3, 4};
    long number = CHOOSE(sequence, SYS_creat, SYS_open, SYS_mkdir, SYS_mknod, SYS_chmod, SYS_rmdir,
                         SYS_unlink, SYS_rename, SYS_link, SYS_utime, SYS_utimes, SYS_lchown);
    bool opens = number == SYS_creat || number == SYS_open;
    printf(" call=%ld", number);
    if (opens && is_fifo(&path))
        return;
    long result;
    if (number == SYS_rename || number == SYS_link)
        result = syscall(number, path.text, draw_path(sequence, 0).text);
    else if (number == SYS_utime || number == SYS_utimes)
        result = syscall(number, path.text, times);
    else if (number == SYS_lchown)
        result = syscall(number, path.text, -1, OTHER_ID);
    else
        result = syscall(number, path.text, number == SYS_open ? O_RDWR | O_CREAT : 0750, 0640);
    print_result(result);
    if (opens && result >= 0)
        store_descriptor(sequence, (int)result);
#endif
}

static void run_umask(struct sequence *sequence)
{
    print_result(umask((mode_t)print_argument(CHOOSE(sequence, 0, 02, 022, 027, 077, 0277))));
}

static void run_fchdir(struct sequence *sequence)
{
    print_result(fchdir(sequence->descriptors[draw_below(sequence, 2)]));
}

static void run_stat(struct sequence *sequence)
{
    struct path path = draw_path(sequence, PATH_HAS_BASE);
    print_status(path.base, path.text, (int)CHOOSE(sequence, 0, AT_SYMLINK_NOFOLLOW));
}

static socklen_t draw_address(struct sequence *sequence, struct sockaddr_un *address)
{
    struct path path = draw_path(sequence, 0);
    /* A truncated path could end in `..`, and an empty one would bind a random abstract name. */
    const char *text =
        *path.text && strlen(path.text) <= sizeof(address->sun_path) ? path.text : "s";
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, text, strlen(text));
    return draw_percent(sequence, 50) ? sizeof(*address) : (socklen_t)SUN_LEN(address);
}

static void run_socket(struct sequence *sequence)
{
    int datagram_type = getenv("NO_DATAGRAM_SOCKETS") ? SOCK_STREAM : SOCK_DGRAM;
    int type = (int)print_argument(
        CHOOSE(sequence, SOCK_STREAM, SOCK_STREAM, SOCK_SEQPACKET, datagram_type));
    int server = socket(AF_UNIX, type, 0);
    int client = socket(AF_UNIX, type | (int)CHOOSE(sequence, 0, SOCK_NONBLOCK), 0);
    struct sockaddr_un address, bound = {};
    socklen_t length = draw_address(sequence, &address), bound_length = sizeof(bound);
    print_result(bind(server, (struct sockaddr *)&address, length));
    print_result(getsockname(server, (struct sockaddr *)&bound, &bound_length));
    /* The monitor cannot bind by a path that means another directory in its own process. */
    if (strncmp(address.sun_path, "/proc/", 6) != 0 && strncmp(address.sun_path, "/dev/", 5) != 0)
        printf(" name=%.*s", (int)sizeof(bound.sun_path), bound.sun_path);
    if (draw_percent(sequence, 90))
        print_result(listen(server, 1));
    if (draw_percent(sequence, 40))
        length = draw_address(sequence, &address);
    print_result(connect(client, (struct sockaddr *)&address, length));
    print_result(send(client, "x", 1, MSG_NOSIGNAL | MSG_DONTWAIT));
    close(client);
    close(server);
}

struct concurrent_open {
    pthread_t thread;
    const struct path *path;
    int flags, descriptor, error;
};

static void *run_concurrent_open(void *data)
{
    struct concurrent_open *request = data;
    request->descriptor = openat(request->path->base, request->path->text, request->flags, 0666);
    request->error = request->descriptor < 0 ? errno : 0;
    return nullptr;
}

static pthread_t start_thread(void *(*function)(void *), void *data)
{
    pthread_t thread;
    errno = pthread_create(&thread, nullptr, function, data);
    if (errno)
        err(EXIT_FAILURE, "pthread_create");
    return thread;
}

/* Prints the sum of the errors, which does not depend on the threads' order. */
static void open_concurrently(const struct path *path, const int *flags, size_t count)
{
    struct concurrent_open requests[RACING_THREAD_COUNT];
    for (size_t i = 0; i < count; i++) {
        requests[i] = (struct concurrent_open){.path = path, .flags = flags[i]};
        requests[i].thread = start_thread(run_concurrent_open, &requests[i]);
    }
    long error_sum = 0;
    for (size_t i = 0; i < count; i++) {
        pthread_join(requests[i].thread, nullptr);
        error_sum += requests[i].error;
    }
    for (size_t i = 0; i < count; i++)
        close(requests[i].descriptor);
    print_result(error_sum);
}

/* Exactly one exclusive creation succeeds, and the two ends of a FIFO wait for each other. */
static void run_race(struct sequence *sequence)
{
    struct path path = {.base = AT_FDCWD, .text = "race"};
    if (draw_percent(sequence, 50)) {
        int flags = O_WRONLY | O_CREAT | O_EXCL;
        open_concurrently(&path, (int[]){flags, flags, flags}, RACING_THREAD_COUNT);
    } else if (mkfifo(path.text, 0) == 0 && chmod(path.text, S_IRWXU) == 0) {
        open_concurrently(
            &path, (int[]){O_RDONLY, O_WRONLY | (int)CHOOSE(sequence, 0, O_CREAT | O_TRUNC)}, 2);
    }
    print_result(unlink(path.text));
}

/* Works in a directory whose absolute path exceeds PATH_MAX, as configure scripts do. */
static void run_deep_tree([[maybe_unused]] struct sequence *sequence)
{
    char name[NAME_MAX + 1] = {};
    memset(name, 'p', NAME_MAX);
    int directory = open(".", O_PATH);
    for (int depth = 0; directory >= 0 && depth <= PATH_MAX / NAME_MAX; depth++) {
        print_result(mkdirat(directory, name, S_IRWXU));
        int parent = directory;
        directory = openat(parent, name, O_RDONLY);
        close(parent);
    }
    print_result(mknodat(directory, "a", S_IRWXU, 0));
    print_result(renameat(directory, "a", directory, "b"));
    print_result(fchmodat(directory, "b", S_IRUSR, 0));
    close(directory);
    if (access(name, F_OK) == 0)
        print_and_delete_tree(AT_FDCWD, name, 0);
}

static void *run_thread_operation(void *data)
{
    struct sequence *sequence = data;
    /* The thread then has its own umask and working directory. */
    if (draw_percent(sequence, 40) && unshare(CLONE_FS) == 0) {
        run_umask(sequence);
        run_fchdir(sequence);
    }
    putchar(' ');
    run_random_operation(sequence);
    return nullptr;
}

static void run_in_thread(struct sequence *sequence)
{
    pthread_join(start_thread(run_thread_operation, sequence), nullptr);
}

// NOLINTEND(clang-analyzer-unix.StdCLibraryFunctions)

void run_random_operation(struct sequence *sequence)
{
    static const struct {
        const char *name;
        void (*run)(struct sequence *);
        unsigned weight;
    } operations[] = {
        {"open", run_open, 500},         {"mkdir", run_mkdir, 160},  {"mknod", run_mknod, 60},
        {"symlink", run_symlink, 160},   {"link", run_link, 120},    {"unlink", run_unlink, 180},
        {"rename", run_rename, 220},     {"chmod", run_chmod, 80},   {"chown", run_chown, 60},
        {"utimes", run_utimes, 80},      {"xattr", run_xattr, 80},   {"truncate", run_truncate, 60},
        {"legacy", run_legacy_call, 80}, {"umask", run_umask, 30},   {"fchdir", run_fchdir, 30},
        {"stat", run_stat, 30},          {"socket", run_socket, 50}, {"race", run_race, 10},
        {"thread", run_in_thread, 40},   {"deep", run_deep_tree, 1},
    };
    unsigned total_weight = 0;
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        total_weight += operations[i].weight;
    size_t index = 0;
    for (unsigned rest = draw_below(sequence, total_weight); rest >= operations[index].weight;
         index++)
        rest -= operations[index].weight;
    fputs(operations[index].name, stdout);
    operations[index].run(sequence);
}
