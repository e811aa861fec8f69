#include "approve/agent_run.h"

#include "approve/store.h"
#include "base/file.h"
#include "base/path.h"
#include "report/grant_json.h"

#include <unistd.h>

/* A host can resume a conversation weeks later under the same id. */
enum { LIFETIME_MS = 24 * 60 * 60 * 1000 };

static const char *folder_in(const char *state)
{
    return path_join(state, "runs");
}

bool agent_runs_exist(const char *state)
{
    return file_exists(folder_in(state));
}

struct agent_run agent_run_load(const char *state, const char *run)
{
    json_t *stored = store_load(path_join(folder_in(state), run));
    return (struct agent_run){
        .bindings = get_strings_member(stored, "bindings"),
        .rules = get_strings_member(stored, "rules"),
        .grants = get_grants_member(stored, "grants"),
        .blocks = get_integer_member(stored, "blocks"),
        .blocks_in_a_row = get_integer_member(stored, "blocks_in_a_row"),
    };
}

bool agent_run_change(const char *state, const char *run,
                      void (*change)(struct agent_run *kept, const void *context),
                      const void *context)
{
    int lock = store_lock(folder_in(state));
    if (lock < 0)
        return false;
    struct agent_run kept = agent_run_load(state, run);
    change(&kept, context);
    json_t *stored = pack_json("{so so so sI sI}", "bindings", create_json_strings(&kept.bindings),
                               "rules", create_json_strings(&kept.rules), "grants",
                               create_json_grants(&kept.grants), "blocks", (json_int_t)kept.blocks,
                               "blocks_in_a_row", (json_int_t)kept.blocks_in_a_row);
    bool saved = store_save(path_join(folder_in(state), run), stored, LIFETIME_MS);
    close(lock);
    return saved;
}

static void add_approvals(struct agent_run *kept, const void *context)
{
    const struct agent_run *added = context;
    LIST_EACH (binding, &added->bindings)
        strings_add_once(&kept->bindings, *binding);
    LIST_EACH (rule, &added->rules)
        strings_add_once(&kept->rules, *rule);
    LIST_EACH (grant, &added->grants)
        add_grant_once(&kept->grants, *grant);
}

bool agent_run_remember(const char *state, const char *run, const char *binding,
                        const struct strings *rules, const struct grants *grants)
{
    struct agent_run added = {.rules = *rules, .grants = *grants};
    LIST_ADD(&added.bindings, binding);
    return agent_run_change(state, run, add_approvals, &added);
}
