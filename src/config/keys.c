#include "config/keys.h"

#include "base/buffer.h"
#include "base/path.h"

#include <fnmatch.h>
#include <strings.h>

enum key_type {
    KEY_VERSION,
    KEY_MODE,
    KEY_UNATTENDED,
    KEY_BOOLEAN,
    KEY_DURATION,
    KEY_LIMIT, /* a duration where 0 means none */
    KEY_AGE,   /* a duration that is not a timeout, and so may exceed 24 days */
    KEY_SIZE,
    KEY_COUNT,
    KEY_TEXT,
    KEY_PROVIDER,
    KEY_VARIABLE,
    KEY_PATH,
    KEY_SECRET,
    KEY_ALLOW_SECRET,
    KEY_PROGRAM,
    KEY_NAMES,
    KEY_PORTS,
    KEY_HOSTS,
    KEY_RULE,
};

/* Arrays rather than pointers, so that the table needs no relocation at start-up. */
struct key {
    char section[11], name[17];
    uint8_t type, rule_kind;
    uint16_t offset;
};

#define AT(member) offsetof(struct config, member)

static const struct key KEYS[] = {
    {"gate", "mode", KEY_MODE, 0, AT(mode)},
    {"gate", "version", KEY_VERSION, 0, 0},
    {"rules", "allow", KEY_RULE, RULE_ALLOW, AT(rules)},
    {"rules", "allow_exact", KEY_RULE, RULE_ALLOW_EXACT, AT(rules)},
    {"rules", "ask", KEY_RULE, RULE_ASK, AT(rules)},
    {"rules", "deny", KEY_RULE, RULE_DENY, AT(rules)},
    {"paths", "read", KEY_PATH, 0, AT(paths.read)},
    {"paths", "write", KEY_PATH, 0, AT(paths.write)},
    {"paths", "secret", KEY_SECRET, 0, AT(paths.secret)},
    {"env", "keep", KEY_NAMES, 0, AT(env.keep)},
    {"env", "drop", KEY_NAMES, 0, AT(env.drop)},
    {"run", "timeout", KEY_LIMIT, 0, AT(run.timeout_ms)},
    {"run", "max_output", KEY_SIZE, 0, AT(run.max_output)},
    {"sandbox", "exclude", KEY_RULE, RULE_ALLOW, AT(sandbox.exclude)},
    {"sandbox", "allow_secret", KEY_ALLOW_SECRET, 0, AT(sandbox.allow_secret)},
    {"sandbox", "ports", KEY_PORTS, 0, AT(sandbox.ports)},
    {"network", "allow", KEY_HOSTS, RULE_ALLOW, AT(network.allow)},
    {"network", "deny", KEY_HOSTS, RULE_DENY, AT(network.deny)},
    {"approval", "prompt", KEY_BOOLEAN, 0, AT(approval.prompt)},
    {"approval", "unattended", KEY_UNATTENDED, 0, AT(approval.unattended_denies)},
    {"approval", "timeout", KEY_DURATION, 0, AT(approval.timeout_ms)},
    {"approval", "wait", KEY_LIMIT, 0, AT(approval.wait_ms)},
    {"approval", "expire", KEY_DURATION, 0, AT(approval.expiry_ms)},
    {"approval", "program", KEY_PROGRAM, 0, AT(approval.program)},
    {"strict", "enabled", KEY_BOOLEAN, 0, AT(strict.enabled)},
    {"strict", "verifier", KEY_PROGRAM, 0, AT(strict.verifier)},
    {"strict", "verifier_timeout", KEY_DURATION, 0, AT(strict.verifier_timeout_ms)},
    {"hooks", "pre", KEY_PROGRAM, 0, AT(hooks.pre)},
    {"hooks", "post", KEY_PROGRAM, 0, AT(hooks.post)},
    {"hooks", "timeout", KEY_DURATION, 0, AT(hooks.timeout_ms)},
    {"classifier", "provider", KEY_PROVIDER, 0, AT(classifier.provider)},
    {"classifier", "url", KEY_TEXT, 0, AT(classifier.url)},
    {"classifier", "model", KEY_TEXT, 0, AT(classifier.model)},
    {"classifier", "key_env", KEY_VARIABLE, 0, AT(classifier.key_variable)},
    {"classifier", "program", KEY_PROGRAM, 0, AT(classifier.program)},
    {"classifier", "timeout", KEY_DURATION, 0, AT(classifier.timeout_ms)},
    {"audit", "enabled", KEY_BOOLEAN, 0, AT(audit.enabled)},
    {"audit", "max_size", KEY_SIZE, 0, AT(audit.max_size)},
    {"audit", "keep", KEY_COUNT, 0, AT(audit.keep)},
    {"undo", "enabled", KEY_BOOLEAN, 0, AT(undo.enabled)},
    {"undo", "max_size", KEY_SIZE, 0, AT(undo.max_size)},
    {"undo", "max_age", KEY_AGE, 0, AT(undo.max_age_ms)},
};

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

