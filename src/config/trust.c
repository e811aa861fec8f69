/*
 * A pin is one file in STATE/trust: the line below, the workspace's path, a NUL and the trusted
 * bytes. Comparing the bytes themselves leaves no hash to collide, and one file for each
 * workspace needs no lock.
 */

#include "config/trust.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char PIN_VERSION[] = "gatedsh trust 1\n";

enum { CONTENT_MAX = 1 << 20, PIN_MAX = CONTENT_MAX + 2 * PATH_MAX };

static const char *read_regular(int descriptor, struct buffer *content)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return "it is not a regular file";
    if (file_read_descriptor(descriptor, CONTENT_MAX, content))
        return NULL;
    return errno == EFBIG ? "it is larger than 1 MiB" : strerror(errno);
}

/* A link could lead to a secret, which our messages would quote, or to a file that is not guarded.
 */
const char *trust_read_file(const char *file, struct buffer *content)
{
    int descriptor = open(file, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        if (errno == ELOOP)
            return "it is a symbolic link; a workspace's config must be a regular file";
        return errno == ENOENT ? NULL : strerror(errno);
    }
    const char *problem = read_regular(descriptor, content);
    close(descriptor);
    return problem;
}

static const char *pin_directory(const char *state)
{
    return path_join(state, "trust");
}

static const char *pin_file(const char *state, const char *workspace)
{
    return text_format("%s/%016" PRIx64, pin_directory(state), hash_text(workspace));
}

static struct buffer pin_bytes(const char *workspace, const struct buffer *content)
{
    struct buffer pin = {0};
    buffer_add(&pin, PIN_VERSION);
    buffer_add_bytes(&pin, workspace, strlen(workspace) + 1);
    buffer_add_bytes(&pin, content->data, content->length);
    return pin;
}

bool trust_is_pinned(const char *state, const char *workspace, const struct buffer *content)
{
    struct buffer stored = {0};
    if (!file_read(pin_file(state, workspace), PIN_MAX, &stored))
        return false;
    struct buffer wanted = pin_bytes(workspace, content);
    return stored.length == wanted.length && memcmp(stored.data, wanted.data, wanted.length) == 0;
}

bool trust_pin(const char *state, const char *workspace, const struct buffer *content)
{
    struct buffer pin = pin_bytes(workspace, content);
    return file_make_directories(pin_directory(state), 0700) &&
           file_replace(pin_file(state, workspace), pin.data, pin.length, 0600);
}

bool trust_unpin(const char *state, const char *workspace)
{
    return unlink(pin_file(state, workspace)) == 0;
}

struct strings trust_list(const char *state)
{
    struct strings workspaces = {0};
    struct directory_entries entries = {0};
    list_directory(pin_directory(state), &entries);
    LIST_EACH (entry, &entries) {
        const char *file = path_join(pin_directory(state), entry->name);
        struct buffer pin = {0};
        if (!file_read(file, PIN_MAX, &pin) || !text_starts(pin.data, PIN_VERSION))
            continue;
        const char *workspace = pin.data + strlen(PIN_VERSION);
        /* A crash during a save can leave a copy under another name. */
        if (text_equal(file, pin_file(state, workspace)))
            LIST_ADD(&workspaces, workspace);
    }
    strings_sort(&workspaces);
    return workspaces;
}
