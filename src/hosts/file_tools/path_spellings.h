#pragma once

/* The files that a host may take the path argument of a file tool for. */

#include "base/text.h"

/*
 * Hosts trim a path, expand `~`, drop a leading `@`, decode `file://` URLs, percent signs and
 * backslashes, and remove `..` by text or leave it to the kernel. Which of these apply varies with
 * the tool and the version, so this returns every combination, as absolute paths from `directory`.
 * The list is empty if there are too many.
 */
[[nodiscard]] struct strings list_path_spellings(const char *argument, const char *directory,
                                                 const char *home);
