#include "unit.h"

#include "secrets/masker.h"
#include "secrets/redact.h"

static uint32_t random_state = 1;

static size_t draw_below(size_t limit)
{
    random_state = random_state * 1664525 + 1013904223;
    return (random_state >> 16) % limit;
}

/* A small alphabet, so that values overlap and contain each other. */
static const char *draw_text(size_t length)
{
    char *text = arena_alloc(length + 1);
    for (size_t i = 0; i < length; i++)
        text[i] = "aab\xff"[draw_below(4)];
    return text;
}

static const char *mask_naively(const struct secret_values *values, const char *text)
{
    size_t length = strlen(text);
    bool *is_covered = arena_alloc(length + 1), *is_continuation = arena_alloc(length + 1);
    LIST_EACH (value, values)
        for (size_t start = 0; start < length; start++)
            for (size_t i = value->context_length;
                 text_starts(text + start, value->text) && value->text[i]; i++) {
                is_covered[start + i] = true;
                is_continuation[start + i] |= i > value->context_length;
            }
    struct buffer output = {};
    for (size_t i = 0; i < length; i++)
        if (!is_continuation[i])
            buffer_add(&output, is_covered[i] ? REDACTED : text_copy(text + i, 1));
    return buffer_text(&output);
}

/* The longest suffix of the first `length` bytes that an incomplete value could cover. */
static size_t count_undecided_bytes(const struct secret_values *values, const char *text,
                                    size_t length)
{
    size_t longest = 0;
    LIST_EACH (value, values)
        for (size_t size = value->context_length; size < strlen(value->text) && size <= length;
             size++)
            if (!memcmp(text + length - size, value->text, size) &&
                size - value->context_length > longest)
                longest = size - value->context_length;
    return longest;
}

START_TEST(any_chunking_matches_the_naive_masker)
{
    for (int round = 0; round < 30'000; round++) {
        struct arena_mark mark = arena_mark();
        struct secret_values values = {};
        for (size_t count = 1 + draw_below(4); count; count--) {
            size_t length = 1 + draw_below(7);
            LIST_ADD(&values, {draw_text(length), draw_below(2) ? 0 : draw_below(length)});
        }
        struct masker masker = {.automaton = compile_mask_automaton(&values)};
        size_t length = draw_below(60);
        const char *text = draw_text(length);
        struct buffer output = {};
        for (size_t sent = 0, size; sent < length; sent += size) {
            size = 1 + draw_below(round % 2 ? 1 : length - sent);
            mask_bytes(&masker, text + sent, size, &output);
            if (masker.held.length != count_undecided_bytes(&values, text, sent + size))
                ck_abort_msg("round %d holds %zu bytes", round, masker.held.length);
        }
        flush_masker(&masker, &output);
        const char *expected = mask_naively(&values, text);
        if (!text_equal(buffer_text(&output), expected) ||
            masker.has_masked == text_equal(expected, text))
            ck_abort_msg("round %d: %s, expected %s", round, output.data, expected);
        arena_release(mark);
    }
}
END_TEST

