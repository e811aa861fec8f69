/* What a program is known to print, for the idioms that feed it to another. */

#include "base/file.h"
#include "effects/commands/call.h"
#include "effects/files/locate.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"
#include "git/repository.h"

#include <sys/stat.h>
#include <unistd.h>

static struct value line(const char *text)
{
    return text ? value_known(text_concat(text, "\n")) : (struct value){0};
}

/* git prints nothing in a repository that someone else owns. */
static bool is_ours(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && status.st_uid == geteuid();
}

static const char *toplevel(const struct context *context)
{
    const char *cwd = context->state->cwd;
    const struct git_repository *repository = repository_here(context);
    LIST_EACH (variable, &context->walk->input->environment->kept)
        if (text_among(*variable, "GIT_DIR=* GIT_WORK_TREE=* GIT_CEILING_DIRECTORIES=*"))
            return NULL;
    if (!repository || !repository->work_tree || context->walk->ran_unknown_code ||
        path_within(repository->git_dir, cwd) || !is_ours(repository->work_tree) ||
        !is_ours(repository->git_dir) || git_repository_risk(repository, GIT_USE_READ))
        return NULL;
    return repository->work_tree;
}

/* mktemp's own record says what it writes. This only names the result. */
static struct value fresh_name(const struct call *call)
{
    const struct values *operands = &call->scan.operands;
    const char *template = operands->count ? value_start(&operands->items[0]) : "tmp.XXXXXX";
    struct value directory = variable_peek(&call->context, "TMPDIR").value;
    bool is_file = true;
    LIST_EACH (given, &call->scan.options) {
        if (!text_among(record_text(given->option->name), "-d --directory -q --quiet -t"))
            return (struct value){0};
        is_file &= !text_among(record_text(given->option->name), "-d --directory");
    }
    bool is_in_temp = !operands->count || scan_find(&call->scan, "in-temp");
    if (!values_all_known(operands) || operands->count > 1 ||
        (is_in_temp ? strchr(template, '/') != NULL : *template != '/'))
        return (struct value){0};
    if (is_in_temp) {
        bool is_default = value_is(&directory, "") || (!value_is_known(&directory) &&
                                                       !state_find(call->context.state, "TMPDIR"));
        if (!is_default && (!value_is_known(&directory) || *directory.text != '/'))
            return (struct value){0};
        template = path_join(is_default ? "/tmp" : directory.text, template);
    }
    const char *run = strstr(path_base(template), "XXX");
    const char *suffix = run ? run + strspn(run, "X") : "X";
    if (strchr(suffix, 'X') || !file_is_directory(path_parent(template)))
        return (struct value){0};
    const char *start = text_copy(template, (size_t)(run - template));
    return (struct value){VALUE_FRESH, .is_file = is_file, .text = start,
                          .shape = text_format("%s" VALUE_GAP "%s", start, suffix)};
}

static struct value tracked_names(const struct call *call)
{
    const struct state *state = call->context.state;
    struct file_set *set = NEW(struct file_set);
    *set = (struct file_set){.cwd = state->cwd,
                             .is_tracked = true,
                             .has_bare_names = true,
                             .is_listing = true,
                             .only_included = call->scan.operands.count > 0};
    LIST_EACH (operand, &call->scan.operands) {
        if (!value_is_known(operand) || char_in(*operand->text, ":/") ||
            strstr(operand->text, ".."))
            return (struct value){0};
        bool is_extension = text_starts(operand->text, "*.") && !strpbrk(operand->text + 1, "*?[/");
        file_set_add_pattern(set, is_extension ? operand->text : NULL, true, false);
    }
    if (!state->cwd)
        return (struct value){0};
    LIST_ADD(&set->roots, state->cwd);
    /* Even with -z a name may look like an option. */
    if (!file_set_has_plain_names(&call->context, set))
        return (struct value){0};
    return (struct value){VALUE_FOUND, .found = set,
                          .nul_separated = call_does(call, ACTION_PRINT_NUL)};
}

static struct value listed_names(const struct call *call)
{
    const struct context *context = &call->context;
    struct file_set *set = NEW(struct file_set);
    *set = transfer_filter(call);
    set->is_listing = set->has_bare_names = true;
    set->only_files = !set->follows_links;
    set->cwd = context->state->cwd;
    struct value names = {VALUE_FOUND, .found = set,
                          .nul_separated = call_does(call, ACTION_PRINT_NUL)};
    size_t listings = 0;
    LIST_EACH (use, &call->uses) {
        if (use->role < ROLE_LIST || use->role > ROLE_READ_TREE)
            continue;
        const struct value *name = &use->value;
        if (name->kind == VALUE_FOUND && use->role == ROLE_READ && !listings++) {
            names.found = name->found;
            continue;
        }
        struct resolved root =
            value_is_known(name) ? path_of(context, name, PATH_FOLLOW) : (struct resolved){0};
        /* ls prints a directory's entries by their bare names. */
        if (!root.path || root.doubtful ||
            !text_same(root.path, path_of(context, name, PATH_KEEP_LAST_LINK).path) ||
            *name->text == '-' || strpbrk(name->text, ODD_IN_NAMES) || !text_is_ascii(name->text) ||
            (use->role == ROLE_LIST &&
             (file_is_directory(root.path) || changes_write(context, root.path))))
            return (struct value){0};
        LIST_ADD(&set->roots, root.path);
    }
    return !listings != !set->roots.count ? names : (struct value){0};
}

