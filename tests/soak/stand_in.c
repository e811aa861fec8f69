/* Records its argv. Under a name that starts with p it prints two words, and with b it fails. */

#include "freestanding.h"
#include "protocol.h"

static char *append(char *end, const char *limit, const char *word)
{
    while (end < limit && (*end++ = *word++))
        continue;
    return end;
}

static void become_real_program(char **argv, char **environment)
{
    static const char names[][8] = {REAL_PROGRAMS};
    char path[32];
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        const char *rest = after_prefix(argv[0], names[i]);
        if (!rest || *rest)
            continue;
        append(append(path, path + sizeof(path), "/usr/bin/") - 1, path + sizeof(path), names[i]);
        system_call((long)path, argv, (long)environment, SYS_execve);
    }
}

void run_stub(char **stack)
{
    char **argv = stack + 1, **word = argv;
    char record[TEXT_MAX], *end = record;
    do
        end = append(end, record + sizeof(record), *word);
    while (*++word);
    end = append(end, record + sizeof(record), RECORD_END);
    if (end < record + sizeof(record))
        system_call(RECORD_DESCRIPTOR, record, end - record, SYS_write);
    become_real_program(argv, word + 1);
    if (argv[0][0] == 'p')
        system_call(1, "a b\n", 4, SYS_write);
    system_call(argv[0][0] == 'b', NULL, 0, SYS_exit);
}
