/* Starting a program, and following its record. */

#include "effects/commands/program.h"
#include "effects/commands/call.h"
#include "effects/files/locate.h"
#include "effects/files/paths.h"
#include "effects/files/truncation.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

/* Windows ignores case and adds .exe, which matters to the guards. */
static const struct record *find_record(const char *name, bool *is_exact)
{
    const struct record *record = record_find_command(&record_root, name);
    *is_exact = record != NULL;
    if (record)
        return record;
    char *lower = text_lower(name);
    if (text_ends(lower, ".exe"))
        lower[strlen(lower) - strlen(".exe")] = '\0';
    return text_equal(lower, name) ? NULL : record_find_command(&record_root, lower);
}

void call_unproved(const struct call *call, const char *why)
{
    note_kind(&call->context, EFFECT_RUN, why);
}

bool context_wrap(struct context *context, const struct values *words)
{
    enum { EXHAUSTED_WORDS_MAX = 4096 };
    context->wrapper = context->by;
    context->by = NULL;
    walk_charge(context, words->count * sizeof(struct value));
    if (++context->depth > NESTING_MAX)
        context->walk->effects->over_limit = "it is wrapped more than 64 levels deep";
    else if (walk_is_exhausted(context->walk) && context->depth > 1 &&
             words->count > EXHAUSTED_WORDS_MAX)
        context->walk->effects->over_limit =
            "it passes more words through wrappers than can be checked";
    return words->count && !context->walk->effects->over_limit;
}

struct value call_start(const struct call *call, const struct values *words)
{
    struct context inner = call->context;
    if (call->scan.has_unknown_word)
        note_hazard(&inner, HAZARD_UNPROVED_DATA,
                    "has a word that cannot be resolved and may change what it starts");
    struct value output =
        context_wrap(&inner, words) ? program_run(&inner, words) : (struct value){0};
    /* A wrapper may refuse its own arguments, or end the program early. */
    output.may_be_empty = true;
    return output;
}

static bool is_proved_query(const struct call *call)
{
    const struct invocation *invocation = call->context.by;
    /* Any other word from data could carry a file's content out to the service. */
    LIST_EACH (word, &invocation->words)
        if (!value_is_known(word) && (!word->is_git_name || word->foreign))
            return false;
    return !invocation->runs_unknown && !call_does(call, ACTION_NETWORK) &&
           !call_does(call, ACTION_DOWNLOAD);
}

static void note_actions(const struct call *call)
{
    const struct context *context = &call->context;
    if (call_does(call, ACTION_RUN_INPUT)) {
        context->by->reads_pipe |= context->input->kind == STREAM_PIPE;
        if (context->input->content.foreign)
            note_hazard(context, HAZARD_RUN_DOWNLOAD, NULL);
    }
    if (call_does(call, ACTION_RUN) || call_does(call, ACTION_RUN_INPUT))
        call_unproved(call, "runs code that we cannot see");
    if (call_uses_network(call) && !record_loopback_connection(call)) {
        record_remote_use(call);
        note_kind(context, is_proved_query(call) ? EFFECT_QUERY : EFFECT_NETWORK, NULL);
    }

    static const uint8_t plain[][2] = {{ACTION_SYSTEM, EFFECT_SYSTEM},
                                       {ACTION_INSPECT, EFFECT_INSPECT},
                                       {ACTION_ENVIRONMENT, EFFECT_ENVIRONMENT}};
    static const uint8_t of_git[][2] = {{ACTION_REPO_READ, EFFECT_REPO_READ},
                                        {ACTION_REPO_WRITE, EFFECT_REPO_WRITE},
                                        {ACTION_REPO_CONFIG, EFFECT_REPO_CONFIG}};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (call_does(call, plain[i][0]))
            note_kind(context, plain[i][1], NULL);
    for (size_t i = 0; i < COUNT_OF(of_git); i++)
        if (call_does(call, of_git[i][0]))
            repository_note(context, of_git[i][1]);
    if (call_does(call, ACTION_SHOW_BLOBS))
        record_git_content(call);
    if (call_does(call, ACTION_SHOW_EDITS))
        git_edits_note(call);
    if (call_does(call, ACTION_UNDO))
        record_undo(call);
    if (call_does(call, ACTION_STOP_JOBS))
        record_job_stop(call);
    record_local_effects(call);
}

static struct value follow_record(struct call *call, const struct record *record,
                                  const struct values *words)
{
    struct invocation *invocation = call->context.by;
    if (record->reader == READER_FIND) {
        find_apply(call, words);
        return call->output;
    }
    call->scan = scan_words(record, words);
    invocation->command = scan_command(&call->scan);
    invocation->normalised = call->scan.normalised;
    invocation->command_count = call->scan.depth;
    invocation->has_odd_prefix |= call->scan.has_odd_prefix;
    forms_apply(call);
    detect_search(call);
    reader_apply(call, record->reader);
    note_actions(call);
    if (call_does(call, ACTION_REPO_WRITE) || call_does(call, ACTION_REPO_CONFIG))
        track_git_refs(call);
    return call_output(call);
}

static void note_unknown_program(const struct context *context, const struct value *name,
                                 bool has_record)
{
    const struct invocation *invocation = context->by;
    if (invocation->is_impostor && invocation->program) {
        note_kind(context, EFFECT_RUN,
                  text_format("runs %s, which is no installed program", invocation->program));
        struct value file = value_known(invocation->program);
        path_note_script(context, &file);
    } else {
        note_kind(context, EFFECT_RUN,
                  text_format("runs %.200s, which is %s", name->text,
                              has_record ? "not certain to be the known program"
                                         : "not a program that we know"));
    }
}

/* Notes whatever keeps the program from being just the one that its name stands for. */
static void identify(const struct context *context, const struct value *name, bool is_known)
{
    /* With no work left, only a path could still lead to a denial. */
    if (walk_is_exhausted(context->walk) && !strchr(name->text, '/')) {
        context->by->is_impostor = true;
        note_kind(context, EFFECT_RUN, "comes too late in the text to be followed");
        return;
    }
    program_locate(context, name);
    if (!is_known || context->by->is_impostor)
        note_unknown_program(context, name, context->by->record);
    else
        shim_check(context);
    variables_check_exported(context);
}

struct value program_run(const struct context *context, const struct values *words)
{
    struct call call = {.context = *context};
    struct invocation *invocation = call.context.by = note_invocation(context, words);
    call.context.serial = ++context->walk->starts;
    invocation->command_count = 1;
    const struct value *name = &words->items[0];
    bool foreign = context->input->content.foreign, is_exact = false;
    LIST_EACH (word, words)
        foreign |= word->foreign;

    if (!value_is_known(name) || name->foreign) {
        struct value source = {.foreign = name->foreign || context->input->content.foreign};
        note_unresolved_code(&call.context, &source, "the command's name cannot be resolved");
    } else {
        if (*name->text == '=' && name->text[1] && name->text[1] != '=')
            note_hazard(&call.context, HAZARD_ZSH_EQUALS, NULL);
        invocation->record = find_record(path_base(name->text), &is_exact);
        identify(&call.context, name, is_exact);
    }
    struct value output = {0};
    if (invocation->record)
        output = follow_record(&call, invocation->record, words);
    for (size_t i = 1; !invocation->record && i < words->count; i++) {
        path_note_mention(&call.context, &words->items[i]);
        record_possible_read(&call.context, &words->items[i]);
    }
    if (!call.names_files && !call_does(&call, ACTION_REPO_READ))
        stream_disturb(context->input);
    output.may_be_empty |= !invocation->program;
    output.foreign |= foreign;
    return output;
}
