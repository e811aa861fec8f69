#include "lint/findings.h"

#include <stdlib.h>
#include <strings.h>

struct stop {
    struct span span; /* in the file's text */
    size_t order;
    const struct subcommand *subcommand;
    const struct finding *finding;
};

struct stops {
    LIST_OF(struct stop);
};

struct suppression {
    size_t line; /* that it applies to */
    const char *ids;
};

struct suppressions {
    LIST_OF(struct suppression);
    const char *record_ids; /* of those on an instruction or a key, which cover all its lines */
};

struct cursor {
    size_t offset;
    struct position position;
};

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += starts_character(*text);
    return count;
}

/* Converts a span of record->text to the text that positions and comments refer to. */
static struct span get_file_span(const struct lint_record *record, struct span span)
{
    if (!record->embedding || span.start > span.end || span.end > record->length)
        return span;
    return get_origin((struct slice){record->embedding->text, span.start, span.end});
}

static void advance(struct cursor *cursor, const struct lint_record *record, size_t offset)
{
    if (record->embedding) {
        const struct source *source = record->embedding->source;
        cursor->offset = offset < source->length ? offset : source->length;
        cursor->position = locate_offset(source, cursor->offset);
        return;
    }
    for (; cursor->offset < offset && cursor->offset < record->length; cursor->offset++) {
        char byte = record->text[cursor->offset];
        if (byte == '\n')
            cursor->position = (struct position){cursor->position.line + 1, 1};
        else
            cursor->position.column += starts_character(byte);
    }
}

static bool take_token(const char **text, const char *token)
{
    const char *start = *text + strspn(*text, " \t");
    *text = start + strnlen(start, strlen(token));
    return strncasecmp(start, token, strlen(token)) == 0;
}

/* For `# gatedsh: ignore`, the ids that it names, as text_among takes them. Otherwise NULL. */
static const char *lint_suppression(const char *comment)
{
    if (!take_token(&comment, "#") || !take_token(&comment, "gatedsh:") ||
        !take_token(&comment, "ignore"))
        return NULL;
    if (*comment && !char_in(*comment, "= \t\r\n"))
        return NULL;
    if (!take_token(&comment, "="))
        return "*";
    comment += strspn(comment, " \t");
    struct strings ids = text_split(text_copy(comment, strcspn(comment, " \t\r\n")), ",");
    return strings_join(&ids, " ");
}

/* The part of the file's text in which a comment can apply to the record. */
static struct span get_comment_range(const struct lint_record *record)
{
    const struct embedding *embedding = record->embedding;
    if (!embedding)
        return (struct span){0, (uint32_t)record->length};
    if (!embedding->source->may_have_suppressions)
        return (struct span){};
    const char *text = embedding->source->text;
    struct span range = {(uint32_t)embedding->offset, (uint32_t)embedding->offset};
    for (size_t i = 0; i < record->length; i++) {
        struct span origin = embedding->text->origins[i];
        range.start = origin.start < range.start ? origin.start : range.start;
        range.end = origin.end > range.end ? origin.end : range.end;
    }
    for (int line_count = 0; line_count < 2; line_count++) {
        const char *newline = memrchr(text, '\n', range.start);
        range.start = newline ? (uint32_t)(newline - text) : 0;
    }
    range.end += (uint32_t)strcspn(text + range.end, "\n");
    return range;
}

/* A # inside a subcommand, in quotes for one, starts no comment. Indexed from range.start. */
static bool *bytes_in_subcommands(const struct lint_record *record, const struct verdict *verdict,
                                  struct span range)
{
    bool *inside = arena_alloc(range.end - range.start + 1);
    LIST_EACH (judged, &verdict->subcommands) {
        struct span span = judged->subcommand->span;
        if (span.start >= span.end || span.end > record->length)
            continue;
        if (!record->embedding)
            memset(inside + span.start, true, span.end - span.start);
        for (size_t i = span.start; record->embedding && i < span.end; i++)
            inside[record->embedding->text->origins[i].start - range.start] |=
                record->text[i] == '#';
    }
    return inside;
}

/* `@` is the prefix of a silent recipe line. */
static bool opens_line(const char *text, const char *at)
{
    while (at > text && char_in(at[-1], " \t@"))
        at--;
    return at == text || at[-1] == '\n';
}

/* A comment applies to its own line or, if it stands alone, to the next. Sorted by line. */
static struct suppressions find_suppressions(const struct lint_record *record,
                                             const struct verdict *verdict)
{
    struct suppressions found = {0};
    const char *ids_above = record->comment_above ? lint_suppression(record->comment_above) : NULL;
    if (ids_above)
        LIST_ADD(&found, (struct suppression){record->line, ids_above});
    struct cursor cursor = {0, {record->line, 1}};
    const char *text = record->embedding ? record->embedding->source->text : record->text;
    const struct span range = get_comment_range(record);
    const bool *inside = NULL;
    for (const char *at = text + range.start;
         (at = memchr(at, '#', (size_t)(text + range.end - at))); at++) {
        size_t offset = (size_t)(at - text);
        bool is_alone = opens_line(text, at);
        const char *ids = is_alone || char_in(at[-1], " \t;") ? lint_suppression(at) : NULL;
        if (ids && !inside)
            inside = bytes_in_subcommands(record, verdict, range);
        if (!ids || inside[offset - range.start])
            continue;
        advance(&cursor, record, offset);
        size_t line = cursor.position.line + is_alone;
        LIST_ADD(&found, (struct suppression){line, ids});
        if (record->embedding && line == record->line)
            found.record_ids = text_format("%s %s", ids, found.record_ids ?: ids);
    }
    return found;
}

