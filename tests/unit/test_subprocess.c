#include "unit.h"

#include "base/subprocess.h"

#include <errno.h>
#include <signal.h>

constexpr size_t LARGE_SIZE = 1 << 20;

static struct subprocess_result run_script(const char *script, struct subprocess_options options)
{
    options.path = options.path ?: "/bin/sh";
    options.arguments = text_split("sh -c", " ");
    LIST_ADD(&options.arguments, script);
    options.max_output_size = LARGE_SIZE;
    options.captures_stderr = true;
    return run_subprocess(&options);
}

START_TEST(test_environment_cwd_and_status_are_passed)
{
    struct subprocess_result result = run_script(
        "echo $NAME $HOME; pwd >&2; cat; exit 7",
        (struct subprocess_options){.environment = text_split("NAME=value", " "), .cwd = "/usr"});
    ck_assert_int_eq(result.outcome, SUBPROCESS_EXITED);
    ck_assert_int_eq(result.code, 7);
    ck_assert_str_eq(result.stdout_data.data, "value\n");
    ck_assert_str_eq(result.stderr_data.data, "/usr\n");
}
END_TEST

START_TEST(test_binary_input_larger_than_a_pipe_round_trips)
{
    char *input = arena_alloc(LARGE_SIZE);
    for (size_t i = 0; i < LARGE_SIZE; i++)
        input[i] = (char)(i % 251);
    struct subprocess_options options = {.input = input, .input_length = LARGE_SIZE};
    struct subprocess_result result = run_script("cat", options);
    ck_assert_int_eq(result.outcome, SUBPROCESS_EXITED);
    ck_assert_uint_eq(result.stdout_data.length, LARGE_SIZE);
    ck_assert(memcmp(result.stdout_data.data, input, LARGE_SIZE) == 0);
    /* Unread input must not deliver SIGPIPE to the caller. */
    ck_assert_int_eq(run_script("exec <&-; sleep 0.1", options).outcome, SUBPROCESS_EXITED);
}
END_TEST

START_TEST(test_each_failure_has_its_outcome)
{
    const struct subprocess_options defaults = {0};
    ck_assert_int_eq(run_script("yes", defaults).outcome, SUBPROCESS_OUTPUT_TOO_LARGE);
    ck_assert_int_eq(run_script("yes >&2", defaults).outcome, SUBPROCESS_OUTPUT_TOO_LARGE);
    ck_assert_int_eq(run_script("sleep 200", (struct subprocess_options){.timeout_ms = 50}).outcome,
                     SUBPROCESS_TIMED_OUT);
    struct subprocess_result result = run_script("kill -KILL $$", defaults);
    ck_assert(result.outcome == SUBPROCESS_SIGNALED && result.code == SIGKILL);
    result = run_script("", (struct subprocess_options){.path = "/nonexistent"});
    ck_assert(result.outcome == SUBPROCESS_SPAWN_FAILED && result.code == ENOENT);
}
END_TEST

UNIT_SUITE(subprocess)
{
    tcase_add_test(tests, test_environment_cwd_and_status_are_passed);
    tcase_add_test(tests, test_binary_input_larger_than_a_pipe_round_trips);
    tcase_add_test(tests, test_each_failure_has_its_outcome);
}
