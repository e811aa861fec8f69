#include "gate/git_rollback.h"

bool writes_repository(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if (invocation_has(*invocation, EFFECT_REPO_WRITE, EFFECT_REPO_WRITE))
                return true;
    return false;
}

void roll_back_partial_checkout(const struct run_journal *journal, struct run_result *result)
{
    if (has_refused_checkout(&result->blocked))
        result->rollback = roll_back_run(journal, result) ? ROLLBACK_DONE : ROLLBACK_FAILED;
}
