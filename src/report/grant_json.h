#pragma once

/* Grants as a JSON array of {"section", "key", "value"}, in reports and in stored files. */

#include "base/json.h"
#include "config/grant.h"

void write_json_grants(struct json_writer *writer, const char *key, const struct grants *grants);
[[nodiscard]] json_t *create_json_grants(const struct grants *grants);
/* Skips malformed elements. */
[[nodiscard]] struct grants get_grants_member(const json_t *object, const char *key);
