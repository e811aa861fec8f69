#include "lint_format.h"

void fuzz_one(const char *text, size_t length)
{
    fuzz_lint_format(".gitlab-ci.yml", text, length);
}
