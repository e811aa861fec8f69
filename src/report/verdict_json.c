#include "report/verdict_json.h"

#include "report/grant_json.h"

static void write_finding(struct json_writer *writer, const struct finding *finding)
{
    write_json_string(writer, "verdict", decision_name(finding->decision));
    write_json_string(writer, "rule", finding->rule);
    write_json_string(writer, "reason", finding->reason);
    if (finding->advice)
        write_json_string(writer, "advice", finding->advice);
}

static void write_invocation(struct json_writer *writer, const struct invocation *invocation)
{
    bool is_exact = true;
    begin_json_object(writer, NULL);
    write_json_string(writer, "kind", "start");
    begin_json_array(writer, "words");
    LIST_EACH (word, &invocation->words) {
        write_json_string(writer, NULL, value_is_known(word) ? word->text : NULL);
        is_exact &= !word->several;
    }
    end_json_array(writer);
    if (invocation->is_builtin)
        write_json_boolean(writer, "builtin", true);
    if (!is_exact)
        write_json_boolean(writer, "exact", false);
    end_json_object(writer);
}

static void write_effect(struct json_writer *writer, const struct effect *effect,
                         const struct verdict_format *format)
{
    if (format->audience == AUDIENCE_CLASSIFIER) {
        write_json_string(writer, NULL, redact_derived(format->redactor, effect_describe(effect)));
        return;
    }
    begin_json_object(writer, NULL);
    write_json_string(writer, "kind", effect_kind_name(effect->kind));
    if (effect->kind == EFFECT_HAZARD)
        write_json_string(writer, "guard", hazard_id(effect->hazard));
    bool has_path = effect->path && effect->kind != EFFECT_RUN;
    if (has_path || format->audience == AUDIENCE_USER_PROGRAM)
        write_json_string(writer, "path", effect->path);
    if (has_path)
        write_json_string(writer, "class", get_path_class_name(effect->class));
    if (effect->recursive)
        write_json_boolean(writer, "recursive", true);
    if (effect->detail)
        write_json_string(writer, "detail", effect->detail);
    if (format->audience == AUDIENCE_USER_PROGRAM)
        write_json_string(writer, "description", effect_describe(effect));
    end_json_object(writer);
}

/* Inside `sh -c "..."`, the text of a subcommand has been expanded and is not source text. */
static const char *redact_subcommand(const char *text, const struct verdict_format *format)
{
    return strstr(format->command, text) ? redact_source(format->redactor, text, strlen(text))
                                         : redact_derived(format->redactor, text);
}

static void write_subcommand(struct json_writer *writer, const struct judged_subcommand *judged,
                             const struct verdict_format *format)
{
    const struct subcommand *subcommand = judged->subcommand;
    begin_json_object(writer, NULL);
    if (format->audience == AUDIENCE_CLASSIFIER) {
        write_json_string(writer, "text", redact_subcommand(subcommand->text, format));
    } else {
        write_json_string(writer, "text", subcommand->text);
        begin_json_array(writer, "span");
        write_json_integer(writer, NULL, subcommand->span.start);
        write_json_integer(writer, NULL, subcommand->span.end);
        end_json_array(writer);
        write_finding(writer, &judged->finding);
    }
    begin_json_array(writer, "effects");
    if (format->audience == AUDIENCE_REPORT)
        LIST_EACH (invocation, &subcommand->invocations)
            write_invocation(writer, *invocation);
    LIST_EACH (effect, &subcommand->effects)
        write_effect(writer, *effect, format);
    end_json_array(writer);
    end_json_object(writer);
}

void write_verdict_members(struct json_writer *writer, const struct verdict *verdict,
                           const struct verdict_format *format)
{
    /* The classifier may be a remote service, so it gets no unredacted command text or path. */
    bool is_local = format->audience != AUDIENCE_CLASSIFIER;
    if (is_local)
        write_finding(writer, &verdict->finding);
    /* An approver is told what a yes would run under; a report, only what runs now. */
    bool is_stopped =
        format->audience == AUDIENCE_REPORT && verdict->finding.decision != DECISION_ALLOW;
    enum sandbox_profile profile = is_stopped ? SANDBOX_NONE : verdict->sandbox_spec.profile;
    write_json_string(writer, "sandbox", sandbox_name(profile));
    if (is_local) {
        write_json_string(writer, "profile", get_profile_name(profile));
        write_json_strings(writer, "suggestions", &verdict->suggestions);
        write_json_grants(writer, "grants", &verdict->grants);
    }
    begin_json_array(writer, "subcommands");
    LIST_EACH (judged, &verdict->subcommands)
        write_subcommand(writer, judged, format);
    end_json_array(writer);
}

void append_verdict_json(struct buffer *output, const struct verdict *verdict)
{
    struct json_writer writer = {.output = output};
    begin_json_object(&writer, NULL);
    write_verdict_members(&writer, verdict, &(struct verdict_format){0});
    end_json_object(&writer);
}
