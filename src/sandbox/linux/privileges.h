#pragma once

/* Each call affects only the calling thread, and what that starts. Each exits on failure. */

#include "policy/evaluate.h"

#include <sys/types.h>

/* Irreversible. It must come before Landlock and seccomp. */
void drop_privileges(enum sandbox_profile profile);

/* Keeps what the command keeps, and the right to inspect it. True if it can switch user. */
[[nodiscard]] bool drop_monitor_privileges(void);

/* The rest is for the monitor's thread, if drop_monitor_privileges returned true. */

struct thread_credentials {
    uid_t user, file_user;
    gid_t group, file_group;
    const gid_t *groups;
    size_t group_count;
};

/* Whether `thread` has dropped a capability that affects the monitor's access to files. */
[[nodiscard]] bool lacks_file_capabilities(pid_t thread);
/* The calling thread takes `credentials`, and at most the capabilities of `thread`. */
void adopt_thread_credentials(const struct thread_credentials *credentials, pid_t thread);
void restore_thread_credentials(void);
/* Adds CAP_DAC_OVERRIDE to the adopted credentials, or removes it again. Preserves errno. */
void set_permission_override(bool is_enabled);
