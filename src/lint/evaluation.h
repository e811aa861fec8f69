#pragma once

/* Evaluates a record for the machine and the directory in which it would run. */

#include "lint/extractors/extractor.h"

struct input_location {
    const char *path; /* absolute; NULL for stdin */
    const char *root; /* the directory whose walk found it, or NULL */
};

/* `session_policy` itself, unless the record is embedded in another format. */
[[nodiscard]] const struct policy *get_record_policy(const struct policy *session_policy,
                                                     const struct lint_record *record,
                                                     const struct input_location *location);
[[nodiscard]] const struct verdict *evaluate_record(const struct policy *policy,
                                                    const struct lint_record *record);
