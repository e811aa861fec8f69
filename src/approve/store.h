#pragma once

/* Small JSON files that expire, in folders of the state directory that only the user can read. */

#include "base/json.h"

/* Makes the folder if need be and waits for its lock. Closing the result unlocks. -1 on failure. */
int store_lock(const char *folder);

/* NULL if it is missing, damaged, expired or of another version. */
json_t *store_load(const char *path);

/* It exists and has not expired, by its metadata alone. */
[[nodiscard]] bool is_stored_file_live(const char *path);

/* Also sweeps the folder, which the caller has locked. False leaves the cause in errno. */
bool store_save(const char *path, json_t *content, long lifetime_ms);

/* The paths in a folder, those that expire first coming first. */
struct strings store_list(const char *folder);

/* A SHA-256 in hexadecimal. */
const char *store_digest(const char *bytes, size_t length);