bool config_has_section(const char *section)
{
    for (const struct key *key = KEYS; key < KEYS + COUNT_OF(KEYS); key++)
        if (*key->section == *section && text_equal(key->section, section))
            return true;
    return false;
}

static const struct key *find_key(const struct setting *setting)
{
    for (const struct key *key = KEYS; key < KEYS + COUNT_OF(KEYS); key++)
        if (*key->section == *setting->section && text_equal(key->name, setting->key) &&
            text_equal(key->section, setting->section))
            return key;
    return NULL;
}

static const char *unknown_key(const struct setting *setting)
{
    struct strings names = {0};
    for (const struct key *key = KEYS; key < KEYS + COUNT_OF(KEYS); key++)
        if (text_equal(key->section, setting->section))
            LIST_ADD(&names, key->name);
    return text_format("unknown key; [%s] has %s", setting->section, strings_join(&names, ", "));
}

static bool is_word(const char *text, const char *word)
{
    return strcasecmp(text, word) == 0;
}

static const char *set_boolean(bool *field, const char *word)
{
    *field =
        is_word(word, "true") || is_word(word, "yes") || is_word(word, "on") || is_word(word, "1");
    bool is_false =
        is_word(word, "false") || is_word(word, "no") || is_word(word, "off") || is_word(word, "0");
    return *field || is_false ? NULL : "expected true or false";
}

static bool parse_count(const char *word, long limit, long *count)
{
    *count = 0;
    for (const char *digit = word; *digit >= '0' && *digit <= '9' && *count <= limit; digit++)
        *count = *count * 10 + (*digit - '0');
    return text_is_digits(word) && *count <= limit;
}

static const char *set_provider(const char **field, const char *word)
{
    *field = is_word(word, "anthropic") ? "anthropic" : is_word(word, "openai") ? "openai" : NULL;
    return *field || !*word || is_word(word, "none") ? NULL : "expected anthropic, openai or none";
}

static const char *set_scalar(const struct key *key, void *field, const char *word)
{
    enum { ROTATED_MAX = 1000 };
    const char *problem;
    switch (key->type) {
    case KEY_VERSION:
        return text_equal(word, "1") ? NULL : "this gatedsh reads version 1 only";
    case KEY_MODE:
        return mode_parse(word, field) ? NULL : "expected " MODE_CHOICES;
    case KEY_UNATTENDED:
        *(bool *)field = is_word(word, "deny");
        return *(bool *)field || is_word(word, "ask") ? NULL : "expected ask or deny";
    case KEY_BOOLEAN:
        return set_boolean(field, word);
    case KEY_DURATION:
        problem = config_parse_duration(word, field);
        return problem || *(long *)field ? problem : "expected more than 0 seconds";
    case KEY_LIMIT:
        return config_parse_duration(word, field);
    case KEY_AGE:
        return config_parse_age(word, field);
    case KEY_SIZE:
        problem = config_parse_size(word, field);
        return problem || *(size_t *)field || key->offset == AT(run.max_output)
                   ? problem
                   : "expected a size above 0";
    case KEY_COUNT:
        return parse_count(word, ROTATED_MAX, field) ? NULL : "expected a number from 0 to 1000";
    case KEY_PROVIDER:
        return set_provider(field, word);
    case KEY_VARIABLE:
        if (word[strspn(word, NAME_CHARACTERS)])
            return "expected the name of a variable, not its value";
        [[fallthrough]];
    default:
        *(const char **)field = *word ? word : NULL;
        return NULL;
    }
}

