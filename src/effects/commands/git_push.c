/* Resolves the remotes and refs that `git push` updates, for deny and ask rules. */

#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "git/effective_config.h"

#include <strings.h>

struct push {
    const struct call *call;
    const struct git_repository *repository; /* NULL if it is not known */
    struct git_entries config;
    struct push_targets branches; /* that HEAD may name */
    struct push_destinations *destinations;
};

static void add_target(struct push_targets *targets, const char *name, bool is_certain)
{
    LIST_ADD(targets, {name ? value_known(name) : (struct value){}, name && is_certain});
}

static void add_ref(struct push *push, const char *ref, bool is_certain)
{
    add_target(&push->destinations->refs, ref ? shorten_git_ref(ref) : NULL, is_certain);
}

static struct strings get_setting_values(const struct push *push, const char *key)
{
    struct strings values = {};
    LIST_EACH (entry, &push->config)
        if (strcasecmp(entry->key, key) == 0)
            LIST_ADD(&values, entry->value);
    return values;
}

/* The value that takes effect, or NULL. */
static const char *get_setting(const struct push *push, const char *key)
{
    struct strings values = get_setting_values(push, key);
    return values.count ? values.items[values.count - 1] : NULL;
}

static void read_settings(struct push *push)
{
    if (push->repository)
        LIST_EACH (entry, &read_effective_git_config(push->repository)->entries)
            LIST_ADD(&push->config, *entry);
    LIST_EACH (use, &push->call->uses) {
        const char *setting = value_start(&use->value), *equals = strchrnul(setting, '=');
        if (use->role == ROLE_GIT_SETTING)
            LIST_ADD(&push->config, {text_copy(setting, (size_t)(equals - setting)),
                                     *equals ? equals + 1 : "true", NULL});
    }
}

static bool has_succeeded(const struct context *context, const struct subcommand *subcommand)
{
    const struct succeeded_commands *chain = context->succeeded;
    for (auto node = chain ? chain->first : NULL; node && node != chain->end; node = node->next)
        if (node->subcommand == subcommand && !node->negated)
            return true;
    return false;
}

static void find_current_branches(struct push *push)
{
    const struct context *context = &push->call->context;
    const char *head = push->repository ? read_symbolic_ref(push->repository, "HEAD") : NULL;
    add_target(&push->branches, head ? shorten_git_ref(head) : NULL, true);
    LIST_EACH (change, &context->walk->branch_switches) {
        bool is_same_repository =
            push->repository && change->repository &&
            text_equal(push->repository->git_dir, change->repository->git_dir);
        if (change->repository && !is_same_repository)
            continue;
        if (is_same_repository && has_succeeded(context, change->subcommand))
            push->branches.count = 0;
        LIST_EACH (branch, &push->branches)
            branch->is_certain = false;
        add_target(&push->branches, value_is_known(&change->branch) ? change->branch.text : NULL,
                   is_same_repository);
    }
    /* A later command of the loop may switch branches before the next iteration. */
    if (context->loop)
        add_target(&push->branches, NULL, false);
}

/* `remote` is a remote's name, a group of remotes or a URL. */
static void add_remote(struct push *push, const char *remote, bool is_certain)
{
    struct push_targets *remotes = &push->destinations->remotes;
    add_target(remotes, remote, is_certain);
    if (!remote)
        return;
    struct strings groups = get_setting_values(push, text_concat("remotes.", remote));
    struct strings members = text_split(strings_join(&groups, " "), " \t");
    LIST_EACH (member, &members)
        add_target(remotes, *member, is_certain);
    const char *url = get_setting(push, text_format("remote.%s.url", remote)) ?: remote;
    bool is_configured = false;
    LIST_EACH (entry, &push->config) {
        if (!text_among(entry->key, "remote.*.url remote.*.pushurl") ||
            !text_same(entry->value, url))
            continue;
        const char *name = entry->key + strlen("remote.");
        add_target(remotes, text_copy(name, (size_t)(strrchr(name, '.') - name)), is_certain);
        is_configured = true;
    }
    /* One repository has many URLs. */
    if (!is_configured && strpbrk(remote, ":/"))
        add_target(remotes, NULL, false);
}

