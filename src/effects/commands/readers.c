/* Programs whose operands are a language of their own. programs/languages.programs has the marks.
 */

#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/files/skipped_files.h"
#include "effects/files/truncation.h"
#include "effects/languages/language.h"
#include "effects/languages/patch.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

static void read_shell_input(struct call *call, const struct values *arguments, bool is_posix)
{
    struct context *context = &call->context;
    struct value text = context->input->content;
    context->by->reads_pipe |= context->input->kind == STREAM_PIPE;

    /* Its commands share that stdin, and one that reads from it changes what comes next. */
    struct context shell = *context;
    shell.input = NEW(struct stream);
    *shell.input = (struct stream){STREAM_PIPE, .was_read = false};
    call->output.foreign |= walk_in_new_shell(&shell, &text, arguments, is_posix).foreign;
    const char *line_end = strchr(value_start(&text), '\n');
    if (shell.input->was_replaced || (line_end && line_end[1] && shell.input->was_read))
        note_hazard(context, HAZARD_UNPROVED_DATA,
                    "runs a script from stdin, whose own commands may change what it reads next");
}

static void read_shell(struct call *call, enum reader reader)
{
    const struct scan *scan = &call->scan;
    struct values operands = scan->operands, *arguments = NEW(struct values);
    if (scan_find(scan, "about"))
        return;
    if (reader == READER_OTHER_SHELL)
        call_unproved(call, "is a shell whose syntax we do not follow");
    if (operands.count && value_is(&operands.items[0], "-"))
        operands = values_from(&operands, 1);
    const struct value *first = operands.count ? &operands.items[0] : NULL;
    if (first && (*value_start(first) == '+' || scan->unproved)) {
        note_unresolved_code(&call->context, first, "the shell has options that we do not follow");
        LIST_EACH (operand, &operands)
            if (value_is_known(operand) && strchr(operand->text, ' '))
                walk_in_new_shell(&call->context, operand, NULL, false);
    }
    if (first && scan_find(scan, "string")) {
        *arguments = values_from(&operands, 2);
        LIST_EACH (argument, arguments)
            assign_value_origin(argument, NULL);
        bool is_shifted = operands.count > 1 && operands.items[1].several;
        call->output = walk_in_new_shell(&call->context, first, is_shifted ? NULL : arguments,
                                         reader == READER_SH);
    } else if (!first || scan_find(scan, "from-input") ||
               text_among(value_start(first), "/dev/stdin /dev/fd/* /proc/*/fd/*")) {
        *arguments = values_from(&operands, !scan_find(scan, "from-input"));
        read_shell_input(call, arguments, reader == READER_SH);
    } else if (first->kind == VALUE_PIPE || first->foreign) {
        note_unresolved_code(&call->context, first, "it runs a script that cannot be resolved");
        if (first->kind == VALUE_PIPE)
            walk_in_new_shell(&call->context, first->content, NULL, false);
    } else if (scan_find(scan, "syntax-only")) {
        path_note(&call->context, (struct effect){.kind = EFFECT_READ}, first);
    } else {
        call_unproved(call, text_format("runs the script %s", value_show(first)));
        path_note_script(&call->context, first);
        LIST_EACH (operand, &operands) {
            path_note_mention(&call->context, operand);
            record_possible_read(&call->context, operand);
        }
    }
}

/* The pieces given with -e, or else the first operand. NULL if any is unknown. */
static const char *program_text(const struct call *call, struct value *whole)
{
    struct values pieces = {0};
    LIST_EACH (given, &call->scan.options)
        if (given->value_count && option_has_mark(given, "program"))
            LIST_ADD(&pieces, given->values[0]);
    if (!pieces.count && !scan_find(&call->scan, "program") && call->scan.operands.count)
        LIST_ADD(&pieces, call->scan.operands.items[0]);
    struct strings texts = {0};
    *whole = values_concatenate(&pieces);
    LIST_EACH (piece, &pieces) {
        /* `sed -n "${from},${to}p"`: no digits can turn this into another command. */
        bool is_range = piece->kind == VALUE_NUMBER &&
                        !piece->shape[strspn(piece->shape, VALUE_GAP "0123456789,;+~$!pqd")];
        if (!is_range && !value_is_known(piece))
            return NULL;
        LIST_ADD(&texts, is_range ? value_fill(piece, "1") : piece->text);
    }
    return strings_join(&texts, "\n");
}

static void add_files(struct call *call, const struct strings *names, enum effect_kind kind)
{
    LIST_EACH (name, names) {
        struct value file = value_known(*name);
        if (kind == EFFECT_WRITE || !value_is(&file, "-"))
            path_note(&call->context, (struct effect){.kind = kind}, &file);
    }
}

static void walk_shell_commands(struct call *call, const struct strings *commands)
{
    LIST_EACH (command, commands) {
        struct context piped = call->context;
        struct value shell_text = value_known(*command);
        piped.repeats = piped.out_of_order = true;
        piped.input = NEW(struct stream);
        *piped.input =
            (struct stream){STREAM_PIPE, .content.foreign = call->context.input->content.foreign};
        call->output.foreign |= walk_in_new_shell(&piped, &shell_text, NULL, true).foreign;
    }
}

/* BWK awk skips an option that it does not know, so any later word may be the program. */
static void walk_alternative_awk_programs(struct call *call)
{
    struct values arguments = values_from(call->scan.words, 1);
    LIST_EACH (argument, &arguments) {
        struct language_facts facts = awk_read(value_start(argument));
        walk_shell_commands(call, &facts.commands);
    }
}

