#pragma once

/* A model's opinion of what `auto` could not admit. gatedsh-classify does the talking. */

#include "approve/programs.h"

bool classifier_is_on(const struct config *config);

/* After too many blocks it fails, without consulting the model, until classifier_resume. */
struct opinion classifier_consult(const struct matter *matter);

/* A person has said yes to something in this agent run. */
void classifier_resume(const struct matter *matter);
