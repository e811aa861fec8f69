#include "approve/prompt.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

enum { QUIET_MS = 150, LINE_MAX_LENGTH = 4096 };

static const struct {
    enum answer answer;
    char letter[2], word[8];
} KEYS[] = {
    {ANSWER_ONCE, "y", "yes"},      {ANSWER_ONCE, "o", "once"},     {ANSWER_NO, "n", "no"},
    {ANSWER_AGENT_RUN, "r", "run"}, {ANSWER_ALWAYS, "a", "always"},
};

int prompt_open(void)
{
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
    if (terminal < 0 || tcgetpgrp(terminal) == getpgrp())
        return terminal;
    close(terminal);
    return -1;
}

static void say(int terminal, const char *text)
{
    (void)file_write_all(terminal, text, strlen(text));
}

/* Under `make -j`, a yes must not go to another command than the one on the screen. */
static int wait_for_turn(const char *state)
{
    (void)file_make_directories(state, 0700);
    int lock = open(path_join(state, "prompt.lock"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct flock this_terminal = {.l_type = F_WRLCK, .l_start = getsid(0), .l_len = 1};
    if (lock >= 0)
        TEMP_FAILURE_RETRY(fcntl(lock, F_SETLKW, &this_terminal));
    return lock;
}

static const char *choices(const struct question *question)
{
    struct buffer out = {0};
    const char *rules = strings_join(&question->rules, "`, `");
    buffer_add(&out, "\n  y  yes, once\n  n  no (the default)\n");
    if (question_offers(question, ANSWER_AGENT_RUN)) {
        buffer_add(&out, "  r  yes, for the rest of this agent run: this command");
        buffer_add(&out, *rules ? text_format(" and any `%s`", rules) : "");
        buffer_add(&out, question->change.grants.count ? ", with the grants below\n" : "\n");
    }
    if (question_offers(question, ANSWER_ALWAYS)) {
        const char *grants = question->change.grants.count ? " and these grants" : "";
        buffer_format(&out, "  a  always allow %s in this workspace, saved to ",
                      *rules ? text_format("`%s`%s", rules, grants)
                             : "these grants, for every command");
        buffer_add_visible(&out, question->config_file, strlen(question->config_file));
        buffer_add_char(&out, '\n');
        struct grants saved = list_saved_lines(question);
        struct strings lines = format_grants(&saved);
        LIST_EACH (line, &lines) {
            buffer_add(&out, "       ");
            buffer_add_visible(&out, *line, strlen(*line));
            buffer_add_char(&out, '\n');
        }
    }
    return out.data;
}

static bool has_input(int terminal, int timeout_ms)
{
    struct pollfd input = {.fd = terminal, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&input, 1, timeout_ms)) > 0;
}

/* One flush is not enough: a long paste keeps arriving, and so does a sentence being typed. */
static void discard_typed_ahead(int terminal, int64_t deadline)
{
    while (tcflush(terminal, TCIFLUSH) == 0 && deadline_left(deadline) &&
           has_input(terminal, QUIET_MS))
        continue;
    tcflush(terminal, TCIFLUSH);
}

static enum answer read_answer(int terminal, const struct question *question, int64_t deadline)
{
    for (;;) {
        say(terminal, "Allow? ");
        char line[LINE_MAX_LENGTH + 1] = {0};
        if (!deadline_left(deadline) || !has_input(terminal, deadline_left(deadline)) ||
            read(terminal, line, LINE_MAX_LENGTH) <= 0 || !strchr(line, '\n')) {
            say(terminal, "\nNo answer.\n");
            return ANSWER_NONE;
        }
        struct strings words = text_split(line, " \t\r\n");
        if (!words.count)
            return ANSWER_NO;
        for (size_t i = 0; i < COUNT_OF(KEYS) && words.count == 1; i++)
            if (question_offers(question, KEYS[i].answer) &&
                (strcasecmp(words.items[0], KEYS[i].letter) == 0 ||
                 strcasecmp(words.items[0], KEYS[i].word) == 0))
                return KEYS[i].answer;
        say(terminal, "Type one of the letters above, then Enter.\n");
    }
}

/* An agent's full-screen interface may have left the terminal raw. */
static enum answer ask_in_line_mode(int terminal, const struct question *question, long timeout_ms)
{
    struct termios before;
    if (tcgetattr(terminal, &before) != 0)
        return ANSWER_NONE;
    struct termios lines = before;
    lines.c_iflag |= ICRNL;
    lines.c_oflag |= OPOST | ONLCR;
    lines.c_lflag |= ICANON | ECHO;
    tcsetattr(terminal, TCSAFLUSH, &lines);
    say(terminal, text_format("\n%s%s", question->text, choices(question)));
    int64_t deadline = deadline_after(timeout_ms);
    discard_typed_ahead(terminal, deadline);
    enum answer answer = read_answer(terminal, question, deadline);
    tcsetattr(terminal, TCSAFLUSH, &before);
    return answer;
}

enum answer prompt_ask(int terminal, const struct question *question, long timeout_ms,
                       const char *state)
{
    int turn = wait_for_turn(state);
    enum answer answer = ask_in_line_mode(terminal, question, timeout_ms);
    if (turn >= 0)
        close(turn);
    return answer;
}
