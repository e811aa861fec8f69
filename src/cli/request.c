#include "cli/request.h"

#include "base/script_file.h"

void request_from_words(struct request *request, const struct strings *words)
{
    request->text = words->count == 1 ? words->items[0] : words_quoted(words);
    request->length = strlen(request->text);
}

bool request_from_descriptor(struct request *request, int descriptor)
{
    struct buffer text = {0};
    if (!read_command_text(descriptor, &text))
        return false;
    request->text = buffer_text(&text);
    request->length = text.length;
    return true;
}

bool request_from_script(struct request *request, int descriptor, const char *name)
{
    struct buffer text = {0};
    if (!read_script_text(descriptor, name, &text))
        return false;
    request->text = text.data;
    request->length = text.length;
    request->is_script = true;
    return true;
}

void request_note_surroundings(const struct policy *policy)
{
    if (!policy->path_policy.cwd)
        complain("the working directory no longer exists, so no relative path can be proved; "
                 "change to another, or pass --cwd");
    LIST_EACH (note, &policy->config.notes)
        complain("%s", *note);
}
