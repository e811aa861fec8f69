/*
 * executor-soak SEED COUNT runs COUNT generated plans under bash and under the executor, and
 * compares stdout, stderr, the wait status and the files. Texts that have no plan do not count.
 */

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "parse/bash_version.h"
#include "parse/script.h"
#include "plan_generator.h"
#include "process/executor.h"
#include "protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t MISMATCH_COUNT_MAX = 10;
constexpr size_t OUTPUT_SIZE_MAX = 1 << 20;
constexpr uint64_t PROGRESS_INTERVAL = 10'000;
constexpr int OPEN_DIRECTORY_COUNT_MAX = 16;
/* A plan has at most three `cd ..` before its last command, and must stay in the scratch tree. */
static const char HOME_PATH[] = "1/2/3/home";
static const char DIRECTORIES[] = ". 1 1/2 1/2/3 1/2/3/home 1/2/3/home/d 1/2/3/home/d/e";

static const struct {
    const char *options, *variables;
} VARIANTS[] = {
    {"", ""},
    {"", "SHLVL=3 OLDPWD=/usr _=/usr/bin/caller PS1=prompt a-b=c"},
    {"-e", "SHLVL=0 OLDPWD=/missing"},
    {"-o pipefail", "SHLVL=997"},
    {"-e -u -o pipefail", "SHLVL=007"},
};

struct variant {
    struct strings options, variables;
    int server;
};

struct soak {
    const char *root, *home, *program_directory;
    struct variant variants[COUNT_OF(VARIANTS)];
    int output_readers[2], output_writers[2];
    int null_device;
    struct strings directories;
};

struct outcome {
    int wait_status;
    struct buffer output, errors, files;
};

static void check_step(bool succeeded, const char *step)
{
    if (!succeeded)
        fail("executor-soak: %s: %s", step, strerror(errno));
}

static void create_file(const char *path, const char *content, size_t size, mode_t mode)
{
    check_step(file_make_directories(path_parent(path), S_IRWXU) &&
                   file_replace(path, content, size, mode),
               path);
}

static void create_text_file(const char *path, const char *content, mode_t mode)
{
    create_file(path, content, strlen(content), mode);
}

