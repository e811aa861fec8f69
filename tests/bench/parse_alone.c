/* The baseline for lint: tree-sitter parses each NUL-terminated text on stdin, and no more. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <tree_sitter/api.h>

const TSLanguage *tree_sitter_bash(void);

int main(void)
{
    TSParser *parser = ts_parser_new();
    if (!ts_parser_set_language(parser, tree_sitter_bash()))
        errx(EXIT_FAILURE, "the grammar does not fit this tree-sitter");
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getdelim(&text, &capacity, '\0', stdin)) > 0;)
        ts_tree_delete(ts_parser_parse_string(parser, NULL, text, (uint32_t)length - 1));
    free(text);
    ts_parser_delete(parser);
    return EXIT_SUCCESS;
}
