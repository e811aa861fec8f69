#include "approve/input_files.h"

#include "approve/store.h"
#include "base/path.h"

#include <sys/stat.h>

/* These change continuously, so an approval that depended on them would never apply. */
static const char VOLATILE_FILES[] = "*.log */nohup.out /var/log/* /proc/* /sys/*";

/* False if `path` is not a regular file, or is volatile. */
static bool add_file_version(struct buffer *versions, const char *path)
{
    struct stat status;
    if (text_among(path, VOLATILE_FILES) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    /* Unlike the modification time, the change time cannot be set back. */
    const uint64_t version[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    buffer_add_bytes(versions, (const char *)version, sizeof(version));
    return true;
}

/* The script of an interpreter is the first argument that names a file. */
static void add_script_versions(struct buffer *versions, const struct invocation *invocation)
{
    if (invocation->program)
        add_file_version(versions, invocation->program);
    for (size_t i = 1; i < invocation->words.count; i++) {
        const struct value *word = &invocation->words.items[i];
        if (!value_is_known(word) || (!invocation->cwd && word->text[0] != '/'))
            continue;
        const char *path =
            word->text[0] == '/' ? word->text : path_join(invocation->cwd, word->text);
        if (add_file_version(versions, path))
            return;
    }
}

/* It could execute or send a file that any subcommand reads, as in `cat deploy.sh | sh`. */
static bool consumes_files(const struct judged_subcommand *judged)
{
    LIST_EACH (effect, &judged->subcommand->effects)
        if ((*effect)->kind == EFFECT_RUN || (*effect)->kind == EFFECT_NETWORK ||
            ((*effect)->kind == EFFECT_HAZARD && (*effect)->hazard == HAZARD_UNRESOLVED_COMMAND))
            return true;
    return false;
}

const char *digest_input_files(const struct verdict *verdict)
{
    bool has_consumer = false;
    LIST_EACH (judged, &verdict->subcommands)
        has_consumer |= consumes_files(judged);
    if (!has_consumer)
        return NULL;
    struct buffer versions = {0};
    LIST_EACH (judged, &verdict->subcommands) {
        LIST_EACH (invocation, &judged->subcommand->invocations)
            if ((*invocation)->runs_unknown)
                add_script_versions(&versions, *invocation);
        LIST_EACH (effect, &judged->subcommand->effects)
            if ((*effect)->kind == EFFECT_READ && (*effect)->path)
                add_file_version(&versions, (*effect)->path);
    }
    return versions.length ? store_digest(versions.data, versions.length) : NULL;
}
