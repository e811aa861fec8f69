#include "cli/options.h"
#include "cli/verbs.h"
#include "mcp/server.h"

static const char USAGE[] =
    "usage: gatedsh mcp [--mode MODE] [--config FILE] [--workspace DIR] [--cwd DIR]\n"
    "                   [--timeout SECONDS] [--max-output SIZE]\n"
    "\n"
    "A Model Context Protocol server on stdin and stdout, with the tools `run` and `check`.\n"
    "Unless set otherwise, a command gets 55 seconds and 32K of output. See gatedsh-hosts(7).\n";

int verb_mcp(char **argv)
{
    struct arguments arguments = {"mcp", argv + 1};
    struct session_options options = {.mode_is_standing = true};
    while (*arguments.next)
        if (!arguments_session_option(&arguments, &options))
            arguments_reject(&arguments, USAGE);
    if (options.prompt)
        fail("mcp: --prompt does not apply; the server asks through its client");
    mcp_serve(&options);
    return 0;
}
