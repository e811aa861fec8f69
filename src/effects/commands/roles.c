/* What each role means as effects. */

#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/files/truncation.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"
#include "git/repository.h"

#include <stdlib.h>

static void note(const struct call *call, enum effect_kind kind, const struct value *name)
{
    path_note(&call->context, (struct effect){.kind = kind}, name);
}

static void change_directory(struct call *call, const struct value *name)
{
    if (value_is(name, ""))
        return;
    struct resolved resolved = path_of(&call->context, name, PATH_FOLLOW);
    struct state *state = state_copy(call->context.state);
    state->cwd = state->logical_cwd = resolved.doubtful ? NULL : resolved.path;
    call->context.state = state;
    variable_set(&call->context, "PWD", state->cwd ? value_known(state->cwd) : (struct value){0});
}

void role_set_variable(struct call *call, const struct value *assignment)
{
    const char *text = value_start(assignment);
    size_t length = name_length(text);
    if (assignment->several)
        call_unproved(call, "has an assignment that may be several words");
    if ((assignment->several && assignment->kind == VALUE_UNKNOWN) || !strchr(text, '='))
        note_hazard(&call->context, HAZARD_RISKY_VARIABLE,
                    "it sets a variable whose name cannot be resolved");
    else if (!length || text[length] != '=')
        note_hazard(&call->context, HAZARD_RISKY_VARIABLE,
                    "it sets a variable that bash may take for a function");
    else
        variable_export(&call->context, text_copy(text, length),
                        value_after(assignment, length + 1));
}

static bool has_notrunc_operand(const struct call *call)
{
    LIST_EACH (operand, &call->scan.operands)
        if (text_glob("conv=*notrunc*", value_start(operand)))
            return true;
    return false;
}

static void use_keyed(struct call *call, const struct value *word)
{
    const char *text = value_start(word);
    if (word->several || !strchr(text, '=')) {
        if (!value_is_known(word))
            note_hazard(&call->context, HAZARD_UNRESOLVED_ARGUMENT, NULL);
    } else if (text_among(text, "if=* of=*")) {
        struct value name = value_after(word, strlen("if="));
        note(call, *text == 'i' ? EFFECT_READ : EFFECT_WRITE, &name);
        if (*text == 'i')
            record_file_read(&call->context, &name);
        else if (!has_notrunc_operand(call))
            record_file_truncation(&call->context, &name);
    }
}

static void use_data(const struct call *call, const struct value *word)
{
    const char *text = value_start(word);
    size_t key = strcspn(text, "=@");
    bool is_file = text[key] == '@' || (text[key] && char_in(text[key + 1], "@<"));
    if (!value_is_known(word) && (!text[key] || !text[key + 1]) && word->kind == VALUE_UNKNOWN &&
        !is_file)
        call_unproved(call, "has a value that cannot be resolved and could name a file");
    if (!is_file)
        return;
    struct value name = value_after(word, key + 1 + (text[key] == '='));
    if (value_is_known(&name))
        name.text = text_copy(name.text, strcspn(name.text, ";"));
    if (!value_is(&name, "-"))
        note(call, EFFECT_READ, &name);
}

static bool sets_id_bit(const char *mode)
{
    if (text_is_digits(mode + char_in(*mode, "+=")))
        return strtoul(mode + char_in(*mode, "+="), NULL, 8) & 06000;
    bool adds = false;
    for (; *mode; mode++) {
        adds = char_in(*mode, "+=") || (adds && !char_in(*mode, "-,"));
        if (adds && *mode == 's')
            return true;
    }
    return false;
}

static void use_git_setting(const struct call *call, const struct value *word, bool is_for_this_run)
{
    const char *text = value_start(word), *equals = is_for_this_run ? strchr(text, '=') : NULL;
    if (!value_is_known(word) && (!equals || word->several)) {
        note_hazard(&call->context, HAZARD_GIT_PROGRAM_SETTING,
                    "it sets a git setting that cannot be resolved");
        return;
    }
    const char *key = equals ? text_copy(text, (size_t)(equals - text)) : text;
    const char *value = equals && value_is_known(word) ? equals + 1 : NULL;
    const struct values *operands = &call->scan.operands;
    if (!is_for_this_run && operands->count == 2 && value_is(&operands->items[0], key) &&
        value_is_known(&operands->items[1]))
        value = operands->items[1].text;
    enum git_setting kind = git_setting_kind(key, value);
    if (kind == GIT_SETTING_PROGRAM) {
        note_hazard(&call->context, HAZARD_GIT_PROGRAM_SETTING,
                    text_format("it sets %s, which can make git start a program", key));
    } else if (kind == GIT_SETTING_UNKNOWN && is_for_this_run) {
        call->context.by->has_odd_prefix = true;
        call_unproved(call, text_format("sets %s, which we do not know", key));
    }
}

/* Given a path outside the work tree, `git diff` compares plain files and directories. */
static bool leaves_work_tree(const struct call *call)
{
    const struct context *context = &call->context;
    const char *cwd = context->state->cwd;
    const struct git_repository *repository = repository_here(context);
    if (call->scan.operands.count != 2 ||
        !text_equal(record_text(scan_command(&call->scan)->name), "diff"))
        return false;
    LIST_EACH (operand, &call->scan.operands) {
        if (!repository || !repository->work_tree)
            return true;
        const char *text = value_start(operand);
        if (!path_within(repository->work_tree, path_clean_from(cwd, text)))
            return true;
    }
    return false;
}

