#pragma once

/*
 * The audit log: JSON lines, described in gatedsh-log(1). A decision is recorded before the command
 * starts. If gatedsh sees it end, a second record with the same id adds how.
 */

#include "base/buffer.h"
#include "config/grant.h"

enum { AUDIT_VERSION = 1 };

/* The text members of a record, in the order written. */
enum audit_field {
    AUDIT_TIME,
    AUDIT_EVENT,
    AUDIT_ID,
    AUDIT_ENTRY,
    AUDIT_MODE,
    AUDIT_DIRECTORY,
    AUDIT_WORKSPACE,
    AUDIT_COMMAND,
    AUDIT_ARGUMENTS,
    AUDIT_VERDICT,
    AUDIT_RULE,
    AUDIT_REASON,
    AUDIT_APPROVER,
    AUDIT_SCOPE,
    AUDIT_SANDBOX,
    AUDIT_REQUEST,
    AUDIT_MEANING,
    AUDIT_UNDO_ID,
    AUDIT_BLOCKED,
    AUDIT_HOSTS,
    AUDIT_FIELD_COUNT,
};

extern const char AUDIT_KEYS[AUDIT_FIELD_COUNT][10];

/* Whoever fills it in redacts. What is NULL or empty is left out. */
struct audit_record {
    const char *fields[AUDIT_FIELD_COUNT];
    struct strings suggestions;
    struct grants grants;
    bool has_ended;
    int64_t status, duration_ms;
    int64_t changed_count; /* with AUDIT_UNDO_ID */
};

/* One line, with its newline. */
void audit_format(struct buffer *out, const struct audit_record *record);

/* As 2027-01-02T14:05:09.123Z, which sorts as text. */
const char *audit_time(int64_t unix_ms);

/* Generation 0 is the current file, and higher ones are older. */
const char *audit_path(const char *state, long generation);

/* Adds the whole record or nothing. False leaves the cause in errno. */
bool audit_append(const char *state, const struct config *config,
                  const struct audit_record *record);

struct audit_records {
    LIST_OF(struct audit_record);
};

/* The decisions that `wanted` accepts, oldest first, each joined with its ending. */
struct audit_records audit_read(const char *state,
                                bool (*wanted)(const struct audit_record *record,
                                               const void *context),
                                const void *context);
