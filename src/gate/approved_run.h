#pragma once

/* Applies the user's answer to a request about blocked access. */

#include "approve/requests.h"
#include "gate/execute.h"

/* Takes the waiting answer, if any. An approval changes the policy or the sandbox of `admission`.
 */
[[nodiscard]] struct stored_answer apply_blocked_answer(struct admission *admission);
