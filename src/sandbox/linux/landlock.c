#include "sandbox/linux/landlock.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's interface is spelled out because its installed header may be older than it is. */
enum {
    RIGHT_WRITE_FILE = 1 << 1,
    RIGHT_READ_FILE = 1 << 2,
    RIGHT_REMOVE_DIRECTORY = 1 << 4,
    RIGHT_REMOVE_FILE = 1 << 5,
    RIGHT_MAKE_CHARACTER_DEVICE = 1 << 6,
    RIGHT_MAKE_DIRECTORY = 1 << 7,
    RIGHT_MAKE_FILE = 1 << 8,
    RIGHT_MAKE_SOCKET = 1 << 9,
    RIGHT_MAKE_FIFO = 1 << 10,
    RIGHT_MAKE_BLOCK_DEVICE = 1 << 11,
    RIGHT_MAKE_LINK = 1 << 12,
    RIGHT_REFER = 1 << 13,
    RIGHT_TRUNCATE = 1 << 14,
    RIGHT_RESOLVE_SOCKET = 1 << 16,

    RIGHTS_ON_FILES = RIGHT_WRITE_FILE | RIGHT_READ_FILE | RIGHT_TRUNCATE | RIGHT_RESOLVE_SOCKET,
    RIGHTS_TO_WRITE = RIGHT_READ_FILE | RIGHT_WRITE_FILE | RIGHT_TRUNCATE | RIGHT_REFER |
                      RIGHT_REMOVE_DIRECTORY | RIGHT_REMOVE_FILE | RIGHT_MAKE_DIRECTORY |
                      RIGHT_MAKE_FILE | RIGHT_MAKE_SOCKET | RIGHT_MAKE_FIFO | RIGHT_MAKE_LINK,

    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,

    QUERY_VERSION = 1,
    RULE_PATH_BENEATH = 1,
};

struct ruleset_attributes {
    uint64_t file_rights, network_rights, scopes;
};

struct __attribute__((packed)) path_rule {
    uint64_t rights;
    int32_t descriptor;
};

int landlock_abi(void)
{
    static long known;
    if (known <= 0)
        known = syscall(SYS_landlock_create_ruleset, NULL, 0, QUERY_VERSION);
    return known > 0 ? (int)known : 0;
}

struct ruleset ruleset_create(enum ruleset_kind kind)
{
    int abi = landlock_abi();
    struct ruleset_attributes attributes = {
        .file_rights = RIGHTS_TO_WRITE | RIGHT_MAKE_CHARACTER_DEVICE | RIGHT_MAKE_BLOCK_DEVICE};
    if (abi < LANDLOCK_ABI_RENAME)
        attributes.file_rights &= ~(uint64_t)RIGHT_REFER;
    /* The kernel looks for this right at each open, up to the root where no rule grants it. */
    if (abi < LANDLOCK_ABI_TRUNCATE || kind == RULESET_SEARCH)
        attributes.file_rights &= ~(uint64_t)RIGHT_TRUNCATE;
    if (abi >= LANDLOCK_ABI_SIGNALS)
        attributes.scopes = (kind < RULESET_MONITOR ? SCOPE_SIGNALS : 0) |
                            (kind != RULESET_CLIENT ? SCOPE_ABSTRACT_SOCKETS : 0);
    if (kind == RULESET_MONITOR)
        attributes.file_rights &= ~(uint64_t)RIGHT_READ_FILE;
    if (abi >= LANDLOCK_ABI_SOCKET_FILES && kind <= RULESET_SEARCH)
        attributes.file_rights |= RIGHT_RESOLVE_SOCKET;
    long descriptor = syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0);
    if (descriptor < 0)
        fail("cannot confine the command: Landlock: %s", strerror(errno));
    return (struct ruleset){(int)descriptor, .handled = attributes.file_rights};
}

static bool add_rule(const struct ruleset *ruleset, int descriptor, uint64_t rights)
{
    struct path_rule rule = {rights & ruleset->handled, descriptor};
    return (!rule.rights || syscall(SYS_landlock_add_rule, ruleset->descriptor, RULE_PATH_BENEATH,
                                    &rule, 0) == 0) &&
           (!ruleset->outer || add_rule(ruleset->outer, descriptor, rights));
}

static void allow(const struct ruleset *ruleset, int directory, const char *path, int flags,
                  enum path_access access)
{
    static const uint64_t rights[] = {[ACCESS_READ] = RIGHT_READ_FILE,
                                      [ACCESS_DEVICE] =
                                          RIGHT_READ_FILE | RIGHT_WRITE_FILE | RIGHT_TRUNCATE,
                                      [ACCESS_WRITE] = RIGHTS_TO_WRITE,
                                      [ACCESS_CONNECT] = RIGHT_READ_FILE | RIGHT_RESOLVE_SOCKET};
    int descriptor = openat(directory, path, O_PATH | O_CLOEXEC | flags);
    if (descriptor < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        fail("cannot confine the command: %s: %s", path, strerror(errno));
    if (descriptor < 0)
        return;
    /* A file refuses a directory's rights. EBADFD is a pipe or the like, which needs no rule. */
    if (!add_rule(ruleset, descriptor, rights[access]) &&
        !add_rule(ruleset, descriptor, rights[access] & RIGHTS_ON_FILES) && errno != EBADFD)
        fail("cannot confine the command: Landlock: %s: %s", path, strerror(errno));
    close(descriptor);
}

void ruleset_allow(const struct ruleset *ruleset, const char *path, enum path_access access)
{
    allow(ruleset, AT_FDCWD, path, 0, access);
}

void ruleset_allow_exactly(const struct ruleset *ruleset, int directory, const char *path,
                           enum path_access access)
{
    allow(ruleset, directory, path, O_NOFOLLOW, access);
}

void ruleset_allow_directory_removal(const struct ruleset *ruleset, const char *path)
{
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || !add_rule(ruleset, directory, RIGHT_REMOVE_DIRECTORY))
        fail("cannot confine the command: Landlock: %s: %s", path, strerror(errno));
    close(directory);
}

void ruleset_allow_write_only(const struct ruleset *ruleset, int directory)
{
    if (!add_rule(ruleset, directory, RIGHTS_TO_WRITE & ~RIGHT_READ_FILE))
        fail("cannot confine the command: Landlock: %s", strerror(errno));
}

void ruleset_allow_streams(const struct ruleset *ruleset)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        struct stat status;
        if (fstat(stream, &status) != 0 || S_ISDIR(status.st_mode))
            continue;
        int mode = fcntl(stream, F_GETFL) & O_ACCMODE;
        add_rule(ruleset, stream,
                 (mode != O_WRONLY ? RIGHT_READ_FILE : 0) |
                     (mode != O_RDONLY ? RIGHT_WRITE_FILE | RIGHT_TRUNCATE : 0));
    }
}

void ruleset_enforce(const struct ruleset *ruleset)
{
    if (syscall(SYS_landlock_restrict_self, ruleset->descriptor, 0) != 0)
        fail("cannot confine the command: Landlock: %s",
             errno == E2BIG ? "too many sandboxes are nested" : strerror(errno));
    close(ruleset->descriptor);
}
