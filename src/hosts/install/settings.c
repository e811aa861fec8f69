#include "hosts/install/settings.h"

#include "base/path.h"
#include "base/saved_text.h"
#include "hosts/adapters/settings_file.h"

#include <errno.h>
#include <unistd.h>

enum { HOST_TIMEOUT_SECONDS = 120 };

/* Short of the host's timeout, after which most hosts run the command. */
static const char DEADLINE_OPTION[] = " --deadline 110";

struct events {
    LIST_OF(struct host_event);
};

static const struct events *events_of(const struct host_adapter *host)
{
    struct events *events = NEW(struct events);
    for (size_t i = 0; i < HOST_EVENTS_MAX; i++)
        if (host->events[i].is_installed)
            LIST_ADD(events, host->events[i]);
    return events;
}

const char *settings_path(const struct host_adapter *host, enum settings_scope scope,
                          const struct path_policy *path_policy)
{
    return path_join(scope == SCOPE_USER ? host_user_directory(host, path_policy)
                                         : host_project_directory(host, path_policy->workspace),
                     scope == SCOPE_LOCAL ? host->settings.local_file : host->settings.file);
}

struct strings list_settings_paths(const struct host_adapter *host,
                                   const struct path_policy *path_policy)
{
    struct strings paths = {};
    LIST_ADD(&paths, settings_path(host, SCOPE_USER, path_policy));
    if (path_policy->workspace)
        strings_add_once(&paths, settings_path(host, SCOPE_PROJECT, path_policy));
    if (path_policy->workspace && *host->settings.local_file)
        LIST_ADD(&paths, settings_path(host, SCOPE_LOCAL, path_policy));
    return paths;
}

static json_t *parsed(const struct settings *settings)
{
    const char *problem = NULL;
    json_t *root = document_parse(&settings->document, &problem);
    if (!root)
        fail("the change would break %s, so it is not made: %s", settings->path, problem);
    return root;
}

static json_t *entries_of(const json_t *root, const struct host_event *event)
{
    return json_object_get(json_object_get(root, "hooks"), event->name);
}

static const char *shape_problem(const json_t *root, const struct host_adapter *host)
{
    const json_t *hooks = json_object_get(root, "hooks");
    if (!json_is_object(root))
        return "it is not a JSON object";
    if (hooks && !json_is_object(hooks))
        return "its \"hooks\" is not an object";
    const struct events *events = events_of(host);
    LIST_EACH (event, events)
        if (entries_of(root, event) && !json_is_array(entries_of(root, event)))
            return text_format("its \"%s\" is not a list", event->name);
    return NULL;
}

const char *settings_load(struct settings *settings, const struct host_adapter *host,
                          const char *path)
{
    struct buffer content = {0};
    const char *problem =
        access(path, F_OK) != 0 && errno == ENOENT ? NULL : read_settings_file(path, &content);
    if (problem)
        return problem;
    const char *text = buffer_text(&content);
    const char *visible = text + saved_text_mark_length(text, content.length);
    bool is_blank = !visible[strspn(visible, " \t\r\n")];
    const char *json = is_blank ? "{}\n" : text;
    if (host->settings.script && !is_blank) {
        const char *declaration = strrchr(host->settings.script, '\n');
        json = strstr(text, declaration);
        if (!json)
            return "it is not the plugin that gatedsh writes";
        json += strlen(declaration);
    }
    *settings = (struct settings){host, path, text, {json, host->settings.allows_comments}};
    json_t *root = document_parse(&settings->document, &problem);
    return root ? shape_problem(root, host) : text_concat("it is not valid JSON: ", problem);
}

/* What follows `gatedsh hook` in a handler, however it was written; NULL for another program. */
static const char *arguments_of(const json_t *handler)
{
    static const char keys[][8] = {"command", "bash", "exec"};
    struct buffer line = {0};
    for (size_t i = 0; i < COUNT_OF(keys) && !line.length; i++)
        if (get_string_member(handler, keys[i]))
            buffer_add(&line, get_string_member(handler, keys[i]));
    const json_t *words = json_object_get(handler, "args");
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = get_string_value(json_array_get(words, i));
        buffer_add_char(&line, ' ');
        buffer_add_shell_word(&line, word ? word : "");
    }
    const char *text = buffer_text(&line), *verb = strstr(text, " hook");
    while (verb && verb[strlen(" hook")] && verb[strlen(" hook")] != ' ')
        verb = strstr(verb + 1, " hook");
    if (!verb)
        return NULL;
    const char *program = text_copy(text, (size_t)(verb - text));
    bool is_one_word = words || char_in(*program, "'\"") || !strchr(program, ' ');
    bool is_ours =
        (is_one_word && text_among(program, "gatedsh */gatedsh */gatedsh' */gatedsh\"")) ||
        text_equal(program, host_gatedsh_path());
    return is_ours ? verb + strlen(" hook") : NULL;
}

