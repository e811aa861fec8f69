#include "programs/compiler/draft.h"

struct draft *draft_find_command(const struct draft *parent, const char *name)
{
    LIST_EACH (command, &parent->commands)
        if (text_equal(command->name, name))
            return command->draft;
    return NULL;
}

const struct draft_option *draft_find_option(const struct draft *draft, const char *name)
{
    LIST_EACH (option, &draft->options)
        if (text_equal(option->name, name))
            return option;
    return NULL;
}

struct draft *catalog_find_set(const struct catalog *catalog, const char *file, const char *name)
{
    LIST_EACH (set, &catalog->sets)
        if (text_equal((*set)->name, name) && text_equal((*set)->line->file, file))
            return *set;
    return NULL;
}
