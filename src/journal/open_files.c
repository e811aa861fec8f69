/*
 * Writes through a descriptor are not announced, so the final state of a file could include an edit
 * that the user made while the command was still running. The journal therefore records a file's
 * size and modification time once the command has closed it. The kernel grants a read lease only on
 * a file that no process has open for writing.
 */

#include "base/clock.h"
#include "journal/recorder.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int POLL_INTERVAL_MIN_MS = 10;
constexpr int POLL_INTERVAL_MAX_MS = 500;
/* Lengthens the interval with the list, which keeps polling under a twentieth of the time. */
constexpr size_t FILES_PER_MS = 5;

void schedule_poll(struct journal *journal)
{
    if (journal->is_undo || (journal->next_poll_ms && !journal->poll_interval_ms))
        return;
    journal->poll_interval_ms = 0;
    journal->next_poll_ms = clock_ms(CLOCK_MONOTONIC) + POLL_INTERVAL_MIN_MS;
}

void watch_open_file(struct journal *journal, struct tracked_file *file, const char *path)
{
    if (journal->is_undo)
        return;
    free(file->open_path);
    file->open_path = strdup(path);
    if (file->is_listed)
        return;
    file->is_listed = journal->has_unchecked_file = true;
    file->next_open = journal->open_files;
    journal->open_files = file;
}

/* False also if that cannot be determined, now or later. */
static bool is_still_open(struct journal *journal, const struct tracked_file *file)
{
    int descriptor =
        file->open_path
            ? open(file->open_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
            : -1;
    if (descriptor < 0)
        return false;
    /* Another process that opens the file meanwhile triggers a signal; SIGIO would be fatal. */
    fcntl(descriptor, F_SETSIG, SIGURG);
    bool is_closed = fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0;
    bool is_open = !is_closed && errno == EAGAIN;
    struct file_status status = get_file_status((struct file_location){descriptor, .name = ""});
    close(descriptor);
    if (status.inode != file->inode || status.birth_ns != file->birth_ns)
        return false;
    if (is_closed)
        append_record(
            journal, &(struct log_record){
                         .header = {.kind = RECORD_CLOSED, .file_id = file->id, .status = status}});
    return is_open;
}

/* Returns whether `*link` stays in the list. */
static bool check_open_file(struct journal *journal, struct tracked_file **link)
{
    struct tracked_file *file = *link;
    if (is_still_open(journal, file))
        return true;
    *link = file->next_open;
    free(file->open_path);
    file->open_path = nullptr;
    file->is_listed = false;
    return false;
}

void check_latest_open_file(struct journal *journal)
{
    if (journal->has_unchecked_file && journal->open_files)
        check_open_file(journal, &journal->open_files);
    journal->has_unchecked_file = false;
}

int poll_journal(struct journal *journal)
{
    if (!journal->next_poll_ms || journal->has_failed)
        return -1;
    int timeout_ms = deadline_left(journal->next_poll_ms);
    if (timeout_ms)
        return timeout_ms;
    size_t open_count = 0;
    for (struct tracked_file **link = &journal->open_files; *link;) {
        if (check_open_file(journal, link)) {
            link = &(*link)->next_open;
            open_count++;
        }
    }
    flush_log(journal);
    journal->next_poll_ms = 0;
    if (!open_count)
        return -1;
    /* After a kill, the log's time tells until when the command may have been writing. */
    futimens(fileno(journal->log), nullptr);
    int interval_ms = 2 * journal->poll_interval_ms + POLL_INTERVAL_MIN_MS;
    interval_ms = interval_ms < POLL_INTERVAL_MAX_MS ? interval_ms : POLL_INTERVAL_MAX_MS;
    timeout_ms = interval_ms + (int)(open_count / FILES_PER_MS);
    /* With many open files, a new change must not shorten the interval. */
    journal->poll_interval_ms = open_count / FILES_PER_MS > POLL_INTERVAL_MIN_MS ? 0 : interval_ms;
    journal->next_poll_ms = clock_ms(CLOCK_MONOTONIC) + timeout_ms;
    return timeout_ms;
}
