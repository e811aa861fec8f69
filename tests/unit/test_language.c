#include "unit.h"

#include "base/buffer.h"
#include "effects/languages/language.h"

#define UNPROVED "?"

struct example {
    const char *program, *facts;
};

static void add_list(struct buffer *summary, const char *label, const struct strings *list)
{
    LIST_EACH (item, list)
        buffer_format(summary, "%s(%s)", label, *item);
}

static void assert_facts(struct language_facts facts, const struct example *example)
{
    struct buffer summary = {0};
    add_list(&summary, "read", &facts.reads);
    add_list(&summary, "write", &facts.writes);
    add_list(&summary, "run", &facts.commands);
    if (facts.reads_environment)
        buffer_add(&summary, "environment");
    const char *found = facts.unproved ? UNPROVED : buffer_text(&summary);
    ck_assert_msg(text_equal(found, example->facts), "%s: found '%s', not '%s'", example->program,
                  found, example->facts);
}

static const struct example SED[] = {
    {"", ""},
    {"1,20p;$=", ""},
    {"/^## Build/,/^## /p", ""},
    {"0~4 ! { /a/I,+3 d ; }", ""},
    {"\\,w x,p", ""},
    {"s/w x/e/2gI", ""},
    {"s/[^/]*$//", ""},
    {"s/[]/[:alpha:]]/w x/", ""},
    {"s/a\\/w x/b\\\nw y/", ""},
    {"y/[/]/;w out", "write(out)"},
    {":a;N;$!ba;s/\\n/ /g", ""},
    {":a;/x/{N;ba}", ""},
    {"p # w x", ""},
    {"1a text; w x", ""},
    {"1i\\\none\\\nw x", ""},
    {"$c\\  w x", ""},
    {"q5", ""},
    {"w a;p}", "write(a;p})"},
    {"1{p;W out\n}", "write(out)"},
    {"s/a/b/ gw out", "write(out)"},
    {"s/[\\]/x/w out", "write(out)"},
    {"s/a/[/w out]/", "write(out]/)"},
    {"swawbww out", "write(out)"},
    {":a;w out", "write(out)"},
    {"b a ;w out", "write(out)"},
    {"# a\\\nw out", "write(out)"},
    {"a text\\\\\nw out", "write(out)"},
    {"a\nw out", "write(out)"},
    {"r in\nR more", "read(in)read(more)"},
    {"1e date; ls", "run(date; ls)"},
    {"e", UNPROVED},
    {"e l\\x73", UNPROVED},
    {"s/a/b/ge", UNPROVED},
    {"s/a/b/ e", UNPROVED},
    {"a\\\\\nw out", UNPROVED},
    {"a\\ \nw out", UNPROVED},
    {"b a#;w out", UNPROVED},
    {"{b a}#;w out", UNPROVED},
    {":a w out", UNPROVED},
    {"s/[[.].]/]/x/", UNPROVED},
    {"s/[/x/", UNPROVED},
    {"s/a/b", UNPROVED},
    {"s/a/\\", UNPROVED},
    {"s\\a\\b\\", UNPROVED},
    {"s/\xe9/x/", UNPROVED},
    {"{p", UNPROVED},
    {"p}", UNPROVED},
    {"pw out", UNPROVED},
    {"w", UNPROVED},
    {"1", UNPROVED},
};

