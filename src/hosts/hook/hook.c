#include "hosts/hook/hook.h"

#include "base/file.h"
#include "base/path.h"
#include "gate/hook_decision.h"
#include "hosts/hook/path_restrictions.h"
#include "hosts/hook/rewrite.h"
#include "masking/masking.h"

static const char REQUESTS_ESCALATION[] =
    "needs a permission that only the agent's own prompt can give";

static const char PRINTS_SECRET[] =
    "gatedsh: needs approval: the command prints a secret, so it will run through gatedsh, masked";

struct hook {
    const struct hook_call *call;
    const struct policy *policy;
    struct hook_gate gate;
    struct rewriter rewriter;
    installed_hook_test *is_hook_installed;
    const struct host_rules *host_rules;
    struct path_restrictions path_restrictions;
    bool accesses_restricted_path;
    /* For the command as gatedsh would run it. */
    struct request rewrite_request;
    const struct effects *rewrite_effects; /* a verdict on a failed analysis has none */
    const struct verdict *rewrite_verdict;
    const char *rewrite_advice;    /* if only the lack of a rewrite stops it; or NULL */
    const struct verdict *verdict; /* for the command in the host's shell; use get_shell_verdict */
};

/* The host's mode may tighten ours, or add the edits that its user has already accepted. */
static enum mode apply_host_mode(enum mode mode, const char *host_mode)
{
    if (text_same(host_mode, "plan") && mode != MODE_STRICT)
        return MODE_PLAN;
    if (text_same(host_mode, "acceptEdits") && mode == MODE_DEFAULT)
        return MODE_ACCEPT_EDITS;
    return mode;
}

/* The directories that the user has opened to the host on its command line. */
static struct strings list_added_directories(const struct hook_call *call)
{
    struct strings directories = {};
    if (!call->host->list_added_directories || !call->project)
        return directories;
    struct strings arguments = call->host->list_added_directories();
    LIST_EACH (argument, &arguments) {
        const char *directory = path_clean(path_join(call->project, *argument));
        if (file_is_directory(directory) && is_addable_directory(directory))
            strings_add_once(&directories, directory);
    }
    return directories;
}

static struct policy *open_policy(struct hook_call *call, struct session_options options)
{
    /* Blocking every command in a deleted directory would block the `cd` out of it too. */
    if (!call->cwd || !file_is_directory(call->cwd)) {
        call->cwd = call->project;
        call->capabilities.reports_cwd = false;
    }
    options.cwd = call->cwd;
    if (!options.workspace)
        options.workspace = call->project;
    struct policy *policy = session_open(&options);
    policy->config.mode = apply_host_mode(policy->config.mode, call->permission_mode);
    return policy;
}

static bool is_allowed(const struct verdict *verdict)
{
    return verdict->finding.decision == DECISION_ALLOW;
}

static const struct effects *analyze_request(const struct hook *hook, const struct request *request)
{
    const struct effects *effects = analyze_command(hook->policy, request);
    discard_bare_word_matches(&hook->path_restrictions, effects);
    return effects;
}

static bool is_allowed_in_any_directory(const struct hook *hook)
{
    /* Only `bypass` allows a path that cannot be resolved. */
    if (hook->verdict->effects->depends_on_cwd && hook->policy->config.mode != MODE_BYPASS)
        return false;
    struct policy without_cwd = *hook->policy;
    without_cwd.path_policy.cwd = without_cwd.path_policy.logical_cwd = NULL;
    return is_allowed(evaluate_command(&without_cwd, &hook->call->request));
}

static const char *get_project(const struct hook *hook)
{
    return hook->call->project ?: hook->policy->path_policy.workspace;
}

static const struct host_rules *load_host_rules(const struct hook *hook)
{
    const struct host_adapter *host = hook->call->host;
    const struct path_policy *path_policy = &hook->policy->path_policy;
    struct host_rules *rules = NEW(struct host_rules);
    rules->only_restrictions = true;
    struct strings files = host_rules_files(host, path_policy, get_project(hook));
    LIST_EACH (file, &files)
        host_rules_read(rules, host, *file, path_policy);
    if (host->read_argument_rules)
        host->read_argument_rules(rules, get_project(hook) ?: "/");
    return rules;
}

