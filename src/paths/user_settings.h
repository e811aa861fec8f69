#pragma once

/* The package managers' files in home that can hold both settings and credentials. */

#include "paths/path_policy.h"

struct settings_file {
    const char *path;     /* resolved */
    const char *variable; /* makes the tool read another file in its place; or "" */
    const char *content;  /* NULL if it is too large or no text */
};

struct settings_files {
    LIST_OF(struct settings_file);
};

/* Those that exist at a trusted path. */
[[nodiscard]] struct settings_files read_user_settings(const struct path_policy *policy,
                                                       const struct strings *variables);

/* `path` is such a file inside a readable toolchain, as ~/.cargo/config.toml is, and has a token.
 */
[[nodiscard]] bool is_toolchain_file_with_credentials(const struct path_policy *policy,
                                                      const char *path);
