#pragma once

/* The one list of a project's secret files: which names may be one, and which content makes it so.
 */

#include "base/text.h"

enum secret_file_kind : uint8_t {
    SECRET_FILE_NONE,
    SECRET_FILE_ALWAYS,      /* .env: secret by name, whether or not it exists */
    SECRET_FILE_OPAQUE,      /* terraform.tfstate, id_rsa: secret unless it is empty */
    SECRET_FILE_SETTINGS,    /* .npmrc: secret if a setting holds a literal credential */
    SECRET_FILE_CREDENTIALS, /* credentials.json: the same, or if it holds a random string */
    SECRET_FILE_PEM,         /* secret if it holds a private key */
    SECRET_FILE_KEY,         /* *.key: the same, or if it is a bare key */
    SECRET_FILE_PRIVATE_KEY, /* server.key: secret unless it holds only public material */
};

/* `name` is a base name. Letter case is ignored. Allocates nothing. */
[[nodiscard]] enum secret_file_kind classify_file_name(const char *name);

/* Whether a file of `kind` with `length` bytes of `content` is secret. */
[[nodiscard]] bool has_secret_content(enum secret_file_kind kind, const char *content,
                                      size_t length);