/* An ask, not a deny: the globs may match more than the rule, which the host still applies. */
static void apply_path_restrictions(struct hook *hook, struct verdict *verdict)
{
    if (verdict->finding.decision == DECISION_DENY)
        return;
    struct path_match match = find_restricted_access(&hook->path_restrictions, verdict->effects);
    if (!match.rule)
        return;
    hook->accesses_restricted_path = true;
    struct finding *finding = &verdict->finding;
    if (finding->stage >= STAGE_UNPROVED) {
        *finding = (struct finding){DECISION_ASK, STAGE_ASK_RULE, .rule = "host",
                                    effect_describe(match.effect), NULL};
        verdict->deciding_subcommand = match.subcommand;
        verdict->may_delegate = false;
        verdict->suggestions.count = verdict->grants.count = 0;
    }
    finding->reason = text_format("%s; the agent's rule %s in %s applies", finding->reason,
                                  match.rule->source, match.rule->file);
}

/* Most commands are rewritten, and never need it. */
static const struct verdict *get_shell_verdict(struct hook *hook)
{
    if (hook->verdict)
        return hook->verdict;
    const struct request *request = &hook->call->request;
    const struct effects *effects = hook->rewrite_effects;
    if (effects->depends_on_host_shell || effects->error ||
        request->text != hook->rewrite_request.text)
        effects = analyze_request(hook, request);
    struct verdict *verdict = evaluate_effects(hook->policy, request, effects);
    apply_path_restrictions(hook, verdict);
    return hook->verdict = verdict;
}

/* The host matches its own deny and ask rules on the text that it runs, which a rewrite hides. */
static bool matches_host_restriction(const struct hook *hook, const struct effects *effects)
{
    struct rules restrictions = host_rules_restrictions(hook->host_rules);
    return find_restricted_access(&hook->path_restrictions, effects).rule ||
           may_hide_restricted_access(&hook->path_restrictions, effects) ||
           matches_restriction(hook->policy, &restrictions, effects);
}

/* `cd src` or `gatedsh check ...`: no program that a wrong proof could let loose, and no write. */
static bool runs_only_builtins_and_gatedsh(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands) {
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if (!(*invocation)->is_builtin &&
                !((*invocation)->record &&
                  text_equal(path_base(value_start(&(*invocation)->words.items[0])), "gatedsh")))
                return false;
        LIST_EACH (effect, &(*subcommand)->effects)
            if (((*effect)->kind == EFFECT_WRITE || (*effect)->kind == EFFECT_DELETE) &&
                (*effect)->class.region != REGION_STREAM)
                return false;
    }
    return true;
}

/* `apply_patch`, perhaps after a `cd`. Under gatedsh it would be a program that may not exist. */
static bool is_applied_by_host(const struct hook *hook)
{
    const struct effects *effects = hook->rewrite_effects;
    size_t count = effects->subcommands.count;
    if (!hook->call->capabilities.applies_patches || !count || count > 2)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct subcommand *subcommand = effects->subcommands.items[i];
        if (subcommand->invocations.count != 1)
            return false;
        const struct invocation *invocation = subcommand->invocations.items[0];
        if (i + 1 < count ? !invocation->is_builtin || !value_is(invocation->words.items, "cd")
                          : !invocation->record || invocation->record->reader != READER_PATCH)
            return false;
    }
    return true;
}

/* Where each command has its own sandbox, one of them is the workspace's or needs as much. */
static enum sandbox_profile get_widest_profile(const struct verdict *verdict)
{
    return verdict->sandbox_spec.commands.count ? SANDBOX_WORKSPACE : verdict->sandbox_spec.profile;
}

