/* The repositories here are made by the real git. No program that they name is ever run. */

#include "unit.h"

#include "base/file.h"
#include "base/path.h"
#include "git/files.h"

#include <stdlib.h>
#include <unistd.h>

static const char *scratch, *project;

static void shell(const char *script)
{
    ck_assert_msg(system(text_format("set -e; exec >/dev/null 2>&1; %s", script)) == 0, "%s",
                  script);
}

static void make_project(void)
{
    char name[] = "/tmp/gatedsh-git-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(name));
    scratch = path_resolve("/", name, PATH_FOLLOW, NULL);
    project = path_join(scratch, "project");
    const char *search_path = text_format("%s", getenv("PATH"));
    clearenv();
    setenv("PATH", search_path, 1);
    setenv("HOME", scratch, 1);
    setenv("GIT_CONFIG_SYSTEM", "/dev/null", 1);
    ck_assert_int_eq(chdir(scratch), 0);
    shell("printf '[user]\\nname=t\\nemail=t@example.invalid\\n' >.gitconfig;"
          "git config --global protocol.file.allow always; git init origin; cd origin; mkdir src;"
          "touch a src/b src/c; git add .; git commit -m first; git clone . ../project");
    ck_assert_int_eq(chdir(project), 0);
}

static void remove_project(void)
{
    shell(text_format("rm -rf %s", scratch));
}

static struct git_repository find(const char *directory)
{
    struct git_repository repository;
    ck_assert(
        git_repository_find(path_resolve(project, directory, PATH_FOLLOW, NULL), &repository));
    return repository;
}

#define SUBMODULE "git submodule add ~/origin lib/sub; "
#define BARE "mkdir src/objects src/refs; cp .git/HEAD src; "

/* Letters name the uses that are risky: read, fetch, write; in capitals, as something planted. */
static const struct {
    const char *script, *risks;
} CHANGES[] = {
    {":", ""},
    {"git config core.pager cat; git config branch.x.vscode-merge-base origin/x", ""},
    {"git remote add hub git@example.invalid:a/b; git remote add six 'ssh://[::1]/a'", ""},
    {"git config core.pager less", "rfw"},
    {"git config core.fsmonitor x", "rfw"},
    {"git config diff.a.b.textconv x", "rfw"},
    {"git config new.key x", "rfw"},
    {"git config format.pretty '%h %s'; git config grep.lineNumber true", ""},
    {"git config format.pretty '%h %G?'", "rfw"},
    {"git config pretty.mine '%+GS'", "rfw"},
    {"git config core.worktree /", "rfw"},
    {"printf '[core] FSmonitor = x' >>.git/config", "rfw"},
    {"git config core.sshCommand x", "fw"},
    {"git config remote.origin.url 'ext::x'", "fw"},
    {"git config remote.origin.url other://x", "fw"},
    {"git config alias.st '!x'", "w"},
    {"git config remote.origin.promisor true", "rw"},
    {"echo /x >.git/objects/info/alternates", "rfw"},
    {"mkdir -p .git/remotes; echo URL: x >.git/remotes/x", "fwFW"},
    {"mkdir .git/rebase-merge; echo exec x >.git/rebase-merge/git-rebase-todo", "wW"},
    {"echo '[' >>.git/config", "rfwFW"},
    {"rm .git/config; mkfifo .git/config", "rfwFW"},
    {"ln -sf /dev/stdin .git/config", "rfwFW"},
    {"git config include.path ../extra; git config -f extra pull.ff only", ""},
    {"git config includeIf.onbranch:x.path ../extra; git config -f extra core.pager x", "rfwFW"},
    {"git config include.path config", "rfwFW"},
    {"git config include.path /proc/self/cwd/x", "rfwFW"},
    {"git config -f .git/config.worktree core.fsmonitor x", "rfwFW"},
    {"touch .git/hooks/pre-commit", "w"},
    {"touch .git/hooks/reference-transaction", "fw"},
    {"touch .git/hooks/post-index-change", "rfw"},
    {"ln -s ../../a .git/hooks/pre-commit", "wW"},
    {"git config core.hooksPath .husky/_; mkdir -p .husky/_; touch .husky/_/pre-commit", "wW"},
    {"git config --global core.hooksPath src; touch src/post-index-change", "rfwFW"},
    {SUBMODULE ":", ""},
    {SUBMODULE "git -C lib/sub config core.fsmonitor x", "rfwFW"},
    {SUBMODULE "git -C lib/sub config core.fsmonitor x; git rm -f lib/sub", "rfwFW"},
    {"git clone ../origin in; git add in; git -C in config core.fsmonitor x", "rfwFW"},
    {"git clone ../origin src/in; git -C src/in config core.fsmonitor x", "W"},
    {"git update-index --split-index", ""},
    {"git update-index --split-index; rm .git/sharedindex.*", "rfwFW"},
    {"cp -r .git other; echo ../other >.git/commondir", "FW"},
    {"mv .git other; echo gitdir: other >.git", "FW"},
    {"mv .git other; ln -s other .git", "FW"},
    {"echo junk >.git/HEAD", "rfwFW"},
    {"mkdir src/.git", ""},
    {"git init src", "FW"},
    {BARE ":", "rfwFW"},
    {BARE "cp -r .git src; rm -r src/.git/refs", "rfwFW"},
    {"git worktree add ../linked; git config core.pager x", "rfw"},
};

