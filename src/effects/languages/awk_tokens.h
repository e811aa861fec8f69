#pragma once

/* Splits an awk program into tokens, provided that gawk, mawk, busybox and BWK awk all agree. */

#include "base/text.h"

enum { AWK_NESTING_MAX = 64 };

enum awk_token_kind { AWK_SYMBOL, AWK_WORD, AWK_NUMBER, AWK_STRING, AWK_REGEX };

struct awk_token {
    const char *text; /* a string's is without its quotes, and not decoded */
    enum awk_token_kind kind;
    uint8_t depth; /* how many ( and [ enclose it; for those symbols, the depth outside */
};

/*
 * A newline that ends a statement is given as `;`, and any other is dropped. The list begins and
 * ends with AWK_MARGIN further `;`, so that a reader can look that far to either side.
 */
enum { AWK_MARGIN = 4 };

struct awk_tokens {
    LIST_OF(struct awk_token);
};

/* Returns why the program cannot be split with certainty, or NULL. */
const char *awk_tokens_read(const char *program, struct awk_tokens *tokens);

/* It is one of these words or symbols, which single spaces separate. */
bool awk_token_is(const struct awk_token *token, const char *choices);
