#pragma once

/* What the extractors of embedded commands share: reading the file, and emitting its records. */

#include "lint/extractors/extractor.h"

constexpr size_t MAX_SOURCE_SIZE = 8 << 20;

struct extraction {
    const struct lint_input *input;
    struct source *source;
    struct mapped_text text; /* the whole source */
    size_t work;             /* see charge_work */
    bool is_aborted;
};

/* Reads the input and calls `extract`. False if it is unreadable, which is reported on stderr. */
bool extract_from_source(const struct lint_input *input,
                         void (*extract)(struct extraction *extraction));
void report_syntax_error(const struct extraction *extraction, size_t offset, const char *message);
/* Reports the error once. No record is emitted after it. */
void abort_extraction(struct extraction *extraction, size_t offset, const char *message);
/* Bounds the expansion of aliases and macros, in bytes. False once the extraction is aborted. */
[[nodiscard]] bool charge_work(struct extraction *extraction, size_t amount, size_t offset);

/* `offset` is the start of the instruction, key or recipe line that contains the script. */
void emit_script(struct extraction *extraction, struct slice script, size_t offset,
                 struct run_context context);
/* The program that a command line or a #! line starts, in lowercase, without `env` and `.exe`. */
const char *get_interpreter_name(const char *command_line);
/* NULL if `name` is a shell whose scripts are analyzed; otherwise `name`. */
const char *get_foreign_interpreter(const char *name);

struct argument {
    struct slice text;
    bool is_operator; /* an unquoted `;`, `&&` or the like in a string that was split */
};

/* A command that is started without a shell. */
struct argument_vector {
    LIST_OF(struct argument);
    size_t offset; /* as for emit_script */
};

void emit_arguments(struct extraction *extraction, const struct argument_vector *arguments,
                    struct run_context context);
/* Emits what a container runs. Either vector may be empty. */
void emit_container_command(struct extraction *extraction, const struct argument_vector *entrypoint,
                            const struct argument_vector *command, struct run_context context);
/* The context after a change to `directory`, which may be relative or contain a variable. */
struct run_context change_run_directory(struct run_context context, const char *directory);

/* Removes one JSON value from `*rest`. NULL if there is none. A string is also mapped to `*text`.
 */
struct json_t *take_json_value(struct slice *rest, struct mapped_text **text);