START_TEST(risks_follow_the_files)
{
    shell(CHANGES[_i].script);
    struct git_repository repository = find("src");
    struct buffer risks = {0};
    for (enum git_use use = GIT_USE_READ; use <= GIT_USE_WRITE; use++)
        if (git_repository_risk(&repository, use))
            buffer_add_char(&risks, "rfw"[use]);
    for (enum git_use use = GIT_USE_FETCH; use <= GIT_USE_WRITE; use++)
        if (git_repository_planted_risk(&repository, project, use))
            buffer_add_char(&risks, "RFW"[use]);
    ck_assert_msg(text_equal(buffer_text(&risks), CHANGES[_i].risks), "%s: found '%s'",
                  CHANGES[_i].script, buffer_text(&risks));
}
END_TEST

START_TEST(linked_work_trees_share_the_users_config)
{
    shell("git worktree add ../linked; git config core.pager x");
    struct git_repository linked = find("../linked/src");
    ck_assert_str_eq(linked.work_tree, path_join(scratch, "linked"));
    ck_assert_str_eq(linked.git_dir, path_join(project, ".git/worktrees/linked"));
    ck_assert_str_eq(linked.common_dir, path_join(project, ".git"));
    ck_assert_str_eq(git_repository_risk(&linked, GIT_USE_READ),
                     text_concat(project, "/.git/config names a program in core.pager"));
    ck_assert_ptr_null(git_repository_planted_risk(&linked, linked.work_tree, GIT_USE_WRITE));
    ck_assert_str_eq(find(".git/refs").work_tree, project);
}
END_TEST

START_TEST(a_workspace_inside_another_is_not_trusted)
{
    shell("git init src; git -C src config core.fsmonitor x");
    struct git_repository inner = find("src");
    ck_assert_ptr_nonnull(git_repository_planted_risk(&inner, inner.work_tree, GIT_USE_FETCH));
}
END_TEST

START_TEST(a_missing_include_is_among_the_sources)
{
    shell("git config include.path later");
    struct git_repository repository = find(".");
    struct strings sources = git_repository_sources(&repository);
    ck_assert(strings_have(&sources, path_join(project, ".git/later")));
}
END_TEST

static const struct {
    const char *script;
    bool is_known;
} INDEXES[] = {
    {":", true},
    {"rm .git/index", true},
    {"touch new; git add -N new", true},
    {"touch $(printf %0200d 1) 1; git add .; git update-index --index-version 4", true},
    {"git config index.recordEndOfIndexEntries true; touch new; git add new", true},
    {"rm -rf .git; git init --object-format=sha256; git add .; git commit -m first", true},
    {"git update-index --split-index", true},
    {"git config splitIndex.maxPercentChange 100; seq 300 | xargs touch; git add .;"
     "git update-index --split-index; git rm -f 1?? src/b; echo >>a; echo >>7; touch new; git add "
     ".",
     true},
    {"git update-index --index-version 4 --split-index; git config splitIndex.maxPercentChange 100;"
     "echo >>src/c; touch b; git add .",
     true},
    {"git update-index --split-index; rm .git/sharedindex.*", false},
    {"git sparse-checkout set --sparse-index other", true},
    {"truncate -s -1 .git/index", false},
    {"sed -i s,src/b,../.b, .git/index", false},
};

