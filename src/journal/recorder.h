#pragma once

/* The state of an open journal. */

#include "journal/caches.h"
#include "journal/journal.h"
#include "journal/log.h"

/* An inode that the run has touched. */
struct tracked_file {
    uint64_t device, inode;
    int64_t birth_ns;
    uint32_t id;
    bool is_created;
    enum save_method save_method;
    uint64_t saved_size;
    /* While it may be open for writing: its path, from malloc, and its link in `open_files`. */
    char *open_path;
    bool is_listed;
    struct tracked_file *next_open;
};

struct operand_state {
    struct change_operand operand;
    struct file_status status;
    bool is_journaled; /* its name is in the workspace, and not in a cache */
};

struct file_revision {
    struct tracked_file *file;
    struct tracked_file previous;
    bool loses_last_name; /* so its inode number may be reused */
};

struct file_revisions {
    LIST_OF(struct file_revision);
};

/* What end_journal_change needs. The lists are in the arena. */
struct transaction {
    bool is_open;
    enum change_kind kind;
    struct operand_state target;
    struct tracked_file *file; /* that arrives or changes at `target`, if it existed before */
    uint32_t created_id;
    struct bytes attributes; /* of `target`, before a metadata change */
    struct file_revisions revisions;
};

struct journal {
    struct journal_options options;
    char id[ENTRY_ID_SIZE];
    struct log_header header;
    int entry;          /* the entry's directory */
    FILE *log;          /* NULL before the first change */
    bool is_undo;       /* it records gatedsh's own changes, and nothing polls it */
    bool is_unfinished; /* an undo that failed, and that the next one continues */
    bool has_failed;
    uint64_t log_size, saved_size, charged_size;
    uint64_t file_size_limit; /* RLIMIT_FSIZE */
    size_t unsaved_count;
    struct file_status streams[3]; /* stdin, stdout and stderr */

    void *files; /* struct tracked_file, for tsearch */
    uint32_t last_file_id;
    struct cache_filter caches;
    struct transaction transaction;

    struct tracked_file *open_files; /* the most recently opened first */
    bool has_unchecked_file;
    int poll_interval_ms;
    int64_t next_poll_ms; /* 0 if no poll is due */
};

/* entry_writer.c */

/* Creates the entry unless that has been done. False if nothing can be recorded. */
[[nodiscard]] bool start_entry(struct journal *journal);
/* Continues the entry `id` of an interrupted undo. */
[[nodiscard]] bool resume_entry(struct journal *journal, const char *id);
void append_record(struct journal *journal, const struct log_record *record);
/* On an error or at the size limit, it marks the entry as truncated and ends the recording. */
void flush_log(struct journal *journal);
void write_entry_header(struct journal *journal);
/* Sets the record's save_method and save_error, and reports a failure on stderr. */
void save_content(struct journal *journal, const struct operand_state *state, bool may_link,
                  struct record_header *record);
void report_unsaved_count(const struct journal *journal);

/* open_files.c */

/* The command may write to `file` through a descriptor from now on. */
void watch_open_file(struct journal *journal, struct tracked_file *file, const char *path);
void check_latest_open_file(struct journal *journal);
void schedule_poll(struct journal *journal);

/* recorder.c */

/* The result has the id 0 if the inode is new to the journal. */
[[nodiscard]] struct tracked_file *insert_file(struct journal *journal,
                                               const struct file_status *status);
void free_tracked_files(struct journal *journal);
