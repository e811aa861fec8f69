#include "hosts/adapters/codex_config.h"

#include "base/path.h"
#include "base/saved_text.h"
#include "hosts/adapters/literal.h"
#include "hosts/adapters/settings_file.h"

#include <ctype.h>
#include <sha2.h>

/* Reads a dotted key up to `terminator`, and returns it without quotes and spaces. */
static const char *read_key(struct literal_reader *reader, char terminator)
{
    struct buffer key = {};
    for (char quote = '\0'; *reader->at && *reader->at != '\n'; reader->at++) {
        char c = *reader->at;
        if (!quote && c == terminator)
            break;
        if (quote ? c == quote : char_in(c, "\"'"))
            quote = (char)(quote ? '\0' : c);
        else if (quote == '"' && c == '\\' && reader->at[1])
            buffer_add_char(&key, *++reader->at);
        else if (quote || !char_in(c, " \t"))
            buffer_add_char(&key, c);
    }
    return buffer_text(&key);
}

/* Returns the value of the dotted key `name`. Inline tables are not searched. */
static struct literal find_value(const char *text, const char *name)
{
    struct literal_reader reader = {SYNTAX_TOML, text, text, false};
    const char *table_prefix = "";
    for (literal_skip_space(&reader); *reader.at && !reader.is_lost; literal_skip_space(&reader)) {
        if (literal_take(&reader, '[')) {
            table_prefix = text_concat(read_key(&reader, ']'), ".");
            reader.at = strchrnul(reader.at, '\n');
            continue;
        }
        const char *key = text_concat(table_prefix, read_key(&reader, '='));
        if (!literal_take(&reader, '='))
            continue;
        struct literal value = literal_read(&reader, "\n");
        if (text_equal(key, name))
            return value;
    }
    return (struct literal){};
}

const char *parse_codex_config(struct host_rules *rules, const char *text)
{
    struct literal value = find_value(text, "sandbox_workspace_write.writable_roots");
    struct strings directories = {};
    if (value.kind != LITERAL_ABSENT && !literal_strings(&value, &directories))
        return "writable_roots is not a list of strings";
    add_working_directories(rules, directories);
    return nullptr;
}

static const char *convert_to_snake_case(const char *name)
{
    struct buffer result = {};
    for (const char *at = name; *at; at++) {
        if (at > name && isupper((unsigned char)*at))
            buffer_add_char(&result, '_');
        buffer_add_char(&result, (char)tolower((unsigned char)*at));
    }
    return buffer_text(&result);
}

/* Codex hashes the event, the matcher and the handler with its defaults, as sorted JSON. */
static const char *compute_hook_hash(const struct hook_entry *entry, const char *event_name)
{
    json_t *handler = pack_json("{sb si}", "async", false, "timeout", 600);
    if (json_object_update(handler, entry->handler) != 0)
        fail_out_of_memory();
    json_t *identity = pack_json("{ss sO* s[o]}", "event_name", event_name, "matcher",
                                 json_object_get(entry->group, "matcher"), "hooks", handler);
    const char *text = json_dumps(identity, JSON_COMPACT | JSON_SORT_KEYS);
    if (!text)
        fail_out_of_memory();
    char digest[SHA256_DIGEST_STRING_LENGTH];
    return text_concat("sha256:", SHA256Data((const uint8_t *)text, strlen(text), digest));
}

bool is_codex_hook_trusted(const struct hook_entry *entry, const char *user_directory)
{
    struct buffer content = {};
    if (read_settings_file(path_join(user_directory, "config.toml"), &content))
        return false;
    const char *text = buffer_text(&content) + saved_text_mark_length(content.data, content.length);
    const char *event_name = convert_to_snake_case(entry->event_name);
    const char *table = text_format("hooks.state.%s:%s:%zu:%zu", entry->file, event_name,
                                    entry->group_index, entry->handler_index);
    return !text_same(find_value(text, text_concat(table, ".enabled")).text, "false") &&
           text_same(find_value(text, text_concat(table, ".trusted_hash")).text,
                     compute_hook_hash(entry, event_name));
}