START_TEST(the_index_lists_what_git_lists)
{
    shell(INDEXES[_i].script);
    struct git_repository repository = find(".");
    struct strings paths = {0};
    ck_assert(git_index_paths(&repository, &paths) == INDEXES[_i].is_known);
    if (!INDEXES[_i].is_known)
        return;
    struct buffer listed = {0};
    shell("git ls-files --sparse >../listed");
    ck_assert(file_read("../listed", 4096, &listed));
    struct strings expected = text_split(buffer_text(&listed), "\n");
    ck_assert_str_eq(strings_join(&paths, " "), strings_join(&expected, " "));
}
END_TEST

static const char *const CONFIGS[] = {
    "\xef\xbb\xbf[Core]\r\n\tPager = a b  # note\r\n\r\n",
    "[a \"B.\\\"c\\d\"] k=1\n[A.B] k = \" x;\" y\\\n z\\t\\\\\n",
    "; note \\\n[a]k=v\\\r\n[b]\n# x\nl=;\nm=\"\" x\nn=x \\",
    "[a]k=x # \\\n[b]k=\"y\\\n\"",
    "[a]k=\"x\n",
    "[a]k=\\x",
    "[a \"b\" ]k=1",
    "[a \"b\n\"]k=1",
    "[a]1=2",
    "[a]k v",
    "[]k=1",
};

START_TEST(config_reads_as_git_reads_it)
{
    ck_assert(file_replace("sample", CONFIGS[_i], strlen(CONFIGS[_i]), 0600));
    shell("git config -f sample --list >listed || echo malformed >listed");
    struct buffer expected = {0}, found = {0};
    ck_assert(file_read("listed", 4096, &expected));
    struct git_entries entries = {0};
    if (git_config_parse(CONFIGS[_i], &entries)) {
        LIST_EACH (entry, &entries)
            buffer_format(&found, "%s=%s\n", entry->key, entry->value);
    } else {
        buffer_add(&found, "malformed\n");
    }
    ck_assert_str_eq(buffer_text(&found), buffer_text(&expected));
}
END_TEST

START_TEST(settings_are_sorted_by_key_and_value)
{
    ck_assert(git_setting_kind("Color.UI", NULL) == GIT_SETTING_HARMLESS);
    ck_assert(git_setting_kind("core.pager", "cat") == GIT_SETTING_HARMLESS);
    ck_assert(git_setting_kind("core.editor", "true") == GIT_SETTING_HARMLESS);
    ck_assert(git_setting_kind("core.pager", NULL) == GIT_SETTING_PROGRAM);
    ck_assert(git_setting_kind("core.pager", "cat; x") == GIT_SETTING_PROGRAM);
    ck_assert(git_setting_kind("diff.a.b.textConv", "x") == GIT_SETTING_PROGRAM);
    ck_assert(git_setting_kind("includeIf.gitdir:/.path", "x") == GIT_SETTING_PROGRAM);
    ck_assert(git_setting_kind("url.ext::x.insteadOf", "https") == GIT_SETTING_PROGRAM);
    ck_assert(git_setting_kind("remote.origin.url", "ext::x") == GIT_SETTING_PROGRAM);
    ck_assert(git_setting_kind("remote.origin.url", "https://x") == GIT_SETTING_UNKNOWN);
    ck_assert(git_setting_kind("core.worktree", "/") == GIT_SETTING_UNKNOWN);
}
END_TEST

UNIT_SUITE(git)
{
    tcase_add_checked_fixture(tests, make_project, remove_project);
    tcase_add_loop_test(tests, risks_follow_the_files, 0, COUNT_OF(CHANGES));
    tcase_add_test(tests, linked_work_trees_share_the_users_config);
    tcase_add_test(tests, a_workspace_inside_another_is_not_trusted);
    tcase_add_test(tests, a_missing_include_is_among_the_sources);
    tcase_add_loop_test(tests, the_index_lists_what_git_lists, 0, COUNT_OF(INDEXES));
    tcase_add_loop_test(tests, config_reads_as_git_reads_it, 0, COUNT_OF(CONFIGS));
    tcase_add_test(tests, settings_are_sorted_by_key_and_value);
}
