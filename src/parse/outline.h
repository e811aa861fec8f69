#pragma once

/*
 * tree-sitter finds the structure, in an outline of the text that has one placeholder for each
 * simple command. grammar/README.md says why it is not given the text itself.
 */

#include "parse/script.h"

enum token_kind {
    TOKEN_COMMAND,
    TOKEN_SEMICOLON,
    TOKEN_AMPERSAND,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_PIPE,
    TOKEN_OPEN_PAREN,
    TOKEN_CLOSE_PAREN,
    TOKEN_OPEN_BRACE,
    TOKEN_CLOSE_BRACE,
    TOKEN_IF,
    TOKEN_THEN,
    TOKEN_ELIF,
    TOKEN_ELSE,
    TOKEN_FI,
    TOKEN_WHILE,
    TOKEN_UNTIL,
    TOKEN_FOR,
    TOKEN_DO,
    TOKEN_DONE,
    TOKEN_CASE,
    TOKEN_PATTERN,
    TOKEN_END_ITEM,
    TOKEN_FALL_THROUGH,
    TOKEN_ESAC,
    TOKEN_FUNCTION,
};

struct token {
    enum token_kind kind;
    /* What was read with it: a whole command, a compound's head, or the redirects at its end. */
    struct node *node;
    uint32_t outline_start, outline_end;
};

struct tokens {
    LIST_OF(struct token);
};

/* The sequence that the tokens form, or NULL unless the tree accounts for each of them. */
struct node *outline_parse(struct tokens *tokens);
