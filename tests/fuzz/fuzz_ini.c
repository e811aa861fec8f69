#include "fuzz.h"

#include "config/config.h"

void fuzz_one(const char *text, size_t length)
{
    struct strings problems = config_check("fuzz.ini", text, length);
    LIST_EACH (problem, &problems)
        fuzz_require(text_starts(*problem, "fuzz.ini"), "each problem names its file");
}