static const struct example AWK[] = {
    {"", ""},
    {"NR > 4 && NR < 12", ""},
    {"{ print $1 }  $2 > 3", ""},
    {"{ print ($1 > 2), a[$1 > 2]; x = y > 1 }", ""},
    {"{ print $1\n x = y > 1 }", ""},
    {"{ print \"system(x) > y | z\\\"\" } # system(x)", ""},
    {"/a|system(x)\"/ || /b/", ""},
    {"{ sub(/[^/]*\\/[[:space:]]/, \"\"); print $1 / 2 / (n) / a[1] / 1e3 / 0xf }", ""},
    {"{ gsub(/[][]/, \"\") }", ""},
    {"{ a /= 2; b /= 3; print length / 2 }", ""},
    {"{ while ((getline line) > 0 && n < 3) print $1FS$2 }", ""},
    {"FILENAME == ARGV[1] { next }", ""},
    {"{ print ENVIRON[\"HOME\"] }", "environment"},
    {"{ print > \"out\" }", "write(out)"},
    {"{ printf(\"%s\", $1) >> \"a\\\"b\"\n}", "write(a\"b)"},
    {"{ print $1,\n $2 \\\n > \"out\" }", "write(out)"},
    {"{ print 1 && # note\n\n 2 > \"out\" }", "write(out)"},
    {"{ while ((getline a[i < 2] < \"in\") > 0) n++ }", "read(in)"},
    {"{ print | \"sort\" }", "run(sort)"},
    {"{ \"date\" | getline now }", "run(date)"},
    {"{ x = a / 1; system(\"ls\"); y = b / 2 }", "run(ls)"},
    {"{ x = 1system(\"ls\") }", "run(ls)"},
    {"/#/ { system(\"ls\") }", "run(ls)"},
    {"{ print > $1 }", UNPROVED},
    {"{ print > \"a\" $1 }", UNPROVED},
    {"{ print > \"\\057etc\" }", UNPROVED},
    {"{ print > \"/inet/tcp/0/localhost/1\" }", UNPROVED},
    {"{ getline < $1 }", UNPROVED},
    {"{ getline x < \"a\" \"b\" }", UNPROVED},
    {"{ print | $1 }", UNPROVED},
    {"{ $1 \"ls\" | getline }", UNPROVED},
    {"{ print |& \"cat\" }", UNPROVED},
    {"{ system($0) }", UNPROVED},
    {"{ system(\"ls \" $0) }", UNPROVED},
    {"{ ENVIRON[\"PATH\"] = \".\"; system(\"ls\") }", UNPROVED},
    {"BEGIN { ARGV[1] = \"x\" }", UNPROVED},
    {"BEGIN { x == ARGV[1] = \"x\" }", UNPROVED},
    {"BEGIN { split(\"x\", ARGV) }", UNPROVED},
    {"BEGIN { ARGC++ }", UNPROVED},
    {"BEGIN { SYMTAB[\"ARGC\"] = 3 }", UNPROVED},
    {"BEGIN { extension(\"a\", \"b\") }", UNPROVED},
    {"@load \"filefuncs\"", UNPROVED},
    {"{ f = \"sys\" \"tem\"; @f(\"ls\") }", UNPROVED},
    {"{ if (1) /\"/; system(x) } # \"", UNPROVED},
    {"{ x++ /1; system(x); y = 1/ 2 }", UNPROVED},
    {"{ x = length /1; system(x); y = 1/ 2 }", UNPROVED},
    {"{ x = 1 a /=\"/; system(x) } # \"", UNPROVED},
    {"/[]/\"]/ { system(x) } # \"", UNPROVED},
    {"/[\\]/\"]/ { system(x) } # \"", UNPROVED},
    {"{ x = 0xAsystem(\"ls\") }", UNPROVED},
    {"{ print 1ENVIRON[\"HOME\"] }", UNPROVED},
    {"{ print \"a", UNPROVED},
    {"/a\\", UNPROVED},
    {"{ print (1 }", UNPROVED},
    {"1)", UNPROVED},
    {"\"\xe9\"", UNPROVED},
};

START_TEST(sed_examples)
{
    assert_facts(sed_read(SED[_i].program), &SED[_i]);
}
END_TEST

START_TEST(awk_examples)
{
    assert_facts(awk_read(AWK[_i].program), &AWK[_i]);
}
END_TEST

START_TEST(sed_edits_are_put_in_words)
{
    struct language_facts facts = sed_read("s/teh/the/g; /x/ s/y//; 2,3d; $a end");
    ck_assert_str_eq(strings_join(&facts.changes, "; "),
                     "replace teh with the; replace y with nothing at /x/; delete lines at 2,3; "
                     "append end at $");
}
END_TEST

START_TEST(selecting_lines_is_told_from_changing_them)
{
    ck_assert(sed_read("1,3p;/x/{d};5q").only_selects_lines);
    ck_assert(!sed_read("s/a/b/").only_selects_lines);
    ck_assert(!sed_read("i x").only_selects_lines);
    ck_assert(awk_read("NR > 1 && /x/").only_selects_lines);
    ck_assert(!awk_read("$0 = \"x\"").only_selects_lines);
    ck_assert(!awk_read("sub(/a/, \"b\")").only_selects_lines);
    ck_assert(!awk_read("{ print $1 }").only_selects_lines);
}
END_TEST

START_TEST(deep_awk_nesting_is_refused)
{
    struct buffer program = {0};
    for (int i = 0; i < 2000; i++)
        buffer_add_char(&program, i < 1000 ? '(' : ')');
    ck_assert_str_eq(awk_read(program.data).unproved, "the awk program is nested too deeply");
}
END_TEST

UNIT_SUITE(language)
{
    tcase_add_loop_test(tests, sed_examples, 0, COUNT_OF(SED));
    tcase_add_loop_test(tests, awk_examples, 0, COUNT_OF(AWK));
    tcase_add_test(tests, sed_edits_are_put_in_words);
    tcase_add_test(tests, selecting_lines_is_told_from_changing_them);
    tcase_add_test(tests, deep_awk_nesting_is_refused);
}