static const char *add_path(struct config *config, struct strings *paths, const char *workspace,
                            const char *path)
{
    if (path[0] != '/' && !workspace)
        return NULL;
    const char *resolved = path_resolve(workspace ? workspace : "/", path, PATH_FOLLOW, NULL);
    const char *written = path_join(workspace ? workspace : "/", path);
    if (!resolved)
        return "the path cannot be resolved";
    if (!text_equal(resolved, path_clean(written)))
        LIST_ADD(&config->paths.linked, written);
    LIST_ADD(paths, resolved);
    if (paths == &config->paths.write && text_ends(path, "/"))
        LIST_ADD(&config->paths.created, resolved);
    return NULL;
}

static const char *normalize_glob(const char *workspace, const char *glob)
{
    while (text_starts(glob, "**/"))
        glob += strlen("**/");
    if (workspace && text_starts(glob, "../"))
        glob = path_join(workspace, glob);
    const char *clean = path_clean(glob);
    return glob[0] == '/' ? clean : clean[1] ? clean + 1 : "*";
}

/* The judge matches resolved paths, so each way to write a glob is brought to that form. */
static void add_secret(struct strings *globs, const char *workspace, const char *glob)
{
    const char *clean = normalize_glob(workspace, glob);
    LIST_ADD(globs, clean);
    const char *resolved =
        clean[0] == '/' ? path_resolve(workspace ?: "/", glob, PATH_FOLLOW, NULL) : NULL;
    if (resolved && !text_equal(resolved, clean))
        LIST_ADD(globs, resolved);
}

static const char *add_location(struct config *config, const struct key *key, const char *workspace,
                                const struct strings *words, bool is_inactive)
{
    if (words->count != 1 || !*words->items[0] || text_glob("*,*.*", path_base(words->items[0])))
        return "expected one path; quote it if it holds spaces, and repeat the key for the next";
    if (words->items[0][0] == '~')
        return "only an unquoted ~/ stands for a home directory; write ~/'the rest' or the full "
               "path";
    if (key->type == KEY_PATH && strchr(words->items[0], '*'))
        return "expected a path, not a pattern; a directory covers all that is below it";
    if (is_inactive)
        return NULL;
    if (key->type == KEY_PATH)
        return add_path(config,
                        key->offset == AT(paths.read) ? &config->paths.read : &config->paths.write,
                        workspace, words->items[0]);
    if (key->type == KEY_SECRET)
        add_secret(&config->paths.secret, workspace, words->items[0]);
    else
        LIST_ADD(&config->sandbox.allow_secret, normalize_glob(workspace, words->items[0]));
    return NULL;
}

/* A relative program starts from the file that names it, never from where a command happens to run.
 */
static void set_program(struct strings *program, const char *file, struct strings words)
{
    if (words.count && strchr(words.items[0], '/'))
        words.items[0] = path_join(path_parent(file), words.items[0]);
    *program = words;
}

static struct strings list_items(const struct strings *words)
{
    return text_split(strings_join(words, ","), ", \t");
}

