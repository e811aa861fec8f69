/* Reads the layers, line by line. config_keys.c knows what the lines mean. */

#include "config/config.h"

#include "base/file.h"
#include "base/path.h"
#include "base/saved_text.h"
#include "config/keys.h"
#include "config/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_SIZE_MAX = 16 << 20, PROBLEMS_MAX = 100 };

/* These can name a directory, and then apply to that workspace alone. */
static const char WORKSPACE_SECTIONS[] = "rules paths sandbox network";

static const char DEFAULTS[] =
#include "default_config.h"
    ;

struct loader {
    struct config *config;
    const struct config_sources *sources;
    struct strings problems;
    struct config_layer layer;
    const char *next, *end; /* what is left of the layer's text */
    int line;
    const char *section; /* NULL before the first; "" in one that has been reported as bad */
    bool for_elsewhere;  /* in the section of another workspace */
};

static void add_problem(struct loader *loader, const char *problem)
{
    if (loader->problems.count < PROBLEMS_MAX)
        LIST_ADD(&loader->problems,
                 loader->line ? text_format("%s:%d: %s", loader->layer.file, loader->line, problem)
                              : text_format("%s: %s", loader->layer.file, problem));
    else if (loader->problems.count == PROBLEMS_MAX)
        LIST_ADD(&loader->problems,
                 text_format("%s: further bad lines are not listed", loader->layer.file));
}

const char *format_workspace_section(const char *section, const char *workspace)
{
    struct buffer text = {};
    buffer_format(&text, "%s ", section);
    buffer_add_shell_word(&text, workspace);
    return text.data;
}

const char *config_workspace_section(const char *workspace)
{
    return strpbrk(workspace, "\r\n")
               ? NULL
               : text_format("[%s]", format_workspace_section("rules", workspace));
}

/* DIR is one quoted word, or else all the text up to the bracket. */
static const char *enter_workspace_section(struct loader *loader, const char *directory)
{
    const char *home = loader->sources->home;
    struct strings words;
    if (char_in(*directory, "'\"")) {
        if (config_split_words(directory, home, &words) || words.count != 1)
            return text_format("the quotes in [%s DIR] must enclose the whole directory",
                               loader->section);
        directory = words.items[0];
    }
    if (text_starts(directory, "~/"))
        directory = path_join(home, directory + strlen("~/"));
    if (*directory != '/')
        return text_format("the directory in [%s DIR] must start with / or ~/", loader->section);
    const char *workspace = loader->sources->workspace;
    loader->for_elsewhere = !workspace || !file_same(directory, workspace);
    return NULL;
}

/* The first ] outside a quoted directory that only a comment follows. */
static const char *closing_bracket(const char *argument)
{
    struct strings words;
    for (const char *at = strchr(argument, ']'); at; at = strchr(at + 1, ']')) {
        char after = at[1 + strspn(at + 1, " \t")];
        if (!after ||
            (char_in(after, "#;") &&
             (!char_in(*argument, "'\"") ||
              !config_split_words(text_copy(argument, (size_t)(at - argument)), NULL, &words))))
            return at;
    }
    return NULL;
}

