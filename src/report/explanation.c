/* What `check` prints for a person. */

#include "report/phrases.h"
#include "report/report.h"

enum {
    CONTEXT_BYTES = 32, /* shown on each side of the mark */
    MARKED_BYTES = 72,
    MARKED_LINES = 4,
    SUBCOMMANDS_SHOWN = 60,
    EFFECTS_SHOWN = 12,
    EFFECT_BYTES = 400,
};

/* wcwidth would need a locale, which a static program cannot count on. */
static size_t character_width(uint32_t c)
{
    static const uint32_t ranges[][3] = {
        {0x300, 0x36f, 0},     {0x483, 0x489, 0},     {0x591, 0x5bd, 0},   {0x64b, 0x65f, 0},
        {0x1100, 0x115f, 2},   {0x1ab0, 0x1aff, 0},   {0x1dc0, 0x1dff, 0}, {0x20d0, 0x20ff, 0},
        {0x2705, 0x2705, 2},   {0x2728, 0x2728, 2},   {0x274c, 0x274c, 2}, {0x2b50, 0x2b50, 2},
        {0x3099, 0x309a, 0},   {0x2e80, 0xa4cf, 2},   {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2},
        {0xfe00, 0xfe0f, 0},   {0xfe30, 0xfe6f, 2},   {0xff01, 0xff60, 2}, {0xffe0, 0xffe6, 2},
        {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };
    for (size_t i = 0; c >= ranges[0][0] && i < COUNT_OF(ranges); i++)
        if (c >= ranges[i][0] && c <= ranges[i][1])
            return ranges[i][2];
    return 1;
}

/* Adds text[start, end) in its visible form, and returns the columns that it takes. */
static size_t add_piece(struct buffer *out, const char *text, size_t start, size_t end)
{
    size_t width = 0, at = out->length;
    buffer_add_visible(out, text + start, end - start);
    for (uint32_t c; at < out->length; width += character_width(c))
        at += utf8_decode(out->data + at, out->length - at, &c);
    return width;
}

static size_t add_gap(struct buffer *out)
{
    buffer_add(out, "...");
    return strlen("...");
}

static const char *repeated(char c, size_t count)
{
    return memset(arena_alloc(count + 1), c, count);
}

struct excerpt {
    const char *text;
    size_t line_start, start, end, line_end;
    const char *gutter;
};

static size_t add_marked_piece(struct buffer *out, const struct excerpt *at)
{
    if (at->end - at->start <= MARKED_BYTES)
        return add_piece(out, at->text, at->start, at->end);
    size_t head_end = phrase_character_start(at->text, at->start + MARKED_BYTES / 2);
    size_t tail_start = phrase_character_start(at->text, at->end - MARKED_BYTES / 3);
    size_t width = add_piece(out, at->text, at->start, head_end);
    width += add_gap(out);
    return width + add_piece(out, at->text, tail_start, at->end);
}

static void add_marked_line(struct buffer *out, const struct excerpt *at, enum decision decision,
                            bool colour)
{
    size_t from = at->line_start, to = at->line_end, indent = 0;
    buffer_add(out, at->gutter);
    if (at->start - from > CONTEXT_BYTES) {
        from = phrase_character_start(at->text, at->start - CONTEXT_BYTES);
        indent = add_gap(out);
    }
    indent += add_piece(out, at->text, from, at->start);
    size_t width = add_marked_piece(out, at);
    if (to - at->end > CONTEXT_BYTES)
        to = phrase_character_start(at->text, at->end + CONTEXT_BYTES);
    add_piece(out, at->text, at->end, to);
    if (to < at->line_end)
        add_gap(out);
    buffer_add_char(out, '\n');
    buffer_add(out, repeated(' ', strlen(at->gutter) + indent));
    phrase_coloured(out, repeated('^', width ? width : 1), decision, colour);
    buffer_add_char(out, '\n');
}

static size_t end_of_line(const struct request *request, size_t offset)
{
    const char *end = memchr(request->text + offset, '\n', request->length - offset);
    return end ? (size_t)(end - request->text) : request->length;
}

static void add_marked_span(struct buffer *out, const struct request *request, struct span span,
                            enum decision decision, bool colour)
{
    if (span.start >= span.end || span.end > request->length)
        return;
    bool numbered = end_of_line(request, 0) + 1 < request->length;
    struct excerpt at = {.text = request->text};
    buffer_add_char(out, '\n');
    for (size_t number = 1, shown = 0; at.line_start < span.end; number++) {
        at.line_end = end_of_line(request, at.line_start);
        at.start = span.start > at.line_start ? span.start : at.line_start;
        at.end = span.end < at.line_end ? span.end : at.line_end;
        if (at.start < at.end && shown++ == MARKED_LINES) {
            buffer_add(out, "  ...\n");
            return;
        }
        if (at.start < at.end) {
            at.gutter = numbered ? text_format("%4zu | ", number) : "  ";
            add_marked_line(out, &at, decision, colour);
        }
        at.line_start = at.line_end + 1;
    }
}

static void add_remainder(struct buffer *out, const char *indent, size_t count)
{
    if (count)
        buffer_format(out, "%sand %zu more, which --json lists\n", indent, count);
}

static void add_subcommand(struct buffer *out, const struct judged_subcommand *judged, bool colour)
{
    static const char indent[] = "           ";
    const char *name = decision_name(judged->finding.decision);
    buffer_add(out, "  ");
    phrase_coloured(out, name, judged->finding.decision, colour);
    buffer_add(out, repeated(' ', strlen("allow  ") - strlen(name)));
    phrase_finding(out, judged->subcommand, &judged->finding);
    buffer_add_char(out, '\n');
    size_t count = judged->subcommand->effects.count, shown = 0;
    for (; shown < count && shown < EFFECTS_SHOWN; shown++) {
        const char *effect = effect_describe(judged->subcommand->effects.items[shown]);
        if (text_same(effect, judged->finding.reason))
            continue;
        buffer_add(out, indent);
        phrase_clipped(out, effect, EFFECT_BYTES);
        buffer_add_char(out, '\n');
    }
    add_remainder(out, indent, count - shown);
}

/* Of a long list, only the subcommands that were stopped. */
static void add_subcommands(struct buffer *out, const struct verdict *verdict, bool colour)
{
    size_t count = verdict->subcommands.count, shown = 0;
    if (count)
        buffer_add_char(out, '\n');
    LIST_EACH (judged, &verdict->subcommands) {
        bool stopped = judged->finding.decision != DECISION_ALLOW;
        if (shown < SUBCOMMANDS_SHOWN && (stopped || count <= SUBCOMMANDS_SHOWN)) {
            add_subcommand(out, judged, colour);
            shown++;
        }
    }
    add_remainder(out, "  ", count - shown);
}

void report_explanation(struct buffer *out, const struct request *request,
                        const struct verdict *verdict, bool colour)
{
    const struct finding *finding = &verdict->finding;
    bool allowed = finding->decision == DECISION_ALLOW;
    phrase_coloured(out, decision_name(finding->decision), finding->decision, colour);
    buffer_add(out, ": ");
    phrase_finding(out, allowed ? NULL : verdict->deciding_subcommand, finding);
    buffer_add_char(out, '\n');
    if (allowed) {
        buffer_add(out, "  Sandbox: ");
        buffer_add(out, sandbox_name(verdict->sandbox_spec.profile));
        buffer_add_char(out, '\n');
    }
    phrase_ways_forward(out, verdict, finding, NULL);
    if (!allowed && verdict->deciding_subcommand)
        add_marked_span(out, request, verdict->deciding_subcommand->span, finding->decision,
                        colour);
    add_subcommands(out, verdict, colour);
}
