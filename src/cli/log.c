#include "approve/save_rules.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/path.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "report/audit_view.h"

#include <stdlib.h>

enum { RECORDS_SHOWN = 50, RULES_SHOWN = 10 };

static const char USAGE[] =
    "usage: gatedsh log [FILTERS] [--json]    show what was decided, oldest first\n"
    "       gatedsh log [FILTERS] --suggest   name the rules and grants that would save most "
    "prompts\n"
    "\n"
    "Filters:\n"
    "  --verdict VERDICT  allow, ask or deny\n"
    "  --rule GLOB        a guard's id, or a rule's FILE:LINE\n"
    "  --approved         what a person, a hook or the classifier let through\n"
    "  --grep TEXT        commands that hold TEXT\n"
    "  --here             in this workspace\n"
    "  --since WHEN       30m, 12h, 7d, or a local date and time: 2027-01-31 [14:00]\n"
    "  -n, --last COUNT   at most so many; 50 unless --json is given, and 0 for all\n";

struct filter {
    const char *verdict, *rule, *text, *since, *below;
    bool approved, with_suggestions;
};

struct query {
    struct filter filter;
    struct session_options session;
    const char *count;
    bool json, here;
};

static int64_t ago_ms(const char *when)
{
    static const char units[] = "smhdw";
    static const int64_t seconds[] = {1, 60, 3600, 86400, 604800};
    size_t digits = strspn(when, "0123456789");
    if (!digits || digits > 9 || !char_in(when[digits], units) || when[digits + 1])
        return -1;
    return strtol(when, NULL, 10) * seconds[strchr(units, when[digits]) - units] * 1000;
}

static int64_t local_moment_ms(const char *when)
{
    static const char formats[][20] = {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm parts = {.tm_isdst = -1};
        const char *rest = strptime(when, formats[i], &parts);
        if (rest && !*rest)
            return (int64_t)mktime(&parts) * 1000;
    }
    fail("--since %s: expected 30m, 12h, 7d, 2027-01-31 or '2027-01-31 14:00'", when);
}

static const char *parse_since(const char *when)
{
    int64_t ago = ago_ms(when);
    int64_t moment = ago < 0 ? local_moment_ms(when) : clock_ms(CLOCK_REALTIME) - ago;
    return audit_time(moment < 0 ? 0 : moment);
}

static bool is_wanted(const struct audit_record *record, const void *context)
{
    const struct filter *filter = context;
    const char *const *fields = record->fields;
    return (!filter->verdict || text_equal(fields[AUDIT_VERDICT], filter->verdict)) &&
           (!filter->rule || text_glob(filter->rule, fields[AUDIT_RULE] ?: "")) &&
           (!filter->text || strstr(fields[AUDIT_COMMAND], filter->text)) &&
           (!filter->since || strcmp(fields[AUDIT_TIME], filter->since) >= 0) &&
           (!filter->below ||
            (fields[AUDIT_DIRECTORY] && path_within(filter->below, fields[AUDIT_DIRECTORY]))) &&
           (!filter->approved || fields[AUDIT_APPROVER]) &&
           (!filter->with_suggestions || record->suggestions.count || record->grants.count ||
            fields[AUDIT_ID]); /* its exit record may name grants */
}

static bool take_option(struct arguments *arguments, struct query *query)
{
    struct filter *filter = &query->filter;
    const char *value;
    if (arguments_flag(arguments, "--json"))
        query->json = true;
    else if (arguments_flag(arguments, "--suggest"))
        filter->with_suggestions = true;
    else if (arguments_flag(arguments, "--approved"))
        filter->approved = true;
    else if (arguments_flag(arguments, "--here"))
        query->here = true;
    else if (arguments_value(arguments, "--verdict", &filter->verdict))
        arguments_choice("--verdict", filter->verdict, "allow ask deny");
    else if (arguments_value(arguments, "--since", &value))
        filter->since = parse_since(value);
    else
        return arguments_value(arguments, "--rule", &filter->rule) ||
               arguments_value(arguments, "--grep", &filter->text) ||
               arguments_value(arguments, "-n", &query->count) ||
               arguments_value(arguments, "--last", &query->count) ||
               arguments_value(arguments, "--config", &query->session.config) ||
               arguments_value(arguments, "--workspace", &query->session.workspace);
    return true;
}

static size_t limit_of(const struct query *query)
{
    if (!query->count)
        return query->filter.with_suggestions ? RULES_SHOWN
               : query->json                  ? SIZE_MAX
                                              : RECORDS_SHOWN;
    if (!text_is_digits(query->count))
        fail("--last %s: expected a number", query->count);
    return strtoul(query->count, NULL, 10) ?: SIZE_MAX;
}

static void print_records(const struct audit_records *entries, size_t limit, bool json)
{
    bool colour = output_has_colour();
    size_t first = entries->count > limit ? entries->count - limit : 0;
    for (size_t i = first; i < entries->count; i++) {
        struct arena_mark mark = arena_mark();
        struct buffer out = {0};
        if (json)
            audit_format(&out, &entries->items[i]);
        else
            audit_view_record(&out, &entries->items[i], colour);
        output_queue(&out);
        arena_release(mark);
    }
    output_flush();
}

static void print_suggestions(struct audit_records *entries, const struct config *config,
                              size_t limit)
{
    const char *saved_text = read_user_config(config);
    LIST_EACH (record, entries)
        record->grants = select_unsaved_grants(saved_text, &record->grants);
    struct buffer out = {};
    audit_view_suggestions(&out, entries, config, limit);
    output_text(out.data);
}

int verb_log(char **argv)
{
    struct arguments arguments = {"log", argv + 1};
    struct query query = {0};
    while (*arguments.next)
        if (!take_option(&arguments, &query))
            arguments_reject(&arguments, USAGE);
    if (query.json && query.filter.with_suggestions)
        fail("--json and --suggest exclude each other");
    size_t limit = limit_of(&query);
    struct path_policy path_policy = create_path_policy(&query.session);
    if (query.here || query.session.workspace)
        query.filter.below = path_policy.workspace ?: path_policy.cwd;

    struct audit_records entries = audit_read(path_policy.state, is_wanted, &query.filter);
    if (query.filter.with_suggestions) {
        print_suggestions(&entries, &session_open(&query.session)->config, limit);
        return EXIT_SUCCESS;
    }
    if (entries.count > limit && !query.count)
        complain("showing the last %zu of %zu records; -n 0 shows all", limit, entries.count);
    if (!entries.count && !query.json)
        complain("no such record in %s", audit_path(path_policy.state, 0));
    print_records(&entries, limit, query.json);
    return EXIT_SUCCESS;
}
