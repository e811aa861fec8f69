/* xargs: the command that it starts, with what we know of its input. */

#include "base/buffer.h"
#include "effects/commands/call.h"
#include "effects/model/notes.h"

#include <stdlib.h>

struct value xargs_substitute(const struct value *word, const char *marker,
                              const struct value *item)
{
    struct value unknown = {.foreign = word->foreign || item->foreign, .several = word->several};
    if (!value_is_known(word))
        return unknown;
    const char *at = strstr(word->text, marker);
    if (!at)
        return *word;
    if (text_equal(word->text, marker))
        return *item;
    unknown.text = text_copy(word->text, (size_t)(at - word->text));
    if (!value_is_known(item))
        return unknown;
    struct buffer text = {0};
    const char *rest = word->text;
    for (; at && text.length < TEXT_SIZE_MAX; at = strstr(rest, marker)) {
        buffer_add_bytes(&text, rest, (size_t)(at - rest));
        buffer_add(&text, item->text);
        rest = at + strlen(marker);
    }
    buffer_add(&text, rest);
    return at ? unknown
              : (struct value){VALUE_KNOWN, .foreign = unknown.foreign, .text = text.data};
}

/* The items of the input: each of them if it is known text, or one value that stands for all. */
static struct values items_of(const struct call *call, bool by_line)
{
    const struct scan *scan = &call->scan;
    struct value input = call->context.input->content;
    bool by_nul = scan_find(scan, "nul");
    struct values items = {0};
    if (scan_find(scan, "other-input")) {
        input = (struct value){.foreign = input.foreign};
    } else if (value_is_known(&input) && !input.may_be_empty && !by_nul &&
               !strpbrk(input.text, "'\"\\\r\f\v")) {
        struct strings pieces = text_split(input.text, by_line ? "\n" : " \t\n");
        LIST_EACH (piece, &pieces) {
            struct value item = input;
            item.text = *piece + strspn(*piece, " \t");
            if (*item.text)
                LIST_ADD(&items, item);
        }
        return items;
    }
    bool is_whole =
        by_nul == input.nul_separated &&
        (input.kind == VALUE_FOUND ? (by_nul && !input.found->has_bare_names) ||
                                         file_set_has_plain_names(&call->context, input.found)
                                   : !value_is_known(&input) && value_is_integer(&input));
    if (!is_whole)
        input = (struct value){.foreign = input.foreign, .found = input.found};
    input.several = true;
    input.nul_separated = input.may_be_empty = false;
    LIST_ADD(&items, input);
    return items;
}

static void start_with(struct call *call, const struct values *command, const struct value *items,
                       size_t count)
{
    struct values words = {0};
    LIST_EACH (word, command)
        LIST_ADD(&words, *word);
    for (size_t i = 0; i < count; i++)
        LIST_ADD(&words, items[i]);
    struct value output = call_start(call, &words);
    /* However often it starts, it prints names from the same set. */
    bool is_listing = output.kind == VALUE_FOUND && count == 1 && items->several;
    output.foreign |= call->output.foreign;
    call->output = is_listing ? output : (struct value){.foreign = output.foreign};
}

static void start_for_each(struct call *call, const struct values *command,
                           const struct values *items, const struct value *marker)
{
    LIST_EACH (item, items) {
        struct value one = *item;
        struct values words = {0};
        one.several = false;
        LIST_EACH (word, command) {
            bool is_name = word == command->items;
            if (!value_is_known(marker) || !*marker->text)
                LIST_ADD(&words, is_name ? *word : (struct value){.foreign = one.foreign});
            else
                LIST_ADD(&words, is_name ? *word : xargs_substitute(word, marker->text, &one));
        }
        /* GNU leaves the command's name alone; others do not. */
        if (value_is_known(marker) && strstr(value_start(&command->items[0]), marker->text))
            note_unresolved_code(&call->context, &one,
                                 "xargs may take the command's name from its input");
        start_with(call, &words, NULL, 0);
        if (walk_is_exhausted(call->context.walk))
            return;
    }
}

void xargs_apply(struct call *call)
{
    const struct scan *scan = &call->scan;
    const struct given_option *replace = scan_find(scan, "replace"),
                              *batch = scan_find(scan, "batch");
    struct values command = scan->operands, items = items_of(call, replace);
    if (scan_find(scan, "about"))
        return;
    call->context.by->limits_batch_size = replace || batch || scan_find(scan, "other-batch");
    if (!command.count)
        LIST_ADD(&command, value_known("echo"));
    struct value all = {.several = true, .foreign = call->context.input->content.foreign};
    stream_disturb(call->context.input);
    call->context.input = NEW(struct stream);
    call->context.repeats = call->context.out_of_order = true;

    size_t size = items.count;
    if (batch && batch->value_count && value_is_known(&batch->values[0]) &&
        text_is_digits(batch->values[0].text))
        size = strtoul(batch->values[0].text, NULL, 10);
    bool is_regrouped = scan_find(scan, "other-batch") ||
                        (batch && (replace || !size || !value_is_known(&batch->values[0])));
    if (is_regrouped && (values_all_known(&items) || replace))
        start_with(call, &command, &all, 1);
    if (replace) {
        struct value marker = replace->value_count ? replace->values[0] : value_known("{}");
        /* With no input nothing starts, but the guards must still see the command. */
        if (!items.count)
            LIST_ADD(&items, marker);
        start_for_each(call, &command, &items, &marker);
        return;
    }
    size = size ? size : items.count;
    for (size_t at = 0; !at || (at < items.count && !walk_is_exhausted(call->context.walk));
         at += size ? size : 1)
        start_with(call, &command, items.count ? items.items + at : NULL,
                   items.count - at < size ? items.count - at : size);
}