struct installed {
    const char *path; /* of the handler, or of its group if it is alone there */
    const char *arguments;
    struct hook_entry entry;
};

struct installed_list {
    LIST_OF(struct installed);
};

static struct installed_list find_installed(const json_t *root, const struct host_event *event)
{
    struct installed_list found = {0};
    const json_t *entries = entries_of(root, event);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        const char *path = text_format("hooks/%s/%zu", event->name, i);
        if (arguments_of(entry))
            LIST_ADD(&found,
                     {path, arguments_of(entry), {nullptr, event->name, i, 0, entry, entry}});
        const json_t *group = json_object_get(entry, "hooks");
        for (size_t k = 0, size = json_array_size(group); k < size; k++) {
            const char *arguments = arguments_of(json_array_get(group, k));
            if (arguments)
                LIST_ADD(&found, {size == 1 ? path : text_format("%s/hooks/%zu", path, k),
                                  arguments,
                                  {nullptr, event->name, i, k, entry, json_array_get(group, k)}});
        }
    }
    return found;
}

static size_t shell_word_length(const char *text)
{
    const char *at = text;
    for (char quote = 0; *at && (quote || !char_in(*at, " |&;<>")); at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (*at == quote)
            quote = 0;
        else if (!quote && char_in(*at, "'\""))
            quote = *at;
    }
    return (size_t)(at - text);
}

/* Without the deadline, and without whatever a person put after them, such as `|| true`. */
static const char *policy_options(const char *arguments)
{
    struct buffer options = {0};
    for (const char *at = arguments + strspn(arguments, " "); text_starts(at, "--");
         at += strspn(at, " ")) {
        size_t length = shell_word_length(at);
        if (!memchr(at, '=', length)) {
            length += strspn(at + length, " ");
            length += shell_word_length(at + length);
        }
        if (!text_starts(at, "--deadline"))
            buffer_format(&options, " %.*s", (int)length, at);
        at += length;
    }
    return buffer_text(&options);
}

struct hook_entries list_hook_entries(const struct settings *settings)
{
    struct hook_entries entries = {};
    json_t *root = parsed(settings);
    const struct events *events = events_of(settings->host);
    LIST_EACH (event, events) {
        struct installed_list found = find_installed(root, event);
        LIST_EACH (installed, &found) {
            installed->entry.file = settings->path;
            LIST_ADD(&entries, installed->entry);
        }
    }
    return entries;
}

const char *settings_hook_options(const struct settings *settings)
{
    json_t *root = parsed(settings);
    const struct events *events = events_of(settings->host);
    LIST_EACH (event, events) {
        struct installed_list found = find_installed(root, event);
        if (found.count)
            return policy_options(found.items[0].arguments);
    }
    return NULL;
}

static json_t *create_hook_entry(const struct host_adapter *host, const struct host_event *event,
                                 const char *options, bool covers_file_tools)
{
    struct host_event matched = *event;
    if (covers_file_tools && *event->full_matcher)
        memcpy(matched.matcher, event->full_matcher, sizeof(matched.matcher));
    struct buffer command = {0};
    buffer_add_shell_word(&command, host_gatedsh_path());
    buffer_format(&command, " hook%s%s", options, DEADLINE_OPTION);
    return host->settings.create_entry(&matched, buffer_text(&command), HOST_TIMEOUT_SECONDS);
}

/* One at a time, since each removal moves the others. True if there was any. */
static bool remove_from_event(struct settings *settings, const struct host_event *event)
{
    for (bool removed = false;; removed = true) {
        json_t *root = parsed(settings);
        struct installed_list found = find_installed(root, event);
        if (!found.count)
            return removed;
        document_remove(&settings->document, found.items[0].path);
    }
}

