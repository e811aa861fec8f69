#include "fuzz.h"

#include <jansson.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena_mark mark = arena_mark();
    fuzz_one(text_copy((const char *)data, size), size);
    arena_release(mark);
    return 0;
}

void fuzz_require(bool holds, const char *property)
{
    if (holds)
        return;
    complain("fuzz: it is not true that %s", property);
    abort();
}

void fuzz_require_json(const char *text)
{
    json_t *parsed = json_loads(text, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    fuzz_require(json_is_object(parsed), "the output is a JSON object");
    json_decref(parsed);
}
