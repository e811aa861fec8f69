#pragma once

/* The audit log for people. Whatever comes from the log is escaped. */

#include "report/audit.h"

/* One line, or two if there is something to explain. */
void audit_view_record(struct buffer *out, const struct audit_record *record, bool colour);

/* As INI: the allow rules that the most asks called for, but for those that `config` has. */
void audit_view_suggestions(struct buffer *out, const struct audit_records *entries,
                            const struct config *config, size_t limit);
