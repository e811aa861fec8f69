#include "report/phrases.h"

#include "report/report.h"

enum { SUBCOMMAND_SHOWN = 160, SENTENCE_SHOWN = 2000 };

size_t phrase_character_start(const char *text, size_t offset)
{
    for (int steps = 0; steps < 3 && offset && (text[offset] & 0xc0) == 0x80; steps++)
        offset--;
    return offset;
}

void phrase_clipped(struct buffer *out, const char *text, size_t limit)
{
    size_t length = strlen(text), tail = 0;
    if (length > limit) {
        buffer_add_visible(out, text, phrase_character_start(text, limit / 4 * 3));
        buffer_add(out, " ... ");
        tail = phrase_character_start(text, length - limit / 5);
    }
    buffer_add_visible(out, text + tail, length - tail);
}

void phrase_coloured(struct buffer *out, const char *text, enum decision decision, bool colour)
{
    static const char codes[][8] = {
        [DECISION_DENY] = "\033[1;31m",
        [DECISION_ASK] = "\033[1;33m",
        [DECISION_ALLOW] = "\033[32m",
    };
    if (colour)
        buffer_add(out, codes[decision]);
    buffer_add(out, text);
    if (colour)
        buffer_add(out, "\033[m");
}

void phrase_finding(struct buffer *out, const struct subcommand *subcommand,
                    const struct finding *finding)
{
    if (subcommand) {
        phrase_clipped(out, subcommand->text, SUBCOMMAND_SHOWN);
        buffer_add(out, ": ");
    }
    phrase_clipped(out, finding->reason ? finding->reason : decision_name(finding->decision),
                   SENTENCE_SHOWN);
    if (finding->rule) {
        buffer_add(out, " [");
        phrase_clipped(out, finding->rule, SENTENCE_SHOWN);
        buffer_add_char(out, ']');
    }
}

static void add_line(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_add(out, "  ");
    buffer_add(out, before);
    phrase_clipped(out, text, SENTENCE_SHOWN);
    buffer_add(out, after);
    buffer_add_char(out, '\n');
}

static void add_who_lifts_it(struct buffer *out, const struct finding *finding)
{
    if (finding->stage == STAGE_DENY_GUARD)
        add_line(out, "", "No setting or approval lifts this guard.",
                 " If it is really meant, a person has to run it outside gatedsh.");
    else if (finding->stage == STAGE_DENY_RULE && finding->rule && strchr(finding->rule, ':'))
        add_line(out, "No approval lifts a deny rule. A person can change it at ", finding->rule,
                 ".");
    else if (finding->decision == DECISION_DENY && finding->stage != STAGE_LIMIT)
        add_line(out, "",
                 "Do without it, or leave it to a person, who can run it or change the config.",
                 "");
}

static void add_config_lines(struct buffer *out, const struct verdict *verdict)
{
    if (verdict->grants.count)
        buffer_add(out, "  To allow it from now on, a person adds to gatedsh.ini:\n");
    else if (verdict->suggestions.count)
        buffer_add(out, "  To allow it from now on, a person adds under [rules] in gatedsh.ini:\n");
    if (verdict->grants.count && verdict->suggestions.count)
        add_line(out, "  ", "[rules]", "");
    LIST_EACH (suggestion, &verdict->suggestions)
        add_line(out, "  allow = ", *suggestion, "");
    struct strings lines = format_grants(&verdict->grants);
    LIST_EACH (line, &lines)
        add_line(out, "  ", *line, "");
}

void phrase_ways_forward(struct buffer *out, const struct verdict *verdict,
                         const struct finding *finding, const char *request_id)
{
    if (finding->advice)
        add_line(out, "Way forward: ", finding->advice, "");
    else
        add_who_lifts_it(out, finding);
    if (request_id)
        add_line(out, "To run it once, a person runs `gatedsh approve ", request_id,
                 "` in their own terminal; then send the same command again.");
    else if (finding->decision == DECISION_ASK)
        add_line(out, "", "A person can approve it for one run.", "");
    /* A rule does not get past what a hook has said since. */
    if (finding->stage != STAGE_DENY_RULE && finding->stage != STAGE_ASK_RULE)
        add_config_lines(out, verdict);
    if (verdict->withheld.count)
        add_line(out, "It would run without ", strings_join(&verdict->withheld, ", "),
                 ". Send the part that needs them as a command of its own.");
}

void report_refusal(struct buffer *out, const struct verdict *verdict,
                    const struct finding *finding, const char *request_id)
{
    buffer_add(out, finding->decision == DECISION_ASK ? "gatedsh: needs approval: "
                                                      : "gatedsh: denied: ");
    phrase_finding(out, verdict->deciding_subcommand, finding);
    buffer_add_char(out, '\n');
    phrase_ways_forward(out, verdict, finding, request_id);
}
