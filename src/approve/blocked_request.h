#pragma once

/*
 * Requests about a command that was allowed and then blocked by its sandbox. They have their own
 * binding, so an answer to one never stands for an answer to an ask, or the reverse.
 */

#include "approve/requests.h"

/* Removes the answer that it returns. Without one, it costs one system call. */
[[nodiscard]] struct stored_answer take_blocked_answer(const struct policy *policy,
                                                       const struct request *request,
                                                       const struct verdict *verdict,
                                                       const struct caller *caller);

/* `accesses` describes what was blocked. Returns the request's id, or NULL if none was filed. */
[[nodiscard]] const char *file_blocked_request(const struct policy *policy,
                                               const struct request *request,
                                               const struct strings *accesses,
                                               const struct sandbox_change *change);
