/* Prints the path table for e2e/test_path_table.py: base, path, class, access and variable. */

#include "paths/table.h"

#include <stdio.h>

static const char *const BASES[] = {[BASE_ROOT] = "root", [BASE_HOME] = "home", [BASE_ANY] = "any"};
static const char *const CLASSES[] = {
    [CLASS_NEUTRAL] = "neutral",       [CLASS_SYSTEM] = "system",
    [CLASS_TOOLCHAIN] = "toolchain",   [CLASS_STREAM] = "stream",
    [CLASS_TERMINAL] = "terminal",     [CLASS_PROTECTED] = "protected",
    [CLASS_CREDENTIAL] = "credential",
};
static const char *const ACCESSES[] = {
    [ACCESS_NONE] = "none",     [ACCESS_READ] = "read",   [ACCESS_CONNECT] = "connect",
    [ACCESS_DEVICE] = "device", [ACCESS_WRITE] = "write", [ACCESS_PRIVATE] = "private",
};

int main(void)
{
    for (enum row_base base = BASE_ROOT; base <= BASE_ANY; base++) {
        struct path_rows rows = get_path_rows(base);
        LIST_EACH (row, &rows)
            printf("%s\t%s\t%s\t%s\t%s\n", BASES[base], row->path, CLASSES[row->class],
                   ACCESSES[row->access], row->variable);
    }
    return fflush(stdout) != 0;
}
