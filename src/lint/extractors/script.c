/* A shell script, which is one record. */

#include "base/script_file.h"
#include "lint/extractors/formats.h"

bool extract_script(const struct lint_input *input)
{
    struct buffer text = {0};
    input->before_message(input->context);
    if (!read_script_text(input->descriptor, input->name, &text))
        return false;
    if (strspn(text.data, " \t\r\n") < text.length)
        input->on_record(input->context, &(struct lint_record){text.data, text.length, .line = 1,
                                                               .is_script = true});
    return true;
}
