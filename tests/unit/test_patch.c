#include "unit.h"

#include "base/buffer.h"
#include "effects/languages/patch.h"

static const struct {
    const char *patch, *expected;
} EXAMPLES[] = {
    {"*** Begin Patch\n*** Add File: a b\n+x\n*** End Patch\n", "A(a b)"},
    {"*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** Delete File: /c", "U(a)M(b)D(/c)"},
    {"*** Add File: a \r\n+x\r\n", "A(a)"},
    {"\u00a0\t*** Delete File: .env\u3000\n", "D(.env)"},
    {"*** Add File:a\n*** Add File:  b\n", "A(a)A(b)A( b)"},
    {"*** Add File: a\n+*** Delete File: b\n-*** Add File: c\n", "A(a)"},
    {"*** Add File: \n*** End Patch\nAdd File: a\n", ""},
};

START_TEST(patch_headers_are_listed)
{
    struct patch_files files = parse_patch_files(EXAMPLES[_i].patch);
    struct buffer summary = {};
    LIST_EACH (file, &files)
        buffer_format(&summary, "%c(%s)", "AUDM"[file->operation], file->path);
    ck_assert_str_eq(buffer_text(&summary), EXAMPLES[_i].expected);
}
END_TEST

UNIT_SUITE(patch)
{
    tcase_add_loop_test(tests, patch_headers_are_listed, 0, COUNT_OF(EXAMPLES));
}