static void add_to_event(struct settings *settings, const struct host_event *event,
                         const char *options)
{
    json_t *root = parsed(settings);
    json_t *entry = create_hook_entry(settings->host, event, options, true);
    if (!entry)
        fail("the hook's command is not valid UTF-8, which JSON needs");
    struct installed_list found = find_installed(root, event);
    if (found.count == 1 && json_equal(found.items[0].entry.group, entry))
        return;
    /* In place, since Codex stores its trust in the user's other hooks by their indexes. */
    if (found.count == 1 &&
        json_array_size(json_object_get(found.items[0].entry.group, "hooks")) <= 1) {
        replace_document_value(&settings->document, found.items[0].path, entry);
        return;
    }
    remove_from_event(settings, event);
    if (settings->host->settings.is_versioned && !json_object_get(root, "version"))
        document_add(&settings->document, "", "version", json_integer(1));
    if (!json_object_get(root, "hooks"))
        document_add(&settings->document, "", "hooks", json_object());
    if (!entries_of(root, event))
        document_add(&settings->document, "hooks", event->name, json_array());
    document_add(&settings->document, text_concat("hooks/", event->name), NULL, entry);
}

void settings_add_hook(struct settings *settings, const char *options)
{
    const struct events *events = events_of(settings->host);
    LIST_EACH (event, events)
        add_to_event(settings, event, options);
    parsed(settings); /* exits if the edit broke the JSON */
}

void settings_remove_hook(struct settings *settings)
{
    const struct events *events = events_of(settings->host);
    LIST_EACH (event, events) {
        if (!remove_from_event(settings, event))
            continue;
        json_t *root = parsed(settings);
        if (json_array_size(entries_of(root, event)))
            continue;
        bool is_last = json_object_size(json_object_get(root, "hooks")) == 1;
        document_remove(&settings->document, is_last && !settings->host->settings.is_versioned
                                                 ? "hooks"
                                                 : text_concat("hooks/", event->name));
    }
    parsed(settings); /* exits if the edit broke the JSON */
}

const char *format_settings(const struct settings *settings)
{
    const char *script = settings->host->settings.script;
    if (script)
        return settings_hook_options(settings) ? text_concat(script, settings->document.text)
                                               : nullptr;
    return settings->document.text;
}

bool are_settings_empty(const struct settings *settings)
{
    struct strings tokens = text_split(settings->document.text, " \t\r\n");
    const char *text = strings_join(&tokens, "");
    return text_equal(text, settings->host->settings.is_versioned ? "{\"version\":1,\"hooks\":{}}"
                                                                  : "{}");
}

const char *find_disabling_setting(const struct settings *settings)
{
    json_t *root = parsed(settings);
    if (json_is_true(json_object_get(root, "disableAllHooks")))
        return "\"disableAllHooks\"";
    if (json_is_false(json_object_get(json_object_get(root, "hooksConfig"), "enabled")))
        return "\"hooksConfig.enabled\" to false";
    return nullptr;
}

static enum hook_state get_event_state(const struct settings *settings,
                                       const struct host_event *event, const char *options)
{
    struct installed_list found = find_installed(parsed(settings), event);
    if (found.count != 1)
        return !found.count && *event->implied_tool ? HOOK_SHELL_ONLY : HOOK_MODIFIED;
    const json_t *group = found.items[0].entry.group;
    if (json_equal(group, create_hook_entry(settings->host, event, options, true)))
        return HOOK_CURRENT;
    return json_equal(group, create_hook_entry(settings->host, event, options, false))
               ? HOOK_SHELL_ONLY
               : HOOK_MODIFIED;
}

enum hook_state get_hook_state(const struct settings *settings)
{
    const char *options = settings_hook_options(settings);
    if (!options)
        return HOOK_ABSENT;
    enum hook_state state =
        text_same(format_settings(settings), settings->original) ? HOOK_CURRENT : HOOK_MODIFIED;
    const struct events *events = events_of(settings->host);
    LIST_EACH (event, events) {
        enum hook_state event_state = get_event_state(settings, event, options);
        state = event_state < state ? event_state : state;
    }
    return state;
}

static bool has_hook(const struct host_adapter *host, const struct path_policy *path_policy,
                     enum hook_state minimum_state)
{
    struct strings paths = list_settings_paths(host, path_policy);
    LIST_EACH (path, &paths) {
        struct settings settings = {};
        if (!settings_load(&settings, host, *path) && !find_disabling_setting(&settings) &&
            get_hook_state(&settings) >= minimum_state)
            return true;
    }
    return false;
}

bool settings_hold_hook(const struct host_adapter *host, const struct path_policy *path_policy)
{
    return has_hook(host, path_policy, HOOK_SHELL_ONLY);
}

bool has_current_hook(const struct host_adapter *host, const struct path_policy *path_policy)
{
    return has_hook(host, path_policy, HOOK_CURRENT);
}
