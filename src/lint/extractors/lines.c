/* One command a line, with blank lines and # comments. */

#include "base/json.h"
#include "lint/extractors/formats.h"

/* An object, or an array of objects. `[ 1 ]` is valid JSON too, but it is a command. */
static bool is_json_record(const struct lines *lines)
{
    if (!char_in(lines->text[strspn(lines->text, " \t")], "{["))
        return false;
    const json_t *value =
        json_loadb(lines->text, lines->length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    return json_is_object(value) || json_is_object(json_array_get(value, 0));
}

/* A Dockerfile instruction, or a first word that ends in a colon: a YAML or JSON key, or a target.
 */
static bool is_other_format(const struct lines *lines)
{
    const char *start = lines->text + strspn(lines->text, " \t-");
    size_t length = strcspn(start, " \t");
    if (length > 1 && start[length - 1] == ':')
        return strcspn(start, "=$;|&<>(") >= length;
    return char_in(*start, "FR") && text_among(text_copy(start, length), "FROM RUN");
}

static void extract_command(const struct lint_input *input, const struct lines *lines,
                            const char *comment_above)
{
    if (lines_is_comment(lines))
        return;
    const char *error_message = lines_command_problem(lines);
    /* Neither reading is a safe guess: each can hide a denied command from the other. */
    if (!error_message && !input->has_explicit_format && is_json_record(lines))
        error_message = "the line is JSON; pass --input jsonl to read its \"command\", or "
                        "--input lines to read it as shell text";
    if (!error_message && !input->has_explicit_format && is_other_format(lines))
        error_message = "the line looks like part of a Dockerfile, a Makefile, YAML or JSON; pass "
                        "--input with that format, or --input lines to read it as shell text";
    if (error_message)
        input->on_invalid_record(input->context, lines->number, error_message);
    else
        input->on_record(input->context, &(struct lint_record){.text = lines->text,
                                                               .length = lines->length,
                                                               .line = lines->number,
                                                               .comment_above = comment_above});
}

bool extract_lines(const struct lint_input *input)
{
    return extract_each_line(input, extract_command);
}
