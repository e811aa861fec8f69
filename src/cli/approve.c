#include "approve/prompt.h"
#include "approve/requests.h"
#include "base/clock.h"
#include "base/output.h"
#include "cli/options.h"
#include "cli/verbs.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

enum { WATCH_INTERVAL_MS = 200 };

static const char USAGE[] =
    "usage: gatedsh approve [ID...]    show pending requests, and ask about each\n"
    "       gatedsh approve --watch    stay open, and ask as requests come\n"
    "       gatedsh approve --list\n"
    "\n"
    "Run it in a terminal of your own. After a yes, the agent submits the same command again.\n";

static void list(const struct pendings *all)
{
    if (!all->count)
        output_text("No request is pending.\n");
    int64_t now = clock_ms(CLOCK_REALTIME);
    LIST_EACH (pending, all)
        output_text(text_format("%s  %3d min left  %s\n", pending->id,
                                (int)((pending->expires_ms - now) / 60000) + 1,
                                pending->question.summary));
}

static struct pendings chosen_from(const struct pendings *all, const struct strings *ids)
{
    struct pendings chosen = {0};
    LIST_EACH (id, ids) {
        size_t before = chosen.count;
        LIST_EACH (pending, all)
            if (text_equal(pending->id, *id))
                LIST_ADD(&chosen, *pending);
        if (chosen.count == before)
            fail("no request %s is pending; it may have expired or been answered", *id);
    }
    return ids->count ? chosen : *all;
}

/* Whether the answer was stored. */
static bool ask_about(int terminal, const struct pending *pending, const char *state)
{
    struct question titled = pending->question;
    titled.text = text_format("Request %s. %s", pending->id, titled.text);
    enum answer answer = prompt_ask(terminal, &titled, 0, state);
    if (answer == ANSWER_NONE)
        exit(EXIT_FAILURE);
    if (!requests_answer(state, pending, answer)) {
        complain("request %s was not answered: %s", pending->id,
                 errno == ESTALE ? "it has expired, changed or been answered meanwhile"
                                 : strerror(errno));
        return false;
    }
    output_text(answer == ANSWER_NO ? "Refused.\n" : "Granted. The agent can submit it again.\n");
    return true;
}

static _Noreturn void watch(int terminal, const char *state)
{
    output_text("Waiting for requests. Ctrl-C ends this.\n");
    for (;;) {
        struct arena_mark mark = arena_mark();
        struct pendings all = requests_pending(state);
        if (all.count)
            ask_about(terminal, all.items, state);
        arena_release(mark);
        /* With no events asked for, this returns early only when the terminal hangs up. */
        if (poll(&(struct pollfd){.fd = terminal}, 1, WATCH_INTERVAL_MS) > 0)
            exit(EXIT_SUCCESS);
    }
}

static int open_terminal(void)
{
    int terminal = prompt_open();
    if (terminal < 0)
        fail("only a person can approve, and there is no terminal here; ask the user to run "
             "`gatedsh approve` in their own");
    return terminal;
}

int verb_approve(char **argv)
{
    struct arguments arguments = {"approve", argv + 1};
    struct strings ids = {0};
    bool lists = false, watches = false;
    while (*arguments.next) {
        if (arguments_flag(&arguments, "--list"))
            lists = true;
        else if (arguments_flag(&arguments, "--watch"))
            watches = true;
        else if (**arguments.next != '-')
            strings_add_once(&ids, *arguments.next++);
        else
            arguments_reject(&arguments, USAGE);
    }
    if (watches && (lists || ids.count))
        fail("--watch takes neither --list nor an id");
    const char *state = create_path_policy(&(struct session_options){0}).state;
    if (watches)
        watch(open_terminal(), state);

    struct pendings all = requests_pending(state), chosen = chosen_from(&all, &ids);
    if (lists || !ids.count)
        list(&chosen);
    if (lists || !chosen.count)
        return EXIT_SUCCESS;
    int terminal = open_terminal();
    bool stored = true;
    LIST_EACH (pending, &chosen)
        stored &= ask_about(terminal, pending, state);
    return stored ? EXIT_SUCCESS : EXIT_FAILURE;
}
