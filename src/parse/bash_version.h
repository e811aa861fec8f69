#pragma once

/* Which bash runs the commands, and which versions the parser and the interpreter model. */

static constexpr char BASH_PROGRAM[] = "/bin/bash";

/* Versions are 100 * major + minor. */
enum {
    BASH_VERSION_UNKNOWN = 0,
    BASH_VERSION_OLDEST_SUPPORTED = 501,
    BASH_VERSION_WITH_GLOBSKIPDOTS = 502,
    BASH_VERSION_NEWEST_SUPPORTED = 503,
};

/* Reads the version from the executable at `path`, without starting it. */
[[nodiscard]] int read_bash_version(const char *path);
