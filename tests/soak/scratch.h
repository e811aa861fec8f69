#pragma once

/* A scratch folder in which real bash runs texts, held there by Landlock, and what they did. */

#include "base/text.h"

struct scratch {
    const char *root;
    const char *work; /* the working directory */
    struct strings environment;
    int server, records, events;
    int work_watch;
};

struct observation {
    struct {
        LIST_OF(struct strings);
    } starts;
    struct strings writes; /* absolute */
    bool timed_out;
};

bool scratch_is_possible(void);
/* `helpers` is where the stand-in and the fork server were built. Root becomes an ordinary user. */
struct scratch scratch_open(const char *helpers);
/* Leaves the folder as it was before. */
struct observation scratch_run(const struct scratch *scratch, const char *text);
void scratch_close(const struct scratch *scratch);