static void add_default_remotes(struct push *push)
{
    LIST_EACH (branch, &push->branches) {
        const char *name = value_start(&branch->name);
        const char *remote = get_setting(push, text_format("branch.%s.pushremote", name))
                                 ?: get_setting(push, "remote.pushdefault")
                                 ?: get_setting(push, text_format("branch.%s.remote", name));
        add_remote(push, *name ? remote ?: "origin" : NULL, branch->is_certain);
    }
}

/* For the refspec SOURCE:DESTINATION with a `*` on each side. */
static void add_matching_refs(struct push *push, const char *source, const char *destination,
                              bool is_certain)
{
    const char *star = strchr(source, '*'), *destination_star = strchrnul(destination, '*');
    const char *prefix = text_copy(source, (size_t)(star - source));
    struct strings refs = {};
    if (!push->repository || !list_git_refs(push->repository, prefix, &refs))
        add_ref(push, NULL, false);
    LIST_EACH (branch, &push->branches)
        if (value_is_known(&branch->name))
            LIST_ADD(&refs, text_concat("refs/heads/", branch->name.text));
    LIST_EACH (ref, &refs) {
        if (!text_glob(source, *ref) || strchr(star + 1, '*'))
            continue;
        int length = (int)(strlen(*ref) + 1 - strlen(source));
        add_ref(push,
                text_format("%.*s%.*s%s", (int)(destination_star - destination), destination,
                            length, *ref + strlen(prefix),
                            destination_star + (*destination_star != '\0')),
                is_certain);
    }
    /* An earlier git command may have created a branch that the pattern matches. */
    if (push->call->context.walk->may_have_new_branch && !text_starts(source, "refs/tags/"))
        add_ref(push, NULL, false);
}

static void add_all_branches(struct push *push, bool is_certain)
{
    add_matching_refs(push, "refs/heads/*", "refs/heads/*", is_certain);
}

static struct strings get_configured_refspecs(const struct push *push)
{
    struct strings refspecs = {};
    LIST_EACH (remote, &push->destinations->remotes) {
        const char *name = value_start(&remote->name);
        struct strings values = get_setting_values(push, text_format("remote.%s.push", name));
        LIST_EACH (value, &values)
            LIST_ADD(&refspecs, *value);
        if (text_among(get_setting(push, text_format("remote.%s.mirror", name)) ?: "",
                       "true yes on 1"))
            LIST_ADD(&refspecs, "refs/*:refs/*");
    }
    return refspecs;
}

/* A source without a destination goes to the same name, unless the config maps it to another. */
static void add_source(struct push *push, const char *source, bool is_certain)
{
    const char *name = shorten_git_ref(source), *ref = text_concat("refs/heads/", name);
    add_ref(push, name, is_certain);
    const char *target = push->repository ? read_symbolic_ref(push->repository, ref) : NULL;
    if (target)
        add_ref(push, target, is_certain);
    struct strings modes = get_setting_values(push, "push.default");
    const char *upstream = get_setting(push, text_format("branch.%s.merge", name));
    if (strings_have(&modes, "upstream") || strings_have(&modes, "tracking")) {
        if (upstream)
            add_ref(push, upstream, is_certain);
        if (push->call->context.walk->may_have_new_branch)
            add_ref(push, NULL, false);
    }
    struct strings refspecs = get_configured_refspecs(push);
    LIST_EACH (refspec, &refspecs) {
        const char *from = *refspec + (**refspec == '+'), *colon = strrchr(from, ':');
        if (!colon || !text_glob(shorten_git_ref(text_copy(from, (size_t)(colon - from))), name))
            continue;
        add_ref(push, strchr(colon, '*') ? NULL : colon + 1, is_certain);
    }
}

static void add_current_branches(struct push *push, bool is_certain)
{
    LIST_EACH (branch, &push->branches)
        if (value_is_known(&branch->name))
            add_source(push, branch->name.text, is_certain && branch->is_certain);
        else
            add_ref(push, NULL, false);
}

static void add_refspec(struct push *push, const char *refspec, bool is_certain)
{
    add_target(&push->destinations->refs, refspec, is_certain);
    refspec += *refspec == '+';
    const char *colon = strrchr(refspec, ':');
    const char *source = colon ? text_copy(refspec, (size_t)(colon - refspec)) : refspec;
    if (text_equal(refspec, ":"))
        add_all_branches(push, is_certain);
    else if (strchr(source, '*'))
        add_matching_refs(push, source, colon ? colon + 1 : source, is_certain);
    else if (colon)
        add_ref(push, colon + 1, is_certain);
    else if (text_among(source, "HEAD @"))
        add_current_branches(push, is_certain);
    else if (strstr(source, "@{"))
        add_ref(push, NULL, false);
    else
        add_source(push, source, is_certain);
}

