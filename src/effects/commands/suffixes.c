/* The names that a decompressor derives from the one that it is given. */

#include "base/file.h"
#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"

void suffixes_note_tried(const struct call *call, const struct value *name)
{
    static const char suffixes[][4] = {".gz", "-gz", ".z", "-z", "_z", ".Z"};
    const struct context *context = &call->context;
    if (!value_is_known(name))
        return;
    for (size_t i = 0; i < COUNT_OF(suffixes) && !walk_is_exhausted(context->walk); i++) {
        struct value other = value_known(text_concat(name->text, suffixes[i]));
        const char *link = path_of(context, &other, PATH_KEEP_LAST_LINK).path;
        if (link && (file_exists(link) || changes_relink(context, link)))
            path_note(context, (struct effect){.kind = EFFECT_READ}, &other);
    }
}

void suffixes_note_unpacked(const struct call *call, const struct value *name)
{
    if (!value_is_known(name)) {
        call_unproved(call, "unpacks to a name that cannot be resolved");
        return;
    }
    const char *lower = text_lower(name->text);
    bool is_tar = text_among(lower, "*.tgz *.taz *.txz *.tlz *.tbz *.tbz2 *.tzst");
    if (!is_tar &&
        !text_among(lower, "*.gz *-gz *.z *-z *_z *.xz *.lzma *.lz *.bz *.bz2 *.zst *.zstd *.lz4"))
        return;
    size_t length = strlen(lower) - 1;
    while (!char_in(lower[length], ".-_"))
        length--;
    struct value unpacked =
        value_known(text_concat(text_copy(name->text, length), is_tar ? ".tar" : ""));
    path_note(&call->context, (struct effect){.kind = EFFECT_WRITE}, &unpacked);
}
