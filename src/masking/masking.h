#pragma once

/* Collects the known secret values that an admitted command could print. */

#include "process/launch.h"
#include "secrets/values.h"

struct masking_plan {
    struct secret_values values;
    /* Why git may print versions of secret files whose values are not in `values`; or NULL. */
    const char *error;
};

/*
 * launch->plan must be set. Nothing is read unless the sandbox's masked_files or an effect exposes
 * a secret. The files that a confirm guard asked about are left unmasked.
 */
[[nodiscard]] struct masking_plan build_masking_plan(const struct launch *launch,
                                                     const struct verdict *verdict);

/* Each includes the one before it. */
enum masking_extent : uint8_t {
    MASKING_OF_KNOWN_PROGRAMS,  /* git's credentials and tracked secrets that they print */
    MASKING_OF_UNKNOWN_CODE,    /* the same, if unknown code could print them */
    MASKING_OF_WORKSPACE_FILES, /* the other secret files that unknown code could print */
};

/* Whether the command could print a known secret in a host's own shell. */
[[nodiscard]] bool needs_masking(const struct policy *policy, const struct request *request,
                                 const struct verdict *verdict, enum masking_extent extent);
