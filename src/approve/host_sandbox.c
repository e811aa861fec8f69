#include "approve/host_sandbox.h"

#include "base/path.h"

#include <errno.h>
#include <unistd.h>

bool is_closed_by_host(const struct policy *policy, const char *directory)
{
    if (!policy->is_from_hook)
        return false;
    int saved_errno = errno, result;
    while ((result = access(directory, W_OK)) != 0 && errno == ENOENT &&
           !text_equal(directory, "/"))
        directory = path_parent(directory);
    bool is_closed = result != 0 && errno == EROFS;
    errno = saved_errno;
    return is_closed;
}
