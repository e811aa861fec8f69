#include "cli/doctor_needs.h"

#include "base/file.h"
#include "gate/blocked_relevance.h"
#include "gate/sandboxed_run.h"
#include "policy/trusted_programs.h"
#include "sandbox/run.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr long PROBE_TIMEOUT_MS = 120L * 1000;
constexpr size_t OUTPUT_SIZE_MAX = 64 << 10;

enum probe_outcome : uint8_t { PROBE_PASSED, PROBE_BLOCKED, PROBE_FAILED };

/* Each script's last line of output describes its result. */
static const char HOOKS_SCRIPT[] =
    "git config --list >/dev/null || exit\n"
    "directory=$(git rev-parse --git-path hooks 2>/dev/null || git config --path core.hooksPath)\n"
    "names=\n"
    "for hook in ${directory:+\"$directory\"/*}; do\n"
    "    [[ ${hook##*/} != *.* && -f $hook && -x $hook ]] || continue\n"
    "    : < \"$hook\" || exit\n"
    "    names+=\" ${hook##*/}\"\n"
    "done\n"
    "echo \"${names:+readable:}${names:-none}\"";
static const char SIGNING_SCRIPT[] =
    "if [[ $(git config --bool commit.gpgSign; git config --bool tag.gpgSign) != *true* &&\n"
    "      -z $(git config user.signingKey) ]]; then echo 'not configured'; exit; fi\n"
    "scratch=$(mktemp -d) || exit\n"
    "trap 'rm -rf \"$scratch\"' EXIT\n"
    "git rev-parse 2>/dev/null || { git init -q \"$scratch\" && cd \"$scratch\"; } || exit\n"
    "export GIT_OBJECT_DIRECTORY=$scratch\n"
    "git commit-tree -S -m 'gatedsh doctor' \"$(git mktree </dev/null)\" >/dev/null || exit\n"
    "echo \"signs with $(git config gpg.format || echo openpgp)\"";

/* Each loads files from the toolchain's prefix. */
static const struct {
    char program[8], script[72];
} TOOLCHAINS[] = {
    {"cc", "echo '#include <stdio.h>' | cc -E - >/dev/null && cc -dumpversion"},
    {"cmake", "cmake --version | sed -n 1p"},
    {"python3", "python3 -I -c 'import json, sys; print(sys.version.split()[0])'"},
    {"node", "node --version"},
    {"npm", "npm --version"},
    {"go", "go list fmt >/dev/null && go version"},
    {"cargo", "cargo --version && rustc --version"},
    {"java", "java -version 2>&1 | sed -n 1p"},
    {"ruby", "ruby -e 'require \"set\"; puts RUBY_VERSION'"},
};

[[noreturn]] static void run_probe_in_child(const struct policy *policy, const char *script)
{
    struct request request = {.text = script, .length = strlen(script)};
    LIST_ADD(&request.shell_options, "-o");
    LIST_ADD(&request.shell_options, "pipefail");
    struct launch launch = {policy, &request, NEW(struct effects),
                            &(struct sandbox_spec){.profile = SANDBOX_WORKSPACE},
                            .must_return = true};
    plan_sandbox(&launch, true);
    struct run_result result = run_planned_launch(&launch);
    if (!result.status)
        _exit(PROBE_PASSED);
    const struct blocked_access *cause = nullptr;
    LIST_EACH (access, &result.blocked)
        if (is_relevant_access(&launch, &result, access) && (!cause || access->kind > cause->kind))
            cause = access;
    if (cause)
        complain("the sandbox blocked %s", cause->target);
    _exit(cause ? PROBE_BLOCKED : PROBE_FAILED);
}

static const char *select_message(const char *output, enum probe_outcome outcome)
{
    struct strings lines = text_split(output, "\n");
    LIST_EACH (line, &lines)
        if (outcome != PROBE_PASSED && text_starts(*line, "gatedsh: "))
            return *line + strlen("gatedsh: ");
    return lines.count ? lines.items[outcome == PROBE_PASSED ? lines.count - 1 : 0] : "no output";
}

static enum probe_outcome run_probe(const struct policy *policy, const char *script,
                                    const char **message)
{
    int output = memfd_create("probe", MFD_CLOEXEC), status = 0;
    pid_t child = output >= 0 ? fork() : -1;
    if (child == 0) {
        int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (input >= 0)
            dup2(input, STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        run_probe_in_child(policy, script);
    }
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        fail("cannot run a sandbox test: %s", strerror(errno));
    struct buffer text = {};
    lseek(output, 0, SEEK_SET);
    (void)file_read_descriptor(output, OUTPUT_SIZE_MAX, &text);
    close(output);
    enum probe_outcome outcome = WIFEXITED(status) && WEXITSTATUS(status) <= PROBE_FAILED
                                     ? (enum probe_outcome)WEXITSTATUS(status)
                                     : PROBE_FAILED;
    *message = select_message(buffer_text(&text), outcome);
    return outcome;
}

static struct policy create_probe_policy(const struct policy *user_policy,
                                         const struct strings *path)
{
    struct policy policy = *user_policy;
    policy.config.run.timeout_ms = PROBE_TIMEOUT_MS;
    policy.config.run.max_output = 0;
    policy.environment.kept = (struct strings){};
    LIST_EACH (variable, &user_policy->environment.kept)
        if (!text_starts(*variable, "PATH="))
            LIST_ADD(&policy.environment.kept, *variable);
    LIST_ADD(&policy.environment.kept, text_concat("PATH=", strings_join(path, ":")));
    return policy;
}

bool check_needs(const struct policy *user_policy,
                 void (*print_row)(const char *label, const char *text))
{
    struct strings path = list_trusted_path_entries(user_policy);
    struct policy policy = create_probe_policy(user_policy, &path);
    bool has_passed = true;
    const char *message;
    if (find_trusted_program(&policy.path_policy, &path, "git")) {
        const char *probes[][2] = {{"git hooks", HOOKS_SCRIPT}, {"git signing", SIGNING_SCRIPT}};
        for (size_t i = 0; i < COUNT_OF(probes); i++) {
            bool works = run_probe(&policy, probes[i][1], &message) == PROBE_PASSED;
            print_row(probes[i][0], works ? message : text_concat("FAILED: ", message));
            has_passed &= works;
        }
    }
    /* In the workspace, a version manager's shim could start a program that the project chooses. */
    policy.path_policy.cwd = policy.path_policy.logical_cwd = "/";
    for (size_t i = 0; i < COUNT_OF(TOOLCHAINS); i++) {
        if (!find_trusted_program(&policy.path_policy, &path, TOOLCHAINS[i].program))
            continue;
        static const char prefixes[][34] = {[PROBE_BLOCKED] = "FAILED: ",
                                            [PROBE_FAILED] = "fails, with no access blocked: "};
        enum probe_outcome outcome = run_probe(&policy, TOOLCHAINS[i].script, &message);
        print_row(TOOLCHAINS[i].program, text_concat(prefixes[outcome], message));
        has_passed &= outcome != PROBE_BLOCKED;
    }
    return has_passed;
}
