#pragma once

/* The fuzz_one of each lint format: it extracts the records and checks their positions. */

#include "fuzz.h"

#include "base/file.h"
#include "lint/extractors/extractor.h"

#include <sys/mman.h>
#include <unistd.h>

static inline void check_record(void *, const struct lint_record *record)
{
    const struct embedding *embedding = record->embedding;
    const struct source *source = embedding->source;
    fuzz_require(record->length && strlen(record->text) == record->length, "a record is a string");
    fuzz_require(embedding->offset <= source->length, "a record starts in the file");
    for (size_t i = 0; i < record->length; i++) {
        struct span origin = embedding->text->origins[i];
        fuzz_require(origin.start <= origin.end && origin.end <= source->length,
                     "each byte has an origin in the file");
    }
    struct span whole = get_origin(slice_whole(embedding->text));
    fuzz_require(locate_offset(source, whole.start).line <= locate_offset(source, whole.end).line,
                 "a record does not end before it starts");
    fuzz_require(restore_templates(source, record->text), "templates can be restored");
}

static inline void check_error(void *, size_t line, const char *error_message)
{
    fuzz_require(line > 0 && *error_message, "an error has a line and a message");
}

static inline void ignore_event(void *)
{
}

/* `path` selects the format. */
static inline void fuzz_lint_format(const char *path, const char *text, size_t length)
{
    /* The reader rejects these with a message, which would fill the log. */
    if (strlen(text) != length || (strchr(text, '\r') && !strchr(text, '\n')))
        return;
    int descriptor = memfd_create("input", MFD_CLOEXEC);
    fuzz_require(file_write_all(descriptor, text, length) && lseek(descriptor, 0, SEEK_SET) == 0,
                 "the input can be stored");
    const struct lint_input input = {.descriptor = descriptor,
                                     .name = path,
                                     .path = path,
                                     .on_record = check_record,
                                     .on_invalid_record = check_error,
                                     .before_read = ignore_event,
                                     .before_message = ignore_event};
    /* A #! line would select another format. */
    if (!memmem(text, length < 5 ? length : 5, "#!", 2))
        extract_records(NULL, &input);
    close(descriptor);
}
