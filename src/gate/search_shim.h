#pragma once

/*
 * A search that would reach secret files starts through a link to gatedsh at the front of PATH.
 * Started through such a link, gatedsh adds the exclusions and becomes the real program.
 */

#include "process/launch.h"

#define SEARCH_SHIM_DIRECTORY "search-shims-v1"

/* skipping.c: if the launch skips files, puts the shims in front of it and says so on stderr. */
void apply_skipped_files(struct launch *launch);

/* The value of SKIPPED_FILES_VARIABLE. */
[[nodiscard]] const char *encode_skipped_files(const struct skipped_files *skipped);

/* Returns unless this process was started through a shim's link. */
void run_if_search_shim(char **argv);