/* The output replaces each input file, and only the program's own commands print. */
static bool has_only_explicit_output(const struct call *call, const char *program,
                                     const struct language_facts *facts)
{
    const struct given_option *library = scan_find(&call->scan, "library");
    if (library)
        return library->value_count &&
               text_among(value_start(&library->values[0]), "inplace inplace.awk");
    return scan_find(&call->scan, "in-place") &&
           (scan_find(&call->scan, "quiet") || facts->discards_every_line ||
            text_starts(program, "#n\n"));
}

static void read_language(struct call *call, struct language_facts (*read)(const char *))
{
    struct value whole;
    const char *text = program_text(call, &whole);
    if (whole.foreign)
        note_foreign_code(&call->context, &whole);
    if (!text) {
        call_unproved(call, "has a program that cannot be resolved");
        return;
    }
    struct language_facts facts = read(text);
    if (facts.unproved)
        call_unproved(call, text_format("has a program that is not proved: %s", facts.unproved));
    add_files(call, &facts.reads, EFFECT_READ);
    add_files(call, &facts.writes, EFFECT_WRITE);
    LIST_EACH (name, &facts.truncations) {
        struct value file = value_known(*name);
        record_file_truncation(&call->context, &file);
    }
    if (!facts.prints && !facts.unproved && !scan_find(&call->scan, "program-file") &&
        has_only_explicit_output(call, text, &facts))
        note_hazard(
            &call->context, HAZARD_SELF_TRUNCATION,
            "it edits in place with a program that prints nothing, which empties each file");
    walk_shell_commands(call, &facts.commands);
    call->edit = facts.changes.count ? strings_join(&facts.changes, "; ") : NULL;
    call->actions |= (uint64_t)facts.reads_environment << ACTION_ENVIRONMENT;
    call->actions |= (uint64_t)facts.only_selects_lines << ACTION_PRINT_LINES;
}

static void note_backups(struct call *call)
{
    const struct given_option *in_place = scan_find(&call->scan, "in-place");
    if (!in_place || !in_place->value_count || value_is(&in_place->values[0], ""))
        return;
    const struct value *suffix = &in_place->values[0];
    for (size_t i = 0, count = call->uses.count; i < count; i++) {
        struct use use = call->uses.items[i];
        if (use.role != ROLE_EDIT)
            continue;
        bool is_plain = value_is_known(suffix) && !strpbrk(suffix->text, "*/");
        if (is_plain && value_is_known(&use.value))
            use.value = value_known(text_concat(use.value.text, suffix->text));
        else if (!is_plain || use.value.kind != VALUE_FOUND ||
                 !text_among(suffix->text, ".bak .orig ~"))
            use.value = (struct value){0};
        LIST_ADD(&call->uses, {.role = ROLE_WRITE, .value = use.value});
    }
}

static void read_env(struct call *call)
{
    struct context *context = &call->context;
    struct values operands = call->scan.operands;
    if (scan_find(&call->scan, "about"))
        return;
    bool has_dash = operands.count && value_is(&operands.items[0], "-");
    if (has_dash || scan_find(&call->scan, "empty")) {
        struct state *state = state_copy(context->state);
        state->binding_count = 0;
        state->empty_environment = true;
        context->state = state;
    }
    LIST_EACH (given, &call->scan.options) {
        if (!given->value_count)
            continue;
        const struct value *value = &given->values[0];
        if (option_has_mark(given, "unset") && value_is_known(value))
            variable_store(
                context,
                (struct binding){.name = value->text, .value = value_known(""), .is_unset = true});
        else if (option_has_mark(given, "unset") || option_has_mark(given, "split"))
            note_hazard(context, HAZARD_UNRESOLVED_COMMAND, "`env` builds the command from text");
        if (option_has_mark(given, "split"))
            walk_in_new_shell(context, value, NULL, false);
    }
    size_t at = has_dash;
    for (; at < operands.count && strchr(value_start(&operands.items[at]), '='); at++)
        role_set_variable(call, &operands.items[at]);
    struct values command = values_from(&operands, at);
    call->output = call_start(call, &command);
    call->actions |= (uint64_t)!command.count << ACTION_ENVIRONMENT;
}

static void read_patch(struct call *call)
{
    const struct values *operands = &call->scan.operands;
    const struct value *patch = operands->count ? operands->items : &call->context.input->content;
    if (!value_is_known(patch))
        call_unproved(call, "applies a patch that cannot be resolved");
    /* The known start of an unresolved patch can still meet a guard. */
    struct patch_files files = parse_patch_files(value_start(patch));
    LIST_EACH (file, &files) {
        static const enum role roles[] = {[PATCH_ADD] = ROLE_WRITE,
                                          [PATCH_UPDATE] = ROLE_EDIT,
                                          [PATCH_DELETE] = ROLE_DELETE,
                                          [PATCH_MOVE_TO] = ROLE_WRITE};
        LIST_ADD(&call->uses, {.role = roles[file->operation], .value = value_known(file->path)});
    }
}

void reader_apply(struct call *call, enum reader reader)
{
    if (reader == READER_PATCH)
        read_patch(call);
    if (reader == READER_SED || reader == READER_AWK) {
        read_language(call, reader == READER_SED ? sed_read : awk_read);
        note_backups(call);
        if (scan_find(&call->scan, "gawk-only"))
            walk_alternative_awk_programs(call);
    }
    roles_apply(call);
    record_homonyms(&call->context);
    if (reader == READER_BASH || reader == READER_SH || reader == READER_OTHER_SHELL)
        read_shell(call, reader);
    else if (reader == READER_ENV)
        read_env(call);
    else if (reader == READER_XARGS)
        xargs_apply(call);
}
