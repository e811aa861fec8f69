#pragma once

/* The program and the key with which git would sign, taken only from trusted config. */

#include "git/effective_config.h"
#include "policy/evaluate.h"

enum signature_format : uint8_t { FORMAT_OPENPGP, FORMAT_X509, FORMAT_SSH, FORMAT_COUNT };

/* As in gpg.format. */
[[nodiscard]] const char *get_signature_format_name(enum signature_format format);

struct signer {
    const char *configured_program; /* what git would start, trusted or not */
    const char *program;            /* its absolute path; NULL if sandboxed code could replace it */
    const char *key;                /* as git passes it, or a literal SSH key; NULL if none */
    bool is_literal_key;
    const char *default_key_command; /* gpg.ssh.defaultKeyCommand if it applies, or NULL */
    struct strings environment;      /* holds the agents' addresses */
};

/* Whether a setting asks to create or verify signatures. Makes no system call. */
[[nodiscard]] bool is_signing_configured(const struct git_config *config);

[[nodiscard]] struct signer find_signer(const struct policy *policy,
                                        const struct git_config *config,
                                        enum signature_format format);
