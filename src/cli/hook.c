#include "hosts/hook/hook.h"
#include "base/file.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "hosts/file_tools/file_tools.h"
#include "hosts/hook/failsafe.h"
#include "hosts/install/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { PAYLOAD_MAX = 32 << 20, DEADLINE_DIGITS_MAX = 5 };

static const char USAGE[] =
    "usage: gatedsh hook [--mode MODE] [--config FILE] [--workspace DIR] [--deadline SECONDS]\n"
    "\n"
    "Answers one pre-execution hook call of an agent, which it identifies by the payload:\n"
    "JSON on stdin, JSON on stdout. An error, or 25 seconds without an answer, blocks the\n"
    "command with status 2. `gatedsh init HOST` installs it; see gatedsh-hosts(7).\n";

static unsigned parse_deadline(const char *text)
{
    bool is_number = text_is_digits(text) && strlen(text) <= DEADLINE_DIGITS_MAX;
    unsigned seconds = is_number ? (unsigned)strtoul(text, NULL, 10) : 0;
    if (!seconds)
        fail("hook: --deadline takes whole seconds from 1 to 99999, not '%s'", text);
    return seconds;
}

int verb_hook(char **argv)
{
    failsafe_arm();
    struct arguments arguments = {"hook", argv + 1};
    struct session_options options = {.mode_is_standing = true};
    const char *deadline = NULL;
    while (*arguments.next)
        if (!arguments_value(&arguments, "--mode", &options.mode) &&
            !arguments_value(&arguments, "--config", &options.config) &&
            !arguments_value(&arguments, "--workspace", &options.workspace) &&
            !arguments_value(&arguments, "--deadline", &deadline))
            arguments_reject(&arguments, USAGE);
    failsafe_set_deadline(deadline ? parse_deadline(deadline) : FAILSAFE_DEFAULT_DEADLINE);

    struct buffer payload = {0};
    if (!file_read_descriptor(STDIN_FILENO, PAYLOAD_MAX, &payload))
        fail("hook: cannot read the payload: %s", strerror(errno));
    struct hook_call call = parse_hook_call(payload.data, payload.length);
    if (call.kind == PAYLOAD_INVALID)
        fail("hook: the payload is broken, so the command is blocked: %s", call.error_message);
    const char *output = "";
    if (call.kind == PAYLOAD_COMMAND) {
        struct hook_reply reply = answer_hook_call(&call, options, settings_hold_hook);
        output = format_hook_reply(&call, &reply);
    } else if (call.kind == PAYLOAD_FILE_TOOL) {
        struct hook_reply reply = answer_file_tool_call(&call, options, has_current_hook);
        output = format_hook_reply(&call, &reply);
    }
    if (!file_write_all(STDOUT_FILENO, output, strlen(output)))
        fail("hook: cannot write the reply: %s", strerror(errno));
    return 0;
}
