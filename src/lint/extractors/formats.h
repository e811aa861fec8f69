#pragma once

#include "base/lines.h"
#include "lint/extractors/extraction.h"

/* Formats that read the input themselves. The result is that of extract_records. */
bool extract_lines(const struct lint_input *input);
bool extract_json_lines(const struct lint_input *input);
bool extract_script(const struct lint_input *input);

/* Formats with embedded commands, for extract_from_source. */
void extract_dockerfile(struct extraction *extraction);
void extract_github_actions(struct extraction *extraction);
void extract_gitlab_ci(struct extraction *extraction);
void extract_compose(struct extraction *extraction);
void extract_makefile(struct extraction *extraction);
void extract_package_json(struct extraction *extraction);
/* Selects one of the YAML formats by the content. */
void extract_unknown_yaml(struct extraction *extraction);
/* `text` is a Dockerfile that is part of the source. */
void extract_inline_dockerfile(struct extraction *extraction, struct slice text);

/*
 * For formats with one record a line. Calls `extract_line` for each line that is not blank, and
 * releases the arena after it. `comment_above` is the previous line if that is a # comment.
 */
bool extract_each_line(const struct lint_input *input,
                       void (*extract_line)(const struct lint_input *input,
                                            const struct lines *lines, const char *comment_above));
