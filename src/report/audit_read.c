#include "report/audit.h"

#include "report/grant_json.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>

/* Commands that start between one's decision and its end. Past that, its end is not looked for. */
enum { OVERLAP_MAX = 10000 };

struct reading {
    struct audit_records records;
    bool (*wanted)(const struct audit_record *record, const void *context);
    const void *context;
    size_t damaged, newer;
};

static struct audit_record record_from(const json_t *object)
{
    struct audit_record record = {
        .suggestions = get_strings_member(object, "suggestions"),
        .grants = get_grants_member(object, "grants"),
        .has_ended = json_is_integer(json_object_get(object, "status")),
        .status = get_integer_member(object, "status"),
        .duration_ms = get_integer_member(object, "duration_ms"),
        .changed_count = get_integer_member(object, "changed_files"),
    };
    for (size_t i = 0; i < AUDIT_FIELD_COUNT; i++)
        record.fields[i] = get_string_member(object, AUDIT_KEYS[i]);
    return record;
}

static void join_ending(struct audit_records *records, const struct audit_record *ending)
{
    for (size_t back = 1; back <= records->count && back <= OVERLAP_MAX; back++) {
        struct audit_record *record = &records->items[records->count - back];
        if (record->fields[AUDIT_ID] &&
            text_equal(record->fields[AUDIT_ID], ending->fields[AUDIT_ID])) {
            record->has_ended = ending->has_ended;
            record->status = ending->status;
            record->duration_ms = ending->duration_ms;
            record->fields[AUDIT_MEANING] = ending->fields[AUDIT_MEANING];
            record->fields[AUDIT_UNDO_ID] = ending->fields[AUDIT_UNDO_ID];
            record->changed_count = ending->changed_count;
            record->fields[AUDIT_HOSTS] = ending->fields[AUDIT_HOSTS];
            record->fields[AUDIT_BLOCKED] = ending->fields[AUDIT_BLOCKED];
            record->fields[AUDIT_REQUEST] = ending->fields[AUDIT_REQUEST];
            LIST_EACH (grant, &ending->grants)
                add_grant_once(&record->grants, *grant);
            return;
        }
    }
}

/* Returns the string at `*next`, and advances past its NUL. */
static const char *take_string(const char **next)
{
    const char *string = *next;
    *next += strlen(string) + 1;
    return string;
}

/*
 * Releases the arena to `mark` but keeps the strings of `record`: a parse tree takes ten times
 * their size. They pass through `scratch`, the line that was parsed, which is longer than all of
 * them.
 */
static void release_parse_tree(struct arena_mark mark, struct audit_record *record, char *scratch)
{
    char *end = scratch;
    for (size_t i = 0; i < AUDIT_FIELD_COUNT; i++)
        if (record->fields[i])
            end = stpcpy(end, record->fields[i]) + 1;
    LIST_EACH (grant, &record->grants)
        end = stpcpy(stpcpy(stpcpy(end, grant->section) + 1, grant->key) + 1, grant->value) + 1;
    LIST_EACH (suggestion, &record->suggestions)
        end = stpcpy(end, *suggestion) + 1;
    arena_release(mark);

    size_t size = (size_t)(end - scratch);
    const char *copy = text_copy(scratch, size), *next = copy;
    for (size_t i = 0; i < AUDIT_FIELD_COUNT; i++)
        if (record->fields[i])
            record->fields[i] = take_string(&next);
    size_t grant_count = record->grants.count;
    record->grants = (struct grants){};
    while (record->grants.count < grant_count) {
        const char *section = take_string(&next), *key = take_string(&next);
        LIST_ADD(&record->grants, {section, key, take_string(&next)});
    }
    record->suggestions = (struct strings){0};
    while (next < copy + size)
        LIST_ADD(&record->suggestions, take_string(&next));
}

/* Overwrites `line`. */
static void read_line(struct reading *reading, char *line, size_t length)
{
    struct arena_mark mark = arena_mark();
    const json_t *object = json_loadb(line, length, 0, NULL);
    struct audit_record record = record_from(object);
    const char *const *fields = record.fields;
    if (get_integer_member(object, "version") > AUDIT_VERSION) {
        reading->newer++;
    } else if (text_same(fields[AUDIT_EVENT], "exit") && fields[AUDIT_ID]) {
        release_parse_tree(mark, &record, line);
        join_ending(&reading->records, &record);
        return;
    } else if (!fields[AUDIT_TIME] || !fields[AUDIT_COMMAND] || !fields[AUDIT_VERDICT]) {
        reading->damaged += strspn(line, " \r\n") < length;
    } else if (reading->wanted(&record, reading->context)) {
        release_parse_tree(mark, &record, line);
        LIST_ADD(&reading->records, record);
        return;
    }
    arena_release(mark);
}

static void read_file(struct reading *reading, FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;)
        read_line(reading, line, (size_t)length);
    free(line);
    if (ferror(file))
        fail("cannot read the audit log: %s", strerror(errno));
    fclose(file);
}

static FILE *open_generation(const char *state, long generation)
{
    const char *path = audit_path(state, generation);
    FILE *file = fopen(path, "re");
    if (!file && errno != ENOENT)
        fail("cannot read %s: %s", path, strerror(errno));
    return file;
}

struct audit_records audit_read(const char *state,
                                bool (*wanted)(const struct audit_record *record,
                                               const void *context),
                                const void *context)
{
    struct {
        LIST_OF(FILE *);
    } files = {0};
    /* The lock keeps a rotation from renaming them while they are being opened. */
    FILE *current = open_generation(state, 0);
    if (current)
        flock(fileno(current), LOCK_SH);
    for (FILE *older; (older = open_generation(state, (long)files.count + 1));)
        LIST_ADD(&files, older);
    if (current)
        flock(fileno(current), LOCK_UN);

    struct reading reading = {.wanted = wanted, .context = context};
    while (files.count)
        read_file(&reading, files.items[--files.count]);
    if (current)
        read_file(&reading, current);
    if (reading.damaged)
        complain("damaged lines skipped in the audit log: %zu", reading.damaged);
    if (reading.newer)
        complain("records skipped because a newer gatedsh wrote them: %zu", reading.newer);
    return reading.records;
}
