/*
 * Tests the promise that bash does nothing for which gatedsh did not account.
 *
 *   soak SEED COUNT      generated texts; prints each failure, shrunk, and the share followed
 *   soak --gaps SEED COUNT   prints why each text that was not followed was not, and runs nothing
 *   soak --text TEXT...  these texts
 */

#include "account.h"
#include "base/buffer.h"
#include "base/json.h"
#include "base/path.h"
#include "effects/interpreter/script.h"
#include "generator.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FAILURES_MAX = 40, SHRINK_WINDOW_MAX = 12 };

struct tally {
    size_t texts, followed, fully_known, starts, writes, timeouts, failures;
};

static struct scratch scratch;
static const char *volatile current_text = "";
static volatile size_t current_length;

static volatile sig_atomic_t interrupted;

/* An interrupted run still prints its figures and removes its folder. */
static void interrupt(int signal_number)
{
    interrupted = signal_number;
}

static void show_crash(int signal_number)
{
    static const char heading[] = "soak: crashed while judging:\n";
    (void)signal_number;
    if (write(STDERR_FILENO, heading, sizeof(heading) - 1) > 0)
        (void)!write(STDERR_FILENO, current_text, current_length);
    _exit(EXIT_FAILURE);
}

static const struct effects *effects_in_scratch(const char *text)
{
    struct path_policy *path_policy = NEW(struct path_policy);
    path_policy->home = path_policy->workspace = path_policy->cwd = path_policy->logical_cwd =
        scratch.work;
    path_policy->state = path_join(scratch.root, "state");
    struct environment *environment = NEW(struct environment);
    environment->kept = scratch.environment;
    current_text = text;
    current_length = strlen(text);
    return analyze_script(&(struct effects_input){.path_policy = path_policy,
                                                  .environment = environment,
                                                  .text = text,
                                                  .length = strlen(text)});
}

/* What went unaccounted for, or NULL. */
static const char *try_text(const char *text, struct tally *tally)
{
    const struct effects *effects = effects_in_scratch(text);
    tally->texts++;
    if (account_gap(effects))
        return NULL;
    struct observation seen = scratch_run(&scratch, text);
    tally->followed++;
    tally->fully_known += account_knows_every_word(effects);
    tally->starts += seen.starts.count;
    tally->writes += seen.writes.count;
    tally->timeouts += seen.timed_out;
    return account_omission(effects, &seen);
}

static bool still_fails(const char *text)
{
    struct arena_mark mark = arena_mark();
    bool fails = !interrupted && command_is_contained(text) && try_text(text, &(struct tally){0});
    arena_release(mark);
    return fails;
}

static const char *remove_runs(const char *text, size_t width, size_t stride)
{
    for (size_t at = 0; at + width <= strlen(text);) {
        const char *shorter = text_format("%.*s%s", (int)at, text, text + at + width);
        if (still_fails(shorter))
            text = shorter;
        else
            at += stride;
    }
    return text;
}

static const char *shrink(const char *text)
{
    for (const char *before = NULL; before != text;) {
        before = text;
        for (size_t width = strlen(text) / 2; width > SHRINK_WINDOW_MAX; width /= 2)
            text = remove_runs(text, width, width / 4);
        for (size_t width = SHRINK_WINDOW_MAX; width; width--)
            text = remove_runs(text, width, 1);
    }
    return text;
}

static void print_pair(const char *key, const char *value, const char *text)
{
    struct buffer line = {0};
    struct json_writer writer = {.output = &line};
    begin_json_object(&writer, NULL);
    write_json_string(&writer, "command", text);
    write_json_string(&writer, key, value);
    end_json_object(&writer);
    puts(line.data);
    fflush(stdout);
}

static void test_text(const char *text, struct tally *tally)
{
    const char *omission = try_text(text, tally);
    if (!omission)
        return;
    tally->failures++;
    const char *shrunk = shrink(text), *shrunk_omission = try_text(shrunk, &(struct tally){0});
    /* A failure that depends on a race may not show again. */
    print_pair("bash", shrunk_omission ? shrunk_omission : omission,
               shrunk_omission ? shrunk : text);
}

/* A soak that saw nothing, or accepted anything, would pass. */
static void test_the_rig(void)
{
    struct observation seen = scratch_run(&scratch, "env a \"$(p)\" '' >g; cd d; : >b");
    if (seen.starts.count != 3 || seen.writes.count != 2 ||
        !text_equal(strings_join(&seen.starts.items[2], ","), "a,a b,"))
        fail("soak: the stand-ins' records are not what bash must have made");
    if (!account_omission(effects_in_scratch("env a b '' >g; p; cd d; : >b"), &seen) ||
        !account_omission(effects_in_scratch("env a \"$(p)\" '' >g; : >b"), &seen))
        fail("soak: a wrong word or a wrong file went unnoticed");
}

static void test_generated(uint64_t seed, uint64_t count, bool gaps_only, struct tally *tally)
{
    for (uint64_t number = 0; number < count && tally->failures < FAILURES_MAX && !interrupted;
         number++) {
        struct arena_mark mark = arena_mark();
        const char *text = generate_command(seed, number);
        const char *gap = gaps_only ? account_gap(effects_in_scratch(text)) : NULL;
        if (gap)
            print_pair("gap", gap, text);
        if (!gaps_only)
            test_text(text, tally);
        arena_release(mark);
    }
}

static void print_tally(const struct tally *tally)
{
    double percent = 100.0 / (double)tally->texts;
    printf("soak: %zu texts, %.1f%% followed, %.1f%% with every word known; bash made %zu starts "
           "and %zu writes; %zu timed out; %zu unaccounted for\n",
           tally->texts, percent * (double)tally->followed, percent * (double)tally->fully_known,
           tally->starts, tally->writes, tally->timeouts, tally->failures);
}

int main(int argc, char **argv)
{
    bool has_texts = argc > 2 && text_equal(argv[1], "--text");
    bool gaps_only = argc == 4 && text_equal(argv[1], "--gaps");
    if (!has_texts && (argc != 3 + gaps_only || !text_is_digits(argv[argc - 2]) ||
                       !text_is_digits(argv[argc - 1])))
        fail("usage: soak [--gaps] SEED COUNT | soak --text TEXT...");
    if (!scratch_is_possible()) {
        puts("soak: skipped, since without Landlock nothing would hold bash in its folder");
        return EXIT_SUCCESS;
    }
    scratch = scratch_open(path_parent(argv[0]));
    signal(SIGSEGV, show_crash);
    signal(SIGABRT, show_crash);
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    test_the_rig();
    struct tally tally = {0};
    for (int i = 2; has_texts && i < argc; i++)
        test_text(argv[i], &tally);
    if (!has_texts)
        test_generated(strtoull(argv[argc - 2], NULL, 10), strtoull(argv[argc - 1], NULL, 10),
                       gaps_only, &tally);
    scratch_close(&scratch);
    if (tally.texts)
        print_tally(&tally);
    return tally.failures || interrupted ? EXIT_FAILURE : EXIT_SUCCESS;
}
