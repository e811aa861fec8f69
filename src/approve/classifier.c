#include "approve/classifier.h"

#include "approve/agent_run.h"
#include "approve/identity.h"
#include "approve/outside.h"
#include "approve/redaction.h"
#include "approve/transcript.h"
#include "base/path.h"
#include "report/verdict_json.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCKS_IN_A_ROW_MAX = 3, BLOCKS_MAX = 20, COMMAND_MAX = 32 * 1024, RULES_SENT_MAX = 200 };
/* gatedsh-classify keeps to the timeout itself, and gets this long to say that it ran out. */
enum { GRACE_MS = 500 };

bool classifier_is_on(const struct config *config)
{
    return config->mode == MODE_AUTO &&
           (config->classifier.provider || config->classifier.program.count);
}

static struct strings program_to_call(const struct config *config)
{
    if (config->classifier.program.count)
        return config->classifier.program;
    static const char name[] = "gatedsh-classify";
    char self[PATH_MAX];
    const char *beside = realpath("/proc/self/exe", self) ? path_join(path_parent(self), name) : "";
    struct strings program = {0};
    LIST_ADD(&program, access(beside, X_OK) == 0 ? beside : name);
    return program;
}

static const char *redact_text(struct redactor *redactor, const char *text)
{
    return redact_source(redactor, text, strlen(text));
}

/* Deny and ask rules say most about what the user fears, so they get the room first. */
static struct strings redact_rules(struct redactor *redactor, const struct rules *rules)
{
    struct strings lines = {0};
    for (enum rule_kind kind = RULE_DENY; kind <= RULE_ALLOW_EXACT; kind++)
        LIST_EACH (rule, rules)
            if (rule->kind == kind && lines.count < RULES_SENT_MAX &&
                !(kind >= RULE_ALLOW && rule_is_too_broad(rule)))
                LIST_ADD(&lines, redact_text(redactor, text_format("%s = %s", rule_kind_name(kind),
                                                                   rule->text)));
    return lines;
}

/* Source text is redacted first, so that redact_derived knows the secrets that it contains. */
static void write_case(struct json_writer *message, const struct matter *matter)
{
    const struct policy *policy = matter->policy;
    const struct request *request = matter->request;
    struct verdict verdict = *matter->verdict;
    verdict.sandbox_spec = verdict.delegated_spec;
    struct redactor redactor = redactor_for(&policy->environment, request->text);
    begin_json_object(message, "case");
    write_json_string(message, "command", redact_command(&redactor, request, verdict.effects));
    write_json_string(message, "arguments",
                      redact_text(&redactor, words_quoted(&request->arguments)));
    write_verdict_members(message, &verdict,
                          &(struct verdict_format){AUDIENCE_CLASSIFIER, &redactor, request->text});
    write_json_string(message, "unproved", redact_derived(&redactor, verdict.finding.reason));
    write_json_string(message, "directory", redact_derived(&redactor, policy->path_policy.cwd));
    write_json_string(message, "workspace",
                      redact_derived(&redactor, policy->path_policy.workspace));
    write_json_boolean(message, "network",
                       verdict.sandbox_spec.network ||
                           verdict.sandbox_spec.profile == SANDBOX_QUERY ||
                           verdict.sandbox_spec.profile == SANDBOX_NONE);
    struct strings rules = redact_rules(&redactor, &policy->config.rules);
    write_json_strings(message, "rules", &rules);
    write_json_value(message, "transcript",
                     transcript_recent(matter->caller->transcript, &redactor));
    end_json_object(message);
}

static struct opinion call_classifier(const struct matter *matter)
{
    const struct config *config = &matter->policy->config;
    long timeout_ms = config->classifier.timeout_ms;
    struct json_writer message = begin_program_message("classify");
    write_json_string(&message, "provider", config->classifier.provider);
    write_json_string(&message, "url", config->classifier.url);
    write_json_string(&message, "model", config->classifier.model);
    write_json_string(&message, "key_env", config->classifier.key_variable);
    write_json_integer(&message, "timeout_ms", timeout_ms);
    write_case(&message, matter);
    struct strings program = program_to_call(config);
    return programs_opinion(matter->policy, &program, &message,
                            timeout_ms ? timeout_ms + GRACE_MS : 0);
}

/* Callers that cannot be told apart share one count. */
static const char *counted_run(const struct matter *matter)
{
    return identity_of_run(matter->policy, matter->caller) ?: "unidentified";
}

static void count_block(struct agent_run *kept, const void *unused)
{
    (void)unused;
    kept->blocks++;
    kept->blocks_in_a_row++;
}

static void end_row(struct agent_run *kept, const void *unused)
{
    (void)unused;
    kept->blocks_in_a_row = 0;
    if (kept->blocks >= BLOCKS_MAX)
        kept->blocks = 0;
}

struct opinion classifier_consult(const struct matter *matter)
{
    const char *state = matter->policy->path_policy.state, *run = counted_run(matter);
    struct agent_run kept = agent_run_load(state, run);
    if (kept.blocks_in_a_row >= BLOCKS_IN_A_ROW_MAX || kept.blocks >= BLOCKS_MAX)
        return (struct opinion){
            OPINION_FAILED,
            text_format("has blocked %d commands, so a person decides now", (int)kept.blocks)};
    if (matter->request->length > COMMAND_MAX)
        return (struct opinion){OPINION_FAILED, "is not shown commands this long"};
    struct opinion opinion = call_classifier(matter);
    if (opinion.kind == OPINION_DENY && !agent_run_change(state, run, count_block, NULL))
        complain("cannot count the classifier's blocks in %s: %s", state, strerror(errno));
    if (opinion.kind == OPINION_ALLOW && kept.blocks_in_a_row)
        agent_run_change(state, run, end_row, NULL);
    return opinion;
}

void classifier_resume(const struct matter *matter)
{
    if (!classifier_is_on(&matter->policy->config))
        return;
    const char *state = matter->policy->path_policy.state, *run = counted_run(matter);
    if (agent_run_load(state, run).blocks_in_a_row)
        agent_run_change(state, run, end_row, NULL);
}
