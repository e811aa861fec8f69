#include "secrets/redact.h"

#include "base/buffer.h"
#include "secrets/credentials.h"
#include "secrets/names.h"

/* Shorter values, such as `wayland` in XDG_SESSION_TYPE, are too likely to be ordinary words. */
enum { VARIABLE_LENGTH_MIN = 12, FOUND_LENGTH_MIN = 4, FOUND_MAX = 64 };

static void learn_variable(struct redactor *redactor, const char *variable, bool by_name)
{
    const char *equals = strchr(variable, '=');
    if (!equals || equals[1] == '/' || strlen(equals + 1) < VARIABLE_LENGTH_MIN)
        return;
    if (!by_name || classify_name(variable, (size_t)(equals - variable)) >= NAME_LIKELY)
        LIST_ADD(&redactor->variables, equals + 1);
}

struct redactor redactor_for(const struct environment *environment, const char *command)
{
    struct redactor redactor = {0};
    LIST_EACH (variable, &environment->secret)
        learn_variable(&redactor, *variable, false);
    if (strchr(command, '$'))
        LIST_EACH (variable, &environment->kept)
            learn_variable(&redactor, *variable, true);
    return redactor;
}

static const char *without_values(const char *text, const struct strings *values)
{
    LIST_EACH (value, values) {
        struct buffer rest = {0};
        for (const char *hit; (hit = strstr(text, *value)); text = hit + strlen(*value)) {
            buffer_add_bytes(&rest, text, (size_t)(hit - text));
            buffer_add(&rest, REDACTED);
        }
        if (rest.length) {
            buffer_add(&rest, text);
            text = rest.data;
        }
    }
    return text;
}

static void remember(struct redactor *redactor, const char *secret, size_t length)
{
    if (length < FOUND_LENGTH_MIN)
        return;
    if (redactor->found.count == FOUND_MAX)
        redactor->lost_count = true;
    else
        strings_add_once(&redactor->found, text_copy(secret, length));
}

static const char *without_credentials(struct redactor *redactor, const char *text)
{
    struct spans credentials = credentials_find(text);
    if (!credentials.count)
        return text;
    struct buffer out = {0};
    size_t copied = 0;
    LIST_EACH (span, &credentials) {
        buffer_add_bytes(&out, text + copied, span->start - copied);
        buffer_add(&out, REDACTED);
        remember(redactor, text + span->start, span->end - span->start);
        copied = span->end;
    }
    buffer_add(&out, text + copied);
    return out.data;
}

const char *redact_source(struct redactor *redactor, const char *text, size_t length)
{
    struct buffer source = {0};
    for (const char *nul; (nul = memchr(text, '\0', length)); text = nul + 1) {
        buffer_add_bytes(&source, text, (size_t)(nul - text));
        buffer_add(&source, "\\x00");
        length -= (size_t)(nul - text) + 1;
    }
    buffer_add_bytes(&source, text, length);
    return without_values(without_credentials(redactor, source.data), &redactor->variables);
}

const char *redact_derived(struct redactor *redactor, const char *text)
{
    if (!text)
        return NULL;
    if (redactor->lost_count)
        return REDACTED;
    struct redactor scratch = {.variables = redactor->variables};
    text = redact_source(&scratch, text, strlen(text));
    return without_values(text, &redactor->found);
}
