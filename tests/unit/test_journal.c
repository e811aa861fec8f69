/* Rolling a run back. The tests of `gatedsh undo` are end to end. */

#include "unit.h"

#include "base/file.h"
#include "base/path.h"
#include "gate/run_journal.h"
#include "gate/session.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *home, *workspace;
static struct run_journal run;
static struct run_result result;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_home(void)
{
    nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_text(const char *name, const char *text)
{
    const char *path = path_join(workspace, name);
    ck_assert(file_make_directories(path_parent(path), S_IRWXU));
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    ck_assert(file_write_all(file, text, strlen(text)));
    close(file);
}

static const char *read_text(const char *name)
{
    struct buffer content = {};
    return file_read(path_join(workspace, name), SIZE_MAX - 1, &content) ? content.data : "missing";
}

static void start_run(void)
{
    char template[] = "/tmp/gatedsh-journal-XXXXXX";
    home = text_format("%s", mkdtemp(template));
    workspace = path_join(home, "project");
    write_text("a.txt", "original");
    write_text("__pycache__/a.pyc", "original");
    write_text("../.config/gatedsh/gatedsh.ini", "[undo]\nenabled = false\n");
    clearenv();
    setenv("HOME", home, true);
    struct launch launch = {
        .policy = session_open(&(struct session_options){.workspace = workspace, .cwd = workspace}),
        .request = &(struct request){"git switch topic", .length = strlen("git switch topic")},
        .plan = &(struct sandbox_plan){},
    };
    open_run_journal(&run, &launch, true);
    ck_assert_ptr_nonnull(launch.journal);
}

static struct change_operand get_operand(const char *name)
{
    const char *path = path_join(workspace, name);
    return (struct change_operand){{AT_FDCWD, .name = path}, path};
}

static void write_journaled_text(enum change_kind kind, const char *name)
{
    begin_journal_change(run.journal, kind, get_operand(name), (struct change_operand){});
    write_text(name, "changed");
    end_journal_change(run.journal, true);
}

static void assert_store_is_empty(void)
{
    struct undo_store store = open_undo_store(run.policy);
    ck_assert_uint_eq(list_entry_ids(&store).count, 0);
    ck_assert_str_eq(result.undo_id, "");
}

START_TEST(rollback_works_with_undo_disabled)
{
    write_journaled_text(CHANGE_CONTENT, "a.txt");
    write_journaled_text(CHANGE_CONTENT, "__pycache__/a.pyc");
    write_journaled_text(CHANGE_CREATE, "new.txt");
    close_run_journal(&run, &result);
    ck_assert_uint_eq(result.changed_count, 3);
    ck_assert(roll_back_run(&run, &result));
    release_run_journal(&run, &result);
    ck_assert_str_eq(read_text("a.txt"), "original");
    ck_assert_str_eq(read_text("__pycache__/a.pyc"), "original");
    ck_assert_str_eq(read_text("new.txt"), "missing");
    assert_store_is_empty();
}

START_TEST(rollback_keeps_a_later_edit)
{
    write_journaled_text(CHANGE_CONTENT, "a.txt");
    write_journaled_text(CHANGE_CREATE, "new.txt");
    close_run_journal(&run, &result);
    write_text("a.txt", "the user's");
    ck_assert(!roll_back_run(&run, &result));
    release_run_journal(&run, &result);
    ck_assert_str_eq(read_text("a.txt"), "the user's");
    ck_assert_str_eq(read_text("new.txt"), "changed");
    assert_store_is_empty();
}

START_TEST(rollback_moves_no_file_onto_a_protected_name)
{
    write_text(".vscode/notes", "");
    struct change_operand source = get_operand(".vscode"), target = get_operand("editor");
    begin_journal_change(run.journal, CHANGE_RENAME, target, source);
    end_journal_change(run.journal, rename(source.path, target.path) == 0);
    write_text("editor/settings.json", "from another command");
    close_run_journal(&run, &result);
    ck_assert(!roll_back_run(&run, &result));
    ck_assert_str_eq(read_text(".vscode/settings.json"), "missing");
}

UNIT_SUITE(journal)
{
    tcase_add_checked_fixture(tests, start_run, remove_home);
    tcase_add_test(tests, rollback_works_with_undo_disabled);
    tcase_add_test(tests, rollback_keeps_a_later_edit);
    tcase_add_test(tests, rollback_moves_no_file_onto_a_protected_name);
}
