/* husky 9 installs a stub for every hook. Each exits at once unless the project defines that hook.
 */

#include "base/file.h"
#include "base/path.h"
#include "git/files.h"

/* The lines that husky 9.0 and 9.1 write. Sandboxed code can edit these files, so each line counts.
 */
static const char STUBS[][48] = {
    "#!/usr/bin/env sh\n. \"${0%/*}/h\"",
    "#!/usr/bin/env sh\n. \"$(dirname \"$0\")/h\"",
};
static const char TRACE_LINE[] = "[ \"$HUSKY\" = \"2\" ] && set -x\n";
static const char SCRIPT_LOOKUPS[][64] = {
    "h=\"${0##*/}\"\ns=\"${0%/*/*}/$h\"\n",
    "n=$(basename \"$0\")\ns=$(dirname \"$(dirname \"$0\")\")/$n\n",
};
static const char EXIT_LINE[] = "\n[ ! -f \"$s\" ] && exit 0\n";

static bool is_stub(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(STUBS); i++)
        if (text_equal(text, STUBS[i]))
            return true;
    return false;
}

static bool exits_without_script(const char *dispatcher)
{
    while (*dispatcher == '#' && strchr(dispatcher, '\n'))
        dispatcher = strchr(dispatcher, '\n') + 1;
    for (size_t i = 0; i < COUNT_OF(SCRIPT_LOOKUPS); i++)
        if (text_starts(dispatcher,
                        text_format("%s%s%s", TRACE_LINE, SCRIPT_LOOKUPS[i], EXIT_LINE)))
            return true;
    return false;
}

bool is_inactive_husky_hook(const char *hook)
{
    const char *directory = path_parent(hook), *stub, *dispatcher;
    return text_equal(path_base(directory), "_") &&
           !file_exists(path_join(path_parent(directory), path_base(hook))) &&
           git_file_read(hook, &stub) == GIT_FILE_FOUND && is_stub(stub) &&
           git_file_read(path_join(directory, "h"), &dispatcher) == GIT_FILE_FOUND &&
           exits_without_script(dispatcher);
}