static const char *add_names(struct strings *names, struct strings items)
{
    LIST_EACH (name, &items) {
        if ((*name)[strspn(*name, NAME_CHARACTERS "*.-")])
            return "expected names of variables, in which * may stand for any characters";
        LIST_ADD(names, *name);
    }
    return items.count ? NULL : "expected the name of a variable";
}

static const char *add_ports(struct config *config, struct strings items)
{
    long port = 0;
    LIST_EACH (item, &items) {
        if (!parse_count(*item, UINT16_MAX, &port) || !port)
            return "expected ports from 1 to 65535";
        LIST_ADD(&config->sandbox.ports, (uint16_t)port);
    }
    return port ? NULL : "expected a port";
}

static const char *add_hosts(struct host_patterns *patterns, enum rule_kind kind,
                             struct strings items)
{
    LIST_EACH (item, &items) {
        struct host_pattern pattern;
        const char *error_message = parse_host_pattern(*item, &pattern);
        if (!error_message && kind == RULE_ALLOW)
            error_message = check_allow_pattern(&pattern);
        if (error_message)
            return error_message;
        LIST_ADD(patterns, pattern);
    }
    return items.count ? nullptr : "expected a host, such as packages.example.com";
}

static const char *add_rule(struct rules *rules, enum rule_kind kind, const char *home,
                            const struct setting *setting)
{
    struct rule rule = {.kind = kind, .file = setting->file, .line = setting->line};
    const char *problem = config_split_rule(setting->value, home, &rule.words);
    if (problem)
        return problem;
    rule.text = text_copy(setting->value, config_value_length(setting->value));
    LIST_ADD(rules, rule);
    return NULL;
}

const char *config_apply(struct config *config, const struct config_sources *sources,
                         const struct setting *setting)
{
    const struct key *key = find_key(setting);
    if (!key)
        return unknown_key(setting);
    void *field = (char *)config + key->offset;
    if (key->type == KEY_RULE)
        return add_rule(field, key->rule_kind, sources->home, setting);
    struct strings words;
    const char *problem = config_split_words(setting->value, sources->home, &words);
    if (problem)
        return problem;
    switch (key->type) {
    case KEY_PATH:
    case KEY_SECRET:
    case KEY_ALLOW_SECRET:
        return add_location(config, key, sources->workspace, &words, setting->is_inactive);
    case KEY_PROGRAM:
        set_program(field, setting->file, words);
        return NULL;
    case KEY_NAMES:
        return add_names(field, list_items(&words));
    case KEY_HOSTS:
        return add_hosts(field, key->rule_kind, list_items(&words));
    case KEY_PORTS:
        return add_ports(config, list_items(&words));
    default:
        return words.count > 1 ? "expected one word"
                               : set_scalar(key, field, words.count ? words.items[0] : "");
    }
}

/* `strict` lets a person approve what `plan` denies, so neither is stricter than the other. */
static bool mode_tightens(enum mode from, enum mode to)
{
    return to == from || (to < from && from != MODE_PLAN);
}

/* Without PATH, bash falls back on one that ends in the working directory. */
static bool drops_only_extras(const struct strings *globs)
{
    LIST_EACH (glob, globs)
        if (!fnmatch(*glob, "PATH", FNM_CASEFOLD) || !fnmatch(*glob, "HOME", FNM_CASEFOLD))
            return false;
    return true;
}

bool config_tightens(const struct config *config, const struct setting *setting,
                     const struct config *alone)
{
    const struct key *key = find_key(setting);
    switch (key->type) {
    case KEY_VERSION:
    case KEY_SECRET:
        return true;
    case KEY_MODE:
        return mode_tightens(config->mode, alone->mode);
    case KEY_UNATTENDED:
        return alone->approval.unattended_denies;
    case KEY_RULE:
    case KEY_HOSTS:
        return key->rule_kind == RULE_DENY || key->rule_kind == RULE_ASK;
    case KEY_NAMES:
        return key->offset == AT(env.drop) && drops_only_extras(&alone->env.drop);
    default:
        return false;
    }
}
