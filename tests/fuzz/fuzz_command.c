#include "fuzz.h"

#include "gate/session.h"
#include "report/report.h"
#include "report/verdict_json.h"
#include "secrets/redact.h"

static const char *lacks_nothing(enum sandbox_profile profile)
{
    (void)profile;
    return NULL;
}

/* Made before the first arena mark, so that it lasts. */
static const struct policy *usual_policy;

int LLVMFuzzerInitialize(int *argc, char ***argv);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    usual_policy = session_open(&(struct session_options){0});
    return 0;
}

void fuzz_one(const char *text, size_t length)
{
    /* The length picks the circumstances, so that an input stays a plain command. */
    struct policy policy = *usual_policy;
    policy.config.mode = length % (MODE_BYPASS + 1);
    policy.config.strict.enabled = true;
    policy.get_missing_feature = lacks_nothing;
    struct request request = {
        .text = text, .length = length, .runs_in_host_shell = length % 7 == 0};

    const struct verdict *verdict = evaluate_command(&policy, &request);
    LIST_EACH (part, &verdict->subcommands) {
        struct span span = part->subcommand->span;
        fuzz_require(span.start <= span.end && span.end <= length, "a span lies in the text");
        fuzz_require(verdict->finding.decision <= part->finding.decision,
                     "the strictest verdict wins");
    }
    struct buffer json = {0}, prose = {0};
    append_verdict_json(&json, verdict);
    fuzz_require_json(buffer_text(&json));
    report_explanation(&prose, &request, verdict, false);
    fuzz_require(!strchr(buffer_text(&prose), '\x1b'), "an explanation holds no escape character");
    struct redactor redactor = redactor_for(&policy.environment, text);
    redact_source(&redactor, text, length);
}
