#pragma once

/* Where in its file each finding of a verdict lies, and whether a comment there suppresses it. */

#include "lint/extractors/extractor.h"
#include "report/annotation.h"

struct lint_findings {
    LIST_OF(struct annotation); /* in the order of the text; the file's names are left NULL */
    size_t suppressed, hidden;
    enum decision strictest; /* of those that no comment suppresses, hidden ones included */
};

/* With `filter_policy`, which gave the verdict, commands that are merely unproved are hidden. */
struct lint_findings lint_findings(const struct lint_record *record, const struct verdict *verdict,
                                   const struct policy *filter_policy);