static void add_default_refs(struct push *push)
{
    struct strings refspecs = get_configured_refspecs(push);
    LIST_EACH (refspec, &refspecs)
        add_refspec(push, *refspec, true);
    struct strings modes = get_setting_values(push, "push.default");
    if (strings_have(&modes, "matching"))
        add_all_branches(push, text_same(get_setting(push, "push.default"), "matching"));
    add_current_branches(push, !refspecs.count);
    if (push->call->context.walk->may_have_new_config)
        add_ref(push, NULL, false);
}

static void resolve_push(const struct call *call)
{
    constexpr size_t PUSH_WORK = 5000;
    const struct scan *scan = &call->scan;
    struct invocation *invocation = call->context.by;
    invocation->push = invocation->push ?: NEW(struct push_destinations);
    struct push push = {.call = call, .destinations = invocation->push};
    push.repository = scan_find(scan, "other-repository") ? NULL : repository_here(&call->context);
    read_settings(&push);
    find_current_branches(&push);

    const struct given_option *option = scan_find(scan, "remote");
    const struct value *remote = scan->operands.count            ? scan->operands.items
                                 : option && option->value_count ? option->values
                                                                 : NULL;
    if (remote)
        add_remote(&push, value_is_known(remote) ? remote->text : NULL, true);
    else
        add_default_remotes(&push);

    struct values refspecs = values_from(&scan->operands, !remote || !remote->several);
    LIST_EACH (refspec, &refspecs) {
        walk_charge(&call->context, PUSH_WORK);
        if (value_is_known(refspec) && !walk_is_exhausted(call->context.walk))
            add_refspec(&push, refspec->text, true);
        else
            add_ref(&push, NULL, false);
    }
    if (scan_find(scan, "all-branches"))
        add_all_branches(&push, true);
    if (scan_find(scan, "all-tags") || scan_find(scan, "follow-tags"))
        add_matching_refs(&push, "refs/tags/*", "refs/tags/*", scan_find(scan, "all-tags"));
    if (!refspecs.count && !scan_find(scan, "all-branches") && !scan_find(scan, "all-tags"))
        add_default_refs(&push);
    walk_charge(&call->context, PUSH_WORK + push.destinations->refs.count);
}

/* Sets `branch`, which stays unknown if the call does not name it. False if HEAD stays as it is. */
static bool find_switched_branch(const struct scan *scan, const char *command, struct value *branch)
{
    const struct given_option *created = scan_find(scan, "new-branch");
    const struct values *operands = &scan->operands;
    if (created && created->value_count) {
        *branch = created->values[0];
        return true;
    }
    if (text_among(command, "checkout switch")) {
        /* `--track origin/main` derives the name, and `-` is the previous branch. */
        if (operands->count == 1 && !scan_find(scan, "tracked") &&
            !text_among(value_start(operands->items), "- *@* HEAD"))
            *branch = operands->items[0];
        return operands->count == 1 && !scan->after_dashes;
    }
    return scan_find(scan, "renaming") ||
           (text_among(command, "rebase symbolic-ref") && operands->count == 2) ||
           text_equal(command, "bisect") ||
           (scan->depth > 2 && text_equal(value_start(&scan->normalised.items[2]), "branch"));
}

void track_git_refs(const struct call *call)
{
    const struct scan *scan = &call->scan;
    struct walk *walk = call->context.walk;
    const char *command = record_text(scan_command(scan)->name);
    bool is_git = text_equal(record_text(scan->records[0]->name), "git");
    if (is_git && scan->depth == 2 && text_equal(command, "push")) {
        resolve_push(call);
        return;
    }
    struct branch_switch change = {.subcommand = call->context.subcommand};
    bool switches = is_git ? find_switched_branch(scan, command, &change.branch)
                           : text_equal(command, "checkout");
    if (switches) {
        change.repository = repository_here(&call->context);
        LIST_ADD(&walk->branch_switches, change);
    }
    walk->may_have_new_branch |=
        switches || text_among(command, "branch update-ref refs fetch") ||
        (scan->depth > 1 && text_equal(record_text(scan->records[1]->name), "worktree"));
    walk->may_have_new_config |= call_does(call, ACTION_REPO_CONFIG) && !switches;
}
