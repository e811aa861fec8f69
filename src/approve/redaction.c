#include "approve/redaction.h"

#include "base/buffer.h"

#include <stdlib.h>

static int ascending(const void *first, const void *second)
{
    const size_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

const char *redact_command(struct redactor *redactor, const struct request *request,
                           const struct effects *effects)
{
    const char *whole = redact_source(redactor, request->text, request->length);
    if (!effects || effects->subcommands.count < 2 || text_equal(whole, request->text))
        return whole;
    struct {
        LIST_OF(size_t);
    } cuts = {0};
    LIST_EACH (subcommand, &effects->subcommands)
        if ((*subcommand)->span.start < request->length)
            LIST_ADD(&cuts, (*subcommand)->span.start);
    LIST_ADD(&cuts, request->length);
    qsort(cuts.items, cuts.count, sizeof(*cuts.items), ascending);
    struct buffer pieces = {0};
    size_t start = 0;
    LIST_EACH (cut, &cuts) {
        buffer_add(&pieces, redact_source(redactor, request->text + start, *cut - start));
        start = *cut;
    }
    return pieces.data;
}
