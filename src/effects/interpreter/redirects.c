#include "effects/expand/expand.h"
#include "effects/files/paths.h"
#include "effects/files/truncation.h"
#include "effects/interpreter/nodes.h"
#include "effects/model/notes.h"

static void set_input(struct context *context, const struct redirect *redirect,
                      struct stream stream)
{
    if (redirect->descriptor != 0) {
        /* It can come back as stdin through <&3 or /dev/fd/3. */
        context->input->content.foreign |= stream.content.foreign;
        return;
    }
    context->input = NEW(struct stream);
    *context->input = stream;
}

static struct value expand_target(struct context *context, const struct word *word)
{
    struct values targets = expand_words(context, word);
    /* sh neither splits nor globs here. */
    if (context->in_posix_shell && (!word_bare_text(word) || strpbrk(word_bare_text(word), "*?[")))
        return expand_string(context, word);
    if (targets.count == 1)
        return targets.items[0];
    return (struct value){.foreign = values_concatenate(&targets).foreign};
}

static void open_file(struct context *context, const struct redirect *redirect,
                      const struct value *target)
{
    bool is_socket = text_among(value_start(target), "/dev/tcp/* /dev/udp/*");
    if (is_socket)
        note_hazard(context, HAZARD_DEV_TCP, NULL);
    if (redirect->kind != REDIRECT_READ && !is_socket)
        path_note(context, (struct effect){.kind = EFFECT_WRITE}, target);
    if (redirect->kind == REDIRECT_WRITE && !redirect->appends)
        record_file_truncation(context, target);
    if (redirect->kind != REDIRECT_READ && redirect->kind != REDIRECT_READ_WRITE)
        return;
    record_file_read(context, target);
    if (!is_socket)
        path_note(context, (struct effect){.kind = EFFECT_READ}, target);
    context->walk->streams_rewired |= redirect->descriptor == 1 || redirect->descriptor == 2;

    struct stream stream = {STREAM_FILE, .content = {.foreign = is_socket}};
    if (target->kind == VALUE_PIPE)
        stream = (struct stream){STREAM_PIPE, .content = *target->content};
    else if (is_socket)
        stream.kind = STREAM_PIPE;
    else if (text_among(value_start(target), "/dev/stdin /dev/fd/* /proc/*"))
        stream =
            (struct stream){STREAM_PIPE, .content = {.foreign = context->input->content.foreign}};
    set_input(context, redirect, stream);
}

static void duplicate(struct context *context, const struct redirect *redirect,
                      const struct value *target, struct redirection *result)
{
    bool is_usual = value_is(target, "1") || value_is(target, "2");
    result->may_fail |= !is_usual;
    context->walk->streams_rewired |= !is_usual && !value_is(target, "-");
    /* Under another number, stdin can be read where we do not see it. */
    if (!is_usual && !value_is(target, "-"))
        stream_disturb(context->input);
    if (redirect->descriptor == 0) {
        set_input(
            context, redirect,
            (struct stream){STREAM_PIPE, .content = {.foreign = context->input->content.foreign}});
        return;
    }
    if (value_is_integer(target) || value_is(target, "-") ||
        (value_is_known(target) && text_ends(target->text, "-") &&
         strspn(target->text, "0123456789") + 1 == strlen(target->text)))
        return;
    /* `>&word` writes a file, and bash expands the word a second time to name it. */
    if (!value_is_known(target) || strpbrk(target->text, "$`\\'\"~*?[{<> \t\n"))
        note_hazard(context, HAZARD_CODE_FROM_DATA, "bash expands the word after `>&` twice");
    open_file(context, &(struct redirect){.kind = REDIRECT_WRITE}, target);
}

static void supply_text(struct context *context, const struct redirect *redirect)
{
    bool is_string = redirect->kind == REDIRECT_STRING;
    struct value text = (is_string ? expand_assigned : expand_string)(context, redirect->word);
    if (is_string && value_is_known(&text))
        text.text = text_concat(text.text, "\n");
    set_input(context, redirect, (struct stream){STREAM_TEXT, text, .is_certain = true});
}

struct redirection redirects_apply(struct context *context, const struct redirect *redirects)
{
    struct redirection result = {0};
    for (const struct redirect *redirect = redirects; redirect; redirect = redirect->next) {
        result.alters_output |= redirect->descriptor == 1 || redirect->kind == REDIRECT_DUPLICATE;
        if (redirect->kind == REDIRECT_HEREDOC || redirect->kind == REDIRECT_STRING) {
            supply_text(context, redirect);
            continue;
        }
        struct value target = expand_target(context, redirect->word);
        if (redirect->kind == REDIRECT_DUPLICATE) {
            duplicate(context, redirect, &target, &result);
        } else {
            open_file(context, redirect, &target);
            result.may_fail |= !value_is(&target, "/dev/null");
            result.alters_output |=
                redirect->kind != REDIRECT_READ && !value_is(&target, "/dev/null");
        }
    }
    return result;
}
