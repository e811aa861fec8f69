/* What an entry changed, as a unified diff with git's extended headers. */

#include "base/file.h"
#include "base/output.h"
#include "base/subprocess.h"
#include "journal/restoration.h"
#include "secrets/masker.h"
#include "secrets/redact.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Never looked up in PATH, which may lead into the workspace. */
static const char DIFF_PROGRAM[] = "/usr/bin/diff";
constexpr size_t TEXT_SIZE_MAX = 16 << 20;
constexpr size_t SECRET_SIZE_MAX = 1 << 20;

struct file_diff {
    const char *old_path, *new_path; /* absolute; NULL where the file does not exist */
    const struct node *old_node, *new_node;
    const struct slot *new_slot;
};

struct diff_context {
    const struct policy *policy;
    const struct undo_store *store;
    const char *id;
    struct model *model;
    const struct mask_automaton *automaton; /* of the values in the entry's secret files */
    bool escapes_controls;
};

struct version {
    struct buffer content;
    const char *omission; /* why the content is not shown, or NULL */
};

static void read_content(struct file_location location, size_t size_limit, struct version *version)
{
    int file = location.directory == -1 ? -1 : open_for_reading(location);
    if (file < 0 || !file_read_descriptor(file, size_limit, &version->content))
        version->omission = strerror(errno);
    close_quietly(file);
}

static struct version read_old_version(const struct diff_context *context, const struct node *node,
                                       size_t size_limit)
{
    struct version version = {};
    if (!node || node->is_directory)
        return version;
    if (node->link_target)
        buffer_add(&version.content, node->link_target);
    else if (node->save_method == SAVE_COPY || node->save_method == SAVE_LINK)
        read_content(locate_saved_content(context->store, context->id, node), size_limit, &version);
    else if (S_ISREG(node->original.mode))
        version.omission = "the original was not saved";
    return version;
}

static struct version read_new_version(const struct diff_context *context,
                                       const struct file_diff *diff, size_t size_limit)
{
    struct version version = {};
    if (!diff->new_node)
        return version;
    struct file_location location = locate_slot(context->model, diff->new_slot);
    struct file_status status = get_file_status(location);
    if (!status.mode || !is_node_unchanged(context->model, diff->new_node, location, &status))
        version.omission = "it has changed since";
    else if (S_ISLNK(status.mode))
        buffer_add(&version.content, read_symlink(location) ?: "");
    else if (S_ISREG(status.mode))
        read_content(location, size_limit, &version);
    return version;
}

/* By name alone: the content of a version that is gone could make it secret. */
static bool is_secret_file(const struct diff_context *context, const struct file_diff *diff)
{
    const struct path_policy *paths = &context->policy->path_policy;
    const char *names[] = {diff->old_path, diff->new_path,
                           diff->old_node ? diff->old_node->last_path : nullptr};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && (has_secret_name(names[i]) ||
                         classify_path(paths, names[i]).sensitivity >= SENSITIVITY_SECRET))
            return true;
    return false;
}

static bool write_memory_file(int *descriptor, const struct buffer *content)
{
    *descriptor = memfd_create("gatedsh-diff", 0);
    return *descriptor >= 0 && file_write_all(*descriptor, content->data, content->length);
}

static void add_whole_file_hunk(struct buffer *output, const struct buffer *content, char sign)
{
    struct buffer lines = {};
    size_t count = 0;
    for (const char *line = content->data, *end; *line; line = end + (*end != '\0'), count++) {
        end = strchrnul(line, '\n');
        buffer_add_char(&lines, sign);
        buffer_add_bytes(&lines, line, (size_t)(end - line));
        buffer_add(&lines, *end ? "\n" : "\n\\ No newline at end of file\n");
    }
    const char *range = count == 1 ? "1" : text_format("1,%zu", count);
    buffer_format(output, "@@ -%s +%s @@\n%s", sign == '-' ? range : "0,0",
                  sign == '+' ? range : "0,0", lines.data);
}

