#include "hosts/import/import.h"

#include "base/path.h"
#include "config/grant.h"

/* Wildcards and `--name=value` read better without the quotes that a shell would want. */
static const char *quoted(const char *word)
{
    if (*word && !strpbrk(word, " \"'\\`$;&|<>()[]{}?~#") && !strstr(word, "\xe2\x80"))
        return word;
    struct buffer text = {0};
    buffer_add_shell_word(&text, word);
    return buffer_text(&text);
}

static const char *rule_value(const struct host_rule *rule)
{
    struct buffer value = {0};
    LIST_EACH (word, &rule->words) {
        if (value.length)
            buffer_add_char(&value, ' ');
        if (text_ends(*word, ","))
            buffer_format(&value, "%s''", quoted(*word));
        else
            buffer_add(&value, quoted(*word));
    }
    return rule->words.count ? buffer_text(&value) : "*";
}

/* One bad line would keep the whole config from loading. */
static const char *spelling_problem(const struct host_rule *rule)
{
    const char *value = rule_value(rule);
    if (!text_is_visible(value))
        return "it holds a line break or a hidden character";
    if (rule->project && !config_workspace_section(rule->project))
        return "the name of its project holds a line break";
    return config_split_rule(value, NULL, &(struct strings){0});
}

/* Judged by what comes before any `*`, which errs towards yes. */
static bool words_may_agree(const char *a, const char *b)
{
    size_t a_fixed = strcspn(a, "*"), b_fixed = strcspn(b, "*");
    if (!a[a_fixed] && !b[b_fixed])
        return text_equal(a, b);
    size_t shared = !a[a_fixed] ? b_fixed : !b[b_fixed] || a_fixed < b_fixed ? a_fixed : b_fixed;
    return strncmp(a, b, shared) == 0;
}

static bool may_overlap(const struct host_rule *allow, const struct host_rule *restriction)
{
    if (allow->project && restriction->project && !text_equal(allow->project, restriction->project))
        return false;
    for (size_t i = 0; i < allow->words.count && i < restriction->words.count; i++) {
        const char *ours = allow->words.items[i], *theirs = restriction->words.items[i];
        /* An allow rule for `git` covers /usr/bin/git too, but nothing in the workspace. */
        bool by_name = !i && (*ours == '/' || *theirs == '/');
        if (!words_may_agree(ours, theirs) &&
            !(by_name && words_may_agree(path_base(ours), path_base(theirs))))
            return false;
    }
    return true;
}

static bool covers(const struct host_rule *restriction, const struct host_rule *allow)
{
    for (size_t i = 0; i < restriction->words.count; i++)
        if (i == allow->words.count ||
            !text_glob(restriction->words.items[i], allow->words.items[i]))
            return false;
    return true;
}

static void settle_pair(struct host_rule *allow, const struct host_rule *restriction)
{
    bool outranks = allow->priority > restriction->priority;
    if (restriction->left_out && !outranks && may_overlap(allow, restriction))
        allow->left_out = text_format("it would be wider without %s", restriction->source);
    else if (!restriction->left_out && outranks && covers(restriction, allow))
        allow->left_out = text_format("the stricter rule wins here, whatever the priority: %s",
                                      restriction->source);
}

/* Gemini's way to say "ask about the rest". As a rule here, it would beat every allow rule. */
static bool is_fallback_ask(const struct host_rules *rules, const struct host_rule *rule)
{
    if (rule->kind != RULE_ASK || rule->words.count)
        return false;
    LIST_EACH (other, rules)
        if (host_rule_allows(other) && !other->left_out && !other->directory &&
            other->priority > rule->priority)
            return true;
    return false;
}

void import_settle(struct host_rules *rules)
{
    LIST_EACH (rule, rules) {
        if (rule->left_out || rule->path.anchor || rule->directory)
            continue;
        if (is_fallback_ask(rules, rule))
            rule->left_out = "gatedsh already asks about whatever it cannot prove";
        else
            rule->left_out = spelling_problem(rule);
    }
    LIST_EACH (restriction, rules) {
        if (host_rule_allows(restriction) || restriction->is_irrelevant)
            continue;
        LIST_EACH (allow, rules)
            if (host_rule_allows(allow) && !allow->left_out && !allow->directory)
                settle_pair(allow, restriction);
    }
}

static void add_comment(struct buffer *out, const char *label, const char *text)
{
    buffer_add(out, label);
    buffer_add_visible(out, text, strlen(text));
    buffer_add_char(out, '\n');
}

