#include "effects/expand/placeholders.h"

#include "effects/model/effects.h"

static const char *find_placeholder(const struct part *part, const char *text)
{
    return part->kind == PART_TEXT ? strstr(text, TEMPLATE_PLACEHOLDER) : NULL;
}

static struct part *append_part(struct part ***tail, const struct part *model, const char *text)
{
    struct part *part = **tail = NEW(struct part);
    *part = *model;
    part->text = text;
    part->next = NULL;
    *tail = &part->next;
    return part;
}

const struct word *convert_placeholders(const struct word *word)
{
    const struct part *part = word->parts;
    while (part && !find_placeholder(part, part->text))
        part = part->next;
    if (!part)
        return word;
    struct word *converted = NEW(struct word);
    *converted = *word;
    struct part **tail = &converted->parts;
    for (part = word->parts; part; part = part->next) {
        const char *text = part->text;
        for (const char *found; (found = find_placeholder(part, text));) {
            if (found > text)
                append_part(&tail, part, text_copy(text, (size_t)(found - text)));
            text = found + strlen(TEMPLATE_PLACEHOLDER);
            for (int field = 0; field < 2; field++) {
                text += strspn(text, "0123456789");
                text += *text == '_';
            }
            struct part *variable =
                append_part(&tail, part, text_copy(found, (size_t)(text - found)));
            variable->kind = PART_PARAMETER;
            variable->parameter = NEW(struct parameter);
            variable->parameter->operation = "";
        }
        if (text == part->text || *text)
            append_part(&tail, part, text);
    }
    return converted;
}
