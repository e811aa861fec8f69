#include "report/audit_view.h"

#include "report/phrases.h"

#include <stdlib.h>
#include <time.h>

enum { COMMAND_SHOWN_MAX = 200, REASON_SHOWN_MAX = 300 };

static void add_local_time(struct buffer *out, const char *utc)
{
    struct tm parts = {0};
    char text[32];
    if (strptime(utc, "%Y-%m-%dT%H:%M:%S", &parts)) {
        time_t moment = timegm(&parts);
        if (localtime_r(&moment, &parts) && strftime(text, sizeof(text), "%F %T", &parts))
            utc = text;
    }
    buffer_add_visible(out, utc, strlen(utc));
}

static void add_note(struct strings *notes, const char *label, const char *text, const char *aside)
{
    if (text)
        LIST_ADD(notes,
                 aside ? text_format("%s%s (%s)", label, text, aside) : text_concat(label, text));
}

void audit_view_record(struct buffer *out, const struct audit_record *record, bool colour)
{
    const char *const *fields = record->fields;
    enum decision decision = DECISION_ALLOW;
    while (decision != DECISION_DENY && !text_equal(fields[AUDIT_VERDICT], decision_name(decision)))
        decision--;
    add_local_time(out, fields[AUDIT_TIME]);
    buffer_add(out, "  ");
    phrase_coloured(out, text_format("%-5s", decision_name(decision)), decision, colour);
    buffer_add(out, "  ");
    phrase_clipped(out, fields[AUDIT_DIRECTORY] ?: "?", COMMAND_SHOWN_MAX);
    buffer_add(out, "$ ");
    phrase_clipped(out, fields[AUDIT_COMMAND], COMMAND_SHOWN_MAX);
    buffer_add_char(out, '\n');

    struct strings notes = {0};
    if (text_same(fields[AUDIT_EVENT], "job"))
        LIST_ADD(&notes, "its background job ended");
    if (decision != DECISION_ALLOW || fields[AUDIT_APPROVER])
        add_note(&notes, "", fields[AUDIT_REASON], fields[AUDIT_RULE]);
    add_note(&notes, "approved by ", fields[AUDIT_APPROVER], fields[AUDIT_SCOPE]);
    add_note(&notes, "connected to ", fields[AUDIT_HOSTS], nullptr);
    add_note(&notes, "blocked ", fields[AUDIT_BLOCKED], NULL);
    add_note(&notes, "request ", fields[AUDIT_REQUEST], NULL);
    if (record->has_ended)
        add_note(&notes, "status ", text_format("%d", (int)record->status), fields[AUDIT_MEANING]);
    if (fields[AUDIT_UNDO_ID])
        LIST_ADD(&notes, text_format("changed %ld file%s (undo %s)", (long)record->changed_count,
                                     record->changed_count == 1 ? "" : "s", fields[AUDIT_UNDO_ID]));
    LIST_EACH (note, &notes) {
        buffer_add(out, note == notes.items ? "    " : "; ");
        phrase_clipped(out, *note, REASON_SHOWN_MAX);
    }
    if (notes.count)
        buffer_add_char(out, '\n');
}

struct tally {
    const char *header, *line;
    size_t asks;
    size_t alone; /* those that no other rule was needed for */
};

struct tallies {
    LIST_OF(struct tally);
};

static int by_name(const void *first, const void *second)
{
    const struct tally *a = first, *b = second;
    return strcmp(a->header, b->header) ?: strcmp(a->line, b->line);
}

static int by_worth(const void *first, const void *second)
{
    const struct tally *a = first, *b = second;
    if (a->alone != b->alone)
        return a->alone < b->alone ? 1 : -1;
    if (a->asks != b->asks)
        return a->asks < b->asks ? 1 : -1;
    return by_name(a, b);
}

static bool has_rule(const struct config *config, const char *text)
{
    LIST_EACH (rule, &config->rules)
        if (text_equal(rule->text, text))
            return true;
    return false;
}

static struct tallies mentions_in(const struct audit_records *entries, const struct config *config)
{
    struct tallies mentions = {0};
    LIST_EACH (record, entries) {
        size_t first = mentions.count;
        const char *workspace = record->fields[AUDIT_WORKSPACE];
        LIST_EACH (rule, &record->suggestions)
            if (workspace && config_workspace_section(workspace) && !has_rule(config, *rule))
                LIST_ADD(&mentions, {config_workspace_section(workspace),
                                     text_concat("allow = ", *rule), .asks = 1});
        LIST_EACH (grant, &record->grants)
            LIST_ADD(&mentions,
                     {text_format("[%s]", grant->section), format_grant_line(grant), .asks = 1});
        if (mentions.count == first + 1)
            mentions.items[first].alone = 1;
    }
    return mentions;
}

static struct tallies ranked(struct tallies mentions)
{
    struct tallies sums = {0};
    qsort(mentions.items, mentions.count, sizeof(struct tally), by_name);
    LIST_EACH (mention, &mentions) {
        if (!sums.count || by_name(mention, &sums.items[sums.count - 1]) != 0)
            LIST_ADD(&sums, {.header = mention->header, .line = mention->line});
        sums.items[sums.count - 1].asks += mention->asks;
        sums.items[sums.count - 1].alone += mention->alone;
    }
    if (sums.count)
        qsort(sums.items, sums.count, sizeof(struct tally), by_worth);
    return sums;
}

static void add_line(struct buffer *out, const char *line)
{
    buffer_add_visible(out, line, strlen(line));
    buffer_add_char(out, '\n');
}

static void add_section(struct buffer *out, const struct tallies *tallies, const char *header)
{
    add_line(out, header);
    LIST_EACH (tally, tallies) {
        if (!text_equal(tally->header, header))
            continue;
        buffer_format(out, "# saves %zu prompt%s", tally->alone, tally->alone == 1 ? "" : "s");
        if (tally->asks > tally->alone)
            buffer_format(out, ", and %zu more together with other rules",
                          tally->asks - tally->alone);
        buffer_add_char(out, '\n');
        add_line(out, tally->line);
    }
}

void audit_view_suggestions(struct buffer *out, const struct audit_records *entries,
                            const struct config *config, size_t limit)
{
    struct tallies mentions = mentions_in(entries, config);
    if (!mentions.count) {
        add_line(out, "# No new rule would have saved a prompt.");
        return;
    }
    struct tallies best = ranked(mentions);
    best.count = best.count < limit ? best.count : limit;
    struct strings headers = {};
    LIST_EACH (tally, &best)
        strings_add_once(&headers, tally->header);
    LIST_EACH (header, &headers) {
        if (header != headers.items)
            buffer_add_char(out, '\n');
        add_section(out, &best, *header);
    }
}
