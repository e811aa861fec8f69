#include "approve/requests.h"

#include "approve/host_sandbox.h"
#include "approve/store.h"
#include "base/file.h"
#include "base/path.h"
#include "report/grant_json.h"

#include <errno.h>
#include <unistd.h>

/*
 * One file for each binding, named by its start, so asking again yields the same id. Its `state` is
 * pending, refused, granted, or passed from a hook to the run that it starts. Only a pending one
 * holds the command's text.
 */
enum { ID_LENGTH = 8 };

static const char *folder_in(const char *state)
{
    return path_join(state, "requests");
}

static const char *path_for(const char *state, const char *binding)
{
    return path_join(folder_in(state), text_copy(binding, strnlen(binding, ID_LENGTH)));
}

/* Both members are optional: most requests about an ask have neither. */
static json_t *add_change_members(json_t *stored, const struct sandbox_change *change)
{
    if (change->grants.count)
        json_object_set_new(stored, "grants", create_json_grants(&change->grants));
    if (change->removes_sandbox)
        json_object_set_new(stored, "no_sandbox", json_true());
    return stored;
}

static struct sandbox_change read_change_members(const json_t *stored)
{
    return (struct sandbox_change){get_grants_member(stored, "grants"),
                                   json_is_true(json_object_get(stored, "no_sandbox"))};
}

static json_t *question_to_json(const struct question *question)
{
    json_t *stored = pack_json("{ss ss ss ss ss ss? so ss? ss?}", "state", "pending", "binding",
                               question->binding, "guard", question->guards, "text", question->text,
                               "summary", question->summary, "run", question->run, "rules",
                               create_json_strings(&question->rules), "workspace",
                               question->workspace, "config_file", question->config_file);
    return add_change_members(stored, &question->change);
}

static bool load_pending(const char *path, struct pending *pending)
{
    json_t *stored = store_load(path);
    *pending = (struct pending){.id = path_base(path),
                                .expires_ms = get_integer_member(stored, "expires"),
                                .lifetime_ms = get_integer_member(stored, "lifetime")};
    struct question *question = &pending->question;
    *question = (struct question){
        .text = get_string_member(stored, "text"),
        .summary = get_string_member(stored, "summary"),
        .binding = get_string_member(stored, "binding"),
        .guards = get_string_member(stored, "guard"),
        .run = get_string_member(stored, "run"),
        .rules = get_strings_member(stored, "rules"),
        .workspace = get_string_member(stored, "workspace"),
        .config_file = get_string_member(stored, "config_file"),
        .change = read_change_members(stored),
    };
    return is_member_equal(stored, "state", "pending") && question->text && question->summary &&
           question->guards && question->binding && text_starts(question->binding, pending->id);
}

static bool answers(const json_t *stored, const char *binding, const char *guards)
{
    return is_member_equal(stored, "binding", binding) &&
           question_guards_cover(get_string_member(stored, "guard"), guards);
}

const char *requests_file(const struct policy *policy, const struct question *question)
{
    const char *path = path_for(policy->path_policy.state, question->binding);
    int lock = store_lock(folder_in(policy->path_policy.state));
    if (lock < 0)
        return NULL;
    json_t *old = store_load(path), *new = question_to_json(question);
    json_object_set_new(new, "lifetime", json_integer(policy->config.approval.expiry_ms));
    /* The answer may have come since this caller looked for one. */
    bool answered =
        answers(old, question->binding, question->guards) &&
        (is_member_equal(old, "state", "granted") || is_member_equal(old, "state", "refused"));
    bool filed = answered || store_save(path, new, policy->config.approval.expiry_ms);
    close(lock);
    return filed ? path_base(path) : NULL;
}

struct pendings requests_pending(const char *state)
{
    struct pendings all = {0};
    struct strings paths = store_list(folder_in(state));
    LIST_EACH (path, &paths) {
        struct pending pending;
        if (load_pending(*path, &pending))
            LIST_ADD(&all, pending);
    }
    return all;
}

static bool save_answer(const char *state, const char *binding, const char *outcome,
                        const struct stored_answer *answer, long lifetime_ms)
{
    json_t *stored = pack_json("{ss ss ss ss ss ss*}", "state", outcome, "binding", binding,
                               "guard", answer->guards, "approver", answer->approver, "scope",
                               answer->scope, "run", answer->agent_run);
    return store_save(path_for(state, binding), add_change_members(stored, &answer->change),
                      lifetime_ms);
}

bool requests_answer(const char *state, const struct pending *shown, enum answer answer)
{
    int lock = store_lock(folder_in(state));
    if (lock < 0)
        return false;
    const struct question *question = &shown->question;
    struct pending now;
    bool saved = false;
    if (load_pending(path_for(state, question->binding), &now) &&
        text_equal(now.question.binding, question->binding) &&
        text_equal(now.question.guards, question->guards)) {
        struct stored_answer stored = {
            .approver = "approve", .guards = question->guards, .change = question->change};
        stored.scope = answer_scope(question_settle(question, answer, state));
        saved = save_answer(state, question->binding, answer == ANSWER_NO ? "refused" : "granted",
                            &stored, now.lifetime_ms);
    } else {
        errno = ESTALE;
    }
    close(lock);
    return saved;
}

static struct stored_answer take_locked(const struct policy *policy, const char *path,
                                        const char *binding, const char *guards, bool is_hook)
{
    json_t *stored = store_load(path);
    struct stored_answer answer = {.approver = get_string_member(stored, "approver"),
                                   .scope = get_string_member(stored, "scope"),
                                   .guards = get_string_member(stored, "guard"),
                                   .change = read_change_members(stored)};
    if (!answers(stored, binding, guards))
        return (struct stored_answer){};
    bool is_passed = is_member_equal(stored, "state", "passed") && !is_hook;
    bool given = is_member_equal(stored, "state", "granted") || is_passed;
    answer.agent_run = is_passed ? get_string_member(stored, "run") : nullptr;
    /* Its binding covers a nonce, and the hook denies that text if the model sends it. */
    bool may_remain = is_passed && is_closed_by_host(policy, path_parent(path));
    if (is_member_equal(stored, "state", "pending"))
        answer.state = REQUEST_PENDING;
    else if (is_member_equal(stored, "state", "refused") && unlink(path) == 0)
        answer.state = REQUEST_REFUSED;
    else if (given && answer.approver && (may_remain || unlink(path) == 0))
        answer.state = REQUEST_APPROVED;
    return answer;
}

bool has_stored_request(const char *state, const char *binding)
{
    return is_stored_file_live(path_for(state, binding));
}

struct stored_answer requests_take(const struct policy *policy, const char *binding,
                                   const char *guards, const struct caller *caller)
{
    const char *state = policy->path_policy.state;
    const char *path = path_for(state, binding);
    int lock = file_exists(path) ? store_lock(folder_in(state)) : -1;
    if (lock < 0)
        return (struct stored_answer){0};
    struct stored_answer answer =
        take_locked(policy, path, binding, guards, text_equal(caller->entry ?: "", "hook"));
    close(lock);
    return answer;
}

bool requests_pass_on(const struct policy *policy, const char *binding,
                      const struct stored_answer *answer)
{
    int lock = store_lock(folder_in(policy->path_policy.state));
    if (lock < 0)
        return false;
    bool saved = save_answer(policy->path_policy.state, binding, "passed", answer,
                             policy->config.approval.expiry_ms);
    close(lock);
    return saved;
}