static bool add_hunks(struct buffer *output, const struct buffer *old, const struct buffer *new)
{
    if (!old->length || !new->length) {
        add_whole_file_hunk(output, old->length ? old : new, old->length ? '-' : '+');
        return true;
    }
    int old_file = -1;
    struct subprocess_result result = {SUBPROCESS_SPAWN_FAILED, .code = EIO};
    if (write_memory_file(&old_file, old)) {
        const char *command = text_format("diff -au --label= --label= /dev/fd/%d -", old_file);
        result = run_subprocess(&(struct subprocess_options){
            DIFF_PROGRAM, text_split(command, " "), text_split("LC_ALL=C", " "), .input = new->data,
            .input_length = new->length, .max_output_size = 4 * TEXT_SIZE_MAX});
    }
    close_quietly(old_file);
    const char *hunks = strstr(buffer_text(&result.stdout_data), "\n@@");
    if (result.outcome == SUBPROCESS_EXITED && result.code == 1 && hunks) {
        buffer_add(output, hunks + 1);
        return true;
    }
    complain("%s failed%s", DIFF_PROGRAM,
             result.outcome == SUBPROCESS_SPAWN_FAILED ? text_concat(": ", strerror(result.code))
                                                       : "");
    return false;
}

/* Whole versions are redacted, because a hunk can start in the middle of a private key. */
static struct buffer redact_version(const struct diff_context *context, struct buffer content)
{
    struct redactor redactor = redactor_for(&context->policy->environment, "");
    const char *text = redact_source(&redactor, buffer_text(&content), content.length);
    struct masker masker = {.automaton = context->automaton};
    struct buffer redacted = {};
    mask_bytes(&masker, text, strlen(text), &redacted);
    flush_masker(&masker, &redacted);
    buffer_text(&redacted);
    return redacted;
}

static const char *format_side(const struct diff_context *context, char side, const char *path)
{
    if (!path)
        return "/dev/null";
    const char *name = shorten_path(context->model->workspace, path);
    struct buffer text = {};
    buffer_format(&text, "%c%s", side, *name == '/' ? "" : "/");
    buffer_add_visible(&text, name, strlen(name));
    return text.data;
}

static void add_header(struct buffer *output, const struct diff_context *context,
                       const struct file_diff *diff)
{
    const char *old_name = format_side(context, 'a', diff->old_path ?: diff->new_path);
    const char *new_name = format_side(context, 'b', diff->new_path ?: diff->old_path);
    uint32_t old_mode = diff->old_node ? diff->old_node->original.mode : 0;
    uint32_t new_mode = diff->new_node ? diff->new_node->latest.mode : 0;
    buffer_format(output, "diff --git %s %s\n", old_name, new_name);
    if (!diff->old_node || !diff->new_node)
        buffer_format(output, "%s file mode %06o\n", diff->old_node ? "deleted" : "new",
                      old_mode | new_mode);
    else if (old_mode != new_mode)
        buffer_format(output, "old mode %06o\nnew mode %06o\n", old_mode, new_mode);
    if (!text_equal(old_name + 1, new_name + 1))
        buffer_format(output, "rename from %s\nrename to %s\n", old_name + 2, new_name + 2);
}

static bool has_nul(const struct buffer *content)
{
    return content->length && memchr(content->data, '\0', content->length);
}

static bool add_content_diff(struct buffer *output, const struct diff_context *context,
                             const struct file_diff *diff)
{
    const char *old_name = format_side(context, 'a', diff->old_path);
    const char *new_name = format_side(context, 'b', diff->new_path);
    if (is_secret_file(context, diff)) {
        buffer_format(output, "Secret files %s and %s differ: " REDACTED "\n", old_name, new_name);
        return true;
    }
    struct version old = read_old_version(context, diff->old_node, TEXT_SIZE_MAX);
    struct version new = read_new_version(context, diff, TEXT_SIZE_MAX);
    if (old.omission || new.omission) {
        buffer_format(output, "Files %s and %s are not compared: %s\n", old_name, new_name,
                      old.omission ?: new.omission);
    } else if (has_nul(&old.content) || has_nul(&new.content)) {
        buffer_format(output, "Binary files %s and %s differ\n", old_name, new_name);
    } else if (!text_equal(buffer_text(&old.content), buffer_text(&new.content))) {
        struct buffer old_text = redact_version(context, old.content);
        struct buffer new_text = redact_version(context, new.content);
        if (text_equal(old_text.data, new_text.data)) {
            buffer_format(output, "Files %s and %s differ only in redacted text\n", old_name,
                          new_name);
            return true;
        }
        buffer_format(output, "--- %s\n+++ %s\n", old_name, new_name);
        return add_hunks(output, &old_text, &new_text);
    }
    return true;
}

