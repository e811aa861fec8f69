#pragma once

/* Separates the settings from the credentials in a package manager's config file. */

#include "base/text.h"

/* Stricter than has_secret_content: a commented-out token counts, and so does any ambiguous line.
 */
[[nodiscard]] bool has_credential_in_settings(const char *text);

/*
 * Removes the user name and password from each URL, and each line or XML element that holds a
 * credential. NULL if one would remain, or if a setting would be lost with it.
 */
[[nodiscard]] const char *remove_credential_settings(const char *text);
