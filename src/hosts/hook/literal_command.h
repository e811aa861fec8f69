#pragma once

/* Reading the few fixed forms of command that the hook treats specially. */

#include "parse/script.h"

[[nodiscard]] struct script parse_command_text(const char *text);

/* Returns the only statement of `text`, or NULL if there are more or it runs in the background. */
[[nodiscard]] const struct node *parse_single_statement(const char *text);

/* Returns NULL if bash would expand `word` in any way. */
[[nodiscard]] const char *get_literal_text(const struct word *word);

/* The list is empty unless `node` is a simple command of literal words, without assignments. */
[[nodiscard]] struct strings get_literal_words(const struct node *node);
