/* Which file a command's name starts, and whether that is the program the name stands for. */

#include "effects/files/locate.h"
#include "base/file_cache.h"
#include "base/hash.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

#include <sys/stat.h>
#include <unistd.h>

enum { PROBE_WORK = 100 };

static bool is_writable_place(const struct path_policy *path_policy, const char *path)
{
    return !path || get_path_region(path_policy, path) >= REGION_WRITABLE;
}

static bool is_executable(const char *path)
{
    const struct file_cache_entry *cached = get_cached_file(path);
    if (cached && cached->error)
        return false;
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static const char *callers_path(const struct context *context)
{
    return environment_find(&context->walk->input->environment->kept, "PATH");
}

/* Only what the caller's PATH finds, or the system installed, is what its name says. */
static bool is_impostor(const struct context *context, const char *file, bool is_on_callers_path)
{
    const struct path_policy *path_policy = context->walk->path_policy;
    /* No sandbox can change gatedsh's own binary, wherever it is. */
    if (text_same(file, path_policy->binary))
        return false;
    struct strings visited = {0};
    const char *target = path_resolve("/", file, PATH_FOLLOW, &visited);
    LIST_EACH (step, &visited)
        if (is_writable_place(path_policy, *step) && !is_root_path(path_policy, *step))
            return true;
    if (!target || is_on_callers_path)
        return !target;
    struct strings trusted = text_split(callers_path(context) ? callers_path(context) : "", ":");
    enum region region = get_path_region(path_policy, target);
    return !strings_have(&trusted, path_parent(file)) &&
           ((region != REGION_SYSTEM && region != REGION_CACHE) || path_within("/proc", target));
}

static const char *candidate_at(const char *entry, const char *name)
{
    return path_join(text_copy(entry, strcspn(entry, ":")), name);
}

static const char *next_entry(const char *entry)
{
    entry = strchrnul(entry, ':');
    return entry + (*entry != '\0');
}

static struct program_place search(const struct context *context, const char *name,
                                   const char *search_path)
{
    bool is_callers = text_same(search_path, callers_path(context));
    size_t length = strlen(name);
    struct program_place *memo =
        &context->walk->programs->slots[hash_text(name) % PROGRAM_MEMO_SLOTS];
    if (is_callers && length && text_equal(memo->name, name))
        return *memo;
    if (walk_is_exhausted(context->walk))
        return (struct program_place){.entry = (uint32_t)strlen(search_path), .is_impostor = true};

    const char *entry = search_path;
    for (; *entry && !is_executable(candidate_at(entry, name)); entry = next_entry(entry))
        walk_charge(context, PROBE_WORK);
    struct program_place place = {
        .entry = (uint32_t)(entry - search_path),
        .is_impostor = *entry && is_impostor(context, candidate_at(entry, name), is_callers),
    };
    if (is_callers && length < sizeof(place.name)) {
        memcpy(place.name, name, length + 1);
        *memo = place;
    }
    return place;
}

/* An earlier subcommand may put a file of that name where the search finds it first. */
static bool may_be_planted(const struct context *context, const char *name, const char *search_path,
                           const char *found_at)
{
    const struct path_policy *path_policy = context->walk->path_policy;
    context->walk->consulted_changes = true;
    if (!context->walk->changes.count)
        return false;
    for (const char *entry = search_path; *entry && entry <= found_at; entry = next_entry(entry)) {
        const char *candidate = candidate_at(entry, name);
        walk_charge(context, PROBE_WORK);
        if (get_path_region(path_policy, candidate) == REGION_SYSTEM)
            continue;
        const char *path = path_resolve("/", candidate, PATH_FOLLOW, NULL);
        if (is_writable_place(path_policy, path) && (!path || changes_write(context, path)))
            return true;
    }
    return false;
}

void program_locate(const struct context *context, const struct value *name)
{
    struct invocation *invocation = context->by;
    if (context->walk->path_policy->is_disposable) {
        invocation->program = strchr(name->text, '/') ? path_of(context, name, PATH_FOLLOW).path
                                                      : path_join("/usr/bin", name->text);
        invocation->is_impostor |=
            !invocation->program || !text_among(invocation->program, "/usr/* /bin/* /sbin/*");
        return;
    }
    if (strchr(name->text, '/')) {
        struct resolved file = path_of(context, name, PATH_KEEP_LAST_LINK);
        invocation->program = file.path;
        invocation->is_impostor |= !file.path || file.doubtful ||
                                   walk_is_exhausted(context->walk) ||
                                   is_impostor(context, file.path, false);
        return;
    }
    struct value search_path = variable_peek(context, "PATH").value;
    if (context->state->empty_environment && !state_find(context->state, "PATH"))
        search_path = value_known("/bin:/usr/bin");
    if (!value_is_known(&search_path)) {
        invocation->is_impostor = true;
        return;
    }
    struct program_place place = search(context, name->text, search_path.text);
    const char *entry = search_path.text + place.entry;
    invocation->program = *entry ? candidate_at(entry, name->text) : NULL;
    invocation->is_impostor |=
        place.is_impostor || may_be_planted(context, name->text, search_path.text, entry);
}

const char *program_find(const struct context *context, const struct value *name)
{
    struct invocation probe = {0};
    struct context probing = *context;
    probing.by = &probe;
    if (strchr(name->text, '/'))
        return NULL;
    program_locate(&probing, name);
    return probe.is_impostor || !probe.program || strstr(probe.program, "//") ? NULL
                                                                              : probe.program;
}