/* Where the host takes no rewrite at all, a proof has to do without the sandbox behind it. */
static bool needs_sandbox(const struct hook *hook)
{
    const struct verdict *verdict = hook->rewrite_verdict;
    enum sandbox_profile profile = get_widest_profile(verdict);
    if (!hook->call->capabilities.accepts_rewrite)
        return is_allowed(verdict) && profile == SANDBOX_WORKSPACE &&
               !verdict->sandbox_spec.is_optional;
    return !(is_allowed(verdict) && profile == SANDBOX_NONE) &&
           !runs_only_builtins_and_gatedsh(hook->verdict->effects);
}

/* Returns why an allow cannot be passed to the host without a rewrite, or NULL. */
static const char *find_obstacle(void *data, bool is_approved_by_user)
{
    const struct hook *hook = data;
    const struct hook_call *call = hook->call;
    if (call->requests_escalation)
        return REQUESTS_ESCALATION;
    /* The user approved this text wherever it runs, but was not asked about the host's sandbox. */
    if (is_approved_by_user)
        return NULL;
    if (may_hide_restricted_access(&hook->path_restrictions, hook->verdict->effects))
        return "may access a file that one of the agent's own rules restricts";
    if (is_applied_by_host(hook))
        return NULL;
    if (!call->capabilities.reports_cwd && !is_allowed_in_any_directory(hook))
        return "depends on a working directory that the agent does not report";
    bool is_sandbox_missing = needs_sandbox(hook);
    if ((call->capabilities.allow_overrides_rules || is_sandbox_missing) &&
        matches_host_restriction(hook, hook->verdict->effects))
        return "meets one of the agent's own rules";
    if (is_sandbox_missing)
        return HOOK_NEEDS_SANDBOX;
    if (needs_masking(hook->policy, &call->request, hook->verdict, MASKING_OF_UNKNOWN_CODE))
        return "can print a secret, which is masked only if gatedsh runs the command";
    return NULL;
}

/* A grant is valid once, so two hooks that each asked for it would never both get it. */
static bool has_later_hook(void *data)
{
    const struct hook *hook = data;
    return hook->call->event->is_redundant &&
           hook->is_hook_installed(hook->call->host, &hook->policy->path_policy);
}

static bool is_headless(void *data)
{
    const struct host_adapter *host = ((const struct hook *)data)->call->host;
    return host->is_headless && host->is_headless();
}

/* Hosts run what their own sandbox holds without a prompt. */
static bool may_be_in_host_sandbox(const struct hook *hook)
{
    return host_may_sandbox_commands(hook->call->host, &hook->policy->path_policy,
                                     get_project(hook));
}

/* In `auto`, a command is left to the host only if the host would prompt for it. */
static bool may_abstain(void *data)
{
    const struct hook *hook = data;
    const struct hook_call *call = hook->call;
    return hook->policy->config.mode != MODE_AUTO || has_later_hook(data) ||
           (call->capabilities.prompts_by_default && !is_headless(data) &&
            (call->requests_escalation || !may_be_in_host_sandbox(hook)));
}

static struct hook_reply convert_to_reply(struct hook_decision decision)
{
    if (decision.decision == DECISION_ALLOW)
        return (struct hook_reply){.kind = REPLY_ALLOW};
    if (decision.decision == DECISION_DENY)
        return (struct hook_reply){REPLY_DENY, .reason = decision.reason};
    return (struct hook_reply){decision.reason ? REPLY_ASK : REPLY_ABSTAIN,
                               .reason = decision.reason};
}

