#include "lint_format.h"

void fuzz_one(const char *text, size_t length)
{
    fuzz_lint_format("Dockerfile", text, length);
}