static void print_text(const struct diff_context *context, struct buffer *text)
{
    if (!context->escapes_controls) {
        output_queue(text);
        return;
    }
    struct buffer visible = {};
    for (const char *rest = buffer_text(text); *rest;) {
        size_t length = strcspn(rest, "\t\n"), separator_length = rest[length] != '\0';
        buffer_add_visible(&visible, rest, length);
        buffer_add_bytes(&visible, rest + length, separator_length);
        rest += length + separator_length;
    }
    output_queue(&visible);
}

struct file_diffs {
    LIST_OF(struct file_diff);
};

static bool is_moved(const struct node *node)
{
    const struct slot *original = find_original_slot(node), *current = find_current_slot(node);
    return original && current && original->current != node && current->original != node;
}

/* Directories appear only if they were renamed or their mode changed. */
static void add_slot_diffs(struct file_diffs *diffs, const struct slot *slot)
{
    const struct node *old = slot->original, *new = slot->current;
    if (old && old != new && (is_moved(old) || old->is_directory))
        old = nullptr;
    if (new && is_moved(new) && slot == find_current_slot(new)) {
        LIST_ADD(diffs, {get_original_path(find_original_slot(new)), get_current_path(slot), new,
                         new, slot});
        new = nullptr;
    } else if (new && new != old && new->is_directory) {
        new = nullptr;
    }
    if (old || new)
        LIST_ADD(diffs, {old ? get_original_path(slot) : nullptr,
                         new ? get_current_path(slot) : nullptr, old, new, slot});
}

static int compare_diffs(const void *first, const void *second)
{
    const struct file_diff *a = first, *b = second;
    return strcmp(a->new_path ?: a->old_path, b->new_path ?: b->old_path);
}

/* A command that changes a secret file may have copied its values into other files. */
static const struct mask_automaton *collect_secret_values(const struct diff_context *context,
                                                          const struct file_diffs *diffs)
{
    struct secret_values values = {};
    LIST_EACH (diff, diffs) {
        if (!is_secret_file(context, diff))
            continue;
        struct version versions[] = {read_old_version(context, diff->old_node, SECRET_SIZE_MAX),
                                     read_new_version(context, diff, SECRET_SIZE_MAX)};
        for (size_t i = 0; i < COUNT_OF(versions); i++)
            add_file_values(&values, buffer_text(&versions[i].content), versions[i].content.length);
        close_directories(context->model, OPEN_DIRECTORIES_MAX);
    }
    close_directories(context->model, 0);
    return compile_mask_automaton(&values);
}

bool print_undo_diff(const struct policy *policy, const struct undo_store *store,
                     const struct undo_entry *entry)
{
    struct model *model = create_model(entry->workspace);
    if (!replay_entry(model, store, entry->id)) {
        complain("cannot read undo entry %s: %s", entry->id, strerror(errno));
        return false;
    }
    struct file_diffs diffs = {};
    LIST_EACH (slot, &model->slots)
        if (is_slot_changed(*slot))
            add_slot_diffs(&diffs, *slot);
    if (diffs.count)
        qsort(diffs.items, diffs.count, sizeof(*diffs.items), compare_diffs);
    struct diff_context context = {policy, store, entry->id, model,
                                   .escapes_controls = isatty(STDOUT_FILENO)};
    context.automaton = collect_secret_values(&context, &diffs);
    bool succeeded = true;
    LIST_EACH (diff, &diffs) {
        struct arena_mark mark = arena_mark();
        struct buffer text = {};
        add_header(&text, &context, diff);
        if (diff->old_node != diff->new_node || (diff->new_node->changed_fields & FIELD_CONTENT))
            succeeded &= add_content_diff(&text, &context, diff);
        print_text(&context, &text);
        close_directories(model, 0);
        model->open_directories = (struct nodes){};
        arena_release(mark);
    }
    output_flush();
    return succeeded;
}
