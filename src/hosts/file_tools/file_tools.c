#include "hosts/file_tools/file_tools.h"

#include "base/file.h"
#include "gate/hook_decision.h"
#include "hosts/file_tools/file_effects.h"

/* In `bypass`, only the guards decide. Whatever they let pass is left to the host. */
static struct verdict *apply_guards(const struct policy *policy, struct file_effects *file_effects)
{
    struct effects *effects = NEW(struct effects);
    LIST_ADD(&effects->subcommands, &file_effects->subcommand);
    struct policy guards_only = *policy;
    guards_only.config.mode = MODE_BYPASS;
    struct verdict *verdict =
        evaluate_effects(&guards_only, &(struct request){.text = ""}, effects);
    if (file_effects->unresolved_path && verdict->finding.decision != DECISION_DENY) {
        verdict->finding =
            create_finding(FINDING_UNKNOWN_PATH, text_format("`%s` cannot be resolved to one file",
                                                             file_effects->unresolved_path));
        verdict->finding.decision = DECISION_DENY;
        verdict->finding.stage = STAGE_LIMIT;
        verdict->finding.advice = "name the file by its absolute path";
    }
    return verdict;
}

/*
 * The text that is logged and shown, and to which an approval is bound. It is a comment, so that it
 * equals no command that does anything.
 */
static struct request create_request(const struct hook_call *call, const struct verdict *verdict)
{
    /* Only a protected file's new content matters to the user. Any other could be a secret. */
    bool shows_input = verdict->finding.id == FINDING_PROTECTED_WRITE;
    struct strings paths = {};
    LIST_EACH (effect, &verdict->effects->subcommands.items[0]->effects) {
        shows_input &= (*effect)->class.sensitivity <= SENSITIVITY_PROTECTED;
        if ((*effect)->path)
            strings_add_once(&paths, (*effect)->path);
    }
    const char *text =
        text_format("# %s %s", call->tool_name,
                    format_json(shows_input ? call->input : create_json_strings(&paths)));
    return (struct request){.text = text, .length = strlen(text), .runs_in_host_shell = true};
}

static struct hook_reply create_abstention_reply(const struct file_effects *file_effects)
{
    struct hook_reply reply = {REPLY_ABSTAIN, .narrowed_input = file_effects->narrowed_input};
    if (reply.narrowed_input)
        reply.notice = text_concat("gatedsh: to keep secrets out, the search skips files named ",
                                   strings_join(&file_effects->skipped_names, ", "));
    return reply;
}

static bool is_host_headless(void *data)
{
    const struct host_adapter *host = ((const struct hook_call *)data)->host;
    return host->is_headless && host->is_headless();
}

struct hook_reply answer_file_tool_call(struct hook_call *call, struct session_options options,
                                        installed_hook_test *is_hook_installed)
{
    call->cwd = call->cwd ?: call->project ?: "/";
    options.cwd = file_is_directory(call->cwd) ? call->cwd : "/";
    options.workspace = options.workspace ?: call->project;
    const struct policy *policy = session_open(&options);
    struct file_effects *file_effects = NEW(struct file_effects);
    *file_effects = analyze_file_tool(call, &policy->path_policy);
    const struct verdict *verdict = apply_guards(policy, file_effects);
    if (verdict->finding.decision == DECISION_ALLOW)
        return create_abstention_reply(file_effects);
    /* An approval is valid once, so only the host's own entry may ask for it. */
    if (verdict->finding.decision == DECISION_ASK && call->event->is_redundant &&
        !call->event->is_installed && is_hook_installed(call->host, &policy->path_policy))
        return (struct hook_reply){.kind = REPLY_ABSTAIN};

    struct request request = create_request(call, verdict);
    struct hook_gate gate = create_hook_gate(policy, call->agent_run, call->transcript,
                                             call->capabilities.enforces_ask);
    gate.is_headless = is_host_headless;
    gate.data = call;
    struct hook_decision decision = gate_decide_for_file_tool(&gate, &request, verdict);
    if (decision.decision == DECISION_ALLOW)
        return create_abstention_reply(file_effects);
    return (struct hook_reply){decision.decision == DECISION_DENY ? REPLY_DENY : REPLY_ASK,
                               .reason = decision.reason};
}