/* Annotations come in the order of their first lines, so `*first` only moves forward. */
static bool is_suppressed(const struct suppressions *suppressions, size_t *first,
                          const struct annotation *annotation)
{
    if (suppressions->record_ids &&
        text_among(annotation_rule_id(annotation->finding), suppressions->record_ids))
        return true;
    while (*first < suppressions->count &&
           suppressions->items[*first].line < annotation->start.line)
        ++*first;
    for (size_t i = *first;
         i < suppressions->count && suppressions->items[i].line <= annotation->end.line; i++)
        if (text_among(annotation_rule_id(annotation->finding), suppressions->items[i].ids))
            return true;
    return false;
}

static int compare_stops(const void *first, const void *second)
{
    const struct stop *a = first, *b = second;
    if (a->span.start != b->span.start)
        return a->span.start < b->span.start ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static struct stops find_stops(const struct lint_record *record, const struct verdict *verdict)
{
    struct stops stops = {0};
    const struct subcommand *deciding_subcommand = verdict->deciding_subcommand;
    struct span first_line = {0, (uint32_t)strcspn(record->text, "\n")};
    LIST_ADD(&stops, (struct stop){deciding_subcommand ? deciding_subcommand->span : first_line, 0,
                                   deciding_subcommand, &verdict->finding});
    LIST_EACH (judged, &verdict->subcommands) {
        const struct subcommand *subcommand = judged->subcommand;
        if (subcommand != deciding_subcommand && judged->finding.rule &&
            judged->finding.decision != DECISION_ALLOW)
            LIST_ADD(&stops,
                     (struct stop){subcommand->span, stops.count, subcommand, &judged->finding});
    }
    LIST_EACH (stop, &stops)
        stop->span = get_file_span(record, stop->span);
    qsort(stops.items, stops.count, sizeof(*stops.items), compare_stops);
    return stops;
}

static bool deletes_unresolved_tree(const struct subcommand *subcommand)
{
    LIST_EACH (effect, &subcommand->effects)
        if ((*effect)->kind == EFFECT_DELETE && (*effect)->recursive && !(*effect)->path)
            return true;
    return false;
}

/* The finding to show for `stop`, or NULL if the command is merely unproved. */
static const struct finding *find_specific_finding(const struct policy *policy,
                                                   const struct lint_record *record,
                                                   const struct stop *stop)
{
    const struct finding *finding = stop->finding;
    if (finding->decision == DECISION_DENY ||
        (finding->stage < STAGE_ASK_RULE && !is_uncertainty_guard(finding->id)))
        return finding;
    if (finding->stage >= STAGE_UNPROVED || !stop->subcommand)
        return NULL;
    struct finding *other = NEW(struct finding);
    *other = find_specific_restriction(policy, stop->subcommand);
    if (other->rule)
        return other;
    /* Most deletions in a build file name a template or a variable, but few in a script do. */
    return !record->embedding && deletes_unresolved_tree(stop->subcommand) ? finding : NULL;
}

/* An alias or a macro brings the same source text into several records. */
static bool is_repeated(const struct lint_record *record, const struct stop *stop)
{
    if (!record->embedding || stop->span.start > record->embedding->source->length)
        return false;
    uint16_t *reported = &record->embedding->source->reported_findings[stop->span.start];
    uint16_t key = (uint16_t)(1 + (stop->finding->id << 2 | stop->finding->decision));
    bool is_equal = *reported == key;
    *reported = key;
    return is_equal;
}

struct lint_findings lint_findings(const struct lint_record *record, const struct verdict *verdict,
                                   const struct policy *filter_policy)
{
    struct lint_findings findings = {.strictest = DECISION_ALLOW};
    if (verdict->finding.decision == DECISION_ALLOW)
        return findings;
    struct stops stops = find_stops(record, verdict);
    struct suppressions suppressions = {0};
    if (!record->encoded_line)
        suppressions = find_suppressions(record, verdict);
    struct cursor start = {0, {record->line, 1}};
    size_t first_suppression = 0;
    size_t line_length = record->encoded_line ? count_characters(record->encoded_line) : 0;
    LIST_EACH (stop, &stops) {
        struct cursor end = {0, {record->line, line_length + 1}};
        if (!record->encoded_line) {
            advance(&start, record, stop->span.start);
            end = start;
            advance(&end, record, stop->span.end);
        }
        struct annotation annotation = {.start = start.position,
                                        .end = end.position,
                                        .subcommand = stop->subcommand,
                                        .finding = stop->finding};
        /* A text over a limit was not judged, so nothing in it can be known to be a comment. */
        if (stop->finding->stage != STAGE_LIMIT &&
            is_suppressed(&suppressions, &first_suppression, &annotation)) {
            findings.suppressed++;
            continue;
        }
        if (stop->finding->decision < findings.strictest)
            findings.strictest = stop->finding->decision;
        if (is_repeated(record, stop))
            continue;
        if (filter_policy)
            annotation.finding = find_specific_finding(filter_policy, record, stop);
        if (!annotation.finding)
            findings.hidden++;
        else if (annotation.finding != stop->finding &&
                 is_suppressed(&suppressions, &first_suppression, &annotation))
            findings.suppressed++;
        else
            LIST_ADD(&findings, annotation);
    }
    return findings;
}