/* The gatedsh that the text starts will evaluate `request` and look for any approval itself. */
static struct hook_reply answer_own_rewrite(const struct hook *hook, const struct request *request)
{
    const struct hook_call *call = hook->call;
    const struct verdict *verdict =
        evaluate_effects(hook->policy, request, analyze_request(hook, request));
    /* Where the text can be rewritten, it is the model's, so an approval in it is a replay. */
    enum carried_approval approval = get_carried_approval(request);
    bool is_approved = approval && !call->capabilities.accepts_rewrite;
    struct finding finding;
    if (verdict->finding.decision == DECISION_DENY)
        finding = verdict->finding;
    else if (!(is_approved || ((is_allowed(verdict) || verdict->may_delegate) && !approval)) ||
             matches_host_restriction(hook, verdict->effects))
        finding = (struct finding){DECISION_DENY, STAGE_DENY_RULE, .rule = "host",
                                   "may need an approval that gatedsh around it would hide",
                                   "send the command itself, without gatedsh around it"};
    else if (approval == CARRIES_REQUESTED_APPROVAL) /* this call is about that very prompt */
        return (struct hook_reply){.kind = REPLY_ABSTAIN};
    else if (call->requests_escalation)
        finding = create_abstention(REQUESTS_ESCALATION);
    else
        finding = (struct finding){DECISION_ALLOW, STAGE_ALLOWED, .rule = "host",
                                   "already runs through gatedsh", NULL};
    return convert_to_reply(gate_answer_for_host(&hook->gate, request, verdict, finding));
}

/* gatedsh would not find a program that is only a function of the host's shell. */
static bool calls_host_function(const struct hook *hook, const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if (!(*invocation)->program && (*invocation)->record && !(*invocation)->wrapper &&
                value_is(&(*invocation)->words.items[0], hook->call->host->shell_function))
                return true;
    return false;
}

/* Whether running the command through gatedsh can succeed, and hides nothing from the host. */
static bool should_rewrite(struct hook *hook)
{
    const struct hook_call *call = hook->call;
    const struct verdict *verdict = hook->rewrite_verdict;
    const struct config *config = &hook->policy->config;
    if (!call->capabilities.accepts_rewrite || call->requests_escalation ||
        is_applied_by_host(hook) || matches_host_restriction(hook, verdict->effects) ||
        (calls_host_function(hook, verdict->effects) && may_abstain(hook)))
        return false;
    /* A search that gatedsh runs skips its own secret files, so its effects may list fewer. */
    if (hook->path_restrictions.count &&
        (matches_host_restriction(hook, get_shell_verdict(hook)->effects) ||
         hook->accesses_restricted_path))
        return false;
    if (is_allowed(verdict) || call->request.text != hook->rewrite_request.text)
        return true;
    /* In `strict`, the run would call the verifier a second time. */
    if (verdict->finding.decision == DECISION_DENY || config->mode == MODE_STRICT)
        return false;
    /* If no approver allows it, the host must not be left to run what a guard stops there. */
    const struct finding *in_shell = &get_shell_verdict(hook)->finding;
    if (verdict->may_delegate && config->approval.unattended_denies)
        return true;
    return in_shell->decision == DECISION_ASK && in_shell->stage >= verdict->finding.stage &&
           (verdict->may_delegate || !has_later_hook(hook));
}

static struct rewrite create_rewrite(const struct hook *hook, enum carried_approval approval)
{
    return rewrite_command(&hook->rewriter, &hook->rewrite_request, hook->rewrite_verdict,
                           approval);
}

/* Stores `consent` for one run, and returns the text of that run; NULL if there is none. */
static const char *pass_on_approval(const struct hook *hook, const struct consent *consent,
                                    enum carried_approval approval)
{
    struct rewrite rewrite = create_rewrite(hook, approval);
    if (rewrite.text)
        consent_pass_on(&rewrite.policy, &rewrite.request, rewrite.verdict, consent);
    return rewrite.text;
}

/* An ask overrides the host's allow rules, so it replaces an abstention only for a certain leak. */
static bool should_ask_with_rewrite(const struct hook *hook, enum reply_kind kind)
{
    const struct host_capabilities *capabilities = &hook->call->capabilities;
    return capabilities->accepts_rewrite_with_ask && capabilities->enforces_ask &&
           (kind == REPLY_ASK || (kind == REPLY_ABSTAIN &&
                                  needs_masking(hook->policy, &hook->rewrite_request,
                                                hook->rewrite_verdict, MASKING_OF_KNOWN_PROGRAMS)));
}

