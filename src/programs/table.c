#include "programs/table.h"

#include "base/text.h"

#include <stdlib.h>

static int compare_command(const void *name, const void *element)
{
    const struct record_name *entry = element;
    return entry->is_pattern ? -1 : strcmp(name, record_text(entry->name));
}

const struct record *record_find_command(const struct record *parent, const char *name)
{
    const struct record_name *names = record_names + parent->commands.first;
    const struct record_name *found =
        bsearch(name, names, parent->commands.count, sizeof *names, compare_command);
    if (found)
        return &records[found->record];

    /* Backwards, so that `get-secret*` is tried before `get-*`. */
    for (uint32_t i = parent->commands.count; i > 0 && names[i - 1].is_pattern; i--)
        if (text_glob(record_text(names[i - 1].name), name))
            return &records[names[i - 1].record];
    return NULL;
}

static int compare_option(const void *name, const void *element)
{
    const struct record_option *option = element;
    return strcmp(name, record_text(option->name));
}

const struct record_option *record_find_option(const struct record *record, const char *name)
{
    return bsearch(name, record_options + record->options.first, record->options.count,
                   sizeof *record_options, compare_option);
}

const char *record_status_meaning(const struct record *record, int status)
{
    const struct record_status *statuses = record_statuses + record->statuses.first;
    for (uint32_t i = 0; i < record->statuses.count; i++)
        if (statuses[i].status == (uint32_t)status)
            return record_text(statuses[i].meaning);
    return NULL;
}
