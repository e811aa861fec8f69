#include "hosts/hook/literal_command.h"

#include "base/buffer.h"

struct script parse_command_text(const char *text)
{
    return script_parse(&(struct script_source){text, .length = strlen(text)},
                        &(struct parse_budget){});
}

const struct node *parse_single_statement(const char *text)
{
    struct script script = parse_command_text(text);
    const struct node *statement = script.problem ? nullptr : script.root->children;
    return statement && !statement->next && !statement->background ? statement : nullptr;
}

const char *get_literal_text(const struct word *word)
{
    struct buffer text = {};
    for (const struct part *part = word->parts; part; part = part->next) {
        if (part->kind != PART_TEXT || (!part->quoted && strpbrk(part->text, "*?[~")))
            return nullptr;
        buffer_add(&text, part->text);
    }
    return buffer_text(&text);
}

struct strings get_literal_words(const struct node *node)
{
    struct strings words = {};
    if (node->kind != NODE_COMMAND || node->assignments || node->negated || node->timed)
        return words;
    for (const struct word *word = node->words; word; word = word->next) {
        const char *text = get_literal_text(word);
        if (!text)
            return (struct strings){};
        LIST_ADD(&words, text);
    }
    return words;
}