static void create_fixtures(struct soak *soak)
{
    char *root = text_concat(file_is_directory("/dev/shm") ? "/dev/shm" : "/tmp", "/soak-XXXXXX");
    check_step(mkdtemp(root), "mkdtemp");
    soak->root = root;
    soak->home = path_join(root, HOME_PATH);
    check_step(file_make_directories(path_join(soak->home, "d/e"), S_IRWXU) &&
                   chdir(soak->home) == 0 && symlink("d/e", "link") == 0 &&
                   file_make_directories("bin/directory", S_IRWXU),
               "creating the home directory");
    struct strings names = text_split("show warn copy flood raise status show-shadowed", " ");
    LIST_EACH (name, &names)
        check_step(
            symlink(path_join(soak->program_directory, "plan-stub"), path_join("bin", *name)) == 0,
            "symlink");
    create_text_file("first/show-shadowed", "", S_IRUSR);
    create_text_file("bin/unexecutable", "", S_IRUSR);
    create_text_file("bin/no-shebang", "echo \"$0 $* $A $SHLVL $PWD\"; exit 4\n", S_IRWXU);
    create_text_file("bin/bad-interpreter", "#!/missing\n", S_IRWXU);
    create_text_file("input", "one\ntwo\n", S_IRUSR | S_IWUSR);
    names = text_split(DIRECTORIES, " ");
    LIST_EACH (name, &names)
        LIST_ADD(&soak->directories, path_join(root, *name));
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void attach_streams(const struct soak *soak)
{
    dup2(soak->null_device, STDIN_FILENO);
    dup2(soak->output_writers[0], STDOUT_FILENO);
    dup2(soak->output_writers[1], STDERR_FILENO);
    close_range(STDERR_FILENO + 1, SERVER_DESCRIPTOR - 1, 0);
}

static void start_server(const struct soak *soak, struct variant *variant)
{
    int ends[2];
    check_step(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "socketpair");
    if (fork() != 0) {
        close(ends[1]);
        variant->server = ends[0];
        return;
    }
    struct strings argv = text_split(
        text_format("bash --norc --noprofile %s -c --", strings_join(&variant->options, " ")), " ");
    LIST_ADD(&argv, "");
    LIST_ADD(&variant->variables,
             text_format("LD_PRELOAD=%s/untimed-fork-server.so", soak->program_directory));
    dup2(ends[1], SERVER_DESCRIPTOR);
    attach_streams(soak);
    execve(BASH_PROGRAM, (char *const *)argv.items, (char *const *)variant->variables.items);
    _exit(EXIT_FAILURE);
}

static void set_up_soak(struct soak *soak)
{
    create_fixtures(soak);
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    soak->null_device = open("/dev/null", O_RDONLY);
    for (size_t i = 0; i < 2; i++) {
        int ends[2];
        check_step(pipe(ends) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0, "pipe");
        soak->output_readers[i] = ends[0];
        soak->output_writers[i] = ends[1];
    }
    for (size_t i = 0; i < COUNT_OF(VARIANTS); i++) {
        struct variant *variant = &soak->variants[i];
        variant->options = text_split(VARIANTS[i].options, " ");
        variant->variables = text_split(
            text_format("HOME=%s PWD=%s PATH=%s/first:%s/bin SHELL=/bin/sh KEPT=1 %s", soak->home,
                        soak->home, soak->home, soak->home, VARIANTS[i].variables),
            " ");
        start_server(soak, variant);
    }
}

static void drain_pipe(int reader, struct buffer *content)
{
    constexpr size_t chunk_size = 4096;
    for (ssize_t size = chunk_size; size == chunk_size;) {
        char chunk[chunk_size];
        size = read(reader, chunk, sizeof(chunk));
        buffer_add_bytes(content, chunk, size > 0 ? (size_t)size : 0);
    }
}

static void take_output_files(const struct soak *soak, struct buffer *description)
{
    struct strings paths = {};
    LIST_EACH (directory, &soak->directories) {
        struct directory_entries entries = {};
        check_step(list_directory(*directory, &entries), *directory);
        LIST_EACH (entry, &entries)
            if (*entry->name == 'o')
                LIST_ADD(&paths, path_join(*directory, entry->name));
    }
    strings_sort(&paths);
    LIST_EACH (path, &paths) {
        struct stat status;
        check_step(stat(*path, &status) == 0, *path);
        buffer_format(description, "%s mode %o:\n", *path, status.st_mode);
        check_step(file_read(*path, OUTPUT_SIZE_MAX, description) && unlink(*path) == 0, *path);
    }
}

/* bash reports a killed command with its process id, in a column of at least five characters. */
static void mask_process_ids(struct buffer *text)
{
    static regex_t pattern;
    static bool is_compiled;
    if (!text->length || !strstr(text->data, ": line "))
        return;
    if (!is_compiled)
        is_compiled = regcomp(&pattern, "(: line [0-9]+:|    ) +[0-9]+ ", REG_EXTENDED) == 0;
    struct buffer masked = {};
    const char *rest = text->data;
    for (regmatch_t match[2]; regexec(&pattern, rest, 2, match, 0) == 0; rest += match[0].rm_eo) {
        buffer_add_bytes(&masked, rest, (size_t)match[1].rm_eo);
        buffer_add(&masked, " PID ");
    }
    buffer_add(&masked, rest);
    *text = masked;
}

static struct outcome collect_outcome(const struct soak *soak, const struct generated_plan *plan,
                                      int wait_status)
{
    struct outcome outcome = {.wait_status = wait_status};
    drain_pipe(soak->output_readers[0], &outcome.output);
    drain_pipe(soak->output_readers[1], &outcome.errors);
    mask_process_ids(&outcome.errors);
    if (plan->has_output_files)
        take_output_files(soak, &outcome.files);
    return outcome;
}

static int run_with_bash(const struct variant *variant, const struct buffer *text)
{
    struct server_reply reply = {};
    check_step(send(variant->server, text->data, text->length + 1, MSG_NOSIGNAL) > 0 &&
                   recv(variant->server, &reply, sizeof(reply), 0) == sizeof(reply),
               "reaching bash");
    return reply.wait_status;
}

static int run_with_executor(const struct soak *soak, const struct variant *variant,
                             const struct execution_plan *plan)
{
    pid_t child = fork();
    if (child == 0) {
        attach_streams(soak);
        struct shell shell = create_shell(plan, variant->variables);
        run_execution_plan(&shell, nullptr);
    }
    int wait_status = 0;
    check_step(child > 0 && waitpid(child, &wait_status, 0) == child, "running the executor");
    return wait_status;
}

static bool are_equal(const struct buffer *a, const struct buffer *b)
{
    return a->length == b->length && (!a->length || memcmp(a->data, b->data, a->length) == 0);
}

/* Concurrent stages may interleave their writes, even within a line. */
static bool have_same_bytes(const struct buffer *a, const struct buffer *b)
{
    int differences[UINT8_MAX + 1] = {};
    for (size_t i = 0; a->length == b->length && i < a->length; i++) {
        differences[(uint8_t)a->data[i]]++;
        differences[(uint8_t)b->data[i]]--;
    }
    return a->length == b->length &&
           memcmp(differences, (int[COUNT_OF(differences)]){}, sizeof(differences)) == 0;
}

static void print_outcome(const char *label, struct outcome *outcome)
{
    printf("-- %s: wait status %#x\n%s-- stderr\n%s-- files\n%s", label, outcome->wait_status,
           buffer_text(&outcome->output), buffer_text(&outcome->errors),
           buffer_text(&outcome->files));
}

enum comparison : uint8_t {
    COMPARISON_NO_PLAN,
    COMPARISON_EQUAL,
    COMPARISON_INTERLEAVED,
    COMPARISON_MISMATCH
};

static enum comparison compare_runs(const struct soak *soak, uint64_t seed)
{
    struct generated_plan generated = generate_plan(seed);
    const struct variant *variant = &soak->variants[seed % COUNT_OF(VARIANTS)];
    struct request request = {generated.text.data, generated.text.length,
                              .shell_options = variant->options};
    struct script script =
        script_parse(&(struct script_source){.text = request.text, .length = request.length},
                     &(struct parse_budget){});
    const struct execution_plan *plan =
        script.problem ? nullptr : plan_script(script.root, &request, soak->home);
    if (!plan)
        return COMPARISON_NO_PLAN;
    struct outcome expected =
        collect_outcome(soak, &generated, run_with_bash(variant, &generated.text));
    struct outcome actual =
        collect_outcome(soak, &generated, run_with_executor(soak, variant, plan));
    if (expected.wait_status == actual.wait_status && are_equal(&expected.output, &actual.output) &&
        are_equal(&expected.files, &actual.files)) {
        if (are_equal(&expected.errors, &actual.errors))
            return COMPARISON_EQUAL;
        if (generated.has_pipeline && have_same_bytes(&expected.errors, &actual.errors))
            return COMPARISON_INTERLEAVED;
    }
    printf("==== seed %" PRIu64 ", options \"%s\"\n%s\n", seed,
           strings_join(&variant->options, " "), request.text);
    print_outcome("bash", &expected);
    print_outcome("executor", &actual);
    return COMPARISON_MISMATCH;
}

int main(int argc, char **argv)
{
    if (argc != 3 || !text_is_digits(argv[1]) || !text_is_digits(argv[2]))
        fail("usage: executor-soak SEED COUNT");
    char program[PATH_MAX];
    check_step(realpath(argv[0], program), argv[0]);
    struct soak soak = {.program_directory = path_parent(program)};
    setlinebuf(stdout);
    set_up_soak(&soak);
    uint64_t counts[COMPARISON_MISMATCH + 1] = {}, compared_count = 0;
    uint64_t seed = strtoull(argv[1], nullptr, 10), count = strtoull(argv[2], nullptr, 10);
    for (bool is_done = !count; !is_done;) {
        struct arena_mark mark = arena_mark();
        enum comparison comparison = compare_runs(&soak, seed++);
        arena_release(mark);
        counts[comparison]++;
        if (comparison == COMPARISON_NO_PLAN)
            continue;
        is_done = ++compared_count == count || counts[COMPARISON_MISMATCH] == MISMATCH_COUNT_MAX;
        if (is_done || compared_count % PROGRESS_INTERVAL == 0)
            printf("executor-soak: %" PRIu64 " plans, %" PRIu64 " mismatches, %" PRIu64
                   " with stderr interleaved differently; %" PRIu64
                   " texts had no plan; next seed %" PRIu64 "\n",
                   compared_count, counts[COMPARISON_MISMATCH], counts[COMPARISON_INTERLEAVED],
                   counts[COMPARISON_NO_PLAN], seed);
    }
    check_step(nftw(soak.root, remove_entry, OPEN_DIRECTORY_COUNT_MAX, FTW_DEPTH | FTW_PHYS) == 0,
               soak.root);
    return counts[COMPARISON_MISMATCH] ? EXIT_FAILURE : EXIT_SUCCESS;
}