static const char *computed_path(const struct call *call)
{
    const struct context *context = &call->context;
    const struct values *operands = &call->scan.operands;
    const char *program = record_text(call->scan.records[0]->name);
    size_t most = text_equal(program, "basename") ? 2 : 1;
    if (!operands->count || operands->count > most || !values_all_known(operands) ||
        !*operands->items[0].text || call->scan.strays.count)
        return NULL;
    const char *path = path_without_last_slashes(operands->items[0].text),
               *base = path[1] ? path_base(path) : path;
    if (text_equal(program, "dirname"))
        return path_without_last_slashes(path_parent(path));
    if (text_equal(program, "basename")) {
        const char *suffix = operands->count == 2 ? operands->items[1].text : "";
        return text_ends(base, suffix) && strlen(base) > strlen(suffix)
                   ? text_copy(base, strlen(base) - strlen(suffix))
                   : base;
    }
    if (text_equal(program, "which"))
        return program_find(context, &operands->items[0]);
    struct resolved real = path_of(context, &operands->items[0], PATH_FOLLOW);
    return real.path && !real.doubtful &&
                   file_exists(path_join(context->state->cwd ? context->state->cwd : "/",
                                         operands->items[0].text)) &&
                   file_exists(real.path) && !changes_delete(context, real.path)
               ? real.path
               : NULL;
}

/* git itself makes no branch whose name starts with `-`, but HEAD is a file in the workspace. */
static bool has_odd_branch(const struct context *context)
{
    enum { HEAD_SIZE_MAX = 4096 };
    const char *cwd = context->state->cwd;
    const struct git_repository *repository = repository_here(context);
    struct buffer head = {0};
    if (!repository)
        return !cwd;
    return !file_read(path_join(repository->git_dir, "HEAD"), HEAD_SIZE_MAX, &head) ||
           strstr(head.data, "/-") || strstr(head.data, "/+");
}

static struct value promised_output(const struct call *call)
{
    const struct context *context = &call->context;
    struct value input = context->input->content;
    if (call_does(call, ACTION_PRINT_NAME) && call_does(call, ACTION_REPO_READ) &&
        has_odd_branch(context))
        return (struct value){0};
    if (call_does(call, ACTION_PRINT_NUMBER) || call_does(call, ACTION_PRINT_NAME)) {
        struct value word = call_does(call, ACTION_PRINT_NUMBER)
                                ? value_number()
                                : (struct value){.kind = VALUE_NAME};
        word.may_be_empty = true;
        word.is_git_name = call_does(call, ACTION_REPO_READ);
        return word;
    }
    if (call_does(call, ACTION_PRINT_CWD))
        return line(context->state->cwd);
    if (call_does(call, ACTION_PRINT_TOPLEVEL))
        return line(toplevel(context));
    if (call_does(call, ACTION_PRINT_TEMP))
        return fresh_name(call);
    if (call_does(call, ACTION_PRINT_FILES))
        return walk_is_exhausted(context->walk) ? (struct value){0} : listed_names(call);
    if (call_does(call, ACTION_PRINT_PATH))
        return line(computed_path(call));
    if (call_does(call, ACTION_PRINT_TRACKED))
        return tracked_names(call);
    if (call->names_files || call->scan.operands.count > 1)
        return (struct value){0};
    if (call_does(call, ACTION_PRINT_INPUT))
        return input;
    bool is_by_line = input.kind == VALUE_FOUND
                          ? !input.nul_separated
                          : input.kind == VALUE_NAME || value_is_integer(&input);
    if (!call_does(call, ACTION_PRINT_LINES) || !is_by_line || value_is_known(&input))
        return (struct value){0};
    input.may_be_empty = true;
    return input;
}

struct value call_output(const struct call *call)
{
    struct value output = call->output;
    if (call_does(call, ACTION_PRINT_OTHER) || call->context.by->runs_unknown)
        output = (struct value){0};
    else if (output.kind == VALUE_UNKNOWN)
        output = promised_output(call);
    output.foreign =
        call->output.foreign || call_uses_network(call) || call_does(call, ACTION_DECODE);
    return output;
}
