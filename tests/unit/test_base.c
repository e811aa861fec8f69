#include "unit.h"

#include "base/buffer.h"
#include "base/path.h"

START_TEST(hidden_characters_are_shown)
{
    static const char text[] = "a\x1b[2J\n\xe2\x80\xae\xff\xc3\xa9";
    struct buffer shown = {0};
    buffer_add_visible(&shown, text, sizeof(text) - 1);
    ck_assert_str_eq(shown.data, "a\\x1b[2J\\n\\u202e\\xff\xc3\xa9");
}
END_TEST

START_TEST(shell_words_are_quoted_when_needed)
{
    struct buffer words = {0};
    static const char *const inputs[] = {"ls", "it's", "", "A=1", "if"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        buffer_add_shell_word(&words, inputs[i]);
        buffer_add_char(&words, ' ');
    }
    ck_assert_str_eq(words.data, "ls 'it'\\''s' '' 'A=1' 'if' ");
}
END_TEST

START_TEST(paths_resolve_as_the_kernel_would)
{
    ck_assert_str_eq(path_clean("/a//b/./../c/"), "/a/c");
    ck_assert_str_eq(path_resolve("/", "/proc/self/root/missing/x", PATH_FOLLOW, NULL),
                     "/missing/x");
    ck_assert_str_eq(path_resolve("/", "dev/stdout", PATH_FOLLOW, NULL), "/dev/stdout");
    ck_assert_ptr_null(path_resolve("/", "/proc/self/cwd/x", PATH_FOLLOW, NULL));
    ck_assert_ptr_null(path_resolve("/", "/dev/fd/3/x", PATH_FOLLOW, NULL));
    ck_assert(!path_within("/a/b", "/a/bc"));
    ck_assert_str_eq(path_below("/", "/a"), "a");
}
END_TEST

START_TEST(globs_know_only_the_star)
{
    ck_assert(text_among("b.c", "a *.c"));
    ck_assert(!text_among("a b", "a b"));
    ck_assert(!text_glob("a?", "ab"));
}
END_TEST

UNIT_SUITE(base)
{
    tcase_add_test(tests, hidden_characters_are_shown);
    tcase_add_test(tests, shell_words_are_quoted_when_needed);
    tcase_add_test(tests, paths_resolve_as_the_kernel_would);
    tcase_add_test(tests, globs_know_only_the_star);
}
