#include "unit.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"
#include "config/config.h"
#include "config/trust.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct config_sources sources;
static struct config config;

static void make_scratch(void)
{
    const char *home = mkdtemp(text_concat("/tmp/gatedsh-config-", "XXXXXX"));
    ck_assert_ptr_nonnull(home);
    sources = (struct config_sources){
        .home = home,
        .state = path_join(home, "state"),
        .workspace = path_join(home, "project"),
        .system_file = path_join(home, "system.ini"),
        .user_file = path_join(home, "user.ini"),
    };
    ck_assert_int_eq(mkdir(sources.workspace, 0700), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(sources.home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void save(const char *file, const char *text)
{
    FILE *stream = fopen(file, "we");
    ck_assert_ptr_nonnull(stream);
    fputs(text, stream);
    fclose(stream);
}

static const char *workspace_file(void)
{
    return path_join(sources.workspace, WORKSPACE_CONFIG_NAME);
}

static const char *load_problems(void)
{
    struct strings problems = config_load(&config, &sources);
    return strings_join(&problems, "\n");
}

static void load(const char *user, const char *workspace)
{
    save(sources.user_file, user);
    if (workspace)
        save(workspace_file(), workspace);
    const char *problems = load_problems();
    ck_assert_str_eq(problems, "");
}

/* As "deny:git|push allow:ls". */
static const char *rules_in_force(void)
{
    static const char *const kinds[] = {"deny:", "ask:", "allow:", "exact:"};
    struct strings shown = {0};
    LIST_EACH (rule, &config.rules)
        LIST_ADD(&shown, text_concat(kinds[rule->kind], strings_join(&rule->words, "|")));
    return strings_join(&shown, " ");
}

START_TEST(the_defaults_are_compiled_in)
{
    ck_assert_str_eq(load_problems(), "");
    ck_assert_int_eq(config.mode, MODE_DEFAULT);
    ck_assert_uint_eq(config.rules.count + config.layers.count, 0);
    ck_assert_int_eq(config.approval.timeout_ms, 120000);
    ck_assert_int_eq(config.approval.wait_ms, 0);
    ck_assert_int_eq(config.approval.expiry_ms, 900000);
    ck_assert_int_eq(config.hooks.timeout_ms, 10000);
    ck_assert_int_eq(config.strict.verifier_timeout_ms, 30000);
    ck_assert_int_eq(config.classifier.timeout_ms, 20000);
    ck_assert(config.audit.enabled && !config.strict.enabled && !config.approval.prompt);
    ck_assert_uint_eq(config.audit.max_size, 8 << 20);
    ck_assert_int_eq(config.audit.keep, 3);
}
END_TEST

START_TEST(every_kind_of_key_is_read)
{
    load(
        "[gate]\nversion = 1\nmode = auto # why\n[paths]\nread = ~/'My Notes'\nwrite = ../sibling\n"
        "secret = **/*.pem\nsecret = ./keys/\n[env]\nkeep = A, B\ndrop = C_* D\n"
        "[run]\ntimeout = 1.5\nmax_output = 64k\n[sandbox]\nexclude = docker ps\nports = 80,443\n"
        "[approval]\nprompt = yes\nunattended = deny\nprogram = bin/ask --title 'a b'\n"
        "[classifier]\nprovider = OpenAI\nurl = http://127.0.0.1:8/v1#x\nkey_env = K\n",
        NULL);
    ck_assert_int_eq(config.mode, MODE_AUTO);
    ck_assert_str_eq(config.paths.read.items[0], path_join(sources.home, "My Notes"));
    ck_assert_str_eq(config.paths.write.items[0], path_join(sources.home, "sibling"));
    ck_assert_str_eq(strings_join(&config.paths.secret, " "), "*.pem keys");
    ck_assert_str_eq(strings_join(&config.env.keep, " "), "A B");
    ck_assert_str_eq(strings_join(&config.env.drop, " "), "C_* D");
    ck_assert_int_eq(config.run.timeout_ms, 1500);
    ck_assert_uint_eq(config.run.max_output, 65536);
    ck_assert_uint_eq(config.sandbox.exclude.items[0].words.count, 2);
    ck_assert_uint_eq(config.sandbox.ports.items[1], 443);
    ck_assert(config.approval.prompt && config.approval.unattended_denies);
    ck_assert_str_eq(strings_join(&config.approval.program, "|"),
                     path_join(sources.home, "bin/ask|--title|a b"));
    ck_assert_str_eq(config.classifier.provider, "openai");
    ck_assert_str_eq(config.classifier.url, "http://127.0.0.1:8/v1#x");
}
END_TEST

static const char *const SAME_MEANING[] = {
    "[rules]\ndeny = git push\nask = curl\n",
    "[rules]\r\ndeny = git push\r\nask = curl\r\n",
    "[rules]\rdeny = git push\rask = curl",
    "\xef\xbb\xbf[rules]\ndeny = git push\n\xef\xbb\xbf[rules]\nask = curl\n",
    "  [ rules ]  \n\n  deny=git   push\t\n\t\task\t=\tcurl\n",
    "[RULES]\nDeny = git push\nASK: curl\n",
    "# caf\xe9\n[rules] ; [mine]\n; no\ndeny = git push # it's risky\nask = curl\t#x\n",
    "[rules]\ndeny = \"git\" 'pu'sh\nask = c\\url\n",
};

START_TEST(files_as_people_save_them_mean_the_same)
{
    load(SAME_MEANING[_i], NULL);
    ck_assert_str_eq(rules_in_force(), "deny:git|push ask:curl");
}
END_TEST

static const char *const BAD_FILES[][2] = {
    {"deny = curl", ":1: a key must follow a section"},
    {"[rule]", ":1: unknown section [rule]"},
    {"[rules", ":1: a section header ends in ]"},
    {"[rules] deny = curl", ":1: a section header ends in ]"},
    {"[gate /a]", ":1: unknown section"},
    {"[rules project]", ":1: the directory in [rules DIR] must start"},
    {"[rules]\r\n\r\ndeny curl", ":3: expected KEY = VALUE"},
    {"[rules]\ndeny = curl\n  wget", ":3: expected KEY = VALUE"},
    {"[rules]\nden = curl", ":2: den: unknown key; [rules] has allow,"},
    {"[rules]\ndeny =", ":2: deny: the rule is empty"},
    {"[rules]\ndeny = curl ; why", "a comment after a value starts with #"},
    {"[rules]\ndeny = curl | sh", "| has no meaning here"},
    {"[rules]\ndeny = cat $HOME/x", "$ has no meaning here"},
    {"[rules]\ndeny = curl, wget", "not a list with commas"},
    {"[rules]\ndeny = git push, git pull", "not a list with commas"},
    {"[rules]\ndeny = \"git push\"", "leave out the outer quotes"},
    {"[rules]\ndeny = A=1 make", "not with an assignment"},
    {"[rules]\ndeny = git 'push", "is not closed"},
    {"[rules]\ndeny = git \\\n push", "ends in a backslash"},
    {"[rules]\ndeny = git\xc2\xa0push", "hidden character \\u00a0"},
    {"[rules]\ndeny = git \xe2\x80\x9cpush\xe2\x80\x9d", "typographic quote"},
    {"[rules]\ndeny = caf\xe9", "not UTF-8"},
    {"[rules /elsewhere]\ndeny =", ":2: deny: the rule is empty"},
    {"\xff\xfe[", "UTF-16"},
    {"[gate]\nmode = fast", ":2: mode: expected strict, plan"},
    {"[gate]\nversion = 2", "version 1 only"},
    {"[paths]\nsecret = *.pem *.key", "expected one path"},
    {"[paths]\nsecret = *.pem,*.key", "expected one path"},
    {"[paths]\nread = ~other/notes", "only an unquoted ~/"},
    {"[paths]\nread = /srv/*", "not a pattern"},
    {"[env]\ndrop = A=1", "expected names"},
    {"[run]\ntimeout = 5m", "expected seconds"},
    {"[run]\ntimeout = 1,5", "expected seconds"},
    {"[run]\ntimeout = -1", "expected seconds"},
    {"[run]\ntimeout = 9999999", "24 days"},
    {"[run]\nmax_output = 1X", "expected a size"},
    {"[hooks]\ntimeout = 0", "more than 0"},
    {"[sandbox]\nports = 65536", "from 1 to 65535"},
    {"[audit]\nenabled = maybe", "true or false"},
    {"[classifier]\nkey_env = sk-1", "not its value"},
};

START_TEST(a_bad_line_is_named_with_its_cause)
{
    save(sources.user_file, BAD_FILES[_i][0]);
    const char *problems = load_problems();
    ck_assert_msg(text_starts(problems, sources.user_file) && strstr(problems, BAD_FILES[_i][1]),
                  "%s gave: %s", BAD_FILES[_i][0], problems);
}
END_TEST

START_TEST(all_bad_lines_are_listed)
{
    static const char text[] = "[rules]\nx\ndeny = ok\ny = 1\ndeny = a\0b\n[z]\nq = 1\n";
    struct strings problems = config_check("f", text, sizeof(text) - 1);
    ck_assert_uint_eq(problems.count, 4);
    ck_assert_str_eq(problems.items[2], "f:5: the line holds a NUL byte");
}
END_TEST

START_TEST(long_lines_and_many_rules_are_kept_whole)
{
    struct buffer text = {0};
    buffer_add(&text, "[rules]\n");
    for (int i = 0; i < 10000; i++)
        buffer_format(&text, "allow = tool%d run\n", i);
    buffer_format(&text, "deny = echo %050000d end # why\n", 0);
    load(text.data, NULL);
    ck_assert_uint_eq(config.rules.count, 10001);
    const struct rule *last = &config.rules.items[10000];
    ck_assert_int_eq(last->line, 10002);
    ck_assert_str_eq(last->words.items[2], "end");
    ck_assert(text_ends(last->text, "0 end"));
}
END_TEST

static const char *const WORKSPACE_NAMES[] = {
    "plain",      "two words",
    "a] # [b]",   "it's \"so\" $x;",
    "caf\xe9\t ", "a-name-that-is-much-longer-than-the-fifty-bytes-that-inih-keeps-of-a-section",
};

START_TEST(a_section_holds_rules_for_one_workspace)
{
    sources.workspace = path_join(sources.home, WORKSPACE_NAMES[_i]);
    load(text_format("%s\nallow = a\n%s # note\nallow = b\n%s\nallow = c\n[rules]\nask = d\n",
                     config_workspace_section(text_concat(sources.workspace, "2")),
                     config_workspace_section(sources.workspace),
                     config_workspace_section(sources.workspace)),
         NULL);
    ck_assert_str_eq(rules_in_force(), "allow:b allow:c ask:d");
}
END_TEST

START_TEST(a_section_may_name_its_workspace_by_hand)
{
    sources.workspace = path_join(sources.home, "my [old] project");
    ck_assert_int_eq(mkdir(sources.workspace, 0700), 0);
    ck_assert_int_eq(symlink(sources.workspace, path_join(sources.home, "link")), 0);
    load("[rules ~/my [old] project/]\ndeny = a\n[rules ~/link]\ndeny = b\n[rules ~/]\ndeny = c\n",
         NULL);
    ck_assert_str_eq(rules_in_force(), "deny:a deny:b");
    ck_assert_ptr_null(config_workspace_section("/a\n[gate]"));
}
END_TEST

static const char LOOSENING[] =
    "[gate]\nmode = bypass\n[rules]\nallow = a\nallow_exact = b\n[paths]\nread = /\nwrite = /\n"
    "[env]\nkeep = X\ndrop = P*\n[run]\ntimeout = 1\nmax_output = 1\n"
    "[sandbox]\nexclude = a\nports = 1\n"
    "[approval]\nprompt = true\nunattended = ask\ntimeout = 1\nwait = 1\nexpire = 1\nprogram = a\n"
    "[strict]\nenabled = true\nverifier = a\nverifier_timeout = 1\n"
    "[hooks]\npre = a\npost = a\ntimeout = 1\n"
    "[classifier]\nprovider = openai\nurl = a\nmodel = a\nkey_env = A\nprogram = a\ntimeout = 1\n"
    "[audit]\nenabled = false\nmax_size = 1\nkeep = 0\n";

START_TEST(an_untrusted_file_loosens_nothing)
{
    load("", NULL);
    struct config before = config;
    load("", LOOSENING);
    ck_assert(config.layers.items[1].only_tightens);
    ck_assert_uint_eq(config.layers.items[1].ignored.count, 32);
    ck_assert_str_eq(config.layers.items[1].ignored.items[0],
                     text_concat(workspace_file(), ":2: mode"));
    ck_assert_mem_eq(&config, &before, offsetof(struct config, layers));
}
END_TEST

START_TEST(an_untrusted_file_tightens)
{
    load("[rules]\nallow = a\n", "[gate]\nmode = plan\n[rules]\ndeny = b\nask = c\n[paths]\n"
                                 "secret = d\n[env]\ndrop = E\n[approval]\nunattended = deny\n");
    ck_assert_str_eq(rules_in_force(), "allow:a deny:b ask:c");
    ck_assert_int_eq(config.mode, MODE_PLAN);
    ck_assert(config.paths.secret.count && config.env.drop.count &&
              config.approval.unattended_denies);
    ck_assert_uint_eq(config.layers.items[1].ignored.count, 0);
}
END_TEST

START_TEST(a_lower_mode_opens_no_door)
{
    load("[gate]\nmode = plan\n", "[gate]\nmode = strict\n");
    ck_assert_int_eq(config.mode, MODE_PLAN);
    load("[gate]\nmode = strict\n", "[gate]\nmode = plan\n");
    ck_assert_int_eq(config.mode, MODE_STRICT);
    load("[gate]\nmode = auto\n[rules]\nallow = python\ndeny = a\n", "[gate]\nmode = default\n");
    ck_assert_int_eq(config.mode, MODE_DEFAULT);
    ck_assert_str_eq(rules_in_force(), "deny:a");
}
END_TEST

START_TEST(only_a_standing_mode_yields_to_the_workspace)
{
    static const enum mode given = MODE_AUTO;
    sources.mode = &given;
    load("[gate]\nmode = bypass\n", "[gate]\nmode = plan\n");
    ck_assert_int_eq(config.mode, MODE_AUTO);
    sources.mode_is_standing = true;
    load("[gate]\nmode = strict\n", NULL);
    ck_assert_int_eq(config.mode, MODE_PLAN);
}
END_TEST

START_TEST(a_pin_holds_for_one_content_in_one_workspace)
{
    struct buffer content = {0};
    buffer_add(&content, LOOSENING);
    ck_assert(trust_pin(sources.state, "/another", &content));
    load("", LOOSENING);
    ck_assert_int_eq(config.mode, MODE_DEFAULT);
    ck_assert(trust_pin(sources.state, sources.workspace, &content));
    load("", LOOSENING);
    ck_assert_int_eq(config.mode, MODE_BYPASS);
    ck_assert_uint_eq(trust_list(sources.state).count, 2);
    load("", text_concat(LOOSENING, "\n"));
    ck_assert_int_eq(config.mode, MODE_DEFAULT);
}
END_TEST

START_TEST(a_planted_workspace_file_is_not_read)
{
    save(sources.system_file, "[rules]\ndeny = a\n");
    ck_assert_int_eq(symlink(sources.system_file, workspace_file()), 0);
    ck_assert_ptr_nonnull(strstr(load_problems(), "symbolic link"));
    unlink(workspace_file());
    ck_assert_int_eq(mkfifo(workspace_file(), 0600), 0);
    ck_assert_ptr_nonnull(strstr(load_problems(), "not a regular file"));
    unlink(workspace_file());
    save(workspace_file(), "");
    ck_assert_int_eq(truncate(workspace_file(), 1L << 30), 0);
    ck_assert_ptr_nonnull(strstr(load_problems(), "larger than 1 MiB"));
}
END_TEST

START_TEST(later_layers_win_and_lists_add_up)
{
    save(sources.system_file, "[gate]\nmode = plan\n[rules]\ndeny = a\n[hooks]\npre = x\n");
    load("[gate]\nmode = auto\n[rules]\nallow = a\n[hooks]\npre =\n", NULL);
    ck_assert_int_eq(config.mode, MODE_AUTO);
    ck_assert_str_eq(rules_in_force(), "deny:a allow:a");
    ck_assert_uint_eq(config.hooks.pre.count, 0);
}
END_TEST

START_TEST(quoted_words_come_back_unchanged)
{
    static const char *const words[] = {"find", "it's", "a b", "",   "#", ";",
                                        "$x",   "~/x",  "a,",  "\\", "*"};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        buffer_add_shell_word(&text, words[i]);
        buffer_add_char(&text, ' ');
    }
    struct strings split;
    ck_assert_ptr_null(config_split_words(text.data, "/h", &split));
    ck_assert_uint_eq(split.count, COUNT_OF(words));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        ck_assert_str_eq(split.items[i], words[i]);
}
END_TEST

START_TEST(small_limits_do_not_round_to_none)
{
    long milliseconds;
    size_t bytes;
    ck_assert_ptr_null(config_parse_duration("0.0001", &milliseconds));
    ck_assert_int_eq(milliseconds, 1);
    ck_assert_ptr_null(config_parse_size("1.5MiB", &bytes));
    ck_assert_uint_eq(bytes, 3 << 19);
}
END_TEST

UNIT_SUITE(config)
{
    tcase_add_checked_fixture(tests, make_scratch, remove_scratch);
    tcase_add_test(tests, the_defaults_are_compiled_in);
    tcase_add_test(tests, every_kind_of_key_is_read);
    tcase_add_loop_test(tests, files_as_people_save_them_mean_the_same, 0, COUNT_OF(SAME_MEANING));
    tcase_add_loop_test(tests, a_bad_line_is_named_with_its_cause, 0, COUNT_OF(BAD_FILES));
    tcase_add_test(tests, all_bad_lines_are_listed);
    tcase_add_test(tests, long_lines_and_many_rules_are_kept_whole);
    tcase_add_loop_test(tests, a_section_holds_rules_for_one_workspace, 0,
                        COUNT_OF(WORKSPACE_NAMES));
    tcase_add_test(tests, a_section_may_name_its_workspace_by_hand);
    tcase_add_test(tests, an_untrusted_file_loosens_nothing);
    tcase_add_test(tests, an_untrusted_file_tightens);
    tcase_add_test(tests, a_lower_mode_opens_no_door);
    tcase_add_test(tests, only_a_standing_mode_yields_to_the_workspace);
    tcase_add_test(tests, a_pin_holds_for_one_content_in_one_workspace);
    tcase_add_test(tests, a_planted_workspace_file_is_not_read);
    tcase_add_test(tests, later_layers_win_and_lists_add_up);
    tcase_add_test(tests, quoted_words_come_back_unchanged);
    tcase_add_test(tests, small_limits_do_not_round_to_none);
}
