#include "approve/transcript.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

enum { TAIL_BYTES = 4 << 20, MESSAGES_MAX = 8, CALLS_MAX = 16, ENTRY_MAX = 2000 };

/* What a call acts on. Its other arguments hold file contents or the assistant's own words. */
static const char TARGETS[] = "command cmd file_path path url pattern";

/* Filled from the newest entry backwards. */
struct excerpt {
    json_t *entries;
    struct redactor *redactor;
    int messages, calls;
};

/* Redacted before it is cut, since half a setting is not recognised. */
static json_t *entry_text(struct excerpt *excerpt, const char *text)
{
    text = redact_source(excerpt->redactor, text, strlen(text));
    return json_stringn_nocheck(text, strnlen(text, ENTRY_MAX));
}

/* A string, or the text in an array of strings or of blocks. */
static const char *plain_text(const json_t *content)
{
    if (json_is_string(content))
        return json_string_value(content);
    struct strings pieces = {0};
    for (size_t i = 0; i < json_array_size(content); i++) {
        const json_t *block = json_array_get(content, i);
        const char *text = json_string_value(block) ?: get_string_member(block, "text");
        if (text)
            LIST_ADD(&pieces, text);
    }
    return strings_join(&pieces, " ");
}

static void add_message(struct excerpt *excerpt, const json_t *content)
{
    const char *text = plain_text(content);
    if (*text && excerpt->messages++ < MESSAGES_MAX)
        json_array_insert_new(excerpt->entries, 0,
                              pack_json("{so}", "user", entry_text(excerpt, text)));
}

static void add_call(struct excerpt *excerpt, const char *tool, json_t *input)
{
    if (!tool || excerpt->calls++ >= CALLS_MAX)
        return;
    json_t *entry = pack_json("{so}", "tool", entry_text(excerpt, tool));
    for (void *at = json_object_iter(input); at; at = json_object_iter_next(input, at))
        if (text_among(json_object_iter_key(at), TARGETS))
            json_object_set_new(entry, json_object_iter_key(at),
                                entry_text(excerpt, plain_text(json_object_iter_value(at))));
    json_array_insert_new(excerpt->entries, 0, entry);
}

/* Blocks with an argument object under `key`. */
static void add_calls(struct excerpt *excerpt, const json_t *blocks, const char *key)
{
    for (size_t i = json_array_size(blocks); i-- > 0;) {
        const json_t *block = json_array_get(blocks, i);
        if (json_is_object(json_object_get(block, key)))
            add_call(excerpt, get_string_member(block, "name"), json_object_get(block, key));
    }
}

/* Claude Code files summaries, injected notes and prompts to subagents under the user's role. */
static bool is_from_a_model(const json_t *line)
{
    return json_is_true(json_object_get(line, "isMeta")) ||
           json_is_true(json_object_get(line, "isSidechain")) ||
           json_is_true(json_object_get(line, "isCompactSummary"));
}

/* Claude Code nests under `message`, Codex under `payload`, and Gemini CLI not at all. */
static void add_line(struct excerpt *excerpt, const json_t *line)
{
    const json_t *message = json_object_get(line, "message") ?: line;
    const json_t *payload = json_object_get(line, "payload");
    if (is_member_equal(line, "type", "user") && !is_from_a_model(line)) {
        add_message(excerpt, json_object_get(message, "content"));
    } else if (is_member_equal(line, "type", "assistant")) {
        add_calls(excerpt, json_object_get(message, "content"), "input");
    } else if (is_member_equal(line, "type", "gemini")) {
        add_calls(excerpt, json_object_get(line, "toolCalls"), "args");
    } else if (is_member_equal(payload, "type", "user_message")) {
        add_message(excerpt, json_object_get(payload, "message"));
    } else if (is_member_equal(payload, "type", "function_call")) {
        json_t *input = json_loads(get_string_member(payload, "arguments") ?: "", 0, NULL);
        add_call(excerpt, get_string_member(payload, "name"), input);
    }
}

static struct buffer read_tail(const char *path)
{
    struct buffer tail = {0};
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (descriptor >= 0) {
        /* This fails on a shorter file, which is then read from its start. */
        lseek(descriptor, -TAIL_BYTES, SEEK_END);
        (void)file_read_descriptor(descriptor, TAIL_BYTES, &tail);
        close(descriptor);
    }
    return tail;
}

json_t *transcript_recent(const char *path, struct redactor *redactor)
{
    struct excerpt excerpt = {.entries = json_array(), .redactor = redactor};
    struct buffer tail = read_tail(path);
    struct strings lines = text_split(buffer_text(&tail), "\n");
    for (size_t i = lines.count;
         i-- > 0 && (excerpt.messages < MESSAGES_MAX || excerpt.calls < CALLS_MAX);) {
        json_t *line = json_loads(lines.items[i], 0, NULL);
        add_line(&excerpt, line);
    }
    return excerpt.entries;
}
