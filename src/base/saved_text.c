#include "base/saved_text.h"

#include <string.h>

size_t saved_text_mark_length(const char *text, size_t length)
{
    return length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

const char *saved_text_problem(const char *text, size_t length)
{
    bool marked = length >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2));
    bool every_other_is_nul = length >= 4 && ((!text[0] && !text[2]) || (!text[1] && !text[3]));
    return marked || every_other_is_nul ? "the text is UTF-16; save it as UTF-8" : NULL;
}
