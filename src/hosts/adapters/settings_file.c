#include "hosts/adapters/settings_file.h"

#include "base/file.h"
#include "base/saved_text.h"

#include <errno.h>

constexpr size_t FILE_SIZE_MAX = 16 << 20;

const char *read_settings_file(const char *path, struct buffer *content)
{
    if (!file_read(path, FILE_SIZE_MAX, content))
        return strerror(errno);
    const char *error_message = saved_text_problem(content->data, content->length);
    if (!error_message && strlen(content->data) != content->length)
        error_message = "it holds a NUL byte";
    return error_message;
}

static size_t get_comment_length(const char *at)
{
    if (text_starts(at, "//"))
        return strcspn(at, "\r\n");
    const char *end = text_starts(at, "/*") ? strstr(at + 2, "*/") : NULL;
    return end ? (size_t)(end + 2 - at) : 0;
}

void blank_json_comments(char *text)
{
    bool in_string = false;
    for (char *at = text; *at; at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (in_string && *at == '\\' && at[1])
            at++;
        else if (!in_string)
            for (size_t left = get_comment_length(at); left--;)
                at[left] = at[left] == '\n' ? '\n' : ' ';
    }
}

void blank_trailing_commas(char *text)
{
    bool in_string = false;
    for (char *at = text; *at; at++) {
        in_string ^= *at == '"';
        if (in_string && *at == '\\' && at[1])
            at++;
        else if (!in_string && *at == ',' && char_in(at[1 + strspn(at + 1, " \t\r\n")], "]}"))
            *at = ' ';
    }
}

/*
 * The command is a shell string even for Claude Code, which could take an argv: Cursor and Copilot
 * read its settings too, and would start gatedsh without the arguments. `|| exit 2` makes a missing
 * or killed gatedsh block in host versions that have no fail-closed switch.
 */
json_t *create_group_entry(const struct host_event *event, const char *command, int timeout,
                           const char *on_failure)
{
    return json_pack("{ss s[{ss ss si ss*}]}", "matcher", event->matcher, "hooks", "type",
                     "command", "command", text_concat(command, " || exit 2"), "timeout", timeout,
                     "onFailure", on_failure);
}

json_t *create_blocking_group_entry(const struct host_event *event, const char *command,
                                    int timeout_seconds)
{
    return create_group_entry(event, command, timeout_seconds, "block");
}
