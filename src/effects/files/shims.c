/* A version manager's shim starts whichever copy of a program the project's own files choose. */

#include "base/file.h"
#include "effects/files/locate.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"

enum { VERSIONS_SIZE_MAX = 64 * 1024, DIRECTORY_WORK = 2000 };

static const char VERSION_FILES[] =
    ".tool-versions .python-version .python-versions .node-version .nvmrc .ruby-version "
    ".go-version .java-version .php-version .bun-version .deno-version .terraform-version";
/* These can set variables and run hooks as well. */
static const char MISE_SETTINGS[] =
    "mise.toml .mise.toml mise.local.toml .mise.local.toml .miserc.toml .rtx.toml mise/config.toml "
    "mise/conf.d .mise/config.toml .mise/conf.d .config/mise.toml .config/mise.local.toml "
    ".config/mise";

/* Not `node path:./mine`, nor a version that climbs out of the manager's own store. */
static bool holds_only_versions(const char *path)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._+-*/@";
    struct buffer content = {0};
    if (!file_read(path, VERSIONS_SIZE_MAX, &content) || strlen(content.data) != content.length ||
        strchr(content.data, '{'))
        return false;
    struct strings lines = text_split(content.data, "\r\n");
    LIST_EACH (line, &lines) {
        struct strings words = text_split(*line, " \t");
        for (size_t i = 0; i < words.count && *words.items[i] != '#'; i++)
            if (words.items[i][strspn(words.items[i], plain)] ||
                text_among(words.items[i], "/* *..*"))
                return false;
    }
    return true;
}

static const char *unproved_choice_in(const struct context *context, const char *directory)
{
    struct strings names = text_split(text_format("%s %s", VERSION_FILES, MISE_SETTINGS), " ");
    LIST_EACH (name, &names) {
        const char *path = path_join(directory, *name);
        if (changes_write(context, path) ||
            (file_exists(path) && (text_among(*name, MISE_SETTINGS) || file_is_link(path) ||
                                   !holds_only_versions(path))))
            return path;
    }
    return NULL;
}

/* corepack and Volta download and start the version that the project's package.json names. */
static bool is_node_version_proxy(const char *program)
{
    if (!text_among(path_base(program), "npm node"))
        return false;
    const char *target = path_resolve("/", program, PATH_FOLLOW, NULL);
    return !target || text_among(target, "*/corepack/* */volta-shim");
}

void shim_check(const struct context *context)
{
    const char *program = context->by->program, *directory = context->state->cwd;
    if (program && is_node_version_proxy(program))
        note_kind(context, EFFECT_RUN, "starts the version that the project's package.json names");
    if (!program || !strstr(program, "/shims/"))
        return;
    const char *choice = directory ? NULL : "a project that cannot be resolved";
    for (; directory && directory[1] && !choice && !walk_is_exhausted(context->walk);
         directory = path_parent(directory)) {
        walk_charge(context, DIRECTORY_WORK);
        if (get_path_region(context->walk->path_policy, directory) >= REGION_WRITABLE)
            choice = unproved_choice_in(context, directory);
    }
    if (choice)
        note_kind(
            context, EFFECT_RUN,
            text_concat("is a version manager's shim, and starts what is chosen by ", choice));
}
