#include "report/annotation.h"

#include "report/phrases.h"

enum { ADVICE_SHOWN = 500 };

/* The GitHub runner obeys "##[" anywhere in a line of a log. */
static const char *defused(const char *text)
{
    struct buffer out = {0};
    for (const char *marker; (marker = strstr(text, "##[")); text = marker + strlen("##[")) {
        buffer_add_bytes(&out, text, (size_t)(marker - text));
        buffer_add(&out, "##\\x5b");
    }
    return out.length ? text_concat(out.data, text) : text;
}

static const char *shown_name(const char *name)
{
    struct buffer shown = {0};
    /* The runner also obeys a line that starts with "::". */
    if (char_in(*name, ": "))
        buffer_add(&shown, "./");
    buffer_add_visible(&shown, name, strlen(name));
    return defused(shown.data);
}

const char *annotation_message(const struct annotation *annotation)
{
    struct buffer message = {0};
    phrase_finding(&message, annotation->subcommand, annotation->finding);
    if (annotation->finding->advice) {
        buffer_add(&message, "; ");
        phrase_clipped(&message, annotation->finding->advice, ADVICE_SHOWN);
    }
    return defused(message.data);
}

const char *annotation_rule_id(const struct finding *finding)
{
    if (finding->rule && !strchr(finding->rule, ':'))
        return finding->rule;
    return finding->decision == DECISION_DENY ? "deny-rule" : "ask-rule";
}

const char *annotation_level(const struct finding *finding)
{
    return finding->decision == DECISION_DENY ? "error" : "warning";
}

void annotation_text(struct buffer *out, const struct annotation *annotation, bool colour)
{
    enum decision decision = annotation->finding->decision;
    buffer_format(out, "%s:%zu:%zu: ", shown_name(annotation->file), annotation->start.line,
                  annotation->start.column);
    phrase_coloured(out, decision_name(decision), decision, colour);
    buffer_add(out, ": ");
    buffer_add(out, annotation_message(annotation));
    buffer_add_char(out, '\n');
}

static void add_percent_escaped(struct buffer *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (char_in(*text, special))
            buffer_format(out, "%%%02X", (unsigned)*text);
        else
            buffer_add_char(out, *text);
    }
}

void annotation_github(struct buffer *out, const struct annotation *annotation)
{
    const struct finding *finding = annotation->finding;
    buffer_format(out, "::%s file=", annotation_level(finding));
    add_percent_escaped(out, shown_name(annotation->in_tree), "%:,");
    buffer_format(out, ",line=%zu,endLine=%zu", annotation->start.line, annotation->end.line);
    if (annotation->start.line == annotation->end.line)
        buffer_format(out, ",col=%zu,endColumn=%zu", annotation->start.column,
                      annotation->end.column);
    buffer_format(out, ",title=gatedsh %s (%s)::", decision_name(finding->decision),
                  annotation_rule_id(finding));
    add_percent_escaped(out, annotation_message(annotation), "%");
    buffer_add_char(out, '\n');
}
