#pragma once

/* The lines that have a grammar of their own: options and forms. */

#include "programs/compiler/draft.h"

/* Each reports an unknown word and returns 0 for it. */
unsigned clause_style(const struct line *line, const char *word);
unsigned parse_need_word(const struct line *line, const char *word);
unsigned clause_reader(const struct line *line, const char *word);
unsigned clause_number(const struct line *line, const char *word, unsigned least);

/* `flag`, `option` and `optional`. */
void clause_add_options(struct draft *draft, const struct line *line);
/* `form` and `also`. */
void clause_add_form(struct draft *draft, const struct line *line);
