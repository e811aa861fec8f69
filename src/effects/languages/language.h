#pragma once

/* Readers for sed and awk programs: text in, facts out. */

#include "base/text.h"

struct language_facts {
    const char *unproved; /* why the program may do more than is listed, or NULL */
    struct strings reads; /* literal file names */
    struct strings writes;
    struct strings truncations; /* those of `writes` that are emptied before the input has ended */
    struct strings commands;    /* literal text that it hands to `sh -c` */
    struct strings changes;     /* sed: each edit in plain words, such as "replace a with b" */
    bool reads_environment;
    bool discards_every_line; /* sed: no line reaches the automatic printing */
    bool prints;              /* it may print, apart from sed's automatic printing of each line */
    bool only_selects_lines;  /* whatever it prints is a whole line of its input */
};

/* `script` is all -e pieces, joined by newlines. */
struct language_facts sed_read(const char *script);
struct language_facts awk_read(const char *program);

/* For both readers: the length of a class such as [:alpha:] at `text`, or 0. */
static inline size_t language_class_length(const char *text)
{
    if (!text_starts(text, "[:"))
        return 0;
    size_t name = strspn(text + 2, "abcdefghijklmnopqrstuvwxyz");
    return name && text_starts(text + 2 + name, ":]") ? name + 4 : 0;
}
