/*
 * The programs of the executor's soak, selected by the name in argv[0]:
 *   show      prints one line with its argv, directory, environment and open descriptors
 *   warn      prints that line to stderr and exits with 2
 *   copy      copies stdin to stdout
 *   flood     writes until a write fails
 *   raise N   sends itself signal N
 *   status N  exits with N
 */

#include "freestanding.h"

#include <fcntl.h>

constexpr int INSPECTED_DESCRIPTOR_COUNT = 8;

static char buffer[32768];

static char *append_text(char *end, const char *text)
{
    while (*text && end < buffer + sizeof(buffer) / 2)
        *end++ = *text++;
    *end++ = '|';
    return end;
}

/* The sum does not depend on the order of the variables, in which bash and the executor differ. */
static char *append_environment(char *end, char **variables)
{
    unsigned long sum = 0;
    for (; *variables; variables++) {
        unsigned long hash = 0;
        for (const char *c = *variables; *c; c++)
            hash = (hash + (unsigned char)*c) * 0x100000001b3;
        sum += hash;
    }
    for (; sum; sum >>= 4)
        *end++ = (char)('a' + (sum & 15));
    return append_text(end, "");
}

static void print_state(int descriptor, char **word)
{
    char *end = buffer;
    while (*word)
        end = append_text(end, *word++);
    end = append_environment(end, word + 1);
    long size = system_call((long)end, (void *)4096, 0, SYS_getcwd);
    end += size > 0 ? size - 1 : 0;
    for (int i = 0; i < INSPECTED_DESCRIPTOR_COUNT; i++) {
        long flags = system_call(i, (void *)F_GETFL, 0, SYS_fcntl);
        *end++ = flags < 0 ? '-' : "rwb?RWB?"[(flags & O_ACCMODE) + (flags & O_APPEND ? 4 : 0)];
    }
    *end++ = '\n';
    system_call(descriptor, buffer, end - buffer, SYS_write);
}

static long parse_number(const char *text)
{
    long number = 0;
    while (text && *text >= '0' && *text <= '9')
        number = number * 10 + *text++ - '0';
    return number;
}

void run_stub(char **stack)
{
    char **argv = stack + 1;
    const char *name = argv[0];
    for (const char *c = name; *c; c++)
        name = *c == '/' ? c + 1 : name;
    long status = 0;
    if (after_prefix(name, "show")) {
        print_state(1, argv);
    } else if (after_prefix(name, "warn")) {
        print_state(2, argv);
        status = 2;
    } else if (after_prefix(name, "copy")) {
        while ((status = system_call(0, buffer, sizeof(buffer), SYS_read)) > 0)
            system_call(1, buffer, status, SYS_write);
    } else if (after_prefix(name, "flood")) {
        while ((status = system_call(1, buffer, sizeof(buffer), SYS_write)) > 0)
            continue;
    } else if (after_prefix(name, "raise")) {
        void *number = (void *)parse_number(argv[1]); // NOLINT(performance-no-int-to-ptr)
        system_call(system_call(0, NULL, 0, SYS_getpid), number, 0, SYS_kill);
    } else {
        status = parse_number(argv[1]);
    }
    system_call(status, NULL, 0, SYS_exit);
}