/* `#` stands for REDACTED. A NULL `output` is the file itself. */
static const struct {
    const char *file, *output, *expected;
} FILES[] = {
    {"A=placeholder1\n", "xplaceholder1y placeholder", "x#y placeholder"},
    {"A=placeholder1\n", "pl\x1b[01;31m\x1b[Kace\x1b[mholder1.", "#\x1b[01;31m\x1b[K\x1b[m."},
    {"DEBUG=true\nPORT=3000\nHOST=localhost\nNODE_ENV=production\nUSE_TOKEN=false\nA_TOKEN=\n"
     "B_TOKEN=${A_TOKEN}\nNAME=shop\nA_KEY=xxxxxxxx\n",
     NULL, NULL},
    {"APP_NAME=storefront\nURL=http://localhost:3000\nSESSION_DRIVER=cookies\n",
     "storefront http://localhost:3000 cookies APP_NAME=storefront",
     "storefront http://localhost:3000 cookies APP_NAME=#"},
    {"DB_PASS=abc\nPOSTGRES_PASSWORD=postgres\n",
     "abc postgres +DB_PASS=abc POSTGRES_PASSWORD=postgres",
     "abc postgres +DB_PASS=# POSTGRES_PASSWORD=#"},
    {"\xef\xbb\xbf"
     "A_TOKEN=hunter2\r\n\r\nexport b_token = 'two words' # note\r\n",
     "hunter2,two words note", "#,# note"},
    {"A_TOKEN=place#holder # note\n# OLD_TOKEN=previous\n", "place#holder note previous",
     "# note #"},
    {"URL=postgres://app:hunter2@db/a\n", "hunter2 app postgres://app:hunter2@db/a", "# app #"},
    {"https://user:pw@host\n", "pw //user:pw@other", "pw //user:#@other"},
    {"[pypi]\npassword = placeholder\n//registry/:_authToken=another-one\n",
     "pypi placeholder another-one", "pypi # #"},
    {"machine host login me password placeholder\n", "host me placeholder", "host me #"},
    {"{\"a\":{\"secret\":\"placeholder\",\"n\":1},\"b\":[\"element12345\"],\"type\":\"string\"}",
     NULL, "{\"a\":{\"secret\":\"#\",\"n\":1},\"b\":[\"#\"],\"type\":\"string\"}"},
    {"{\"password\": \"a\\\"b\\\\cdef\"}", "a\\\"b\\\\cdef a\"b\\cdef", "# #"},
    {"{\"key\": \"-----BEGIN PRIVATE "
     "KEY-----\\nAAAAbbbb1111\\nCCCCdd==\\n-----END PRIVATE KEY-----\\n\"}",
     "AAAAbbbb1111 CCCCdd==", "# #"},
    {"db:\n  password: placeholder\n  keys:\n    - element12345\n",
     "db keys placeholder element12345", "db keys # #"},
    {"<server><password>placeholder</password></server>", NULL,
     "<server><password>#</password></server>"},
    {"-----BEGIN PRIVATE "
     "KEY-----\r\nAAAAbbbb1111\r\nCCCCdd==\r\n-----END PRIVATE KEY-----\r\n"
     "-----BEGIN CERTIFICATE-----\nEEEEffff2222\n-----END CERTIFICATE-----\n",
     "-----END PRIVATE KEY----- AAAAbbbb1111 CCCCdd== EEEEffff2222",
     "-----END PRIVATE KEY----- # # EEEEffff2222"},
    {"A=\"first-line-12345678\nsecond-line-12345678\"\n",
     "first-line-12345678 second-line-12345678", "# #"},
    {"bare-placeholder\n", NULL, "#\n"},
};

START_TEST(values_of_a_file_are_masked)
{
    struct secret_values values = {};
    add_file_values(&values, FILES[_i].file, strlen(FILES[_i].file));
    struct masker masker = {.automaton = compile_mask_automaton(&values)};
    struct buffer output = {}, expected = {};
    for (const char *c = FILES[_i].output ?: FILES[_i].file; *c; c++)
        mask_bytes(&masker, c, 1, &output);
    flush_masker(&masker, &output);
    for (const char *c = FILES[_i].expected ?: FILES[_i].file; *c; c++)
        buffer_add(&expected, *c == '#' ? REDACTED : text_copy(c, 1));
    ck_assert_str_eq(buffer_text(&output), expected.data);
}
END_TEST

/* Under the sanitizers this finds reads past the end of a line. */
START_TEST(malformed_files_give_nonempty_values)
{
    static const char *const pieces[] = {
        "token", "=", ":",  " ",    "\"", "'", "\\",           "\\n", "\n",        "{",
        "<",     ">", "</", "a://", "@",  "#", "placeholder1", "- ",  "password ", "-----BEGIN "};
    for (int round = 0; round < 50'000; round++) {
        struct arena_mark mark = arena_mark();
        struct buffer file = {};
        for (size_t count = draw_below(14); count; count--)
            buffer_add(&file, pieces[draw_below(COUNT_OF(pieces))]);
        struct secret_values values = {};
        add_file_values(&values, buffer_text(&file), file.length);
        LIST_EACH (value, &values)
            if (value->context_length >= strlen(value->text))
                ck_abort_msg("%s", file.data);
        arena_release(mark);
    }
}
END_TEST

UNIT_SUITE(masker)
{
    tcase_add_test(tests, any_chunking_matches_the_naive_masker);
    tcase_add_loop_test(tests, values_of_a_file_are_masked, 0, COUNT_OF(FILES));
    tcase_add_test(tests, malformed_files_give_nonempty_values);
}