static void use_git_path(const struct call *call, const struct value *word)
{
    if (leaves_work_tree(call)) {
        transfer_read_tree(call, EFFECT_READ, word);
        return;
    }
    record_secret_object(call, word);
    const char *text = value_start(word), *colon = strchr(text, ':');
    /* REV:PATH names an object, though never below a directory of that name. */
    if (colon && !word->several && !char_in(*text, "/.") && !value_is_known(word))
        return;
    if ((word->kind == VALUE_NAME || word->kind == VALUE_NUMBER) && !char_in(*text, "/.") &&
        !strstr(text, "/."))
        return;
    if (!value_is_known(word) || !colon || strstr(text, "../") || *text == '/')
        note(call, EFFECT_READ, word);
}

static void use_code(struct call *call, const struct value *code, bool is_file)
{
    call->actions |= 1ULL << ACTION_RUN;
    if (code->foreign)
        note_foreign_code(&call->context, code);
    if (is_file && text_among(value_start(code), "- /dev/stdin /dev/fd/* /proc/*/fd/*"))
        call->actions |= 1ULL << ACTION_RUN_INPUT;
    else if (is_file)
        path_note_script(&call->context, code);
    if (is_file)
        record_file_read(&call->context, code);
}

static void use_file(struct call *call, const struct use *use)
{
    const struct value *name = &use->value;
    if (value_is(name, "-") && (use->role == ROLE_READ || use->role == ROLE_OUTPUT))
        return;
    call->names_files |= !value_is(name, "-");
    if (use->role == ROLE_READ || use->role == ROLE_READ_TREE || use->role == ROLE_EDIT)
        record_file_read(&call->context, name);
    else if (use->role == ROLE_TRUNCATE || use->role == ROLE_OUTPUT)
        record_file_truncation(&call->context, name);
    switch (use->role) {
    case ROLE_LIST:
    case ROLE_LIST_TREE:
        note(call, EFFECT_LIST, name);
        break;
    case ROLE_READ:
    case ROLE_EDIT:
        note(call, EFFECT_READ, name);
        if (call_does(call, ACTION_TRY_SUFFIXES))
            suffixes_note_tried(call, name);
        if (call_does(call, ACTION_DROP_SUFFIX) && use->role == ROLE_EDIT)
            suffixes_note_unpacked(call, name);
        if (use->role == ROLE_EDIT)
            path_note(&call->context, (struct effect){.kind = EFFECT_WRITE, .detail = call->edit},
                      name);
        break;
    case ROLE_WRITE:
    case ROLE_TRUNCATE:
    case ROLE_OUTPUT:
        note(call, EFFECT_WRITE, name);
        break;
    case ROLE_READ_TREE:
    case ROLE_EDIT_TREE:
        transfer_read_tree(call, EFFECT_READ, name);
        if (use->role == ROLE_EDIT_TREE)
            transfer_read_tree(call, EFFECT_WRITE, name);
        break;
    case ROLE_WRITE_TREE:
        transfer_write_tree(call, name);
        break;
    default:
        path_note(
            &call->context,
            (struct effect){.kind = EFFECT_DELETE, .recursive = use->role == ROLE_DELETE_TREE},
            name);
    }
}

static void use_word(struct call *call, const struct use *use)
{
    const struct value *word = &use->value;
    switch (use->role) {
    case ROLE_COMMAND:
        call->output = call_start(call, &use->rest);
        break;
    case ROLE_SHELL:
    case ROLE_SHELL_WORDS: {
        struct value text = use->role == ROLE_SHELL ? *word : values_concatenate(&use->rest);
        call->output.foreign |= walk_in_new_shell(&call->context, &text, NULL, true).foreign;
        break;
    }
    case ROLE_CODE:
    case ROLE_CODE_FILE:
        use_code(call, word, use->role == ROLE_CODE_FILE);
        break;
    case ROLE_ARGUMENT:
    case ROLE_GIT_URL:
        path_note_mention(&call->context, word);
        record_possible_read(&call->context, word);
        break;
    case ROLE_KEYED:
        use_keyed(call, word);
        break;
    case ROLE_DATA:
        use_data(call, word);
        break;
    case ROLE_MODE:
        if (!value_is_known(word) || sets_id_bit(word->text))
            note_hazard(&call->context,
                        value_is_known(word) ? HAZARD_SETUID : HAZARD_UNRESOLVED_ARGUMENT, NULL);
        break;
    case ROLE_GIT_SETTING:
    case ROLE_GIT_KEY:
        use_git_setting(call, word, use->role == ROLE_GIT_SETTING);
        break;
    case ROLE_GIT_REMOTE:
        if (value_is_known(word) &&
            text_among(word->text, "https://* http://* ssh://* git://* git@*:*"))
            call->actions |= 1ULL << ACTION_DOWNLOAD;
        else if (!value_is_known(word) || strpbrk(word->text, ":/\\") || char_in(*word->text, ".~"))
            call->actions |= 1ULL << ACTION_NETWORK;
        break;
    case ROLE_ADDED_WORKTREE:
        record_added_worktree(call, word);
        break;
    case ROLE_REMOVED_WORKTREE:
        record_removed_worktree(call, word);
        break;
    case ROLE_GIT_PATH:
        use_git_path(call, word);
        break;
    default:
        if (use->role >= ROLE_LIST && use->role <= ROLE_DELETE_TREE)
            use_file(call, use);
    }
}

void roles_apply(struct call *call)
{
    LIST_EACH (use, &call->uses) {
        if (use->role == ROLE_DIRECTORY)
            change_directory(call, &use->value);
        else if (use->role == ROLE_VARIABLE)
            role_set_variable(call, &use->value);
    }
    LIST_EACH (use, &call->uses)
        use_word(call, use);
    transfers_apply(call);
}
