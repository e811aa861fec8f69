/* One JSON object a line, with the command under the key "command". */

#include "base/json.h"
#include "lint/extractors/formats.h"

/* Returns an error message, or NULL. */
static const char *parse_record(const struct lines *lines, struct lint_record *record)
{
    if (lines->is_cut)
        return "the line is longer than 8 MiB";
    /* Other members may hold integers that do not fit in 64 bits. */
    constexpr size_t FLAGS = JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL;
    json_error_t error;
    const json_t *object = json_loadb(lines->text, lines->length, FLAGS, &error);
    if (!object)
        return lines_command_problem(lines)
                   ?: text_concat("expected one JSON object on the line: ", error.text);
    const json_t *command = json_object_get(object, "command");
    record->text = json_string_value(command);
    record->length = json_string_length(command);
    return record->text ? NULL : "expected an object with a string under the key \"command\"";
}

static void extract_command(const struct lint_input *input, const struct lines *lines, const char *)
{
    struct lint_record record = {.line = lines->number, .encoded_line = lines->text};
    const char *error_message = parse_record(lines, &record);
    if (error_message)
        input->on_invalid_record(input->context, lines->number, error_message);
    else
        input->on_record(input->context, &record);
}

bool extract_json_lines(const struct lint_input *input)
{
    return extract_each_line(input, extract_command);
}
