#pragma once

/* The answer "always": allow rules and grants for one workspace, in the user's own INI. */

#include "config/grant.h"
#include "policy/evaluate.h"

/* The suggestions that hold no credential and that the INI reads back as the same plain words. */
struct strings rules_fit_to_save(const struct policy *policy, const struct request *request,
                                 const struct strings *suggestions);

/* `grants`, or none if one of them holds a credential of the command's text. */
[[nodiscard]] struct grants select_savable_grants(const struct policy *policy,
                                                  const struct request *request,
                                                  const struct grants *grants);

/* The text of the user's INI; empty if it cannot be read. */
[[nodiscard]] const char *read_user_config(const struct config *config);
/* Those of `grants` that save_grants has not yet put into `config_text`. */
[[nodiscard]] struct grants select_unsaved_grants(const char *config_text,
                                                  const struct grants *grants);

bool rules_can_be_saved(const struct policy *policy);

/* Every byte of the file is kept. False leaves the cause in errno, and the file as it was. */
[[nodiscard]] bool save_grants(const char *file, const struct grants *grants);
