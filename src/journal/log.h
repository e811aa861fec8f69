#pragma once

/*
 * The format of an entry's log: a header, then records in the machine's byte order.
 *
 * The records of one system call form a transaction. They are written before the call, and
 * RECORD_COMMIT or RECORD_ABORT follows it, so that a kill leaves at most one outcome unknown.
 */

#include "journal/files.h"
#include "journal/store.h"

#include <stdio.h>

#define LOG_NAME "log"
#define LOG_MAGIC "gatedsh-undo-1\n"

/* Rewritten in place when the run ends. The workspace and the command follow it. */
struct log_header {
    char magic[16];
    int64_t time_ms;
    uint64_t size; /* of the log and the saved files */
    uint32_t changed_count, unsaved_count;
    uint32_t workspace_size, command_size; /* each with its NUL */
    char undone_id[ENTRY_ID_SIZE];         /* the entry that this one undoes, or "" */
    uint8_t is_complete;                   /* the final state has been recorded */
    uint8_t is_truncated;                  /* later changes were not recorded */
    uint8_t reserved[6];
};

enum record_kind : uint8_t {
    /* In a transaction. `status` is the file's before the call. */
    RECORD_CREATE,
    RECORD_LINK, /* `path` becomes a further name of the file */
    RECORD_WRITE,
    RECORD_METADATA,
    RECORD_REMOVE,   /* `text` is a symlink's target */
    RECORD_RENAME,   /* from `path` to `text`, whose former file has its own RECORD_REMOVE */
    RECORD_EXCHANGE, /* of `path` and `text`, after a RECORD_NAME for `text` */
    RECORD_NAME,     /* `path` is a name of the file */
    RECORD_COMMIT,
    RECORD_ABORT,
    /* Between transactions. `status` is the file's at that time. */
    RECORD_RESULT,       /* of a creation or a metadata change; `fields` are those that changed */
    RECORD_CLOSED,       /* no process has the file open for writing any longer */
    RECORD_FINAL,        /* the end state; `fields` are those that differ from the original */
    RECORD_FOUND_NAME,   /* a search has found `path` to be a hard link of the file */
    RECORD_UNDONE_NAME,  /* the same for a file of the entry `undone_id` */
    RECORD_EXCLUDED_DIR, /* changes below `path` were not recorded */
};

enum file_field : uint8_t {
    FIELD_CONTENT = 1,
    FIELD_MODE = 2,
    FIELD_OWNER = 4,
    FIELD_MTIME = 8,
    FIELD_ATTRIBUTES = 16,
    FIELDS_OF_METADATA = FIELD_MODE | FIELD_OWNER | FIELD_MTIME | FIELD_ATTRIBUTES,
};

enum save_method : uint8_t { SAVE_NONE, SAVE_COPY, SAVE_LINK, SAVE_FAILED };

/* The fixed part. RECORD_COMMIT and RECORD_ABORT end before `file_id`. */
struct record_header {
    uint32_t size; /* of the whole record */
    enum record_kind kind;
    enum save_method save_method; /* if this record saved the content */
    uint8_t fields;
    uint8_t has_attributes;
    uint32_t file_id; /* numbers the inodes of one log, from 1 */
    int32_t save_error;
    uint64_t hash;
    struct file_status status;
};

struct log_record {
    struct record_header header;
    const char *path; /* absolute; "" if the file was not reached by a journaled name */
    const char *text;
    struct bytes attributes;
};

/* Returns the size of the record. Errors show in ferror(log). */
size_t write_log_record(FILE *log, const struct log_record *record);
/* Consumes one record of `input`, to which it then refers. False if none is whole and valid. */
[[nodiscard]] bool read_log_record(struct bytes *input, struct log_record *record);

/* Reads the start of a log. False if it is damaged or of another version. */
[[nodiscard]] bool read_log_header(int descriptor, struct log_header *header,
                                   const char **workspace, const char **command);

static inline size_t get_first_record_offset(const struct log_header *header)
{
    return sizeof(*header) + header->workspace_size + header->command_size;
}

/* The name of a saved file in the entry's directory. */
[[nodiscard]] const char *get_saved_name(uint32_t file_id, enum save_method method);
/* The metadata fields in which two states of one file differ, except for the attributes. */
[[nodiscard]] uint8_t compare_metadata(const struct file_status *a, const struct file_status *b);

/* A value of save_error that is no errno. */
constexpr int SAVE_ERROR_OVER_LIMIT = -1;
[[nodiscard]] const char *describe_save_error(int save_error);
