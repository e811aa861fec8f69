#include "fuzz.h"

#include "hosts/file_tools/file_tools.h"
#include "hosts/install/settings.h"

#include <limits.h>
#include <unistd.h>

void fuzz_one(const char *text, size_t length)
{
    struct hook_call call = parse_hook_call(text, length);
    fuzz_require(call.kind != PAYLOAD_INVALID || call.error_message,
                 "an invalid payload has an error message");
    if (call.kind == PAYLOAD_COMMAND || call.kind == PAYLOAD_FILE_TOOL) {
        /* A directory that does not exist would end the process, as it should end a hook. */
        char directory[PATH_MAX];
        call.cwd = call.project = getcwd(directory, sizeof(directory));
        struct hook_reply reply = (call.file_tool ? answer_file_tool_call : answer_hook_call)(
            &call, (struct session_options){0}, settings_hold_hook);
        const char *output = format_hook_reply(&call, &reply);
        fuzz_require(reply.kind != REPLY_DENY || *output, "a denial is never silent");
        if (*output)
            fuzz_require_json(output);
    }
}
