#pragma once

/* Whether a change is permitted, and the two calls that surround each one that is performed. */

#include "journal/journal.h"
#include "policy/path_rules.h"
#include "sandbox/linux/monitor/resolve.h"

enum operation : uint8_t {
    OPERATION_MAKE_DIRECTORY,
    OPERATION_MAKE_FILE, /* also a FIFO, a socket or a hard link */
    OPERATION_MAKE_SYMLINK,
    OPERATION_WRITE,
    OPERATION_SET_METADATA,
    OPERATION_REMOVE,
};

[[nodiscard]] struct path_rule get_target_rule(const struct call *call, const struct target *target,
                                               enum operation operation);
[[nodiscard]] bool is_operation_permitted(const struct call *call, const struct target *target,
                                          const struct path_rule *rule, enum operation operation);
/* Records the refusal. Returns a negated errno. */
long refuse_change(struct call *call, const struct target *target, const struct path_rule *rule,
                   enum operation operation);
/* Both of the above. Returns 0 if the operation is permitted. */
[[nodiscard]] long authorize_change(struct call *call, const struct target *target,
                                    enum operation operation, struct path_rule *rule);

/* Whether the command may use `path`, which lies in an ACCESS_PRIVATE entry. */
[[nodiscard]] bool is_in_own_private_entry(const struct monitor *monitor,
                                           const struct path_rule *rule, const char *path);

struct file_change {
    enum change_kind kind;
    const struct target *target;
    const struct target *source;  /* of a rename, an exchange or a link */
    const struct path_rule *rule; /* of the target */
};

/* False if the task has died; the change must then not be performed. */
[[nodiscard]] bool announce_change(struct call *call, const struct file_change *change);
/* `result` is that of the libc call that made the change. Returns it as a handler's reply. */
long confirm_change(struct call *call, const struct file_change *change, long result);
