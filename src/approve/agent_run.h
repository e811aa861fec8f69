#pragma once

/* What is kept between the calls of one agent run. `run` comes from identity_of_run. */

#include "config/grant.h"

struct agent_run {
    struct strings bindings, rules;  /* what a person allowed for the rest of it */
    struct grants grants;            /* likewise */
    int64_t blocks, blocks_in_a_row; /* by the classifier */
};

/* False if no run has kept anything, which spares the search for this one's identity. */
bool agent_runs_exist(const char *state);
struct agent_run agent_run_load(const char *state, const char *run);

/* Each returns false with the cause in errno. */
bool agent_run_remember(const char *state, const char *run, const char *binding,
                        const struct strings *rules, const struct grants *grants);
bool agent_run_change(const char *state, const char *run,
                      void (*change)(struct agent_run *kept, const void *context),
                      const void *context);
