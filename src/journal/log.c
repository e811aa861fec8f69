#include "journal/log.h"

#include <unistd.h>

constexpr size_t SHORT_RECORD_SIZE = offsetof(struct record_header, file_id);
constexpr size_t HEADER_TEXT_SIZE_MAX = 1 << 20;

static_assert(sizeof(struct log_header) == 72 && sizeof(struct record_header) == 88,
              "stored formats must not change, or hold padding");

static bool is_short_record(enum record_kind kind)
{
    return kind == RECORD_COMMIT || kind == RECORD_ABORT;
}

size_t write_log_record(FILE *log, const struct log_record *record)
{
    struct record_header header = record->header;
    if (is_short_record(header.kind)) {
        header.size = SHORT_RECORD_SIZE;
        return fwrite_unlocked(&header, 1, SHORT_RECORD_SIZE, log);
    }
    const char *path = record->path ?: "", *text = record->text ?: "";
    struct bytes parts[] = {{(const char *)&header, sizeof(header)},
                            {path, strlen(path) + 1},
                            {text, strlen(text) + 1},
                            record->attributes};
    header.size = (uint32_t)(parts[0].size + parts[1].size + parts[2].size + parts[3].size);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].size)
            fwrite_unlocked(parts[i].data, 1, parts[i].size, log);
    return header.size;
}

static const char *take_string(struct bytes *input)
{
    const char *text = input->data;
    size_t size = strnlen(text, input->size) + 1;
    if (size > input->size)
        return nullptr;
    *input = (struct bytes){text + size, input->size - size};
    return text;
}

static bool is_valid_path(const char *path)
{
    return path && (!*path || (*path == '/' && !strstr(path, "/../") && !text_ends(path, "/..")));
}

bool read_log_record(struct bytes *input, struct log_record *record)
{
    struct record_header *header = &record->header;
    *record = (struct log_record){.path = "", .text = ""};
    if (input->size < SHORT_RECORD_SIZE)
        return false;
    memcpy(header, input->data, SHORT_RECORD_SIZE);
    size_t fixed_size = is_short_record(header->kind) ? SHORT_RECORD_SIZE : sizeof(*header);
    if (header->size < fixed_size || header->size > input->size ||
        header->kind > RECORD_EXCLUDED_DIR)
        return false;
    memcpy(header, input->data, fixed_size);
    if (!is_short_record(header->kind)) {
        record->attributes = (struct bytes){input->data + fixed_size, header->size - fixed_size};
        record->path = take_string(&record->attributes);
        record->text = take_string(&record->attributes);
        bool has_second_path = header->kind == RECORD_RENAME || header->kind == RECORD_EXCHANGE;
        if (!is_valid_path(record->path) || !record->text ||
            (has_second_path && !(*record->path && *record->text && is_valid_path(record->text))))
            return false;
    }
    *input = (struct bytes){input->data + header->size, input->size - header->size};
    return true;
}

bool read_log_header(int descriptor, struct log_header *header, const char **workspace,
                     const char **command)
{
    if (pread(descriptor, header, sizeof(*header), 0) != sizeof(*header) ||
        memcmp(header->magic, LOG_MAGIC, sizeof(header->magic)) != 0 ||
        header->undone_id[ENTRY_ID_SIZE - 1])
        return false;
    size_t size = get_first_record_offset(header) - sizeof(*header);
    if (size > HEADER_TEXT_SIZE_MAX)
        return false;
    char *text = arena_alloc(size + 1);
    *workspace = text;
    *command = text + header->workspace_size;
    return pread(descriptor, text, size, sizeof(*header)) == (ssize_t)size && *text == '/';
}

const char *get_saved_name(uint32_t file_id, enum save_method method)
{
    struct buffer name = {};
    buffer_add_number(&name, file_id);
    buffer_add(&name, method == SAVE_LINK ? ".link" : ".copy");
    return name.data;
}

uint8_t compare_metadata(const struct file_status *a, const struct file_status *b)
{
    return (a->mode != b->mode ? FIELD_MODE : 0) | (a->mtime_ns != b->mtime_ns ? FIELD_MTIME : 0) |
           (a->owner != b->owner || a->group != b->group ? FIELD_OWNER : 0);
}

const char *describe_save_error(int save_error)
{
    return save_error == SAVE_ERROR_OVER_LIMIT ? "it does not fit in [undo] max_size"
                                               : strerror(save_error);
}
