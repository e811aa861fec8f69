#include "gate/search_shim.h"

#include "base/buffer.h"
#include "base/path.h"
#include "effects/commands/exclusions.h"
#include "sandbox/run.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int STATUS_MATCH = 0;
constexpr int STATUS_NO_MATCH = 1;

/* Each file is its kind, its path and this, which no resolved path holds. */
static const char TERMINATOR[] = "//";

const char *encode_skipped_files(const struct skipped_files *skipped)
{
    struct buffer text = {};
    LIST_EACH (file, skipped) {
        buffer_add_char(&text, (char)file->kind);
        buffer_add(&text, file->path);
        buffer_add(&text, TERMINATOR);
    }
    return buffer_text(&text);
}

static struct skipped_files decode_skipped_files(const char *text)
{
    struct skipped_files skipped = {};
    for (const char *end; *text && (end = strstr(text + 1, TERMINATOR));
         text = end + strlen(TERMINATOR))
        LIST_ADD(&skipped,
                 {text_copy(text + 1, (size_t)(end - text - 1)), (enum skip_kind)text[0]});
    return skipped;
}

/* egrep is a script that starts grep, which must not come back here. */
static void remove_shims_from_environment(void)
{
    struct strings entries = {};
    char *rest = text_concat(getenv("PATH") ?: "", "");
    for (const char *entry; (entry = strsep(&rest, ":"));)
        if (!strstr(entry, SEARCH_SHIM_DIRECTORY "/"))
            LIST_ADD(&entries, entry);
    if (setenv("PATH", strings_join(&entries, ":"), 1) != 0)
        fail_out_of_memory();
    unsetenv(SKIPPED_FILES_VARIABLE);
}

[[noreturn]] static void exec_search(const struct strings *argv)
{
    execvp(argv->items[0], (char *const *)argv->items);
    fail("cannot start %s: %s", argv->items[0], strerror(errno));
}

/* If a signal ends the search, it ends this process too. */
static int run_search(const struct strings *argv)
{
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0)
        exec_search(argv);
    int status;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        fail("cannot run %s: %s", argv->items[0], strerror(errno));
    if (WIFSIGNALED(status))
        run_exit_like(
            (struct run_result){.status = 128 + WTERMSIG(status), .signal = WTERMSIG(status)});
    return WEXITSTATUS(status);
}

static int run_both_searches(const struct search_commands *commands)
{
    int first = run_search(&commands->main);
    if (first == STATUS_MATCH && commands->is_quiet)
        return first;
    int second = run_search(&commands->homonyms);
    if (first == STATUS_NO_MATCH || (second == STATUS_MATCH && commands->is_quiet))
        return second;
    return second > STATUS_NO_MATCH ? second : first;
}

void run_if_search_shim(char **argv)
{
    const char *link = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    if (!link || !strstr(link, SEARCH_SHIM_DIRECTORY "/"))
        return;
    const char *name = path_base(link), *encoded = getenv(SKIPPED_FILES_VARIABLE);
    if (!encoded)
        fail("cannot make %s skip secret files: " SKIPPED_FILES_VARIABLE " is not set", name);
    struct skipped_files skipped = decode_skipped_files(encoded);
    remove_shims_from_environment();
    struct strings words = {};
    LIST_ADD(&words, name);
    while (*++argv)
        LIST_ADD(&words, *argv);
    /* A deleted directory holds no file, and absolute operands do not depend on it. */
    char cwd[PATH_MAX];
    struct search_commands commands =
        exclude_skipped_files(&words, getcwd(cwd, sizeof(cwd)) ?: "/", &skipped);
    if (!commands.main.count)
        exit(commands.is_xargs_batch ? EXIT_SUCCESS : STATUS_NO_MATCH);
    if (commands.homonyms.count)
        exit(run_both_searches(&commands));
    exec_search(&commands.main);
}
