/* The "scripts" of a package.json. jansson has no positions, so it parses one value at a time. */

#include "base/json.h"
#include "lint/extractors/formats.h"

struct member {
    const char *key;
    size_t offset;
    struct slice value;
    struct mapped_text *string; /* NULL if the value is of another type */
};

/* `*rest` starts at the `{` or `,` before a member of a valid object. False after the last. */
static bool take_member(struct slice *rest, struct member *member)
{
    if (!char_in(get_byte(*rest, rest->start), "{,"))
        return false;
    rest->start = skip_bytes(*rest, rest->start + 1, " \t\r\n");
    *member = (struct member){.offset = rest->start};
    member->key = json_string_value(take_json_value(rest, NULL));
    if (!member->key)
        return false;
    rest->start += strlen(":");
    member->value = trim_slice(*rest);
    return take_json_value(rest, &member->string);
}

static void extract_scripts(struct extraction *extraction, struct slice object)
{
    if (!char_in(get_byte(object, object.start), "{n"))
        report_syntax_error(extraction, object.start, "expected an object under \"scripts\"");
    for (struct member script; take_member(&object, &script);) {
        /* By convention, such a key holds a comment. */
        if (text_starts(script.key, "//"))
            continue;
        if (script.string)
            emit_script(extraction, slice_whole(script.string), script.offset,
                        (struct run_context){.is_beside_file = true});
        else
            report_syntax_error(extraction, script.offset,
                                text_format("expected a string for the script \"%s\"", script.key));
    }
}

void extract_package_json(struct extraction *extraction)
{
    const struct lint_input *input = extraction->input;
    json_error_t error;
    const json_t *root = json_loadb(extraction->text.data, extraction->text.length,
                                    JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &error);
    if (!json_is_object(root)) {
        input->on_invalid_record(input->context, !root && error.line > 0 ? (size_t)error.line : 1,
                                 root ? "expected a JSON object"
                                      : text_concat("invalid JSON: ", error.text));
        return;
    }
    if (!json_object_get(root, "scripts"))
        return;
    struct slice rest = trim_slice(slice_whole(&extraction->text));
    for (struct member member; take_member(&rest, &member);)
        if (text_equal(member.key, "scripts"))
            extract_scripts(extraction, member.value);
}