static void prepare_run(const struct hook *hook, const struct rewrite *rewrite)
{
    enum sandbox_profile profile = get_widest_profile(rewrite->verdict);
    if (profile != SANDBOX_READ_ONLY && profile != SANDBOX_NONE && may_be_in_host_sandbox(hook))
        gate_prepare_rewritten_run(
            &(struct evaluated_command){&rewrite->policy, &rewrite->request, rewrite->verdict});
}

/* Returns false if the host cannot be given a rewrite of the command. */
static bool answer_by_rewrite(struct hook *hook, struct hook_reply *reply)
{
    const struct verdict *verdict = hook->rewrite_verdict;
    struct rewrite rewrite =
        create_rewrite(hook, is_allowed(verdict) ? CARRIES_NO_APPROVAL : CARRIES_GRANTED_APPROVAL);
    hook->rewrite_advice = is_allowed(verdict) ? rewrite.advice : nullptr;
    if (!rewrite.text && verdict->finding.decision != DECISION_DENY)
        return false;
    struct consent consent;
    *reply = convert_to_reply(
        gate_decide_for_rewrite(&hook->gate, &hook->rewrite_request, verdict, &consent));
    if (reply->kind == REPLY_ALLOW) {
        const char *text =
            consent.approver ? pass_on_approval(hook, &consent, CARRIES_GRANTED_APPROVAL) : nullptr;
        *reply = (struct hook_reply){REPLY_REWRITE, .command = text ?: rewrite.text};
        prepare_run(hook, &rewrite);
    } else if (should_ask_with_rewrite(hook, reply->kind)) {
        /* If the user declines, no run ever has the nonce. */
        consent = consent_from_host(&hook->policy->config, verdict, true);
        const char *text = pass_on_approval(hook, &consent, CARRIES_REQUESTED_APPROVAL);
        *reply = (struct hook_reply){REPLY_ASK, reply->reason ?: PRINTS_SECRET, .command = text};
    }
    return true;
}

struct hook_reply answer_hook_call(struct hook_call *call, struct session_options options,
                                   installed_hook_test *is_hook_installed)
{
    options.added_directories = list_added_directories(call);
    struct policy *policy = open_policy(call, options);
    struct hook hook = {
        .call = call,
        .policy = policy,
        .gate = create_hook_gate(policy, call->agent_run, call->transcript,
                                 call->capabilities.enforces_ask),
        .is_hook_installed = is_hook_installed,
    };
    hook.gate.may_abstain = may_abstain;
    hook.gate.is_headless = is_headless;
    hook.gate.has_later_hook = has_later_hook;
    hook.gate.data = &hook;
    /* The gatedsh in a rewrite does not have the host's file rules, which are added below. */
    struct policy run_policy = *policy;
    hook.rewriter = create_rewriter(&run_policy, call, &options.added_directories);
    hook.host_rules = load_host_rules(&hook);
    hook.path_restrictions =
        load_path_restrictions(hook.host_rules, get_project(&hook), &policy->path_policy);

    struct request *request = &hook.rewrite_request;
    if (parse_rewrite(&hook.rewriter, call->request.text, request))
        return answer_own_rewrite(&hook, request);
    if (!call->capabilities.accepts_rewrite ||
        !parse_gatedsh_call(policy, call->request.text, request))
        *request = (struct request){.text = call->request.text, .length = call->request.length};
    hook.rewrite_effects = analyze_request(&hook, request);
    hook.rewrite_verdict = evaluate_effects(policy, request, hook.rewrite_effects);
    struct hook_reply reply;
    if (should_rewrite(&hook) && answer_by_rewrite(&hook, &reply))
        return reply;
    const struct verdict *verdict = get_shell_verdict(&hook);
    if (verdict->finding.decision == DECISION_ASK && has_later_hook(&hook))
        return (struct hook_reply){.kind = REPLY_ABSTAIN};
    return convert_to_reply(gate_decide_for_host_shell(&hook.gate, &call->request, verdict,
                                                       find_obstacle, hook.rewrite_advice));
}
