#include "process/capped_stream.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 * 1024, CONTINUATIONS_MAX = 3 };
constexpr int TERMINAL_CAPACITY_MAX = 1 << 20;

struct capped_stream capped_stream_open(int source, int destination, size_t cap,
                                        const struct mask_automaton *masks)
{
    struct stat status;
    bool is_file = fstat(destination, &status) == 0 && S_ISREG(status.st_mode);
    return (struct capped_stream){.source = source,
                                  .destination = destination,
                                  .head_left = cap ? cap - cap / 2 : SIZE_MAX,
                                  .tail_size = cap / 2,
                                  .write_size = is_file ? CHUNK_SIZE : PIPE_BUF,
                                  .masker.automaton = masks,
                                  .terminal.master = -1};
}

bool is_pipe(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static void close_source(struct capped_stream *stream)
{
    forward_terminal_modes(&stream->terminal);
    if (stream->source >= 0)
        close(stream->source);
    stream->source = stream->terminal.master = -1;
}

static void keep_tail(struct capped_stream *stream, const char *bytes, size_t length)
{
    stream->after_head += length;
    buffer_add_bytes(&stream->tail, bytes, length);
    if (stream->tail.length / 2 > stream->tail_size)
        buffer_drop_front(&stream->tail, stream->tail.length - stream->tail_size);
}

static void apply_cap(struct capped_stream *stream, const char *chunk, size_t length)
{
    size_t head = length;
    if (length > stream->head_left) {
        head = stream->head_left;
        for (int back = 0; back < CONTINUATIONS_MAX && head && utf8_continues(chunk[head]); back++)
            head--;
        stream->tail_size += stream->head_left - head;
        stream->head_left = head;
        keep_tail(stream, chunk + head, length - head);
    }
    stream->head_left -= head;
    buffer_add_bytes(&stream->unsent, chunk, head);
}

/* Masking comes before the cap, which could otherwise cut a value in two. */
static size_t receive(struct capped_stream *stream)
{
    char chunk[CHUNK_SIZE];
    ssize_t count = TEMP_FAILURE_RETRY(read(stream->source, chunk, sizeof(chunk)));
    forward_terminal_modes(&stream->terminal);
    stream->masked.length = 0;
    if (count <= 0) {
        close_source(stream);
        flush_masker(&stream->masker, &stream->masked);
    } else if (stream->masker.automaton) {
        mask_bytes(&stream->masker, chunk, (size_t)count, &stream->masked);
    } else {
        apply_cap(stream, chunk, (size_t)count);
    }
    apply_cap(stream, stream->masked.data, stream->masked.length);
    return count > 0 ? (size_t)count : 0;
}

static void send_some(struct capped_stream *stream)
{
    size_t length = stream->unsent.length - stream->sent_length;
    struct iovec bytes = {stream->unsent.data + stream->sent_length, length};
    /* Since Linux 6.4, one write to a pipe can be nonblocking, and so exceed `write_size`. */
    ssize_t count =
        length > stream->write_size ? pwritev2(stream->destination, &bytes, 1, -1, RWF_NOWAIT) : -1;
    if (count <= 0)
        count = write(stream->destination, bytes.iov_base,
                      length < stream->write_size ? length : stream->write_size);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* The command then meets a closed pipe, as it would have without us. */
    if (count < 0)
        close_source(stream);
    stream->sent_length += count < 0 ? length : (size_t)count;
    if (stream->sent_length == stream->unsent.length)
        stream->sent_length = stream->unsent.length = 0;
}

struct pollfd capped_stream_wait(const struct capped_stream *stream)
{
    if (stream->unsent.length)
        return (struct pollfd){.fd = stream->destination, .events = POLLOUT};
    return (struct pollfd){.fd = stream->source, .events = POLLIN};
}

void capped_stream_step(struct capped_stream *stream)
{
    if (stream->unsent.length)
        send_some(stream);
    else
        receive(stream);
}

static void queue_tail(struct capped_stream *stream)
{
    const struct buffer *tail = &stream->tail;
    size_t start = 0;
    if (stream->after_head > stream->tail_size) {
        start = tail->length - stream->tail_size;
        for (int skipped = 0; skipped < CONTINUATIONS_MAX; skipped++)
            start += start < tail->length && utf8_continues(tail->data[start]);
        buffer_format(&stream->unsent, "\n[gatedsh: %" PRIu64 " bytes of output left out]\n",
                      stream->after_head - (tail->length - start));
    }
    if (start < tail->length)
        buffer_add_bytes(&stream->unsent, tail->data + start, tail->length - start);
}

static void wait_and_step(struct capped_stream *stream)
{
    struct pollfd ready = capped_stream_wait(stream);
    poll(&ready, 1, -1);
    capped_stream_step(stream);
}

static bool has_input(const struct capped_stream *stream)
{
    struct pollfd source = {.fd = stream->source, .events = POLLIN};
    return stream->source >= 0 && poll(&source, 1, 0) > 0;
}

bool has_stream_writers(const struct capped_stream *stream)
{
    struct pollfd source = {.fd = stream->source, .events = POLLIN};
    return stream->source >= 0 && poll(&source, 1, 0) >= 0 && source.revents != POLLHUP;
}

/* It keeps no descriptor but the stream's two, so that nobody waits for it to close another. */
[[noreturn]] static void relay_until_closed(struct capped_stream *stream)
{
    /* A job that ignores these, as under nohup, must not lose its output to them. */
    static const int ignored[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    dup2(stream->source, STDIN_FILENO);
    dup2(stream->destination, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    stream->source = STDIN_FILENO;
    stream->terminal.master = -1;
    stream->destination = STDOUT_FILENO;
    while (stream->source >= 0 || stream->unsent.length)
        wait_and_step(stream);
    _exit(0);
}

void capped_stream_finish(struct capped_stream *stream, enum late_output late_output)
{
    /* For a pseudoterminal, FIONREAD counts only the first of its buffers. */
    int waiting = stream->terminal.master >= 0 ? TERMINAL_CAPACITY_MAX : 0;
    if (stream->source >= 0 && (waiting || ioctl(stream->source, FIONREAD, &waiting) == 0))
        while (waiting > 0 && has_input(stream))
            waiting -= (int)receive(stream);
    while (stream->unsent.length)
        wait_and_step(stream);
    bool has_late_output = late_output != LATE_OUTPUT_REFUSED && has_stream_writers(stream);
    bool stays_open = has_late_output && late_output == LATE_OUTPUT_KEPT_OPEN;
    pid_t relay = has_late_output && !stays_open ? fork() : -1;
    if (relay == 0)
        relay_until_closed(stream);
    if (!stays_open)
        close_source(stream);
    stream->masked.length = 0;
    /* A value may continue in later output, unless that is discarded. */
    if (relay < 0 && (!stays_open || is_pipe(stream->destination)))
        flush_masker(&stream->masker, &stream->masked);
    apply_cap(stream, stream->masked.data, stream->masked.length);
    queue_tail(stream);
    stream->tail.length = stream->after_head = 0;
    while (stream->unsent.length)
        wait_and_step(stream);
}