/* Returns why the rule has no `secret` lines, or NULL. */
static const char *format_secret_lines(struct buffer *lines, const struct host_rule *rule,
                                       const char *home)
{
    struct strings globs = {0};
    const char *base = get_rule_base(rule, home);
    if (base)
        add_absolute_globs(&globs, &rule->path, base);
    else
        LIST_ADD(&globs, format_relative_glob(&rule->path));
    LIST_EACH (glob, &globs) {
        if (!**glob || text_equal(*glob, "/*"))
            return "it would make every file a secret";
        /* The loader takes a comma for a list, and a leading ~ for a misspelled home. */
        char *value = text_copy(*glob, strlen(*glob));
        for (char *at = value; *at; at++)
            if (*at == ',' || (at == value && *at == '~'))
                *at = '?';
        if (!text_is_visible(value))
            return "it holds a line break or a hidden character";
        buffer_format(lines, "secret = %s\n", quoted(value));
    }
    const char *section = text_concat("[paths]\n", buffer_text(lines));
    struct strings errors = config_check("import", section, strlen(section));
    return errors.count ? errors.items[0] : NULL;
}

/* Returns a rule that restricts writes at or below `directory` and that INI cannot hold, or NULL.
 */
static const struct host_rule *find_write_restriction(const struct host_rules *rules,
                                                      const char *directory, const char *home)
{
    LIST_EACH (rule, rules) {
        const char *base =
            rule->path.anchor && rule->left_out ? get_rule_base(rule, home) : nullptr;
        struct strings globs = {};
        if (base)
            add_absolute_globs(&globs, &rule->path, base);
        LIST_EACH (glob, &globs)
            if (words_may_agree(text_concat(text_copy(*glob, strcspn(*glob, "*?[\\")), "*"),
                                text_concat(directory, "*")))
                return rule;
    }
    return nullptr;
}

/* Returns why the rule has no `read` or `write` line, or NULL. */
static const char *format_directory_line(struct buffer *line, const struct host_rules *rules,
                                         const struct host_rule *rule, const char *home)
{
    const char *directory = rule->directory;
    if (text_among(directory, "~ ~/*"))
        directory = text_concat(home, directory + 1);
    if (!*directory || strchr(directory, '$') || (*directory != '/' && !rule->project))
        return "its path is empty, or depends on a variable or on the project";
    directory = path_clean_from(rule->project ?: "/", directory);
    if (path_within(directory, home))
        return "it holds the whole home directory";
    const struct host_rule *restriction =
        rule->allows_writes ? find_write_restriction(rules, directory, home) : nullptr;
    if (restriction)
        return text_format("it would be wider without %s", restriction->source);
    struct grant grant;
    if (!create_grant("paths", rule->project ?: directory, rule->allows_writes ? "write" : "read",
                      directory, &grant))
        return "gatedsh.ini cannot express its path";
    buffer_format(line, "%s\n", format_grant_line(&grant));
    return nullptr;
}

static const char *get_section_header(const struct host_rule *rule)
{
    if (rule->directory)
        return rule->project ? text_format("[%s]", format_workspace_section("paths", rule->project))
                             : "[paths]";
    if (rule->path.anchor)
        return "[paths]";
    return rule->project ? config_workspace_section(rule->project) : "[rules]";
}

size_t import_write(struct buffer *out, const struct host_rules *rules, const char *home)
{
    size_t left_out_count = 0;
    const char *file = NULL, *reported = NULL, *section = NULL;
    LIST_EACH (rule, rules) {
        if (rule->file != file) {
            /* The blank line also ends a last line of the file that this is appended to. */
            add_comment(out, "\n# From ", file = rule->file);
            section = NULL;
        }
        struct buffer lines = {0};
        const char *left_out = rule->left_out;
        if (!left_out && rule->path.anchor)
            left_out = format_secret_lines(&lines, rule, home);
        else if (!left_out && rule->directory)
            left_out = format_directory_line(&lines, rules, rule, home);
        else if (!left_out)
            buffer_format(&lines, "%s = %s\n", rule_kind_name(rule->kind), rule_value(rule));
        if (!left_out) {
            const char *header = get_section_header(rule);
            if (!text_same(section, header))
                buffer_format(out, "%s\n", header);
            section = header;
            buffer_add(out, buffer_text(&lines));
        } else if (rule->source != reported) {
            add_comment(out, "# Left out: ", reported = rule->source);
            add_comment(out, "#   because ", left_out);
            left_out_count++;
        }
    }
    return left_out_count;
}
