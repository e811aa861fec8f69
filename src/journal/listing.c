#include "journal/model.h"
#include "journal/undo.h"

#include <time.h>

constexpr size_t COMMAND_LENGTH_MAX = 200;

/* An unreadable entry gives an empty model. */
static struct model *load_model(const struct undo_store *store, const struct undo_entry *entry)
{
    struct model *model = create_model(entry->workspace);
    (void)replay_entry(model, store, entry->id);
    return model;
}

size_t count_entry_changes(const struct undo_store *store, const struct undo_entry *entry)
{
    return entry->is_complete ? entry->changed_count
                              : count_changed_paths(load_model(store, entry));
}

static void add_unsaved_files(struct buffer *output, const struct model *model)
{
    LIST_EACH (node, &model->nodes) {
        if (!is_content_lost(*node))
            continue;
        const char *path =
            shorten_path(model->workspace, get_original_path(find_original_slot(*node)));
        buffer_add(output, "    not saved: ");
        buffer_add_visible(output, path, strlen(path));
        buffer_format(output, ": %s\n", describe_save_error((*node)->save_error));
    }
}

void format_undo_entry(struct buffer *output, const struct undo_store *store,
                       const struct undo_entry *entry)
{
    size_t count = count_entry_changes(store, entry);
    char time[sizeof("2027-01-31 14:00:00")] = "";
    struct tm parts;
    if (localtime_r(&(time_t){entry->time_ms / 1000}, &parts))
        strftime(time, sizeof(time), "%F %T", &parts);
    buffer_format(output, "%s  %s  %4zu %-5s  ", entry->id, time, count,
                  count == 1 ? "file" : "files");
    size_t length = strnlen(entry->command, COMMAND_LENGTH_MAX);
    buffer_add_visible(output, entry->command, length);
    buffer_add(output, entry->command[length] ? "...\n" : "\n");
    if (!entry->is_complete)
        buffer_add(output, entry->is_running ? "    still running\n" : "    interrupted\n");
    if (entry->is_truncated)
        buffer_add(output, "    not saved: the command's later changes\n");
    if (!entry->is_complete || entry->unsaved_count)
        add_unsaved_files(output, load_model(store, entry));
}
