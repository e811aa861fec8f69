#include "approve/programs.h"

#include "approve/outside.h"
#include "approve/store.h"
#include "report/verdict_json.h"

#include <errno.h>
#include <sys/random.h>

enum { NONCE_BYTES = 32 };

/* `verdict` is matter->verdict with the finding, sandbox and suggestions that apply to `event`. */
static struct json_writer begin_message(const struct matter *matter, const char *event,
                                        const struct verdict *verdict)
{
    const struct path_policy *path_policy = &matter->policy->path_policy;
    const struct request *request = matter->request;
    struct json_writer message = begin_program_message(event);
    write_json_string(&message, "entry", matter->caller->entry);
    write_json_string(&message, "mode", mode_name(matter->policy->config.mode));
    write_json_bytes(&message, "command", request->text, request->length);
    write_json_strings(&message, "arguments", &request->arguments);
    write_json_string(&message, "directory", path_policy->cwd);
    write_json_string(&message, "workspace", path_policy->workspace);
    write_verdict_members(&message, verdict,
                          &(struct verdict_format){.audience = AUDIENCE_USER_PROGRAM});
    return message;
}

struct opinion programs_opinion(const struct policy *policy, const struct strings *program,
                                struct json_writer *message, long timeout_ms)
{
    static const char names[][6] = {[OPINION_DENY] = "deny",
                                    [OPINION_ASK] = "ask",
                                    [OPINION_PASS] = "pass",
                                    [OPINION_ALLOW] = "allow"};
    struct reply reply = call_program(policy, program, message, timeout_ms);
    json_t *value = reply.value;
    for (int kind = OPINION_DENY; kind <= OPINION_ALLOW; kind++)
        if (is_member_equal(value, "verdict", names[kind]))
            return (struct opinion){kind, get_string_member(value, "reason") ?: "no reason given"};
    const char *error = get_string_member(value, "error");
    if (error)
        return (struct opinion){OPINION_FAILED, text_concat("failed: ", error)};
    return (struct opinion){OPINION_FAILED,
                            reply.failure ?: "gave no \"verdict\" of allow, ask, deny or pass"};
}

struct opinion programs_pre_hook(const struct matter *matter)
{
    struct verdict verdict = *matter->verdict;
    if (verdict.may_delegate)
        verdict.sandbox_spec = verdict.delegated_spec;
    const struct config *config = &matter->policy->config;
    struct json_writer message = begin_message(matter, "pre", &verdict);
    write_json_boolean(&message, "may_allow", verdict.may_delegate);
    return programs_opinion(matter->policy, &config->hooks.pre, &message, config->hooks.timeout_ms);
}

const char *programs_verify(const struct matter *matter)
{
    const struct config *config = &matter->policy->config;
    char random[NONCE_BYTES];
    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        fail("cannot get random bytes: %s", strerror(errno));
    const char *nonce = store_digest(random, sizeof(random));
    struct json_writer message = begin_message(matter, "verify", matter->verdict);
    write_json_string(&message, "nonce", nonce);
    struct reply reply = call_program(matter->policy, &config->strict.verifier, &message,
                                      config->strict.verifier_timeout_ms);
    json_t *value = reply.value;
    if (reply.failure)
        return text_concat("the verifier ", reply.failure);
    if (!json_is_true(json_object_get(value, "verified")))
        return "the verifier did not answer \"verified\": true";
    return is_member_equal(value, "nonce", nonce) ? NULL
                                                  : "the verifier did not echo this call's nonce";
}

enum answer programs_approver(const struct matter *matter, const struct question *question)
{
    const struct config *config = &matter->policy->config;
    struct verdict verdict = *matter->verdict;
    verdict.suggestions = question->rules;
    verdict.grants = question->change.grants;
    struct json_writer message = begin_message(matter, "approve", &verdict);
    begin_json_array(&message, "scopes");
    for (enum answer answer = ANSWER_ONCE; answer <= ANSWER_ALWAYS; answer++)
        if (question_offers(question, answer))
            write_json_string(&message, NULL, answer_scope(answer));
    end_json_array(&message);
    write_json_string(&message, "question", question->text);
    struct reply reply = call_program(matter->policy, &config->approval.program, &message,
                                      config->approval.timeout_ms);
    json_t *value = reply.value;
    const json_t *approved = json_is_object(value) ? json_object_get(value, "approved") : value;
    if (!json_is_boolean(approved)) {
        complain("the approver %s", reply.failure ?: "answered neither true nor false");
        return ANSWER_NONE;
    }
    if (json_is_false(approved))
        return ANSWER_NO;
    for (enum answer answer = ANSWER_AGENT_RUN; answer <= ANSWER_ALWAYS; answer++)
        if (is_member_equal(value, "scope", answer_scope(answer)))
            return answer;
    return ANSWER_ONCE;
}

void programs_post_hook(const struct matter *matter, const struct consent *consent,
                        const struct ending *ending)
{
    const struct config *config = &matter->policy->config;
    struct verdict verdict = *matter->verdict;
    verdict.finding = consent->finding;
    verdict.sandbox_spec = *consent->sandbox_spec;
    struct json_writer message = begin_message(matter, "post", &verdict);
    write_json_string(&message, "approver", consent->approver);
    write_json_integer(&message, "status", ending->status);
    write_json_integer(&message, "signal", ending->signal);
    write_json_boolean(&message, "timed_out", ending->timed_out);
    write_json_string(&message, "meaning", ending->meaning);
    write_json_integer(&message, "duration_ms", ending->duration_ms);
    struct reply reply =
        call_program(matter->policy, &config->hooks.post, &message, config->hooks.timeout_ms);
    json_t *value = reply.value;
    if (reply.failure && !reply.is_silence)
        complain("the post hook %s", reply.failure);
    struct strings feedback = text_split(get_string_member(value, "feedback") ?: "", "\r\n");
    LIST_EACH (line, &feedback)
        complain("post hook: %s", *line);
}
