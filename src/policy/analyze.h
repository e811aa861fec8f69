#pragma once

/* What analyze_command shares with evaluate_effects. */

#include "policy/evaluate.h"

/* For both calls together. Enough for any text within TEXT_SIZE_MAX that does not multiply. */
constexpr size_t MEMORY_MAX = 640 << 20;

[[nodiscard]] struct finding describe_analysis_error(const struct effects *effects);
