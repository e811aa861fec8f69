#pragma once

/* Selects the values that are masked in a command's output. */

#include "secrets/names.h"

/* A value that could occur by chance is masked only after its context, such as `DB_PASS=`. */
struct secret_value {
    const char *text; /* the context, then the value */
    size_t context_length;
};

struct secret_values {
    LIST_OF(struct secret_value);
};

/* values.c */

/*
 * Adds the bytes from `start` to `end`, which were stored under a name of that class, unless they
 * are an everyday setting such as `true` or `3000`. `context` is at or before `start`.
 */
void add_secret_value(struct secret_values *values, const char *context, const char *start,
                      const char *end, enum name_class class);

/* Adds the passwords in URLs, the tokens, the header values and the like that `text` holds. */
void add_embedded_credentials(struct secret_values *values, const char *text);

/* file_values.c */

/* Adds the values of a secret file: dotenv, INI, JSON, YAML, XML, netrc, PEM or a bare secret. */
void add_file_values(struct secret_values *values, const char *content, size_t length);
