#include "effects/languages/patch.h"

static const char HEADERS[][20] = {
    [PATCH_ADD] = "*** Add File:",
    [PATCH_UPDATE] = "*** Update File:",
    [PATCH_DELETE] = "*** Delete File:",
    [PATCH_MOVE_TO] = "*** Move to:",
};

/* What Rust's or JavaScript's trim() removes. */
static bool is_white_space(uint32_t code_point)
{
    static const uint16_t ranges[][2] = {
        {0x09, 0x0D},     {0x20, 0x20},     {0x85, 0x85},     {0xA0, 0xA0},
        {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F},
        {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code_point >= ranges[i][0] && code_point <= ranges[i][1])
            return true;
    return false;
}

/* Returns the part of `text` without leading and trailing white space. */
static struct span find_trimmed_span(const char *text)
{
    struct span span = {};
    size_t length = strlen(text);
    for (size_t offset = 0; offset < length;) {
        uint32_t code_point = 0;
        size_t size = utf8_decode(text + offset, length - offset, &code_point);
        bool is_content = !size || !is_white_space(code_point);
        if (is_content && !span.end)
            span.start = (uint32_t)offset;
        offset += size ?: 1;
        if (is_content)
            span.end = (uint32_t)offset;
    }
    return span;
}

static void add_header_paths(struct patch_files *files, enum patch_operation operation,
                             const char *rest)
{
    struct span span = find_trimmed_span(rest);
    if (!span.end)
        return;
    LIST_ADD(files, {operation, text_copy(rest + span.start, span.end - span.start)});
    /* Codex removes only the first space, so further ones are part of its path. */
    if (*rest == ' ' && span.start > 1)
        LIST_ADD(files, {operation, text_copy(rest + 1, span.end - 1)});
}

struct patch_files parse_patch_files(const char *text)
{
    struct patch_files files = {};
    struct strings lines = text_split(text, "\n");
    LIST_EACH (line, &lines) {
        const char *header = strstr(*line, "*** ");
        if (!header || header != *line + find_trimmed_span(*line).start)
            continue;
        for (size_t operation = 0; operation < COUNT_OF(HEADERS); operation++)
            if (text_starts(header, HEADERS[operation]))
                add_header_paths(&files, (enum patch_operation)operation,
                                 header + strlen(HEADERS[operation]));
    }
    return files;
}