static const char *enter_section(struct loader *loader, const char *header)
{
    loader->section = "";
    loader->for_elsewhere = false;
    if (strlen(header) > 2 * (size_t)PATH_MAX)
        return "the section header is too long";
    const char *start = header + 1 + strspn(header + 1, " \t");
    size_t length = strcspn(start, " \t]");
    const char *name = text_lower(text_copy(start, length));
    const char *argument = start + length + strspn(start + length, " \t");
    const char *end = closing_bracket(argument);
    if (!end)
        return "a section header ends in ], and nothing but a comment follows it";
    while (end > argument && char_in(end[-1], " \t"))
        end--;
    if (!config_has_section(name) || (end > argument && !text_among(name, WORKSPACE_SECTIONS)))
        return text_format(
            "unknown section %.60s; there are [gate], [rules], [rules DIR], [paths], "
            "[paths DIR], [env], [run], [sandbox], [sandbox DIR], [network], [network DIR], "
            "[approval], [strict], [hooks], "
            "[classifier], [audit] and [undo]",
            header);
    loader->section = name;
    return end > argument
               ? enter_workspace_section(loader, text_copy(argument, (size_t)(end - argument)))
               : NULL;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* The next line that holds anything, without blanks at its ends. It may end in LF, CRLF or CR. */
static size_t take_line(struct loader *loader, char *line)
{
    while (loader->next < loader->end) {
        const char *start = loader->next, *stop = start;
        while (stop < loader->end && *stop != '\n' && *stop != '\r')
            stop++;
        loader->next = stop + (stop < loader->end);
        loader->next += loader->next < loader->end && stop[0] == '\r' && stop[1] == '\n';
        loader->line++;
        /* Files that were joined with cat have a byte order mark in the middle. */
        start += saved_text_mark_length(start, (size_t)(stop - start));
        while (start < stop && is_blank(*start))
            start++;
        while (stop > start && is_blank(stop[-1]))
            stop--;
        if (start < stop) {
            *(char *)mempcpy(line, start, (size_t)(stop - start)) = '\0';
            return (size_t)(stop - start);
        }
    }
    return 0;
}

/*
 * inih's reader. Section headers stop here, because inih cuts them at 50 bytes or the first ],
 * and says nothing of a section without keys.
 */
static char *read_line(char *line, int size, void *stream)
{
    (void)size; /* parse_layer makes room for the whole text */
    struct loader *loader = stream;
    for (size_t length; (length = take_line(loader, line));) {
        const char *problem = strlen(line) < length ? "the line holds a NUL byte"
                              : *line == '['        ? enter_section(loader, line)
                                                    : NULL;
        if (problem)
            add_problem(loader, problem);
        else if (*line != '[')
            return line;
    }
    return NULL;
}

static const char *take_setting(struct loader *loader, const struct setting *setting)
{
    if (!loader->for_elsewhere && !loader->layer.only_tightens)
        return config_apply(loader->config, loader->sources, setting);
    struct config alone = {0};
    const char *problem = config_apply(&alone, loader->sources, setting);
    if (problem || loader->for_elsewhere)
        return problem;
    if (config_tightens(loader->config, setting, &alone))
        return config_apply(loader->config, loader->sources, setting);
    LIST_ADD(&loader->layer.ignored,
             text_format("%s:%d: %s", setting->file, setting->line, setting->key));
    return NULL;
}

static int handle_pair(void *user, const char *unused_section, const char *name, const char *value)
{
    (void)unused_section;
    struct loader *loader = user;
    if (!value) {
        add_problem(loader, "expected KEY = VALUE, a [section] or a # comment");
    } else if (!loader->section) {
        add_problem(loader, "a key must follow a section header, such as [rules]");
    } else if (*loader->section) {
        struct setting setting = {loader->section, text_lower(name),
                                  value,           loader->layer.file,
                                  loader->line,    .is_inactive = loader->for_elsewhere};
        const char *problem = take_setting(loader, &setting);
        if (problem)
            add_problem(loader, text_format("%.40s: %s", name, problem));
    }
    return 1;
}

static void begin_layer(struct loader *loader, const char *file)
{
    loader->layer = (struct config_layer){.file = file};
    loader->line = 0;
    loader->section = NULL;
    loader->for_elsewhere = false;
}

static void parse_layer(struct loader *loader, const char *text, size_t length)
{
    const char *problem = saved_text_problem(text, length);
    if (problem) {
        add_problem(loader, problem);
        return;
    }
    /* By default inih joins an indented line to the one before, cuts at " ;" and at 200 bytes. */
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_allow_no_value = true;
    ini_use_stack = length < PATH_MAX;
    ini_max_line = ini_initial_alloc = (int)length + 3;
    loader->next = text;
    loader->end = text + length;
    int status = ini_parse_stream(read_line, loader, handle_pair, loader);
    if (status) {
        loader->line = 0;
        add_problem(loader, "inih could not read it");
    }
}

/* Of a path that does not open, the link that leads nowhere, or NULL if it is simply absent. */
static const char *dangling_link(const char *path)
{
    struct stat status;
    while (lstat(path, &status) != 0) {
        if (path[0] != '/' || !path[1])
            return NULL;
        path = path_parent(path);
    }
    return S_ISLNK(status.st_mode) && stat(path, &status) != 0 ? path : NULL;
}

static void load_trusted_file(struct loader *loader, const char *file, bool required)
{
    begin_layer(loader, file);
    int descriptor = open(file, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0 && !required && (errno == ENOENT || errno == ENOTDIR)) {
        /* Dotfiles that have moved must not take the deny rules with them unnoticed. */
        const char *link = dangling_link(file);
        if (link)
            add_problem(loader, text_format("the link %s leads nowhere", link));
        return;
    }
    struct buffer text = {0};
    if (descriptor >= 0 && file_read_descriptor(descriptor, FILE_SIZE_MAX, &text))
        parse_layer(loader, text.data, text.length);
    else
        add_problem(loader, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    LIST_ADD(&loader->config->layers, loader->layer);
}

/*
 * `auto` holds allow rules in its sandbox and sets the broad ones aside. A file that nobody trusts
 * must not free them by choosing a mode that otherwise allows less.
 */
static void drop_allow_rules(struct config *config)
{
    struct rules kept = {0};
    LIST_EACH (rule, &config->rules)
        if (rule->kind == RULE_DENY || rule->kind == RULE_ASK)
            LIST_ADD(&kept, *rule);
    if (kept.count < config->rules.count)
        LIST_ADD(&config->notes, WORKSPACE_CONFIG_NAME
                 " leaves auto mode, so allow rules are off until a person runs `gatedsh trust`");
    config->rules = kept;
}

static void load_workspace_file(struct loader *loader)
{
    const struct config_sources *sources = loader->sources;
    struct config *config = loader->config;
    begin_layer(loader, path_join(sources->workspace, WORKSPACE_CONFIG_NAME));
    struct buffer text = {0};
    const char *problem = trust_read_file(loader->layer.file, &text);
    if (problem)
        add_problem(loader, problem);
    if (problem || !text.data)
        return;
    loader->layer.only_tightens = !trust_is_pinned(sources->state, sources->workspace, &text);
    bool was_auto = config->mode == MODE_AUTO;
    parse_layer(loader, text.data, text.length);
    if (!loader->layer.only_tightens)
        config->paths.trusted_secret_count = config->paths.secret.count;
    if (loader->layer.only_tightens && was_auto && (!sources->mode || sources->mode_is_standing) &&
        (config->mode == MODE_DEFAULT || config->mode == MODE_ACCEPT_EDITS))
        drop_allow_rules(config);
    const struct strings *ignored = &loader->layer.ignored;
    if (ignored->count)
        LIST_ADD(&config->notes,
                 text_format(
                     "%s%s is ignored until a person runs `gatedsh trust`", ignored->items[0],
                     ignored->count > 1 ? text_format(" (and %zu more)", ignored->count - 1) : ""));
    LIST_ADD(&config->layers, loader->layer);
}

struct strings config_load(struct config *config, const struct config_sources *sources)
{
    *config = (struct config){.user_file = sources->user_file};
    struct loader loader = {.config = config, .sources = sources};
    begin_layer(&loader, "built-in gatedsh.ini");
    parse_layer(&loader, DEFAULTS, sizeof(DEFAULTS) - 1);
    if (sources->system_file)
        load_trusted_file(&loader, sources->system_file, false);
    load_trusted_file(&loader, sources->user_file, sources->user_file_required);
    if (sources->mode)
        config->mode = *sources->mode;
    config->paths.trusted_secret_count = config->paths.secret.count;
    if (sources->workspace)
        load_workspace_file(&loader);
    if (sources->mode && !sources->mode_is_standing)
        config->mode = *sources->mode;
    return loader.problems;
}

struct strings apply_config_text(struct config *config, const struct config_sources *sources,
                                 const char *name, const char *text)
{
    struct loader loader = {.config = config, .sources = sources};
    begin_layer(&loader, name);
    parse_layer(&loader, text, strlen(text));
    return loader.problems;
}

struct strings config_check(const char *file, const char *text, size_t length)
{
    struct loader loader = {.config = NEW(struct config),
                            .sources = &(struct config_sources){.home = "/"}};
    begin_layer(&loader, file);
    parse_layer(&loader, text, length);
    return loader.problems;
}
