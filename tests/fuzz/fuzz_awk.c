#include "fuzz.h"

#include "effects/languages/language.h"

void fuzz_one(const char *text, size_t length)
{
    (void)length;
    struct language_facts facts = awk_read(text);
    fuzz_require(!facts.only_selects_lines || !(facts.commands.count || facts.reads.count),
                 "a program that only selects lines brings in no other text");
}
