#include "report/audit.h"

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "report/grant_json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FIELD_MAX = 16 * 1024, ATTEMPTS_MAX = 1000 };
constexpr long LOCK_DELAY_MIN_NS = 50'000;
constexpr long LOCK_DELAY_MAX_NS = 30'000'000;

const char AUDIT_KEYS[AUDIT_FIELD_COUNT][10] = {
    [AUDIT_TIME] = "time",           [AUDIT_EVENT] = "event",     [AUDIT_ID] = "id",
    [AUDIT_ENTRY] = "entry",         [AUDIT_MODE] = "mode",       [AUDIT_DIRECTORY] = "directory",
    [AUDIT_WORKSPACE] = "workspace", [AUDIT_COMMAND] = "command", [AUDIT_ARGUMENTS] = "arguments",
    [AUDIT_VERDICT] = "verdict",     [AUDIT_RULE] = "rule",       [AUDIT_REASON] = "reason",
    [AUDIT_APPROVER] = "approver",   [AUDIT_SCOPE] = "scope",     [AUDIT_SANDBOX] = "sandbox",
    [AUDIT_REQUEST] = "request",     [AUDIT_MEANING] = "meaning", [AUDIT_UNDO_ID] = "undo",
    [AUDIT_BLOCKED] = "blocked",     [AUDIT_HOSTS] = "hosts",
};

void audit_format(struct buffer *out, const struct audit_record *record)
{
    struct json_writer writer = {.output = out};
    begin_json_object(&writer, NULL);
    write_json_integer(&writer, "version", AUDIT_VERSION);
    for (size_t i = 0; i < AUDIT_FIELD_COUNT; i++)
        if (record->fields[i])
            write_json_string(&writer, AUDIT_KEYS[i], record->fields[i]);
    if (record->suggestions.count)
        write_json_strings(&writer, "suggestions", &record->suggestions);
    if (record->grants.count)
        write_json_grants(&writer, "grants", &record->grants);
    if (record->has_ended) {
        write_json_integer(&writer, "status", record->status);
        write_json_integer(&writer, "duration_ms", record->duration_ms);
    }
    if (record->fields[AUDIT_UNDO_ID])
        write_json_integer(&writer, "changed_files", record->changed_count);
    end_json_object(&writer);
    end_json_line(&writer);
}

static void add_padded(struct buffer *out, int64_t number, int64_t scale, char after)
{
    for (; scale; scale /= 10)
        buffer_add_char(out, (char)('0' + number / scale % 10));
    buffer_add_char(out, after);
}

static int days_in_year(int year)
{
    return 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* gmtime would load the time zone first, on every command. */
const char *audit_time(int64_t unix_ms)
{
    char month_lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int64_t seconds = unix_ms / 1000, day = seconds / 86400;
    int year = 1970, month = 0;
    for (; day >= days_in_year(year); year++)
        day -= days_in_year(year);
    month_lengths[1] = days_in_year(year) == 366 ? 29 : 28;
    for (; day >= month_lengths[month]; month++)
        day -= month_lengths[month];
    struct buffer text = {0};
    add_padded(&text, year, 1000, '-');
    add_padded(&text, month + 1, 10, '-');
    add_padded(&text, day + 1, 10, 'T');
    add_padded(&text, seconds / 3600 % 24, 10, ':');
    add_padded(&text, seconds / 60 % 60, 10, ':');
    add_padded(&text, seconds % 60, 10, '.');
    add_padded(&text, unix_ms % 1000, 100, 'Z');
    return text.data;
}

const char *audit_path(const char *state, long generation)
{
    const char *current = path_join(state, "audit.jsonl");
    return generation ? text_format("%s.%ld", current, generation) : current;
}

/* Both ends are kept, so that padding at one cannot push the rest out of the log. */
static const char *bounded(const char *text)
{
    size_t length = text ? strlen(text) : 0;
    if (length <= FIELD_MAX)
        return text;
    return text_format("%.*s[%zu bytes left out]%s", FIELD_MAX / 2, text, length - FIELD_MAX,
                       text + length - FIELD_MAX / 2);
}

/* A writer that was stopped while it held the lock must not block every other command. */
static bool try_to_lock(int log)
{
    for (long delay_ns = LOCK_DELAY_MIN_NS; flock(log, LOCK_EX | LOCK_NB) != 0; delay_ns *= 2) {
        if (errno != EWOULDBLOCK || delay_ns > LOCK_DELAY_MAX_NS)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = delay_ns}, nullptr);
    }
    return true;
}

static int open_log(const char *state, struct stat *status, bool *is_locked)
{
    const char *path = audit_path(state, 0);
    int flags = O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int log = open(path, flags, 0600);
    if (log < 0 && errno == ENOENT && file_make_directories(state, 0700))
        log = open(path, flags, 0600);
    *is_locked = log >= 0 && try_to_lock(log);
    if (log < 0 || fstat(log, status) == 0)
        return log;
    close(log);
    return -1;
}

/* Of the writers that queued for a full file, the first moves it and the rest find it moved. */
static bool rotate(const char *state, const struct stat *full, long keep)
{
    struct stat current;
    if (stat(audit_path(state, 0), &current) != 0 || current.st_ino != full->st_ino)
        return true;
    if (keep == 0)
        return unlink(audit_path(state, 0)) == 0;
    long vacant = 1;
    while (vacant < keep && file_exists(audit_path(state, vacant)))
        vacant++;
    for (; vacant > 0; vacant--)
        if (rename(audit_path(state, vacant - 1), audit_path(state, vacant)) != 0)
            return false;
    return true;
}

/* `line` starts with a newline, which is written only after a line that a crash cut short. */
static bool write_whole(int log, bool is_locked, off_t size, const struct buffer *line)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)size + line->length > limit.rlim_cur) {
        errno = EFBIG; /* the write would end this process with SIGXFSZ */
        return false;
    }
    char last = '\n';
    size_t skipped = size == 0 || pread(log, &last, 1, size - 1) != 1 || last == '\n';
    if (file_write_all(log, line->data + skipped, line->length - skipped))
        return true;
    int cause = errno;
    if (is_locked)
        (void)!ftruncate(log, size);
    errno = cause;
    return false;
}

bool audit_append(const char *state, const struct config *config, const struct audit_record *record)
{
    struct audit_record shortened = *record;
    for (size_t i = 0; i < AUDIT_FIELD_COUNT; i++)
        shortened.fields[i] = bounded(record->fields[i]);
    struct buffer line = {0};
    buffer_add_char(&line, '\n');
    audit_format(&line, &shortened);
    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        struct stat status;
        bool is_locked;
        int log = open_log(state, &status, &is_locked);
        if (log < 0)
            return false;
        /* An append is atomic without the lock and a rotation is not, so that is deferred. */
        size_t size = (size_t)status.st_size / (is_locked ? 1 : 2);
        bool full = size > 0 && size >= config->audit.max_size;
        bool done = full ? rotate(state, &status, config->audit.keep)
                         : write_whole(log, is_locked, status.st_size, &line);
        close(log);
        if (!full || !done)
            return done;
    }
    errno = EAGAIN;
    return false;
}
