#include "fuzz.h"

#include "git/files.h"

void fuzz_one(const char *text, size_t length)
{
    (void)length;
    struct git_entries entries = {0};
    git_config_parse(text, &entries);
    LIST_EACH (entry, &entries)
        fuzz_require(!git_entry_is_harmless(entry, GIT_USE_WRITE) ||
                         git_setting_kind(entry->key, entry->value) != GIT_SETTING_PROGRAM ||
                         text_starts(entry->key, "filter.lfs."),
                     "no setting both names a program and is harmless");
}
