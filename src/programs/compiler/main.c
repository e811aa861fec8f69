/* The build's compiler for *.programs files. */

#include "programs/compiler/draft.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] = "usage: compile-records tables FILE...    print the tables as C\n"
                            "       compile-records examples FILE...  print CLASS, FILE:LINE, "
                            "HELPERS, COMMAND with tabs between\n";

static void list_examples(const struct catalog *catalog)
{
    LIST_EACH (example, &catalog->examples) {
        struct strings helpers = {0};
        LIST_EACH (helper, &example->program->helpers)
            strings_add_once(&helpers, *helper);
        LIST_EACH (helper, &example->record->helpers)
            strings_add_once(&helpers, *helper);
        printf("%s\t%s:%u\t%s\t%s\n", example->class, example->line->file, example->line->number,
               strings_join(&helpers, " "), example->command);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || !text_among(argv[1], "tables examples")) {
        fputs(usage, stderr);
        return EXIT_FAILURE;
    }
    struct catalog catalog = {.root.name = ""};
    for (int i = 2; i < argc; i++)
        parse_file(&catalog, argv[i]);
    resolve_catalog(&catalog);
    if (mistakes_were_found())
        return EXIT_FAILURE;

    if (text_equal(argv[1], "tables"))
        emit_tables(&catalog);
    else
        list_examples(&catalog);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
    return EXIT_SUCCESS;
}
