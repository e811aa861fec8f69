#pragma once

#include "base/json.h"

/* The result of `tools/list`. */
json_t *create_tool_list(void);
