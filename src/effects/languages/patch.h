#pragma once

/* The files that a patch in the `apply_patch` format of Codex and opencode changes. */

#include "base/text.h"

enum patch_operation : uint8_t {
    PATCH_ADD,
    PATCH_UPDATE, /* also reads the file, and removes it if a PATCH_MOVE_TO follows */
    PATCH_DELETE,
    PATCH_MOVE_TO,
};

struct patch_file {
    enum patch_operation operation;
    const char *path; /* as written, so perhaps relative; never empty */
};

struct patch_files {
    LIST_OF(struct patch_file);
};

/*
 * Lists every line that an implementation could take for a file header, in order, so the result may
 * hold more files than the patch changes. An empty list means that `text` is not a patch.
 */
[[nodiscard]] struct patch_files parse_patch_files(const char *text);
