#include "unit.h"

#include "base/json.h"

static json_t *parse_text(const char *text)
{
    return parse_json(text, strlen(text), NULL);
}

START_TEST(test_writer_separates_and_nests_elements)
{
    struct buffer output = {0};
    struct json_writer writer = {.output = &output};
    begin_json_object(&writer, NULL);
    write_json_integer(&writer, "min", INT64_MIN);
    begin_json_array(&writer, "items");
    begin_json_object(&writer, NULL);
    end_json_object(&writer);
    write_json_string(&writer, NULL, NULL);
    write_json_bytes(&writer, NULL, NULL, 0);
    write_json_boolean(&writer, NULL, false);
    end_json_array(&writer);
    write_json_members(&writer, parse_text("{\"a\\\"\": 1.5}"));
    end_json_object(&writer);
    end_json_line(&writer);
    write_json_strings(&writer, NULL, &(struct strings){0});
    ck_assert_str_eq(
        output.data,
        "{\"min\":-9223372036854775808,\"items\":[{},null,\"\",false],\"a\\\"\":1.5}\n[]");
}
END_TEST

START_TEST(test_strings_are_safe_to_print)
{
    json_t *value =
        create_json_string("a\x1b[2J\n\xe2\x80\xae\xff\xc3\xa9\"\\\x7f\xf3\xa0\x80\x81\xe2\x80");
    ck_assert_str_eq(format_json(value), "\"a\\u001b[2J\\n\\u202e\\ufffd\xc3\xa9\\\"\\\\\\u007f"
                                         "\\udb40\\udc01\\ufffd\\ufffd\"");
}
END_TEST

START_TEST(test_every_byte_pair_gives_valid_json)
{
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
        struct arena_mark mark = arena_mark();
        const char bytes[] = {(char)(pair >> 8), (char)pair};
        json_t *original = json_stringn_nocheck(bytes, sizeof(bytes));
        json_t *parsed = parse_text(format_json(original));
        if (!parsed || json_equal(parsed, original) != utf8_is_valid(bytes, sizeof(bytes)))
            ck_abort_msg("bytes %04x do not round-trip", pair);
        arena_release(mark);
    }
}
END_TEST

START_TEST(test_indented_output_matches_jansson)
{
    json_t *value = parse_text("{\"a\":[1,{\"b\":null},[]],\"c\":{},\"d\":true}");
    struct buffer output = {0};
    struct json_writer writer = {.output = &output, .line_prefix = "\n", .indentation = "  "};
    write_json_value(&writer, NULL, value);
    ck_assert_str_eq(output.data, json_dumps(value, JSON_INDENT(2)));
}
END_TEST

START_TEST(test_parser_skips_bom_and_rejects_duplicates)
{
    json_t *value = parse_text("\xef\xbb\xbf{\"a\":\"x\",\"nul\":\"x\\u0000y\",\"none\":null}");
    ck_assert(is_member_equal(value, "a", "x"));
    ck_assert_ptr_null(get_string_member(value, "nul"));
    ck_assert(!has_member(value, "none"));
    const char *error_message = NULL, *duplicate = "{\"a\":1,\n\"a\":2}";
    ck_assert_ptr_null(parse_json(duplicate, strlen(duplicate), &error_message));
    ck_assert(text_starts(error_message, "line 2: duplicate"));
    ck_assert_ptr_null(parse_json(NULL, 0, NULL));
}
END_TEST

UNIT_SUITE(json)
{
    tcase_add_test(tests, test_writer_separates_and_nests_elements);
    tcase_add_test(tests, test_strings_are_safe_to_print);
    tcase_add_test(tests, test_every_byte_pair_gives_valid_json);
    tcase_add_test(tests, test_indented_output_matches_jansson);
    tcase_add_test(tests, test_parser_skips_bom_and_rejects_duplicates);
}
